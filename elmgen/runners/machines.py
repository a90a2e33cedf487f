"""Compile any C for a core, and get the machine that runs it."""

from collections.abc import Mapping, Sequence

from elmgen.runners.avr import Avr
from elmgen.runners.compilers import find_compiler
from elmgen.runners.hosted import Arm64, Library, Process
from elmgen.runners.machine import Machine
from elmgen.runners.tools import Unavailable, require_emulation
from elmgen.targets import ARM64, AVR8, NATIVE, Core


def compile_for(
    core: Core,
    files: Mapping[str, str],
    *,
    compiler: str | None = None,
    flags: Sequence[str] = ("-O2",),
    launcher: Sequence[str] = (),
    isolated: bool = False,
) -> Machine:
    """Compile each .c among `files`, which maps names to texts.

    `compiler` is "gcc", "clang", "zig" or a command. Under an operating system, a sanitizer among the
    `flags`, a `launcher` such as valgrind, or `isolated` makes the C a program of its own.
    """
    architecture = core.architecture
    if architecture is AVR8:
        return Avr(files, core, compiler, flags)
    if architecture.bare_metal:
        require_emulation()
        from elmgen.runners.emulator import Emulated

        return Emulated(files, core, compiler, flags)
    sanitized = any(flag.startswith("-fsanitize") for flag in flags)
    if architecture is NATIVE and not (launcher or sanitized or isolated):
        return Library(files, core, compiler, flags)
    return (Arm64 if architecture is ARM64 else Process)(files, core, compiler, flags, launcher)


def can_measure(core: Core) -> bool:
    """Whether this computer has what `bench` needs for the core."""
    try:
        find_compiler(core)
        require_emulation()
    except Unavailable:
        return False
    return True
