"""A budget on a chip, and whether the build that `elmgen build` would make keeps it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from elmgen.arrays import Array
from elmgen.backend.costs import Cost
from elmgen.errors import ElmgenError, note, quietly
from elmgen.model.budget import Budget, as_options, deadline, excess, require_time_unit
from elmgen.model.build import Build
from elmgen.model.measure import overruns
from elmgen.model.model import Model
from elmgen.ops.rls.prior import is_narrow
from elmgen.runners.machines import can_measure
from elmgen.targets import Target, find_target
from elmgen.units import parse_bytes, parse_count

_REFERENCE = "cortex-m4"


class Estimate(NamedTuple):
    shape: str
    """Such as 784-(32)-192-10, where a linear projection is in parentheses."""
    weights: int
    cost: Cost
    precision: str
    fits: bool


@dataclass(frozen=True)
class Limits:
    """A chip, and what the model may use of it."""

    target: Target
    budget: Budget
    learn: bool = False
    novelty: bool = False
    """With these, the build is costed as `elmgen build` makes it with the options of the same names."""

    @staticmethod
    def parsed(
        target: str | Target | None = None,
        max_flash: int | str | None = None,
        max_ram: int | str | None = None,
        max_cycles: int | str | None = None,
        max_mean_cycles: int | str | None = None,
        max_latency: float | str | None = None,
        learn: bool = False,
        novelty: bool = False,
    ) -> "Limits":
        given = {
            "flash": (max_flash, parse_bytes),
            "ram": (max_ram, parse_bytes),
            "worst_cycles": (max_cycles, parse_count),
            "mean_cycles": (max_mean_cycles, parse_count),
        }
        budget = {name: parse(value) for name, (value, parse) in given.items() if value is not None}
        if target is None and (budget or max_latency is not None):
            raise ElmgenError("a budget needs a --target to be counted on; `elmgen targets` lists them")
        chip = find_target(target or _REFERENCE)
        if budget:
            require_time_unit(chip)
        if (cycles := deadline(chip, max_cycles, max_latency)) is not None:
            budget["worst_cycles"] = cycles
        return Limits(chip, budget, learn, novelty)

    def imposed(self, model: Model) -> Model:
        """The model, remembering the budget."""
        return replace(model, budgets={self.target.name: self.budget}) if self.budget else model

    def build(self, model: Model) -> Build:
        learn = self.learn and is_narrow(model.program)
        with quietly():
            return self.imposed(model).generate(
                self.target, check_fit=False, learn=learn, novelty=self.novelty
            )

    def estimate(self, model: Model) -> Estimate:
        built = self.build(model)
        *inner, readout = model.program.layers
        widths = (
            f"({layer.n_outputs})" if layer.activation.is_linear else f"{layer.n_outputs}" for layer in inner
        )
        shape = "-".join([str(model.program.body.n_inputs), *widths, str(readout.n_outputs)])
        return Estimate(
            shape,
            model.program.n_parameters,
            built.cost,
            built.precision,
            built.options.learn == self.learn and not (self._doubts(built) or built.shortfall()),
        )

    @cached_property
    def _measurable(self) -> bool:
        if not (able := can_measure(self.target.core)):
            note("`elmgen bench` cannot run here, so the budget is held to an upper bound")
        return able

    def _doubts(self, built: Build) -> dict[str, int]:
        """The limits that the build may break. A model that cannot be measured must be sure to keep them."""
        return (
            excess(built.upper_bound, self.budget)
            if self.budget and not self._measurable
            else built.over_budget()
        )

    def overruns(self, model: Model, rows: Array | None = None) -> dict[str, int]:
        """What the model needs past each limit: as measured, also on these rows, or else by its bound."""
        if not self.budget:
            return {}
        # The rows of a model of windows are its features, which the C does not take.
        mean_counts = "mean_cycles" in self.budget and model.schema.window is None
        return overruns(self.build(model), self.budget, rows if mean_counts else None)[0]

    def complaint(self, model: Model, rows: Array | None = None) -> str:
        """What a model that does not fit needs."""
        built = self.build(model)
        if built.options.learn != self.learn:
            model.statistics.prior  # noqa: B018 - refuses, and names the cure
        figures = [*self._doubts(built).items(), *self.overruns(model, rows).items()]
        if needs := dict(sorted(figures)):  # the larger of the two stays
            return f"needs {as_options(needs)} on {self.target.name}"
        return f"does not fit {self.target.name}: {built.shortfall()}"

    def enforced(self, model: Model) -> Model:
        """For a model whose shape the user fixed: it fits, or this fails."""
        if not self.estimate(model).fits or self.overruns(model):
            raise ElmgenError(
                f"this model {self.complaint(model)}. Allow that, or leave out --model and its options "
                "to search for one that fits"
            )
        return self.imposed(model)
