"""The type of the vector that passes from one operation to the next."""

from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array


class Role(Enum):
    UNCHECKED = "the caller's inputs"
    CHECKED = "checked inputs"
    FEATURES = "unchecked features"
    ACTIVATIONS = "activations"
    SUMS = "the sums of a linear layer"
    OUTPUTS = "outputs"


class Value(NamedTuple):
    role: Role
    dtype: np.dtype[Any]
    upper: Array
    """For each element, a bound on its magnitude. Integer activations are never negative."""


class Affine(NamedTuple):
    """u = step * t + base, for each element."""

    step: Array
    base: Array

    @staticmethod
    def identity(size: int) -> "Affine":
        return Affine(np.ones(size), np.zeros(size))
