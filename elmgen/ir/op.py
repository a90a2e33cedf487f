"""What an operation must say of itself. The passes ask these questions, and name no operation."""

from abc import ABC, abstractmethod
from dataclasses import Field, dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from elmgen.arrays import Array, float32
from elmgen.errors import ElmgenError
from elmgen.ir.precision import Precision
from elmgen.ir.value import Affine, Role, Value

OK, INVALID_INPUT, OUT_OF_RANGE = 0, 1, 2


@dataclass(frozen=True)
class Quantizing:
    """How far quantisation has come. Each operation is fitted to what those before it really produce."""

    precision: Precision
    ranges: tuple[Array, Array]
    integer_type: str | None
    scores: bool
    """Whether the outputs are scores of classes."""
    rest: list["Op"]
    """The float64 operations that follow."""
    exact: Array
    """What the float64 model passes on, for the calibration rows."""
    extremes: Array
    """The same for the training rows that lie farthest out."""
    integers: Array
    """What stands for `exact` in fixed point."""
    value: Value
    meaning: Affine
    """From the integers to the exact values."""


class Op(ABC):
    """One step of a program: a frozen dataclass of arrays and numbers, saved field by field."""

    kinds: ClassVar[dict[str, type["Op"]]] = {}
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    checks_inputs: ClassVar[bool] = False
    """Whether it takes values in the user's units, and flags those outside their supported range."""
    sets_status: ClassVar[bool] = True
    takes_window: ClassVar[bool] = False
    wants_full_range: ClassVar[bool] = False
    """Whether small integer inputs must be stretched over all its bits."""

    def __init_subclass__(cls) -> None:
        Op.kinds[cls.__name__] = cls

    @staticmethod
    def example(rng: np.random.Generator, n_inputs: int) -> "Op | None":
        """A random one for the tests that every operation gets. None if it only comes of lowering another."""
        return None

    # Types and bounds

    @property
    @abstractmethod
    def n_inputs(self) -> int: ...

    @property
    def n_outputs(self) -> int:
        return self.n_inputs

    @abstractmethod
    def output_type(self, x: Value) -> Value:
        """Fails unless its C is sound on any value of type `x`."""

    # The reference

    @abstractmethod
    def run(self, x: Array, status: Array) -> Array:
        """Map rows exactly as the C does, adding flags to each row's `status`."""

    def evaluate(self, x: Array) -> Array:
        """Map rows as fast as numpy can, in any order of summation."""
        return self.run(x, np.zeros(len(x), np.uint8))

    def evaluate_as(self, x: Array, real: type) -> Array:
        """The same, in this floating-point type, for the first operation of a program."""
        return np.asarray(self.evaluate(x), real)

    # Folding, in float64

    def as_affine(self, before: Affine) -> Affine | None:
        """`before` and then this, if it only scales and shifts each element."""
        return None

    def substituted(self, change: Affine, rest: list["Op"]) -> list["Op"]:
        """The same function of t as this and then `rest` are of u."""
        raise ElmgenError(f"{type(self).__name__} cannot absorb the scaling before it")

    def followed_by(self, change: Affine) -> "Op":
        raise ElmgenError("a program must end in a linear dense layer")

    def merged_with(self, after: "Op") -> "Op | None":
        """One operation that does the work of both, if that is less work."""
        return None

    # Quantisation

    def narrowed(self) -> Self:
        """In float."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        wide = {name: v for name, v in values.items() if getattr(v, "dtype", None) == np.float64}
        return replace(self, **{name: float32(array) for name, array in wide.items()})

    def input_bits(self, precision: Precision, first: bool) -> int:
        """The width of the activations that it takes in fixed point, or 0 for 32-bit sums."""
        raise ElmgenError(f"{type(self).__name__} has no fixed-point form; use float")

    def quantized(self, state: Quantizing) -> tuple[list["Op"], Quantizing]:
        """What stands for it in fixed point, and the state with its `exact` values and their `meaning`."""
        raise NotImplementedError

    # Operations also come from files, so each checks what the C will rely on.

    def require(self, holds: object, what: str) -> None:
        if not holds:
            raise ElmgenError(f"{type(self).__name__} needs {what}")

    def require_vectors(self, length: int, kind: str, *vectors: Array) -> None:
        self.require(
            all(v.shape == (length,) and v.dtype.kind == kind and np.isfinite(v).all() for v in vectors),
            f"{length} finite values in each of its vectors",
        )

    def require_type(self, x: Value, dtype: Any, *roles: Role) -> None:
        """Without `roles`, it takes what any layer can."""
        roles = roles or (Role.CHECKED, Role.ACTIVATIONS, Role.SUMS)
        wanted = f"{roles[0].value} in {np.dtype(dtype)}, and gets {x.role.value} in {x.dtype}"
        self.require(x.role in roles and x.dtype == dtype, wanted)


def flag(status: Array, where: Array, bit: int) -> None:
    """Set `bit` for each row in which any value of `where` is true."""
    status[where.any(axis=1)] |= bit
