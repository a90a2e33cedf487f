"""The search, as an estimator."""

from collections.abc import Mapping
from dataclasses import replace
from inspect import signature
from typing import Any

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.data.failed_readings import without_failed_readings
from elmgen.errors import ElmgenError
from elmgen.ir import Program
from elmgen.model.model import Model
from elmgen.training.conventions import derived
from elmgen.training.learner import Learner
from elmgen.training.reservoir import Reservoir
from elmgen.training.search.candidates import Families
from elmgen.training.search.cost_model import CostModel
from elmgen.training.search.inputs import chosen_inputs
from elmgen.training.search.limits import Limits
from elmgen.training.search.problem import Problem
from elmgen.training.search.run import search
from elmgen.training.search.summary import describe_search
from elmgen.training.settings import require_amount, require_count, require_flags

_MOST_EFFORT = 100


class Auto(Learner):
    """Tries linear, polynomial, ELM and refined models, and keeps the one that suits.

    Without a budget that is the cheapest within noise of the best; with one, the most accurate that fits.

    target           the chip on which costs count; by default a Cortex-M4
    max_flash        bytes, or text such as "16K"; likewise `max_ram`, which includes the stack
    max_cycles       in the worst case; `max_mean_cycles` is on rows like the training rows
    max_latency      the worst case at the chip's clock: seconds, or text such as "50us"
    learn, novelty   count what `build` adds with these options, and keep to models that allow it
    closed_form      only models that need no iterative step
    elm_only         only closed-form ELMs
    effort           scales the work: 0.25 for a quick look, 4 for a little more accuracy
    """

    scores_itself = True

    def __init__(
        self,
        target: str | None = None,
        *,
        max_flash: int | str | None = None,
        max_ram: int | str | None = None,
        max_cycles: int | str | None = None,
        max_mean_cycles: int | str | None = None,
        max_latency: float | str | None = None,
        learn: bool = False,
        novelty: bool = False,
        closed_form: bool = False,
        elm_only: bool = False,
        effort: float = 1.0,
        seed: int = 0,
        task: str | None = None,
        entry: str | None = None,
    ) -> None:
        self.target = target
        self.max_flash = max_flash
        self.max_ram = max_ram
        self.max_cycles = max_cycles
        self.max_mean_cycles = max_mean_cycles
        self.max_latency = max_latency
        self.learn = learn
        self.novelty = novelty
        self.closed_form = closed_form
        self.elm_only = elm_only
        self.effort = effort
        self.seed = seed
        self.task = task
        self.entry = entry

    def _fit(self, data: Dataset) -> None:
        settings = self._settings()
        require_count("seed", self.seed, 0)
        require_flags(closed_form=self.closed_form, elm_only=self.elm_only)
        require_amount("effort", self.effort, below=_MOST_EFFORT)
        if not self.effort:
            raise ElmgenError("effort must be above 0")
        limits = Limits.parsed(**{name: settings[name] for name in signature(Limits.parsed).parameters})

        def fits(model: Model) -> bool:
            return limits.estimate(replace(model, entry=self.entry or model.entry)).fits

        dataset, given, rechoose = chosen_inputs(data, fits)
        reservoir = Reservoir.of(dataset)
        problem = Problem(
            given, reservoir if given is dataset else Reservoir.of(given), self.effort, self.seed
        )
        families = Families(self.closed_form or self.elm_only, self.elm_only)
        model = search(problem, CostModel(limits, reservoir, self.entry), families, rechoose)
        self._changed(reservoir)
        self._found, self._known_inverse_temperature = model, model.inverse_temperature

    @property
    def frontier_(self) -> list[dict[str, Any]]:
        """From the cheapest up, the candidates that no cheaper one beats, with their scores and costs."""
        return list(self.report_.get("search", {}).get("frontier", ()))

    def summary(self) -> str:
        return "\n\n".join(filter(None, (describe_search(self.report_), super().summary())))

    @property
    def held_out_(self) -> None:
        """The score is in `report_["held_out"]`."""

    def _learnable(self, data: Dataset) -> Dataset:
        """The search chooses the features of windows itself, since the budget bears on them."""
        return data

    def _cleaned(self, data: Dataset) -> Dataset:
        return without_failed_readings(data)

    @derived
    def _predictor(self) -> Model:
        self._reservoir  # noqa: B018 - refuses if there is no fit
        return self._found

    def _program(self) -> Program:
        return self._predictor.program

    def _state(self) -> Mapping[str, Array]:
        return self._predictor.state

    def _report(self) -> dict[str, Any]:
        """Where a linear model wins, its own report and state stand, so that it can be resumed."""
        return dict(self._predictor.report)
