"""Checking that the generated C gives the reference's bits."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.formats import compilable
from elmgen.data.dataset import Dataset
from elmgen.errors import ElmgenError, note, unknown
from elmgen.files import PathLike
from elmgen.ir import INVALID_INPUT, OK, PRECISIONS, Result
from elmgen.model.build import Build
from elmgen.model.model import Model, ModelSource, as_model
from elmgen.model.typical import typical_rows
from elmgen.runners.compilers import FAMILIES
from elmgen.runners.machine import Function, Machine
from elmgen.runners.machines import compile_for
from elmgen.runners.tools import Fault, Unavailable, stop_tools
from elmgen.scoring.metrics import as_labels, scores
from elmgen.targets import HOST, I386, NATIVE, Core, Target, find_target
from elmgen.termination import guarded
from elmgen.verification.parity import Parity
from elmgen.verification.rows import Rows, read_given
from elmgen.verification.sources import Sources, read_sources

PLACES = ("host", "m32", "target")
_SEEDED_ROWS = 200
_MOST_THREADS = 6
_FOR_ANY_CORE = re.compile(r"-[ODUI]|-f(no-)?(unroll|fast-math|fp-contract|sanitize)")


@dataclass(frozen=True)
class Check:
    """One precision on one core."""

    precision: str
    core: str
    outcome: Literal["passed", "failed", "not run"]
    reason: str | None = None
    """Why it failed or did not run."""
    compiler: str | None = None
    runner: str | None = None
    rows: Mapping[str, int] = field(default_factory=dict)
    """How many rows each entry point got right."""


@dataclass(frozen=True)
class Distance:
    """How far `elm_predict` is from the float64 model, on the ordinary rows that are in range."""

    rows: int
    flagged: int
    """The other rows."""
    largest_error: float | None
    rms_error: float | None
    same_class: float | None
    """The share of rows on which a classifier picks the class that float64 picks."""
    score: Mapping[str, Any] | None
    """Through the C on all the labelled rows, as `evaluate` gives it."""


@dataclass(frozen=True)
class Verification:
    """True if it passed."""

    target: str
    core: str
    """The core whose check must run for a pass."""
    flags: Sequence[str]
    rows: str
    """Which ordinary rows were used."""
    checks: Sequence[Check]
    distances: Mapping[str, Distance]
    """For each precision that passed on the host."""
    float64_score: Mapping[str, Any] | None

    @property
    def outcome(self) -> Literal["passed", "failed", "incomplete"]:
        if any(check.outcome == "failed" for check in self.checks):
            return "failed"
        ran = any(check.core == self.core and check.outcome == "passed" for check in self.checks)
        return "passed" if ran else "incomplete"

    @property
    def problem(self) -> str | None:
        """The first reason why it did not pass."""
        for check in self.checks:
            if check.outcome == "failed":
                return f"{check.precision} on {check.core}: {check.reason}"
        reasons = (check.reason for check in self.checks if check.core == self.core)
        return None if self else f"{self.target} is not verified: {next(reasons)}"

    def __bool__(self) -> bool:
        return self.outcome == "passed"


def verify(
    model: ModelSource,
    target: str | Target = "generic",
    precision: str | None = None,
    *,
    data: Any = None,
    y: Any = None,
    label: Sequence[str] = (),
    form: Mapping[str, Any] | None = None,
    sources: PathLike | None = None,
    compiler: str | None = None,
    flags: Sequence[str] = ("-O2",),
    launcher: Sequence[str] = (),
    on: Sequence[str] = PLACES,
    seed: int = 0,
    **options: Any,
) -> Verification:
    """Compile the C and compare every entry point with the numpy reference, bit for bit.

    Without a `precision`, all four. `data` is files (read as `form` says) or rows, with labels `y` if they
    are rows. `sources` is a folder to check in place of a fresh build. `on` picks among `PLACES`.
    `compiler`, `flags` and `launcher` are those of `compile_for`, and `options` those of `Model.generate`.
    Beside a chip's own check, the others get only those `flags` that mean the same on any core.
    """
    model = as_model(model)
    chip = find_target(target)
    given = None if sources is None else _given_sources(sources, model, precision, options.get("name"))
    if given and given.target != chip.name:
        note(f"the C in {sources} was generated for {given.target}, and is checked as code for {chip.name}")
    cores = _cores(on, chip.core)
    builds = {given.precision: given} if given else _fresh_sources(model, chip, precision, options)
    rng, labelled = np.random.default_rng(seed), None
    if data is None:
        ordinary = Rows.numbered(typical_rows(model, _SEEDED_ROWS, rng), "seeded")
    else:
        ordinary, labelled = read_given(model.schema, data, y, label, scored=True, **(form or {}))

    def run(name: str, core: Core) -> Check:
        build = builds[name]
        if isinstance(build, str):
            return Check(name, core.name, "not run", build)
        # A command is a compiler for one core; a family has one for each.
        choice = compiler if compiler in FAMILIES or core is cores[-1] else None
        # Edited C may crash, and must not take this process with it.
        how: dict[str, Any] = {"compiler": choice, "launcher": launcher, "isolated": given is not None}
        for_chip = "target" in on and chip.core.architecture is not NATIVE
        how["flags"] = _for_any_core(flags) if for_chip and core is not chip.core else flags
        return _check(build, parities[name], core, how)

    # The answers are the same for every target.
    parities = {
        name: Parity(Build(model, find_target("generic"), name, build.options).module, ordinary, rng)
        for name, build in builds.items()
        if not isinstance(build, str)
    }
    jobs = [(name, core) for name in builds for core in cores]
    with guarded(), ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        try:
            checks = list(pool.map(lambda job: run(*job), jobs))
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_tools()
            raise

    exact = model.decision(ordinary.values)
    # The host's `elm_predict` gave the reference's very bits on every row, so these are the C's figures.
    passed = [check.precision for check in checks if check.core == HOST.name and check.outcome == "passed"]
    distances = {name: _distance(model, parities[name].outputs, exact, labelled) for name in passed}
    rows = f"{len(exact):,} {'seeded rows' if data is None else 'rows of the data'}"
    return Verification(
        chip.name, cores[-1].name, tuple(flags), rows, checks, distances, _score(model, exact, labelled)
    )


def _cores(on: Sequence[str], own: Core) -> list[Core]:
    """Each once, with the target's own last."""
    for place in on or [""]:
        if place not in PLACES:
            raise unknown("place to run", place, PLACES)
    cores = [core for place, core in zip(PLACES, (HOST, I386, own), strict=True) if place in on]
    return list(dict.fromkeys(reversed(cores)))[::-1]


