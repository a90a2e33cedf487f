"""Verifying and measuring what `--learn` and `--novelty` add."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.codegen.options import BuildOptions
from elmgen.ir import INVALID_INPUT, Program, Result
from elmgen.model.additions import learning_of
from elmgen.model.model import Model
from elmgen.ops.distance.op import NOVEL
from elmgen.proof.entries import Stage, c_function, effort, effort_of, first_difference
from elmgen.proof.learning_trial import Call, LearningTrial
from elmgen.proof.machine import Function, Machine, Measurement
from elmgen.proof.tools import Fault

_BUDGET = 30_000_000  # instructions for each entry point
_FEWEST_CALLS, _MOST_UPDATES, _MOST_ROWS, _TIMED_UPDATES = 3, 24, 300, 8


@dataclass(frozen=True)
class Additions:
    """Those of one build. Either may be absent."""

    prefix: str
    trial: LearningTrial | None
    novelty: Program | None
    threshold: float

    @staticmethod
    def of(model: Model, precision: str, options: BuildOptions) -> "Additions":
        trial = LearningTrial(learning_of(model, precision), options.name) if options.learn else None
        if not options.novelty:
            return Additions(options.name, trial, None, 0)
        program, threshold = (
            model.statistics.novelty_program(precision),
            model.novelty_threshold(options.false_alarms),
        )
        return Additions(options.name, trial, program, threshold)

    @property
    def files(self) -> dict[str, str]:
        """To compile beside the build."""
        return self.trial.files if self.trial else {}

    def check(self, machine: Machine, ordinary: Array, unusual: Array) -> dict[str, int]:
        """How many calls of each entry point were right. Raises `Fault` at the first that is not."""
        counts: Counter[str] = Counter()
        if self.trial:
            affordable = self._affordable(machine, _MOST_UPDATES)
            calls = list(
                self.trial.calls(*(rows[spread(len(rows), affordable)] for rows in (ordinary, unusual)))
            )
            self._compare(calls, machine.call(self.trial.function, np.array([call.given for call in calls])))
            counts.update(f"{self.prefix}_{call.job}" for call in calls)
        if self.novelty:
            affordable = np.clip(_BUDGET // effort(self.novelty, machine.core), _FEWEST_CALLS, _MOST_ROWS)
            rows = np.vstack([rows[spread(len(rows), affordable // 2 + 1)] for rows in (ordinary, unusual)])
            function, answer = self._novelty_call(machine, rows)
            self._compare_novelty(answer, machine.call(function, rows))
            counts[function.name] = len(rows)
        return dict(counts)

    def measure(
        self, machines: Sequence[Machine], ordinary: Array, slow: Array
    ) -> Iterator[tuple[str, Measurement, list[Measurement]]]:
        """Each entry point's name without its prefix, its ordinary cost, and its costs at the extremes.

        The first machine holds the build itself, and any other its worst case.
        """
        machine = machines[0]
        if trial := self.trial:
            rows = ordinary[spread(len(ordinary), self._affordable(machine, _TIMED_UPDATES))]
            state, turns = trial.start(), trial.learning.n_weights - 1
            for x in rows:  # software floating point is quicker with the zeros of a new state
                state = trial.update(state, x, "")[1]
            # The second row of an update gets shorter with each turn of a cycle.
            states = [state._replace(updates=int(turns * (k + 0.5) / len(rows))) for k in range(len(rows))]
            updates = [trial.update(each, x, "a timed row")[0] for each, x in zip(states, rows, strict=True)]
            longest = [trial.update(state._replace(updates=0), x, "")[0] for x in (rows[0], slow[0])]
            yield "update", self._timed(machine, updates), [self._timed(m, longest, False) for m in machines]
            usual, extreme = (
                [next(trial.predictions(state, x, "a timed row")) for x in xs] for xs in (rows, slow)
            )
            yield (
                "predict_learned",
                self._timed(machine, usual),
                [self._timed(m, extreme, False) for m in machines],
            )
        if self.novelty:
            function, answer = self._novelty_call(machine, ordinary)
            measured = machine.measure(function, ordinary)
            self._compare_novelty(answer, measured.result)
            yield "novelty", measured, [machine.measure(function, slow)]

    def _affordable(self, machine: Machine, most: int) -> int:
        assert self.trial
        learning = self.trial.learning
        cost = effort(learning.program, machine.core)
        cost += effort_of(machine.core, learning.trained.dtype, 3 * learning.n_weights**2)
        return int(np.clip(_BUDGET // cost, _FEWEST_CALLS, most))

    def _timed(self, machine: Machine, calls: Sequence[Call], checked: bool = True) -> Measurement:
        """Without the trial's own copying of the state."""
        assert self.trial
        function = self.trial.function
        nothing = self.trial.nothing(np.zeros(self.trial.learning.program.n_inputs, function.in_type))
        found = machine.measure(function, np.array([call.given for call in calls]))
        if checked:
            self._compare(calls, found.result)
        idle = machine.measure(function, nothing.given[None])
        image = None if found.flash is None else machine.image(f"{self.prefix}_{calls[0].job}")
        return replace(
            found,
            costs=found.costs - idle.mean,
            mean=found.mean - idle.mean,
            flash=image.flash if image else None,
            ram=image.ram if image else None,
            blocks=[block for block in found.blocks if block.function not in idle.by_function()],
        )

    def _compare(self, calls: Sequence[Call], got: Result) -> None:
        assert self.trial
        expected = Result(
            np.array([call.expected for call in calls]), np.array([call.status for call in calls])
        )
        if difference := first_difference(Stage(self.trial.learning.program, "real", {}), expected, got):
            call = calls[difference[0]]
            where = f"{call.name} (the outputs are y, then the state)"
            raise Fault(f"{self.prefix}_{call.job} differs on {where}: {difference[1]}")

    def _novelty_call(self, machine: Machine, rows: Array) -> tuple[Function, Result]:
        assert self.novelty
        scores, status = self.novelty.run(rows)
        answer = Result(
            scores, np.where(scores[:, 0] > scores.dtype.type(self.threshold), NOVEL, status & INVALID_INPUT)
        )
        return c_function(f"{self.prefix}_novelty", machine.core, rows, answer), answer

    def _compare_novelty(self, answer: Result, got: Result) -> None:
        assert self.novelty
        if difference := first_difference(Stage(self.novelty, "real", {}), answer, got):
            raise Fault(f"{self.prefix}_novelty differs: {difference[1]}")
