"""What the generated header tells its reader about the inputs and outputs."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.stage import c_type
from elmgen.ir import Program
from elmgen.ops.scale.affine import Output, Scale
from elmgen.ops.scale.fixed import Clamp, Quantize
from elmgen.ops.scale.real import SUPPORTED
from elmgen.schema import Schema

_LISTED_UNNAMED_INPUTS = 16


class Input(NamedTuple):
    position: int
    name: str
    constant: str
    low: str
    high: str
    offset: np.floating
    scale: np.floating
    categories: tuple[str, ...]


class Target(NamedTuple):
    position: int
    name: str
    constant: str
    step: np.floating
    offset: np.floating


def described(schema: Schema, program: Program) -> dict[str, Any]:
    """For the templates."""
    first, listed = program.ops[0], inputs(schema, program)
    alike = len({(i.low, i.high, i.offset, i.scale) for i in listed}) == 1
    return {
        "input_type": c_type(first.integer_type) if isinstance(first, Quantize) else None,
        "inputs": listed,
        "summarise_inputs": alike and not schema.named and len(listed) > _LISTED_UNNAMED_INPUTS,
        "targets": targets(schema, program),
        "integer_labels": integer_labels(schema),
    }


def constants(names: Iterable[str]) -> list[str]:
    """A distinct upper-case identifier for each name."""
    taken: dict[str, None] = {}
    for position, name in enumerate(names):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        constant = "_".join(re.findall(r"[A-Z0-9]+", letters.upper()))[:40].strip("_") or str(position)
        while constant in taken:
            constant += f"_{position}"
        taken[constant] = None
    return list(taken)


def supported_range(program: Program) -> tuple[Array, Array]:
    """Of each input, in the user's units."""
    first, second = program.ops[:2]
    assert isinstance(first, Scale)
    offset, gain = first.offset.astype(float), first.gain.astype(float)
    if isinstance(first, Quantize) and isinstance(second, Clamp):
        return offset + (second.low - first.base) / gain, offset + (second.high - first.base) / gain
    return offset - SUPPORTED / gain, offset + SUPPORTED / gain


def inputs(schema: Schema, program: Program) -> list[Input]:
    """Of a window, the first sample of each channel."""
    first = program.ops[0]
    assert isinstance(first, Scale)
    low, high = supported_range(program)
    window = schema.window
    names = window.channels if window else schema.input_names
    places = [window.columns(channel).start if window else channel for channel in range(len(names))]
    return [
        Input(
            i,
            name,
            constant,
            *_inward(low[i], high[i]),
            first.offset[i],
            first.gain[i],
            schema.categories.get(i, ()),
        )
        for i, name, constant in zip(places, names, constants(names), strict=True)
    ]


def targets(schema: Schema, program: Program) -> list[Target]:
    output = program.ops[-1]
    assert isinstance(output, Output)
    return [
        Target(j, name, constant, output.step[j], output.offset[j])
        for j, (name, constant) in enumerate(
            zip(schema.target_names, constants(schema.target_names), strict=True)
        )
    ]


def integer_labels(schema: Schema) -> list[int]:
    """The labels, if all are whole numbers that fit 32 bits."""
    whole = [int(c) for c in schema.classes if not isinstance(c, str) and abs(c) < 2**31 and c == int(c)]
    return whole if len(whole) == len(schema.classes) else []


def _inward(low: float, high: float) -> tuple[str, str]:
    """The ends with a few digits, rounded so that what the header promises is true."""
    if high == low:
        return f"{low:.17g}", f"{high:.17g}"
    if low == round(low) and high == round(high) and abs(high) + abs(low) < 1e6:
        return f"{low:.0f}", f"{high:.0f}"
    unit = 10.0 ** (np.floor(np.log10(high - low)) - 3)
    return f"{np.ceil(low / unit) * unit + 0:.12g}", f"{np.floor(high / unit) * unit + 0:.12g}"
