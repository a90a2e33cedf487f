"""Counts of basic operations, and what they cost on one core.

Kernels and stages write their counts as text, such as "2 load, mul, alu". The basic operations are:

    alu, mul, div            32-bit arithmetic, logic or a move
    step                     the same on a pointer, an index or 16 bits
    advance                  a step that a load or store can do itself, on cores that have such addressing
    load, store              32 bits in RAM
    read, write              16 bits in RAM
    fetch                    32 bits of a table in flash
    stall                    the wait for the first of a run of loads, or for the FPU's last result
    test, jump               a comparison with its branch, and what the branch adds when it is taken
    call, save               a call with its return, and one register that it saves and restores
    fload, fstore, fadd, fmul, fdiv, fcmp, fcvt, fbits
                             floating point; `fcvt` converts, and `fbits` moves to an integer register

`COMPOUND` defines more in terms of these. An instruction set lists the ones that it has an instruction for.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

COMPOUND = {
    "loop": "test, jump",
    "address": "2 step",
    "constant": "alu",  # of up to 8 bits
    "constant16": "constant",
    "carry": "",  # what it takes to keep one sum in its register from one iteration to the next
    "fcarry": "",
    "latency": "",  # a wait for a result, on a core that would otherwise run ahead
    "mac": "mul, alu",
    "shift": "alu",  # by several bits
    "saturate": "3 alu",  # a shift, and a clamp at zero
    "clamp": "test, step",
    "add64": "2 alu",
    "shift64": "3 alu",
    "mul64": "2 mul",
    "fetch16": "read",
    "ffetch": "fload",
    "fconstant": "fload",
    # On two 16-bit values:
    "load_pair": "2 read",
    "store_pair": "2 write",
    "add_pair": "2 step",
    "halve_pair": "4 alu",  # half of a sum or a difference
    "max_pair": "2 test, 2 step",
    "pack_pair": "2 alu",
    "dot_pair": "2 mac",
    "dot64_pair": "2 mul, 2 alu, add64",
}


class Count(NamedTuple):
    """Some basic operations: how many copies of them the code holds, and how often they run in one call."""

    operations: str
    copies: float
    mean: float
    worst: float


class Footprint(NamedTuple):
    """What some code is made of."""

    counts: list[Count]
    tables: dict[str, int]
    """The bytes of each stage's constants, by its name."""
    stack: int
    """The bytes of its arrays."""


class Cost(NamedTuple):
    """Of one entry point. Where the core has no timing model, the cycles are instructions."""

    mean_cycles: int
    worst_cycles: int
    flash: int
    ram: int
    """All of it is stack."""


def together(*parts: Footprint) -> Footprint:
    """Tables that they share count once."""
    tables = {name: size for part in parts for name, size in part.tables.items()}
    return Footprint(
        [item for part in parts for item in part.counts], tables, sum(part.stack for part in parts)
    )


def count(operations: str, copies: float = 1, runs: float = 1) -> Count:
    return Count(operations, copies, runs, runs)


def repeated(times: float, operations: str) -> str:
    return ", ".join(f"{times * n:g} {name}" for name, n in _parsed(operations))


@cache
def _parsed(operations: str) -> tuple[tuple[str, float], ...]:
    terms = (term.split() for term in operations.split(","))
    return tuple((words[-1], float(words[0]) if len(words) > 1 else 1) for words in terms if words)


class CostTable:
    """The time and the bytes of each basic operation on one core."""

    def __init__(
        self, times: Mapping[str, float], sizes: Mapping[str, float], routines: Mapping[str, int]
    ) -> None:
        """`routines` holds the bytes of library code that an operation links, once."""
        self._times, self._sizes, self._routines = times, sizes, routines
        self._known: dict[str, tuple[float, float, Counter[str]]] = {}

    def time(self, counts: Iterable[Count]) -> float:
        return sum(self._cost(item.operations)[0] * float(item.mean) for item in counts)

    def worst_time(self, counts: Iterable[Count]) -> float:
        return sum(self._cost(item.operations)[0] * float(item.worst) for item in counts)

    def size(self, counts: Iterable[Count]) -> float:
        return sum(self._cost(item.operations)[1] * float(item.copies) for item in counts)

    def library(self, counts: Iterable[Count]) -> int:
        """The bytes of the library routines that these operations call."""
        used = {name for item in counts for name in self._cost(item.operations)[2]}
        return sum(self._routines.get(name, 0) for name in used)

    def _cost(self, operations: str) -> tuple[float, float, Counter[str]]:
        if operations not in self._known:
            basic = self._expanded(operations)
            time = sum(n * self._times[name] for name, n in basic.items())
            self._known[operations] = time, sum(n * self._sizes[name] for name, n in basic.items()), basic
        return self._known[operations]

    def _expanded(self, operations: str) -> Counter[str]:
        basic: Counter[str] = Counter()
        for name, n in _parsed(operations):
            parts = {name: 1} if name in self._times else self._expanded(COMPOUND[name])
            basic.update({part: n * each for part, each in parts.items() if n})
        return basic
