"""Cortex-M instructions: what they are, what they cost, and what a real core refuses.

Cycles follow the instruction timing tables of Arm's Technical Reference Manuals, with memory that has no
wait states. Where a table gives a range, the middle stands.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

_REGISTER = re.compile(r"\b(?:[rsd]\d+|sb|sl|fp|ip|sp|lr|pc)\b")
_BRANCH_IF = re.compile(r"b(eq|ne|[chv]s|[cv]c|l[oste]|mi|pl|hi|g[et])|cbn?z")
_LOADS = frozenset(["ldr", "ldrb", "ldrh", "ldrsb", "ldrsh", "vldr"])
_STORES = frozenset(["str", "strb", "strh"])
_LISTS = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")
_PAIRS = ("ldrd", "strd")
_FLOAT_MACS = ("vmla", "vmls", "vnmla", "vnmls", "vfma", "vfms", "vfnma", "vfnms")
_FLOAT_RESULTS = frozenset([*_FLOAT_MACS, "vadd", "vsub", "vmul", "vnmul", "vdiv", "vsqrt", "vcvt"])
_WIDE_IN_ARMV6M = ("bl", "dmb", "dsb", "isb", "mrs", "msr")
_DSP = (
    r"[su]xt(a|b16)|[su]sat16|pkh|sel$|umaal|usad|smu[as]d|smm|sml(s|aw|a[btd]|al[btd])|smul[btw]"
    r"|q|(uq|[su]h?)(add|sub|asx|sax)"
)
_LACKS = {
    "cortex-m3": re.compile(f"v|{_DSP}"),
    "cortex-m4": re.compile(r"vsel|vm(ax|in)nm|vrint|vcvt[anpm]$"),
}


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    mnemonic: str
    operands: str
    predicated: bool = False
    """Inside an IT block."""

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()

    @property
    def name(self) -> str:
        """The mnemonic without its condition, width or type."""
        stem = self.mnemonic.partition(".")[0]
        return stem[:-2] if self.predicated else stem

    @property
    def conditional(self) -> bool:
        return self.predicated or bool(_BRANCH_IF.fullmatch(self.name))

    @property
    def registers(self) -> list[str]:
        return _REGISTER.findall(self.operands)

    @property
    def address_registers(self) -> list[str]:
        return _REGISTER.findall(self.operands.partition("[")[2].partition("]")[0])

    @property
    def words_moved(self) -> int:
        moved = self.operands.partition("{")[2] or self.operands.partition("[")[0]
        return sum(2 if register[0] == "d" else 1 for register in _REGISTER.findall(moved))

    @property
    def aligned_base(self) -> str | None:
        """The register that must hold a multiple of four on every Cortex-M, unless it always does."""
        if self.name in (*_PAIRS, "vldr", "vstr"):
            base = self.address_registers[0]
        elif self.name.startswith(("ldm", "stm", "vldm", "vstm")):
            base = self.registers[0]
        else:
            return None
        return None if base in ("sp", "pc") else base

    def exists_on(self, core: str) -> bool:
        """False for what the core lacks, although Unicorn's model of it would run it."""
        if core in ("cortex-m0", "cortex-m0plus"):
            return self.name in _WIDE_IN_ARMV6M if self.size == 4 else not self.name.startswith(("it", "cb"))
        return not (core in _LACKS and _LACKS[core].match(self.name))


def decode(listing: Sequence[tuple[int, int, str, str]]) -> list[Instruction]:
    """Instructions from a disassembler's address, size, mnemonic and operands."""
    instructions, predicated = [], 0
    for line in listing:
        instructions.append(Instruction(*line, predicated > 0))
        predicated = len(line[2]) - 1 if line[2].startswith("it") else predicated - 1
    return instructions


@dataclass(frozen=True)
class Timing:
    refill: int
    """What a taken branch adds."""
    pipelined: bool
    """Whether neighbouring loads and stores overlap."""
    slow: dict[str, int] = field(default_factory=dict)
    """The other instructions that take more than a cycle."""

    def block(self, instructions: Sequence[Instruction]) -> tuple[int, int]:
        """Cycles when the block runs on into the next one, and when it branches.

        An instruction that its IT block skips is charged as if it ran, unless it ends the block.
        """
        cycles = list(map(self._cycles, instructions, [None, *instructions]))
        not_taken = cycles[-1] - 1 if instructions[-1].conditional else 0
        return sum(cycles) - not_taken, sum(cycles) + self.refill

    def _cycles(self, this: Instruction, before: Instruction | None) -> int:
        name = this.name
        if name in _PAIRS or name.startswith(_LISTS):
            cycles = 1 + this.words_moved
        elif name in _LOADS or name in _STORES or name == "vstr":
            cycles = this.words_moved + (0 if self.pipelined and _overlaps(this, before) else 1)
        elif name == "vmov" and len(this.registers) > 2:
            cycles = 2
        else:
            cycles = self.slow.get(name, 1)
        return cycles + _waits_for_float(this, before)


def _overlaps(access: Instruction, before: Instruction | None) -> bool:
    """Whether an access hides its address phase: behind a load, or in the write buffer."""
    if access.name in _STORES and len(access.address_registers) == 1:
        return True
    return (
        before is not None and before.name in _LOADS and before.registers[0] not in access.address_registers
    )


def _waits_for_float(this: Instruction, before: Instruction | None) -> bool:
    if before is None or before.name not in _FLOAT_RESULTS or not this.name.startswith("v"):
        return False
    reads_all = this.name.startswith(("vstr", "vcmp"))
    return before.registers[0] in this.registers[0 if reads_all else 1 :]


_ARMV7M = {"sdiv": 7, "udiv": 7, "tbb": 2, "tbh": 2}
TIMINGS = {
    "cortex-m0": Timing(2, False, {"bl": 2}),
    "cortex-m0plus": Timing(1, False, {"bl": 2}),
    "cortex-m3": Timing(
        2, True, _ARMV7M | {"mla": 2, "mls": 2, "smull": 4, "umull": 4, "smlal": 5, "umlal": 5}
    ),
    "cortex-m4": Timing(2, True, _ARMV7M | dict.fromkeys(_FLOAT_MACS, 3) | {"vdiv": 14, "vsqrt": 14}),
}
"""The M7 and M33 can issue two instructions at once, which a table of this kind would not capture."""