def _for_any_core(flags: Sequence[str]) -> list[str]:
    """Those of a chip's flags that mean the same to this computer's compiler."""
    kept, words = [], iter(flags)
    for word in words:
        takes_next = word in ("-D", "-U", "-I") or word.startswith("-X")
        flag = [word, next(words, "")] if takes_next else [word]
        kept += flag if _FOR_ANY_CORE.match(word) else []
    return kept


def _given_sources(folder: PathLike, model: Model, precision: str | None, name: str | None) -> Sources:
    given = read_sources(folder, model, name)
    stands_for = {"auto": PRECISIONS, "fixed": ("int8", "int16"), None: PRECISIONS}
    if given.precision not in stands_for.get(precision, (precision,)):
        raise ElmgenError(f"the C in {folder} is {given.precision}, not {precision}; leave out --precision")
    return given


def _fresh_sources(
    model: Model, chip: Target, precision: str | None, options: Mapping[str, Any]
) -> dict[str, Sources | str]:
    """By precision, the C or the reason why there is none."""
    builds: dict[str, Sources | str] = {}
    for name in PRECISIONS if precision is None else [precision]:
        if precision is None and isinstance(reason := model.variants.attempt(name), str):
            builds[name] = f"this model has no such build: {reason}"
        elif precision is None and name == "double" and not chip.core.has_double:
            builds[name] = f"the {chip.name} has no 64-bit double"
        else:
            # Only `auto` and `fixed` need the chip's limits, in order to choose as `build` does.
            built = model.generate(chip, name, **{"check_fit": name not in PRECISIONS, **options})
            builds[built.precision] = Sources(compilable(built.files), built.name, built.precision, chip.name)
    return builds


def _check(build: Sources, parity: Parity, core: Core, how: Mapping[str, Any]) -> Check:
    tools: dict[str, Any] = {}
    files = {**build.files, **parity.module.harness}
    try:
        with compile_for(core, files, **how) as machine:
            tools = {"compiler": machine.compiler.name, "runner": machine.runner}
            rows = parity.check(machine, build.name, every_row=core is HOST)
            if build.has_self_test:
                _run_self_test(machine, f"{build.name}_self_test")
    except (Fault, Unavailable) as error:
        failed = isinstance(error, Fault)
        return Check(build.precision, core.name, "failed" if failed else "not run", str(error), **tools)
    return Check(build.precision, core.name, "passed", rows=rows, **tools)


def _run_self_test(machine: Machine, name: str) -> None:
    # It takes no arguments, and ignores the two that every harness passes.
    if fault := machine.call(Function(name, np.uint8, 1, np.uint8, 1), np.zeros((1, 1))).status[0]:
        raise Fault(f"{name} reports {'wrong tables' if fault == 1 else 'a wrong answer'}")


def _distance(model: Model, outputs: Result, exact: Array, labelled: Dataset | None) -> Distance:
    sound = outputs.status == OK
    score = None if (outputs.status == INVALID_INPUT).any() else _score(model, outputs.values, labelled)
    if not sound.any():
        return Distance(0, len(sound), None, None, None, score)
    values, exact = outputs.values[sound], exact[sound]
    errors = np.abs(values - exact)
    same = float(np.mean(values.argmax(axis=1) == exact.argmax(axis=1))) if model.schema.classes else None
    rms = float(np.sqrt(np.mean(errors**2)))
    return Distance(len(values), len(sound) - len(values), float(errors.max()), rms, same, score)


def _score(model: Model, outputs: Array, labelled: Dataset | None) -> dict[str, Any] | None:
    if labelled is None:
        return None
    figures = scores(labelled, labelled.labels, as_labels(model, labelled, outputs))
    return {name: value for name, value in figures.items() if not isinstance(value, list)}
