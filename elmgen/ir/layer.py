"""An operation with weights and an activation."""

from dataclasses import dataclass, field

import numpy as np

from elmgen.arrays import Array
from elmgen.ir.activation import IDENTITY, Activation
from elmgen.ir.op import Op
from elmgen.limits import check_limit


@dataclass(frozen=True, eq=False)
class Layer(Op):
    """What layers of every precision share. `weights` is outputs × inputs."""

    weights: Array
    bias: Array
    activation: Activation = IDENTITY
    activity: Array = field(default_factory=lambda: np.ones(2), kw_only=True)
    """The share of single inputs, and of pairs of inputs, that were not zero on the training data."""

    def __post_init__(self) -> None:
        self.require(self.weights.ndim == 2 and self.weights.size, "a matrix of weights")
        check_limit("weights", self.weights.size)
        check_limit("hidden nodes", 0 if self.activation.is_linear else self.n_outputs)
        self.require_vectors(2, "f", self.activity)

    @property
    def n_inputs(self) -> int:
        return int(self.weights.shape[1])

    @property
    def n_outputs(self) -> int:
        return int(self.weights.shape[0])

    @property
    def lanes(self) -> int:
        """Interleaved sums per output."""
        return 1
