"""How much gradient descent a problem gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.training.search.net import Net
from elmgen.training.search.optimiser import Penalty, Schedule, descend
from elmgen.training.search.problem import Problem

_USUAL_ROWS, _USUAL_WEIGHTS = 8000, 40_000
_WIDTHS = {0: 64, 3000: 128, 30_000: 256}  # by the least number of rows
_FEWEST_STEPS = 60


class TrainingSet(NamedTuple):
    rows: Array
    targets: Array

    def scaled(self, gains: Array) -> "TrainingSet":
        return TrainingSet(self.rows * gains, self.targets)


@dataclass(frozen=True, eq=False)
class Trainer:
    """Sizes all work by counts, never by the clock, so that the same data gives the same model."""

    problem: Problem
    share: float = 1.0
    """Of the usual steps."""

    @property
    def width(self) -> int:
        rows = self.problem.data.n_rows * min(self.problem.effort, 4)
        return max(width for least, width in _WIDTHS.items() if rows >= least)

    def train(
        self, net: Net, examples: TrainingSet, steps: int, penalty: Penalty, rate: float, rng: Generator
    ) -> Net:
        """`steps` is for the usual amount of data and effort."""
        problem = self.problem
        size = np.cbrt(problem.data.n_rows / _USUAL_ROWS)
        # Very many inputs or classes make each step dear, so there are fewer.
        edges = (problem.rows.shape[1] + problem.data.n_outputs) * self.width
        scale = problem.effort * np.clip(size, 0.25, 2) * min(1, np.sqrt(_USUAL_WEIGHTS / edges))
        plan = Schedule(
            max(_FEWEST_STEPS, int(steps * scale * self.share)), 256 if size > 0.7 else 128, rate, penalty
        )
        return descend(net, *examples, problem.classify, plan, rng)

    def real(self, chosen: Array | slice) -> TrainingSet:
        return TrainingSet(self.problem.rows[chosen], self.problem.targets[chosen])

    def fresh(self, hidden: Sequence[int], rng: Generator) -> Net:
        return Net.drawn((self.problem.rows.shape[1], *hidden, self.problem.data.n_outputs), rng)
