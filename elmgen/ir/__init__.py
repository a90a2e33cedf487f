"""What a model is made of: a chain of operations on typed values, whose numpy specifies the C."""

from elmgen.ir.activation import ACTIVATIONS, IDENTITY, Activation
from elmgen.ir.layer import Layer
from elmgen.ir.op import INVALID_INPUT, OK, OUT_OF_RANGE, Op, Quantizing
from elmgen.ir.precision import PRECISIONS, Precision
from elmgen.ir.program import Program, Result
from elmgen.ir.value import Affine, Role, Value

__all__ = [
    "ACTIVATIONS",
    "IDENTITY",
    "INVALID_INPUT",
    "OK",
    "OUT_OF_RANGE",
    "PRECISIONS",
    "Activation",
    "Affine",
    "Layer",
    "Op",
    "Precision",
    "Program",
    "Quantizing",
    "Result",
    "Role",
    "Value",
]
