"""The operations, a folder each. One is registered by being here."""

import pkgutil
from importlib import import_module

from elmgen.ir import Op
from elmgen.ops.dense.fixed import IntDense
from elmgen.ops.dense.real import Dense
from elmgen.ops.distance.op import Distance
from elmgen.ops.features.fixed import IntFeatures
from elmgen.ops.features.real import Features
from elmgen.ops.scale.affine import Output, Scale
from elmgen.ops.scale.fixed import Clamp, Quantize
from elmgen.ops.scale.real import Normalize
from elmgen.ops.terms.op import IntTerms, Terms

__all__ = [
    "Clamp",
    "Dense",
    "Distance",
    "Features",
    "IntDense",
    "IntFeatures",
    "IntTerms",
    "Normalize",
    "Output",
    "Quantize",
    "Scale",
    "Terms",
    "registered",
]


def registered() -> dict[str, type[Op]]:
    """Every operation, by the name that a model file gives it."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        import_module(module.name)
    return {name: kind for name, kind in Op.kinds.items() if not kind.__abstractmethods__}
