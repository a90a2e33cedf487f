"""The functions that a layer can apply to its sums."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import unknown


@dataclass(frozen=True, eq=False, repr=False)
class Activation:
    name: str
    """As users and model files give it."""
    label: str
    number: int
    """Stands for it in a model's hash, so it never changes."""
    apply: Callable[[Array], Array]
    """The reference, in floating point. It may overwrite its argument."""
    c: str
    """The same as a C expression of {}."""
    upper: Callable[[Array], Array] = np.asarray
    """A bound on the magnitude of the result, given one on the sum."""
    skips_zeros: bool = False
    """It is max(sum, 0), which an unsigned integer's clamp computes, and whose zeros can be skipped."""

    @property
    def is_linear(self) -> bool:
        return self is IDENTITY

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return find_activation, (self.name,)


IDENTITY = Activation("identity", "", 0, np.asarray, "{}")
RELU = Activation(
    "relu", "ReLU", 1, lambda sums: np.maximum(sums, 0, out=sums), "elmgen_relu({})", skips_zeros=True
)
ACTIVATIONS = {each.name: each for each in (RELU, IDENTITY)}


def find_activation(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise unknown("activation", name, ACTIVATIONS)
    return ACTIVATIONS[name]
