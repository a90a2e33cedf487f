"""A sequence of operations, and running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.errors import ElmgenError
from elmgen.ir.layer import Layer
from elmgen.ir.op import INVALID_INPUT, Op
from elmgen.ir.value import Role, Value

_CACHED_CELLS = 1 << 17


class Result(NamedTuple):
    values: Array
    status: Array

    def class_indices(self) -> Array:
        """The first of the highest scores in each row, or -1 for an invalid input."""
        return np.where(self.status == INVALID_INPUT, -1, self.values.argmax(axis=1))


@dataclass(frozen=True, eq=False)
class Program:
    """An immutable chain of operations. A learner's is in float64; a build's is legal if its types check."""

    ops: tuple[Op, ...]

    def __post_init__(self) -> None:
        for before, after in pairwise(self.ops):
            if before.n_outputs != after.n_inputs:
                raise ElmgenError(
                    f"{type(before).__name__} gives {before.n_outputs} values, "
                    f"but the {type(after).__name__} after it takes {after.n_inputs}"
                )

    @property
    def n_inputs(self) -> int:
        return self.ops[0].n_inputs

    @property
    def n_outputs(self) -> int:
        return self.ops[-1].n_outputs

    def types(self, real: np.dtype[Any]) -> list[Value]:
        """What each operation gives, where the caller passes this floating-point type."""
        found = [Value(Role.UNCHECKED, real, np.full(self.n_inputs, np.inf))]
        with np.errstate(over="ignore", invalid="ignore"):
            for op in self.ops:
                found.append(op.output_type(found[-1]))
        return found[1:]

    @property
    def real(self) -> np.dtype[np.floating]:
        """`elm_real_t`, of a build."""
        return self.ops[-1].evaluate(np.empty((0, self.ops[-1].n_inputs))).dtype

    @property
    def window(self) -> Any:
        """The operation that takes a window of samples, or None."""
        return next((op for op in self.ops if op.takes_window), None)

    @property
    def preprocessing(self) -> tuple[Op, ...]:
        """Whatever comes before the last check of inputs: in floating point, the features of a window."""
        return self.ops[: max((place for place, op in enumerate(self.ops) if op.checks_inputs), default=0)]

    @property
    def body(self) -> "Program":
        """What follows the `preprocessing`: a whole floating-point build, with the features as inputs."""
        return self[len(self.preprocessing) :]

    @property
    def layers(self) -> list[Layer]:
        return [op for op in self.ops if isinstance(op, Layer)]

    @property
    def n_parameters(self) -> int:
        return sum(layer.weights.size + layer.bias.size for layer in self.layers)

    def __getitem__(self, part: slice) -> "Program":
        """Of a fixed-point build, [:1] is `elm_quantize_input` and [1:-1] is `elm_predict_fixed`."""
        return Program(self.ops[part])

    def run(self, x: Array) -> Result:
        """The values and status that the C gives for each row, bit for bit."""
        status = np.zeros(len(x), np.uint8)
        blocks = []
        with np.errstate(all="ignore"):
            for rows in self._blocks(len(x), _CACHED_CELLS):
                values = x[rows]
                for op in self.ops:
                    values = op.run(values, status[rows])
                blocks.append(values)
        result = Result(np.ascontiguousarray(np.concatenate(blocks)), status)
        invalid = (status & INVALID_INPUT) != 0
        status[invalid] = INVALID_INPUT
        if result.values.dtype.kind == "f":
            result.values[invalid] = np.nan
        return result

    def status(self, x: Array) -> Array:
        """That of `run`, without the work of the operations that cannot change it."""
        last = max((place for place, op in enumerate(self.ops) if op.sets_status), default=0)
        return self[: last + 1].run(x).status

    def evaluate(self, x: Array, real: type | None = None) -> Array:
        """The values alone, through BLAS: fast, unchecked, and equal to `run` up to rounding.

        A fit can ask for another floating-point type than that of the operations.
        """
        (first, *rest), blocks = self.ops, []
        for rows in self._blocks(len(x), 32 * _CACHED_CELLS if real else 8 * _CACHED_CELLS):
            values = first.evaluate_as(x[rows], real) if real else first.evaluate(x[rows])
            for op in rest:
                values = op.evaluate(values)
            blocks.append(values)
        return np.ascontiguousarray(blocks[0]) if len(blocks) == 1 else np.concatenate(blocks)

    def _blocks(self, n_rows: int, cells: int) -> Iterator[slice]:
        widest = max(self.n_inputs, *(op.n_outputs for op in self.ops))
        return row_blocks(max(n_rows, 1), widest, max(cells, 128 * widest))
