"""The space in which a model of one or two dimensions can be drawn whole."""

from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import Program
from elmgen.model.model import Model
from elmgen.ops import Dense

_STEPS = 200
_MARGIN = 0.05


class View(NamedTuple):
    names: tuple[str, ...]
    points: Array
    """Where the rows lie."""
    axes: list[Array]
    outputs: Array
    """At each point of the grid: second axis × first axis × outputs, or for one axis steps × outputs."""


def view_of(model: Model, rows: Array) -> View | None:
    """Over the inputs if there are at most two, or over a projection to at most two; else None."""
    schema, program, first = model.schema, model.program, model.program.ops[1]
    if schema.n_inputs <= 2:
        names, points, rest = schema.input_names, rows.astype(float), program
        low, high = (
            np.minimum(schema.minimum, points.min(axis=0)),
            np.maximum(schema.maximum, points.max(axis=0)),
        )
    elif (
        isinstance(first, Dense)
        and first.n_outputs <= 2
        and first.activation.is_linear
        and len(program.layers) > 1
    ):
        names = tuple(f"component {k + 1}" for k in range(first.n_outputs))
        points, rest = program[:2].evaluate(rows), program[2:]
        low, high = points.min(axis=0), points.max(axis=0)
    else:
        return None
    margin = _MARGIN * np.where(high > low, high - low, 1 + np.abs(low))
    axes = list(np.linspace(low - margin, high + margin, _STEPS).T)
    return View(names, points, axes, _over_grid(rest, axes))


def _over_grid(program: Program, axes: list[Array]) -> Array:
    grid = np.stack(np.meshgrid(*axes), axis=-1)
    return program.evaluate(grid.reshape(-1, len(axes))).reshape(*grid.shape[:-1], -1)
