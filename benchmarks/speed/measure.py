"""Measuring elmgen and its peers on an emulated core."""

import re
import sys
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import elmgen
from benchmarks.speed import peers, store
from benchmarks.speed.models import SHAPES, fitted
from elmgen.runners import listing, thumb
from elmgen.runners.compare import c_function, compare
from elmgen.runners.compilers import find_compiler
from elmgen.runners.machines import compile_for
from elmgen.runners.tools import Fault, Unavailable, run_tool
from elmgen.targets import AVR, THUMB, find_target

_ALL_OUT = ("-O3", "-funroll-loops", "-ffast-math")
PEER_BUILDS = (
    *((compiler, (level,)) for compiler in ("gcc", "clang") for level in ("-O2", "-O3")),
    ("gcc", (*_ALL_OUT, "-flto")),
    # GCC links Clang's objects, so no -flto: each peer is one file, with its library inlined instead.
    ("clang", (*_ALL_OUT, "-DINLINE_LIBRARY")),
)
_CLOSE = 1.25
"""A variant this much slower than another, with each compiler all out, is not built in the other ways."""
OTHER_BUILDS = {"-Os": ("gcc", ("-Os",)), "Clang": ("clang", ("-O2",))}
_METER = [Path(module.__file__).read_text() for module in (listing, thumb)]


class Case(NamedTuple):
    target: str
    precision: str
    model: str

    @property
    def core(self):
        return find_target(self.target).core

    @property
    def compilers(self):
        """Clang does not put avr-libc's PROGMEM tables in flash."""
        return ("gcc",) if self.core is AVR else ("gcc", "clang")

    @property
    def n_rows(self):
        """Counting is slow, and the more nodes a model has, the less its rows differ."""
        return min(max(400_000 // SHAPES[self.model].weights, 4), 64)


class Figure(NamedTuple):
    cost: float
    """The mean, in the core's cycles or instructions."""
    flash: int | None = None
    ram: int | None = None
    """With the stack."""
    worst: float | None = None
    built: str = ""


def ours(case):
    """The build with GCC at -O2, as `elmgen bench` measures it."""
    model, rows = fitted(case.model)

    def bench():
        result = elmgen.bench(model, case.target, case.precision, data=rows[: case.n_rows], compiler="gcc")
        cost = result.entries[_entry(case)]
        return cost.mean, cost.flash, cost.total_ram, cost.worst

    return Figure(*store.remembered(_key(case, _build(case).files, "gcc"), bench))


def ours_with(case, compiler, flags):
    """The same sources built another way."""
    built, rows = _build(case), fitted(case.model)[1]

    def measure():
        entry, inputs = built.module.entry_points[_entry(case)], rows[: case.n_rows].astype("float32")
        if entry.takes == "fixed":
            inputs = built.program[:1].run(inputs).values
        calls = entry.timings(inputs, inputs[:1], case.core)[0]
        with compile_for(case.core, built.files, compiler=compiler, flags=flags) as machine:
            measured = machine.measure(c_function(built.name, calls, case.core), inputs)
        compare(built.name, entry, calls, measured.result)
        return _figure(measured)

    return Figure(*store.remembered(_key(case, built.files, compiler, flags), measure))


def best_of(peer, case, builds=PEER_BUILDS):
    """The peer's fastest right answer, over its variants and the builds."""
    sources = peers.PEERS[peer](case.model, case.core, case.precision)
    builds = [build for build in builds if build[0] in case.compilers]
    if case.core is AVR:  # it links for a larger chip, which -flto refuses; a loop in one file loses nothing
        builds = [(compiler, tuple(f for f in flags if f != "-flto")) for compiler, flags in builds]
    compilers = [find_compiler(case.core, compiler).name for compiler, _ in builds]

    def trials(labels, all_out):
        costs = {}
        for label, (compiler, flags) in product(labels, builds):
            if all_out == (_ALL_OUT[-1] in flags):
                try:
                    figure = _measure_peer(case, sources[label], compiler, flags, max(1, case.n_rows // 8))
                    costs[label, compiler, flags] = figure.cost
                except (Fault, Unavailable) as reason:
                    print(f"  left out {peer}, {label}, {compiler} {flags}: {reason}", file=sys.stderr)
        return costs

    def search():
        costs = trials(sources, all_out=True)
        if not costs:
            raise Fault(f"no build of {peer} gives the right answers for {case}")
        close = {label for (label, *_), cost in costs.items() if cost <= _CLOSE * min(costs.values())}
        costs |= trials(sorted(close), all_out=False)
        return min(costs, key=costs.get)

    # The choice outlives a change of weights, which leaves only the winner to measure again.
    recipe = [(label, source.fixed_text, source.includes) for label, source in sources.items()]
    label, compiler, flags = store.remembered((case, SHAPES[case.model], recipe, builds, compilers), search)
    source = sources[label]
    measure = partial(_measure_peer, case, source, compiler, flags, case.n_rows)
    key = _key(case, (recipe, source.context, source.network.digest), compiler, flags)
    figure = Figure(*store.remembered(key, measure))
    return figure._replace(built=f"{label}, {compiler} {' '.join(flags)}")


def fits(case):
    """Whether the weights leave room for code in the chip's flash."""
    flash = find_target(case.target).flash
    return flash is None or SHAPES[case.model].weights < flash / 2


def _measure_peer(case, source, compiler, flags, n_rows):
    flags = [*flags, *source.flags, "-Werror=implicit-function-declaration"]
    if compiler == "clang" and case.core.architecture is THUMB:
        flags += ["-idirafter", c_library_headers(case.core)]
    with compile_for(case.core, {"peer.c": source.text}, compiler=compiler, flags=flags) as machine:
        measured = machine.measure(source.function, source.network.inputs[:n_rows])
    if not source.network.accepts(measured.result.values):
        raise Fault("its answers are wrong")
    return _figure(measured)


def _figure(measured):
    return Figure(measured.mean, measured.flash, measured.ram + measured.stack)


@cache
def _build(case):
    return fitted(case.model)[0].generate(case.target, case.precision, check_fit=False)


def _entry(case):
    return "real" if case.precision == "float" else "fixed"


def _key(case, text, compiler, flags=()):
    return case, case.n_rows, text, compiler, flags, find_compiler(case.core, compiler).name, _METER


@cache
def c_library_headers(core):
    """Clang comes with none for bare metal, so it borrows GCC's."""
    command = [*find_compiler(core, "gcc").command, "-M", "-xc", "-"]
    listed = run_tool(command, "finding the C library", b"#include <math.h>").decode()
    return re.search(r"(\S+)/math\.h", listed)[1]
