"""Reading a linked ELF file."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from elmgen.runners.tools import Fault


@dataclass(frozen=True)
class Section:
    name: str
    address: int
    data: bytes
    stored: bool
    """False for data that starts as zero, which takes no flash."""
    writable: bool


@dataclass(frozen=True)
class Image:
    path: Path
    entry: int
    sections: tuple[Section, ...]
    code: tuple[tuple[int, bytes], ...]
    """Each run of instructions, without the constants that lie between them."""
    functions: tuple[tuple[int, str], ...]
    """By address."""

    @property
    def flash(self) -> int:
        return sum(len(section.data) for section in self.sections if section.stored)

    @property
    def ram(self) -> int:
        return sum(len(section.data) for section in self.sections if section.writable)

    def function_at(self, address: int) -> str:
        index = bisect_right(self.functions, address, key=lambda function: function[0])
        return self.functions[index - 1][1] if index else "?"


def read_image(path: Path, function: str) -> Image:
    with path.open("rb") as file:
        elf: Any = ELFFile(file)
        table = elf.get_section_by_name(".symtab")
        symbols = list(table.iter_symbols()) if table else []
        sections, code = [], []
        for index, found in enumerate(elf.iter_sections()):
            if found["sh_flags"] & SH_FLAGS.SHF_ALLOC and found["sh_size"]:
                stored, writable = found["sh_type"] != "SHT_NOBITS", found["sh_flags"] & SH_FLAGS.SHF_WRITE
                sections.append(Section(found.name, found["sh_addr"], found.data(), stored, bool(writable)))
                if found["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
                    code += _code(sections[-1], [s for s in symbols if s["st_shndx"] == index])
    # The low bit of an Arm function's address only marks it as Thumb code.
    functions = [(s["st_value"] & ~1, s.name) for s in symbols if s["st_info"]["type"] == "STT_FUNC"]
    entries = [s["st_value"] for s in symbols if s.name == function and s["st_shndx"] != "SHN_UNDEF"]
    if not entries:
        raise Fault(f"the C defines no function {function}")
    return Image(path, entries[0], tuple(sections), tuple(code), tuple(sorted(functions)))


def _code(section: Section, symbols: list[Any]) -> list[tuple[int, bytes]]:
    """Mapping symbols mark where data ($d) and instructions ($t, $x) begin."""
    marks = {0: True} | {
        s["st_value"] - section.address: s.name[1] != "d" for s in symbols if s.name[:1] == "$"
    }
    spans = pairwise([*sorted(marks), len(section.data)])
    return [(section.address + start, section.data[start:end]) for start, end in spans if marks[start]]
