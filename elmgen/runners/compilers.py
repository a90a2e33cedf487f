"""Finding a C compiler for a core."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from elmgen.errors import ElmgenError, note
from elmgen.runners.tools import Fault, Unavailable, has_module, run_tool
from elmgen.targets import THUMB, Core
from elmgen.termination import scratch_folder

FAMILIES = ("gcc", "clang", "zig")
_SELECTORS = ("-mcpu=", "-mfpu=", "-mfloat-abi=", "-march=", "-mabi=")
_ZIG = (sys.executable, "-m", "ziglang", "cc")
# -fbuiltin keeps the code what it would be with a C library.
_FREESTANDING = ("-ffreestanding", "-fbuiltin")


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    """With the flags that select the core."""
    name: str
    """For people, with the version."""
    links: bool
    """False for a Clang that has no run-time library for this core."""

    @property
    def is_zig(self) -> bool:
        return self.command[: len(_ZIG)] == _ZIG

    def overridden(self, flags: Sequence[str]) -> "Compiler":
        """With any -mcpu or the like in `flags` in place of its own: given both, GCC links wrongly."""
        if self.is_zig:
            return self
        given = {flag.partition("=")[0]: flag for flag in flags if flag.startswith(_SELECTORS)}
        return replace(self, command=tuple(given.get(word.partition("=")[0], word) for word in self.command))


def find_compiler(core: Core, choice: str | None = None) -> Compiler:
    """`choice` is one of `FAMILIES` or a command. Without one: $CC, the core's GCC, then pip's ziglang."""
    for command in _candidates(core, choice):
        if compiler := _probe(command, core, os.environ.get("PATH")):
            return compiler
    gcc = f"{core.architecture.gcc[0]} (Debian: apt install {core.architecture.package})"
    if choice is None:
        zig = "" if core.zig_flags is None else ", or run: pip install ziglang"
        raise Unavailable(f"no C compiler for {core.name}; install {gcc}{zig}")
    raise Unavailable(f"{choice} is not installed, or cannot compile for {core.name}; the usual one is {gcc}")


def find_linker(core: Core, compiler: Compiler) -> Compiler:
    """The compiler itself, or the one whose run-time library it borrows."""
    if compiler.links:
        return compiler
    try:
        return find_compiler(core, "gcc")
    except Unavailable:
        return find_compiler(core, "zig")


def _candidates(core: Core, choice: str | None) -> Iterator[tuple[str, ...]]:
    if choice not in (None, "gcc", "zig"):
        yield _words(choice)
    if choice is None and os.environ.get("CC", "").strip():
        yield _words(os.environ["CC"])
    if choice in (None, "gcc"):
        yield from ((name,) for name in core.architecture.gcc)
    if choice is None and not core.architecture.bare_metal:
        yield ("clang",)
    if choice in (None, "zig") and has_module("ziglang"):
        yield _ZIG


def _words(command: str) -> tuple[str, ...]:
    try:
        return (command,) if Path(command).is_file() else tuple(shlex.split(command))
    except ValueError as error:
        raise ElmgenError(f"cannot read the compiler command {command!r}: {error}") from error


@cache
def _probe(command: tuple[str, ...], core: Core, _path: str | None) -> Compiler | None:
    """The command as a compiler for this core, if it is one. The search path keys the cache."""
    architecture = core.architecture
    plain = _macros(command, "")
    is_zig = command == _ZIG
    if not plain or (is_zig and core.zig_flags is None):
        return None
    is_clang = "__clang__" in plain
    native = architecture.macro in plain and not architecture.bare_metal
    borrows = is_clang and not is_zig and not native and architecture.clang_target is not None
    flags = core.flags.split()
    if is_zig:
        # Unlike any other compiler, it adds run-time checks at -O0.
        flags = [*str(core.zig_flags).split(), "-fno-sanitize=undefined", "-fno-stack-protector"]
    elif borrows:
        flags = [f"--target={architecture.clang_target}", *_FREESTANDING, *flags]
    header = "stdint.h" if architecture.bare_metal or borrows else "stdio.h"

    def fits(*more: str, source: str = f"#include <{header}>\n") -> bool:
        return architecture.macro in _macros((*command, *flags, *more), source)

    if not fits():
        if architecture is THUMB and fits(*_FREESTANDING):  # without newlib, it has only its own headers
            flags += _FREESTANDING
        else:
            if architecture.bare_metal and fits(source=""):
                note(f"{command[0]} is passed over, because it cannot find <{header}>; install its C library")
            return None
    parts = ("__clang_major__", "__clang_minor__") if is_clang else ("__GNUC__", "__GNUC_MINOR__")
    version = ".".join(plain.get(part, "?") for part in parts)
    name = f"zig cc (Clang {version})" if is_zig else f"{Path(command[0]).name} {version}"
    return Compiler((*command, *flags), name, not borrows)


def _macros(command: tuple[str, ...], source: str) -> dict[str, str]:
    """What the command predefines, or nothing if it fails."""
    with scratch_folder() as folder:
        probe = folder / "probe.c"
        probe.write_text(source)
        try:
            listing = run_tool([*command, "-dM", "-E", probe], "preprocessing").decode(errors="replace")
        except (Fault, Unavailable):
            return {}
    return dict(line.removeprefix("#define ").partition(" ")[::2] for line in listing.splitlines())
