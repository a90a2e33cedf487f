"""One program's test rows and reference answers, and holding C to them."""

from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.ir import Program, Result
from elmgen.model.model import Model
from elmgen.ops import Clamp
from elmgen.proof.entries import Stage, c_function, effort, first_difference, stages
from elmgen.proof.machine import Machine
from elmgen.proof.probes import integer_probes, real_probes, supported_range
from elmgen.proof.rows import Rows, scattered_rows
from elmgen.proof.tools import Fault
from elmgen.targets import NATIVE, X86

_SCATTERED_ROWS = 200
_BASE_ROWS = 500
_FEWEST_ROWS = 4
_MAIN_SHARE = 3
"""A stage's first entry point gets this many times the rows of those that only finish its work."""
_NATIVE_BUDGET, _EMULATED_BUDGET = 200_000_000, 8_000_000  # instructions for each share
_MOST_EMULATED_ROWS = 600


@dataclass(frozen=True)
class _Trial:
    """Rows of one kind: ordinary ones, then scattered ones, then probes."""

    values: Array
    names: list[str]
    order: Array
    """Any prefix of it samples the three groups fairly."""

    @staticmethod
    def of(ordinary: Rows, scattered: Array, probes: Rows) -> "_Trial":
        groups = (ordinary, Rows.numbered(scattered, "scattered"), probes)
        with np.errstate(over="ignore"):
            values = np.concatenate([group.values.astype(probes.values.dtype) for group in groups])
        shuffled = np.random.default_rng(0).permutation(len(ordinary.names))
        turns = np.concatenate([shuffled, np.arange(len(scattered)), np.arange(len(probes.names)) / 2])
        return _Trial(
            values, [name for group in groups for name in group.names], turns.argsort(kind="stable")
        )


class Parity:
    def __init__(self, model: Model, program: Program, ordinary: Rows, rng: np.random.Generator) -> None:
        self.program, schema = program, model.schema
        sample = ordinary.values[spread(len(ordinary.values), _BASE_ROWS)]
        with np.errstate(over="ignore"):
            sample = sample.astype(program.real)
        sample = np.where(np.isfinite(sample), sample, schema.fill)
        base = sample[rng.integers(len(sample), size=_SCATTERED_ROWS)]
        scattered = scattered_rows(base, *supported_range(program, schema), rng)
        self._trials = {"real": _Trial.of(ordinary, scattered, real_probes(program, schema, base, rng))}
        if isinstance(admit := program.ops[1], Clamp):
            quantized, base = (program[:1].run(rows).values for rows in (ordinary.values, base))
            scattered = scattered_rows(base, admit.low, admit.high + 1, rng).clip(admit.low, admit.high)
            probes = integer_probes(admit, schema, base, rng)
            self._trials["fixed"] = _Trial.of(Rows(quantized, ordinary.names), scattered, probes)
        self.real_rows = sample.astype(program.real), self._trials["real"].values[len(ordinary.names) :]
        """Some ordinary rows, and the scattered ones and the probes."""
        self._stages = stages(model, program)
        self._answers = [stage.answers(self._trials[stage.takes].values) for stage in self._stages]
        self.outputs = Result(*(part[: len(ordinary.names)] for part in self._answers[0]["predict"]))
        """What `elm_predict` must give for the ordinary rows."""

    def check(self, machine: Machine, prefix: str, every_row: bool) -> dict[str, int]:
        """How many rows each entry point got right. Raises `Fault` at the first that gets any wrong.

        With `every_row`, `elm_predict` gets them all, however long that takes.
        """
        core = machine.core
        native = core.architecture in (NATIVE, X86)
        counts = {}
        for stage, answers in zip(self._stages, self._answers, strict=True):
            trial = self._trials[stage.takes]
            budget = _NATIVE_BUDGET if native else _EMULATED_BUDGET
            share = max(budget // effort(stage.program, core), _FEWEST_ROWS)
            for number, (entry, answer) in enumerate(answers.items()):
                count = share if number else _MAIN_SHARE * share
                chosen = trial.order[: count if native else min(count, _MOST_EMULATED_ROWS)]
                chosen = np.sort(trial.order if every_row and entry == "predict" else chosen)
                _compare(machine, f"{prefix}_{entry}", stage, trial, answer, chosen)
                counts[f"{prefix}_{entry}"] = len(chosen)
        return counts


def _compare(machine: Machine, name: str, stage: Stage, trial: _Trial, answer: Result, chosen: Array) -> None:
    rows = trial.values[chosen]
    got = machine.call(c_function(name, machine.core, rows, answer), rows)
    if difference := first_difference(stage, Result(answer.values[chosen], answer.status[chosen]), got):
        row, how = difference
        raise Fault(f"{name} differs on {trial.names[chosen[row]]}: {how}")
