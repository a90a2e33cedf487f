"""Deciding how one target computes a program. Each operation chooses its stage, and this joins them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, singledispatch

from elmgen.arrays import Array
from elmgen.backend.costs import Count
from elmgen.backend.plan import Plan, Step, buffer_between
from elmgen.backend.stage import Consumer, Producer, Setting, Stage
from elmgen.errors import ElmgenError
from elmgen.ir import Op, Program

# A layer or a whole plan is weighed beside this many bytes of other code, so a small one may grow more.
_BESIDE_LAYER, _BESIDE_PLAN = 500, 2560


@dataclass
class Planning:
    """The stages so far, and where the operation at hand stands."""

    program: Program
    setting: Setting
    stages: list[Stage] = field(default_factory=list)
    wrappers: list[Stage] = field(default_factory=list)
    """Those outside `elm_predict_fixed`."""
    place: int = 0
    _named: int = 0

    def name(self, kind: str) -> str:
        """For the next stage, unlike any other's."""
        self._named += 1
        return f"{kind}{self._named}"

    @property
    def upper(self) -> Array:
        """A bound on each input of the operation."""
        return self._bounds[self.place - 1]

    @cached_property
    def _bounds(self) -> list[Array]:
        return [value.upper for value in self.program.types(self.program.real)]

    def cost(self, counts: Iterable[Count], stages: Iterable[Stage], beside: int = _BESIDE_LAYER) -> float:
        """What a choice minimises."""
        counts, costs = list(counts), self.setting.costs
        time, size = costs.time(counts), costs.size(counts) + sum(stage.table_bytes for stage in stages)
        # Each is worth a little of the other, so that an unrolling which gains next to nothing is not chosen.
        return float(size * time**0.05 if self.setting.options.for_size else time * (size + beside) ** 0.1)


@singledispatch
def schedule(op: Op, planning: Planning) -> None:
    """Add the operation's stage to `planning.stages`. Each operation registers its own."""
    raise ElmgenError(f"{type(op).__name__} has no C")


def make_plan(program: Program, setting: Setting) -> Plan:
    planning = Planning(program, setting)
    for planning.place, op in enumerate(program.ops):
        schedule(op, planning)
    *earlier, last = planning.stages
    ways = (planning.stages, *last.alternatives(earlier))
    plans = (Plan(setting, program, list(_connect(way)), planning.wrappers) for way in ways)
    return min(plans, key=lambda plan: planning.cost(plan.counts(), plan.stages, _BESIDE_PLAN))


def _connect(stages: list[Stage]) -> Iterator[Step]:
    """Fuse each producer into the consumer after it, and give every other result a buffer."""
    source, feeder = "x", None
    for stage, after in zip(stages, [*stages[1:], None], strict=True):
        if isinstance(after, Consumer) and isinstance(stage, Producer):
            if after.reads_bytes:
                continue
            if after.n_blocks > 1 and after.block % stage.granule == 0:
                feeder = stage.by_blocks()
                continue
        result = buffer_between(stage, after) if after else None
        yield Step(stage, source, result, feeder)
        source, feeder = result.name if result else "", None
