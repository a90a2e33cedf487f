"""Running C under an operating system: in this process through cffi, or as a program of its own."""

import platform
import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

import cffi
import numpy as np

from elmgen.arrays import Array
from elmgen.ir import Result
from elmgen.runners.machine import Function, Machine, Measurement, results
from elmgen.runners.tools import Fault, Unavailable, find_program, has_module, require_emulation, run_tool
from elmgen.targets import ARM64, NATIVE, X86, Core

_PROCESSORS = {X86: ("x86_64", "amd64", "i686", "i386"), ARM64: ("aarch64", "arm64")}


class _Hosted(Machine):
    @abstractmethod
    def _run(self, job: str, function: Function, rows: Array, answer: Array) -> None:
        """Fill `answer` by the harness's "call" or "measure"."""

    def call(self, function: Function, rows: Array) -> Result:
        records = np.empty(len(rows), function.record())
        self._run("call", function, function.inputs(rows), records)
        return results(records)

    def measure(self, function: Function, rows: Array) -> Measurement:
        figures = np.empty(len(rows) + 2)
        self._run("measure", function, function.inputs(rows), figures)
        image = self.image(function.name) if sys.platform == "linux" and has_module("elftools") else None
        flash, ram = (image.flash, image.ram) if image else (None, None)
        mean, stack = figures[-2:]
        result, method = self.call(function, rows), "nanoseconds timed inside C on this computer"
        return Measurement(result, "ns", method, figures[:-2], float(mean), flash, ram, int(stack))


class Library(_Hosted):
    runner = "cffi"

    def _compile_flags(self) -> Sequence[str]:
        return ["-fPIC", "-fvisibility=hidden", *self.flags]

    def _run(self, job: str, function: Function, rows: Array, answer: Array) -> None:
        harness = self.harness("hosted", "-fPIC", function=function, job=job, standalone=False)
        path = self.link(harness, "-shared", "-lm")
        ffi = cffi.FFI()
        ffi.cdef("void harness_run(const void *rows, size_t count, void *answer);")
        try:
            library = ffi.dlopen(str(path))
        except OSError as error:
            raise Fault(f"cannot load the compiled C: {error}") from error
        try:
            library.harness_run(ffi.from_buffer(rows), len(rows), ffi.from_buffer(answer.view(np.uint8)))
        finally:
            ffi.dlclose(library)


class Process(_Hosted):
    """`launcher` is a command, such as valgrind, that takes the program and its arguments."""

    def __init__(
        self,
        files: Mapping[str, str],
        core: Core,
        compiler: str | None,
        flags: Sequence[str],
        launcher: Sequence[str] = (),
    ) -> None:
        self.launcher = tuple(launcher)
        architecture = core.architecture
        if architecture is not NATIVE and sys.platform != "linux":
            raise Unavailable(f"programs for {core.name} run only on Linux")
        if architecture is not NATIVE and platform.machine().lower() not in _PROCESSORS[architecture]:
            if architecture is X86:
                raise Unavailable("only an x86 computer can run -m32 programs")
            self.launcher += (find_program("qemu-aarch64", "qemu-aarch64-static", package="qemu-user"),)
        self.runner = Path(self.launcher[0]).name if self.launcher else "a program of its own"
        super().__init__(files, core, compiler, flags)

    def _run(self, job: str, function: Function, rows: Array, answer: Array) -> None:
        static = ["-static"] if self.core.architecture is ARM64 else []
        path = self.link(self.harness("hosted", function=function, job=job, standalone=True), *static, "-lm")
        command = [*self.launcher, str(path), str(len(rows))]
        answer[:] = np.frombuffer(run_tool(command, f"running {function.name}", rows.tobytes()), answer.dtype)


class Arm64(Process):
    """Answers come from a Linux program, and costs from Unicorn, which can count instructions."""

    def measure(self, function: Function, rows: Array) -> Measurement:
        require_emulation()
        from elmgen.runners.emulator import measure

        return measure(self.image(function.name), self.core, function, rows)
