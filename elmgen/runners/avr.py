"""Running AVR machine code in simavr.

The code is compiled for the ATmega328P and runs on a simulated ATmega1284P. That has the same instructions
and timing, and room for the harness and its rows beside a model that fills the smaller chip.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.ir import Result
from elmgen.runners.machine import Function, Machine, Measurement, results
from elmgen.runners.tools import (
    TIMEOUT_S,
    Fault,
    Unavailable,
    find_program,
    require_emulation,
    started,
    watchdog,
)
from elmgen.targets import KB, Core

_SIMULATED = "atmega1284p"
_ROWS_ADDRESS, _ROWS_BYTES = 64 * KB, 63 * KB
_RAM_BYTES, _STACK_BYTES = 16 * KB, 4 * KB
_TOO_BIG = "it is too big for the address space of an AVR"
_TOO_BIG_MESSAGES = re.compile(r"is too large|overflowed|will not fit|not within region")
_PRINTED = re.compile(r"=([0-9a-f]+)")


@contextmanager
def _within_address_space() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        if _TOO_BIG_MESSAGES.search(str(fault)):
            raise Unavailable(_TOO_BIG) from fault
        raise


class Avr(Machine):
    runner = "simavr"

    def __init__(
        self, files: Mapping[str, str], core: Core, compiler: str | None, flags: Sequence[str]
    ) -> None:
        self.simulator = find_program("simavr", package="simavr")
        require_emulation()
        with _within_address_space():
            super().__init__(files, core, compiler, flags)
        command = [f"-mmcu={_SIMULATED}" if word == core.flags else word for word in self.linker.command]
        self.linker = replace(self.linker, command=tuple(command))

    def call(self, function: Function, rows: Array) -> Result:
        return results(self._records(function, rows))

    def measure(self, function: Function, rows: Array) -> Measurement:
        records, image = self._records(function, rows), self.image(function.name)
        cycles, stack = records["cycles"].astype(int), int(records["stack"].max())
        method, mean = "cycles counted by a timer in simavr", float(cycles.mean())
        return Measurement(results(records), "cycles", method, cycles, mean, image.flash, image.ram, stack)

    def _link_alone(self, function: str, *options: str) -> Path:
        return self.link(*options, "-nostartfiles", "-lm")

    def _records(self, function: Function, rows: Array) -> Array:
        rows, firmware = function.inputs(rows), self._firmware(function)
        layout = function.record(("cycles", "<u4"), ("stack", "<u2"))
        printed = b""
        for batch in row_blocks(len(rows), function.in_bytes, _ROWS_BYTES):
            count = len(rows[batch])
            flash = (
                firmware.ljust(_ROWS_ADDRESS, b"\xff") + count.to_bytes(2, "little") + rows[batch].tobytes()
            )
            printed += self._simulate(flash, count * layout.itemsize, function.name)
        records = np.frombuffer(printed, layout)
        if records["stack"].max() > _STACK_BYTES - 64:
            raise Unavailable(
                f"{function.name} needs more than the {_STACK_BYTES:,} bytes of simulated stack"
            )
        return records

    def _firmware(self, function: Function) -> bytes:
        from elmgen.runners.image import read_image

        layout = {"rows_address": _ROWS_ADDRESS, "stack_bytes": _STACK_BYTES}
        with _within_address_space():
            harness = self.harness("avr", function=function, **layout)
            image = read_image(self.link(harness, "-Wl,--gc-sections", "-lm"), "main")
        if image.flash > _ROWS_ADDRESS or image.ram > _RAM_BYTES - _STACK_BYTES:
            raise Unavailable(_TOO_BIG)
        stored = {section.name: section.data for section in image.sections}
        return stored[".text"] + stored.get(".data", b"")

    def _simulate(self, flash: bytes, expected: int, name: str) -> bytes:
        """The `expected` bytes that the firmware prints."""
        path = self.folder / "firmware.hex"
        path.write_text("".join(_intel_hex(flash)))
        command = [self.simulator, "-v", "-m", _SIMULATED, "-f", "16000000", str(path)]
        printed, line = bytearray(), ""
        with (
            started(command, stdout=DEVNULL, stderr=PIPE, text=True, errors="replace") as simulation,
            watchdog(TIMEOUT_S, simulation.kill),
        ):
            # After a crash simavr waits for a debugger, so stop at the first line that is not ours.
            for line in simulation.stderr or ():
                if not (found := _PRINTED.search(line)) or "CORE" in line:
                    break
                printed += bytes.fromhex(found[1])
                if len(printed) >= expected:
                    return bytes(printed)
        raise Fault(f"{name} crashed or did not return in simavr: {line.strip()!a}")


def _intel_hex(data: bytes) -> Iterator[str]:
    def line(kind: int, address: int, payload: bytes) -> str:
        record = bytes([len(payload), address >> 8, address & 0xFF, kind]) + payload
        return f":{record.hex().upper()}{-sum(record) & 0xFF:02X}\n"

    for start in range(0, len(data), 32):
        page, offset = divmod(start, 64 * KB)
        if not offset:
            yield line(4, 0, page.to_bytes(2, "big"))
        yield line(0, offset, data[start : start + 32])
    yield line(1, 0, b"")
