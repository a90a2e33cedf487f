"""Turning candidates' programs into models, and estimating their costs."""

from dataclasses import dataclass, replace
from functools import cached_property

from elmgen.ir import Program
from elmgen.model.model import Model
from elmgen.model.statistics import novelty_of
from elmgen.ops.distance.novelty import Novelty
from elmgen.training.reservoir import Reservoir
from elmgen.training.search.limits import Estimate, Limits

_TRIAL_CELLS, _FEWEST_TRIAL_ROWS = 1 << 20, 1000


@dataclass(frozen=True)
class CostModel:
    limits: Limits
    reservoir: Reservoir
    entry: str | None

    def model(self, program: Program, step: int = 1) -> Model:
        """Calibrated on every `step`th row of the sample."""
        return self.reservoir.model(program, self.entry, step)

    def trial(self, program: Program) -> Estimate:
        rows = max(_FEWEST_TRIAL_ROWS, _TRIAL_CELLS // max(op.n_outputs for op in program.ops))
        model = self.model(program, -(-len(self.reservoir.rows) // rows))
        if self.limits.novelty:
            model = replace(model, statistics=replace(model.statistics, given_novelty=self._novelty))
        return self.limits.estimate(model)

    @cached_property
    def _novelty(self) -> Novelty:
        """It depends on the rows alone, so all candidates share it."""
        return novelty_of(self.reservoir.sample)
