"""Running Cortex-M, RV32 and 64-bit Arm machine code in Unicorn."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import unicorn
from unicorn import arm64_const as arm64
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from elmgen.arrays import Array
from elmgen.ir import Result
from elmgen.runners.image import Image
from elmgen.runners.listing import Listing
from elmgen.runners.machine import (
    FLASH_START,
    PAINT,
    RAM_START,
    REGION_BYTES,
    Block,
    Function,
    Machine,
    Measurement,
    results,
)
from elmgen.runners.tools import Fault, watchdog
from elmgen.targets import ARM64, RISCV, THUMB, Core

CALL_TIMEOUT_S = 60
_PAGE = 4096
_STACK_BYTES = 1 << 20
_RETURN = FLASH_START - _PAGE
# Each of these ends just before unmapped memory, and the stack starts just after some.
_IN_END, _OUT_END, _STACK_TOP = (RAM_START + REGION_BYTES + k * (16 << 20) for k in (1, 2, 3))
_ALIGNMENT_CHECKS = 20_000
"""Each check is a call into Python. Rows are watched until they have used this many, and two at least."""
_MODELLED = "cycles modelled on the emulated machine code, with no flash wait states"
_COUNTED = "instructions counted in an emulator, not cycles: this core has no sound timing model"
_Edge = tuple[tuple[int, int], int]
"""The start and size of a block, and where it went next."""


@dataclass(frozen=True)
class _Abi:
    architecture: int
    mode: int
    registers: list[int]
    """The two arguments (the first is also the result), the stack pointer, the link and the counter."""
    preserved: list[int]
    """The integer registers that a function must leave as it found them."""


def _registers(constants: Any, prefix: str, names: str) -> list[int]:
    return [getattr(constants, prefix + name.upper()) for name in names.split()]


_arm = partial(_registers, arm, "UC_ARM_REG_")
_riscv = partial(_registers, riscv, "UC_RISCV_REG_")
_arm64 = partial(_registers, arm64, "UC_ARM64_REG_")
_ABIS = {
    # UC_MODE_MCLASS would override the CPU model, and let an M0 run floating-point code.
    THUMB: _Abi(
        unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB, _arm("r0 r1 sp lr pc"), _arm("r4 r5 r6 r7 r8 sb sl fp")
    ),
    RISCV: _Abi(
        unicorn.UC_ARCH_RISCV,
        unicorn.UC_MODE_RISCV32,
        _riscv("a0 a1 sp ra pc"),
        _riscv("s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11"),
    ),
    ARM64: _Abi(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM, _arm64("x0 x1 sp lr pc"), []),
}
_MODELS = vars(arm) | vars(riscv) | vars(arm64)


class _Processor:
    """One core with one function loaded."""

    def __init__(self, image: Image, core: Core, function: Function) -> None:
        self.function, self.entry, self.abi = function, image.entry, _ABIS[core.architecture]
        self.listing = Listing(image, core)
        self.cpu: Any = unicorn.Uc(self.abi.architecture, self.abi.mode)
        self.cpu.ctl_set_cpu_model(_MODELS[core.unicorn])
        self._return = _RETURN | (core.architecture is THUMB)
        read, write = unicorn.UC_PROT_READ, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        ends = [section.address + len(section.data) for section in image.sections]
        self._map(_RETURN, max(end for end in ends if end < RAM_START), read | unicorn.UC_PROT_EXEC)
        self._map(RAM_START, max(RAM_START + 1, *ends), write)
        self._map(_IN_END - function.in_bytes - 16, _IN_END, read)
        self._map(_OUT_END - function.out_bytes - 16, _OUT_END, write)
        self._map(_STACK_TOP - _STACK_BYTES, _STACK_TOP, write)
        self.cpu.mem_write(_STACK_TOP - _STACK_BYTES, bytes([PAINT]) * _STACK_BYTES)
        for section in image.sections:
            self.cpu.mem_write(section.address, section.data)
        self._callers = {register: 0xCA11E400 + register for register in self.abi.preserved}
        for register, value in self._callers.items():
            self.cpu.reg_write(register, value)

    def _map(self, start: int, end: int, access: int) -> None:
        start -= start % _PAGE
        self.cpu.mem_map(start, end - start + -end % _PAGE, access)

    def call(self, row: Array, skew: int = 0) -> bytes:
        """The record of one call."""
        cpu, abi, function = self.cpu, self.abi, self.function
        source = ((_IN_END - function.in_bytes - skew) & -8) + skew
        target = (_OUT_END - function.out_bytes) & -8
        cpu.mem_write(source, row.tobytes())
        paint = bytes([PAINT]) * (_OUT_END - target + 8)
        cpu.mem_write(target - 8, paint)
        first, second, stack, link, counter = abi.registers
        for register, value in ((first, source), (second, target), (stack, _STACK_TOP), (link, self._return)):
            cpu.reg_write(register, value)
        try:
            with watchdog(CALL_TIMEOUT_S, cpu.emu_stop):  # Unicorn's own timeout keeps a core busy
                cpu.emu_start(self.entry, _RETURN)
        except unicorn.UcError as error:
            place = self.listing.describe(cpu.reg_read(counter))
            raise Fault(f"{function.name} crashed near {place}: {error}") from error
        if cpu.reg_read(counter) != _RETURN:
            raise Fault(f"{function.name} did not return in {CALL_TIMEOUT_S} s")
        written = bytes(cpu.mem_read(target - 8, len(paint)))
        if (written[:8] + written[8 + function.out_bytes :]).strip(paint[:1]):
            raise Fault(f"{function.name} wrote outside its output")
        return written[8 : 8 + function.out_bytes] + bytes([cpu.reg_read(first) & 0xFF])

    def check_preserved(self) -> None:
        """Inline assembly that forgets a register would break only the caller, which is not here."""
        if any(self.cpu.reg_read(register) != value for register, value in self._callers.items()):
            raise Fault(f"{self.function.name} did not preserve its caller's registers")

    def stack_depth(self) -> int:
        stack = bytes(self.cpu.mem_read(_STACK_TOP - _STACK_BYTES, _STACK_BYTES))
        return len(stack.lstrip(bytes([PAINT])))

    def call_watching_alignment(self, rows: Array) -> list[bytes]:
        """Records of the first rows. Unicorn lets LDRD, LDM, VLDR and their stores use any address."""
        checks = 0

        def check(cpu: Any, address: int, _size: int, register: int) -> None:
            nonlocal checks
            checks += 1
            if cpu.reg_read(register) % 4:
                raise Fault(f"unaligned access, a fault on the chip: {self.listing.describe(address)}")

        for address, instruction in self.listing.instructions.items():
            if base := instruction.aligned_base:
                self.cpu.hook_add(unicorn.UC_HOOK_CODE, check, _arm(base)[0], address, address)
        records: list[bytes] = []
        while len(records) < len(rows) and (len(records) < 2 or checks < _ALIGNMENT_CHECKS):
            records.append(self.call(rows[len(records)], len(records) % 2 * self.function.skew))
        self.check_preserved()
        return records


class Emulated(Machine):
    runner = "Unicorn"

    def call(self, function: Function, rows: Array) -> Result:
        rows, image = function.inputs(rows), self.image(function.name)
        records = []
        if self.core.architecture is THUMB and not self.core.unicorn.endswith(
            "M0"
        ):  # which checks every access
            records = _Processor(image, self.core, function).call_watching_alignment(rows)
        if len(records) < len(rows):
            processor = _Processor(image, self.core, function)
            records += [
                processor.call(rows[i], i % 2 * function.skew) for i in range(len(records), len(rows))
            ]
            processor.check_preserved()
        return _results(records, function)

    def measure(self, function: Function, rows: Array) -> Measurement:
        return measure(self.image(function.name), self.core, function, rows)


def measure(image: Image, core: Core, function: Function, rows: Array) -> Measurement:
    processor = _Processor(image, core, function)
    listing = processor.listing
    taken: Counter[_Edge] = Counter()
    last: tuple[int, int] | None = None

    def enter(_cpu: Any, start: int, size: int, _data: None) -> None:
        nonlocal last
        if last:
            taken[last, start] += 1
        last = None if start == _RETURN else (start, size)

    processor.cpu.hook_add(unicorn.UC_HOOK_BLOCK, enter)
    records, costs = [], []
    edges: Counter[_Edge] = Counter()
    for row in function.inputs(rows):
        records.append(processor.call(row))
        enter(None, _RETURN, 0, None)
        costs.append(sum(times * listing.cost(*block, after) for (block, after), times in taken.items()))
        edges += taken
        taken.clear()
    return Measurement(
        _results(records, function),
        "cycles" if listing.timing else "instructions",
        _MODELLED if listing.timing else _COUNTED,
        np.array(costs),
        float(np.mean(costs)),
        image.flash,
        image.ram,
        processor.stack_depth(),
        _profile(listing, edges, len(costs)),
    )


def _results(records: Sequence[bytes], function: Function) -> Result:
    return results(np.frombuffer(b"".join(records), function.record()))


def _profile(listing: Listing, edges: Counter[_Edge], calls: int) -> list[Block]:
    visits: Counter[tuple[int, int]] = Counter()
    costs: Counter[tuple[int, int]] = Counter()
    for (block, after), times in edges.items():
        visits[block] += times
        costs[block] += times * listing.cost(*block, after)
    return [
        Block(
            listing.image.function_at(block[0]),
            block[0],
            visits[block] / calls,
            cost / calls,
            tuple(map(str, listing.block(*block))),
        )
        for block, cost in costs.most_common()
    ]
