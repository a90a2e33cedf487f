"""A function that the firmware can call: how to call it, what it must answer, and what it is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.costs import Footprint
from elmgen.ir import Program, Result
from elmgen.targets import AVR8, Core


class Calls(NamedTuple):
    """Of a C function `f(const in[], out[])`, named without its prefix, with the reference's answers."""

    function: str
    rows: Array
    expected: Result
    names: Sequence[str]
    """What to call each row in a message."""
    idle: Array | None = None
    """If the function is a harness around the entry point, a row for which it does only its own work."""


@dataclass(frozen=True)
class Samples:
    """Rows to try entry points on: `n_ordinary` ordinary ones, then unusual ones."""

    values: Array
    names: Sequence[str]
    n_ordinary: int
    order: Array
    """Any prefix of it is a fair sample."""
    _results: dict[tuple[object, ...], Result] = field(default_factory=dict)

    def run(self, program: Program) -> Result:
        """Once for all the entry points and cores that share the program."""
        if program.ops not in self._results:
            self._results[program.ops] = program.run(self.values)
        return self._results[program.ops]


@dataclass(frozen=True, eq=False)
class EntryPoint:
    name: str
    """In C, without the prefix."""
    program: Program
    finish: Callable[[Result], Result] = lambda result: result
    """The reference is the program, and then this."""
    takes: Literal["real", "fixed"] = "real"
    """Rows in the user's units, or of `elm_input_t`."""
    footprint: Footprint | None = None
    """With one, `build` estimates it and `bench` measures it."""
    per_prediction: Literal["also", "instead"] | None = None
    """Whether a firmware that asked for it calls it beside each `elm_predict`, or in its place."""
    self_tested: bool = False
    writes_when_invalid: bool = True

    @property
    def key(self) -> str:
        """Under which its cost is listed."""
        return {"predict": "real", "predict_fixed": "fixed"}.get(self.name, self.name)

    @property
    def harness(self) -> Mapping[str, str]:
        """Any files that its calls need beside the build."""
        return {}

    def reference(self, rows: Array) -> Result:
        return self.finish(self.program.run(rows))

    def checks(self, samples: Samples, most: int) -> Calls:
        """The calls that verify it, from up to `most` of the rows."""
        chosen = np.sort(samples.order[:most])
        expected = self.finish(Result(*(part[chosen] for part in samples.run(self.program))))
        return Calls(self.name, samples.values[chosen], expected, [samples.names[i] for i in chosen])

    def timings(self, ordinary: Array, slow: Array, core: Core) -> list[Calls]:
        """The calls that give its mean time, and those that may take longest."""
        return [Calls(self.name, x, self.reference(x), ["a timed row"] * len(x)) for x in (ordinary, slow)]

    def effort(self, core: Core) -> int:
        return effort(self.program, core)


def effort(program: Program, core: Core) -> int:
    """Roughly the instructions of one call: enough to decide how many rows a core can be given."""
    matrices = [value for op in program.ops for value in vars(op).values() if getattr(value, "ndim", 0) > 1]
    products = sum(matrix.size for matrix in matrices)
    if window := program.window:
        products += 2 * window.n_inputs * window.length.bit_length()
    weights = matrices[0].dtype if matrices else np.dtype("int8")
    return effort_of(core, weights, products, program.n_inputs + program.n_outputs)


def effort_of(core: Core, weights: np.dtype[np.generic], n_weights: int, n_values: int = 0) -> int:
    per_weight = 3 if weights.kind == "i" or core.fpu >= 8 * weights.itemsize else 80
    per_input = 20 if core.fpu else 300
    return (4 if core.architecture is AVR8 else 1) * (per_weight * n_weights + per_input * n_values)
