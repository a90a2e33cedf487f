"""The number formats in which a model can be built."""

from typing import Any, NamedTuple

import numpy as np

from elmgen.errors import unknown

MAX_BITS = 15
"""Of an integer activation. It is unsigned, with its zero point folded into the next bias."""
SEGMENT = 32


class Precision(NamedTuple):
    name: str
    weight: np.dtype[Any]
    activation: np.dtype[Any]
    real: np.dtype[Any]
    """`elm_real_t`."""
    segment_bits: int = 0
    """In fixed point, the signed width that holds the sum over any aligned run of `SEGMENT` inputs."""

    @property
    def fixed(self) -> bool:
        return self.weight.kind == "i"


def _precision(name: str, weight: str, activation: str, real: str, segment_bits: int = 0) -> Precision:
    return Precision(name, np.dtype(weight), np.dtype(activation), np.dtype(real), segment_bits)


PRECISIONS = {
    each.name: each
    for each in (
        # Twenty-four bits leave room for two rows to share one 16-bit multiply.
        _precision("int8", "int8", "uint16", "float32", 24),
        _precision("int16", "int16", "uint16", "float32", 32),
        _precision("float", "float32", "float32", "float32"),
        _precision("double", "float64", "float64", "float64"),
    )
}
"""From the narrowest up."""
FIXED = tuple(name for name, each in PRECISIONS.items() if each.fixed)


def find_precision(name: str) -> Precision:
    if name not in PRECISIONS:
        raise unknown("precision", name, PRECISIONS)
    return PRECISIONS[name]
