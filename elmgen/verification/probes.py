"""Rows that sit on each edge of what the C accepts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import Program
from elmgen.ops import Clamp, Normalize, Quantize, Scale
from elmgen.ops.scale.real import SUPPORTED
from elmgen.schema import Schema
from elmgen.verification.rows import Rows

_PROBED_INPUTS = 8
_BELOW, _LOWEST = "the last value below its range", "the bottom of its range"
_HIGHEST, _ABOVE = "the top of its range", "the first value above its range"


def supported_range(program: Program, schema: Schema) -> tuple[Array, Array]:
    """The least and greatest value of each input that is not out of range."""
    edges = dict(_edges(program))
    return edges.get(_LOWEST, schema.minimum), edges.get(_HIGHEST, schema.maximum)


def real_probes(program: Program, schema: Schema, base: Array, rng: np.random.Generator) -> Rows:
    """Each edge of the input stage, and each kind of value that floating point has."""
    real = np.finfo(program.real)
    special: dict[str, Any] = {"infinity": np.inf, "the largest value": real.max, "1e10": 1e10, "zero": 0.0}
    special |= {"the least normal": real.tiny, "a subnormal": real.smallest_subnormal}
    levels = {"NaN": np.nan, **dict(_edges(program)), **special}
    levels |= {f"minus {name}": -value for name, value in (special | {"NaN": np.nan}).items()}
    levels |= {"the training minimum": schema.minimum, "the training maximum": schema.maximum}
    with np.errstate(over="ignore"):
        return _probes(levels, schema, base.astype(real.dtype), rng)


def integer_probes(clamp: Clamp, schema: Schema, base: Array, rng: np.random.Generator) -> Rows:
    """The edges of each range and of `elm_input_t`, any value of which is legal."""
    held = np.iinfo(base.dtype)
    levels = {_LOWEST: clamp.low, _HIGHEST: clamp.high, "zero": 0}
    levels |= {_BELOW: np.maximum(clamp.low - 1, held.min), _ABOVE: np.minimum(clamp.high + 1, held.max)}
    levels |= {"the least integer": held.min, "the greatest integer": held.max}
    return _probes(levels, schema, base, rng)


def _probes(levels: dict[str, Any], schema: Schema, base: Array, rng: np.random.Generator) -> Rows:
    """Every level in all inputs at once and in single ones, ordered so that any prefix is a fair sample."""
    count = schema.n_inputs
    columns = list(dict.fromkeys([count - 1, 0, *rng.permutation(count).tolist()]))[:_PROBED_INPUTS]
    places: list[tuple[str, Any]] = [(f"input {schema.input_names[i]!r}", i) for i in columns]
    places.insert(1, ("every input", slice(None)))
    rows: list[Array] = []
    names = []
    for turn in range(len(places)):
        for number, (name, level) in enumerate(levels.items()):
            place, where = places[(turn + number) % len(places)]
            rows.append(base[len(rows) % len(base)].copy())
            rows[-1][where] = np.broadcast_to(level, count)[where]
            names.append(f"the probe with {place} at {name}")
    for number in range(_PROBED_INPUTS):  # corners, where the sums swing furthest
        rows.append(np.where(rng.random(count) < 0.5, levels.get(_LOWEST, 0), levels.get(_HIGHEST, 0)))
        names.append(f"corner {number + 1} of the supported range")
    return Rows(np.array(rows, base.dtype), names)


def _edges(program: Program) -> Iterator[tuple[str, Array]]:
    """For each step in the behaviour of the input stage, the floats on either side of it."""
    first, second = program.ops[:2]
    steps: dict[tuple[str, str], Callable[[Array], Array]] = {}
    if isinstance(first, Normalize):
        steps[_BELOW, _LOWEST] = lambda scaled: scaled > -SUPPORTED
        steps[_HIGHEST, _ABOVE] = lambda scaled: scaled >= SUPPORTED
        steps[_sides("the lower clamp")] = lambda scaled: scaled > -first.reach
        steps[_sides("the upper clamp")] = lambda scaled: scaled >= first.reach
    elif isinstance(first, Quantize) and isinstance(second, Clamp):
        low, high = second.low - first.base, second.high - first.base
        levels = {
            (_BELOW, _LOWEST): low,
            (_HIGHEST, _ABOVE): high + 1,
            _sides("a tie"): (low + high + 1) // 2,
        }
        if (low > 0).any() or (high + 1 < 2**first.bits).any():
            levels |= {_sides("the lower clamp"): 0, _sides("the upper clamp"): 2**first.bits}
        for names, level in levels.items():
            steps[names] = _rounds_up_to(level)
    for names, is_past in steps.items():
        assert isinstance(first, Scale)
        yield from zip(names, _bisect(first, is_past), strict=True)


def _sides(step: str) -> tuple[str, str]:
    return f"the last value before {step}", f"the first value at {step}"


def _rounds_up_to(level: Any) -> Callable[[Array], Array]:
    return lambda scaled: np.asarray(scaled + np.float32(0.5) >= level)


def _bisect(scale: Scale, is_past: Callable[[Array], Array]) -> tuple[Array, Array]:
    """For each input, the neighbouring floats between which its scaled value passes a step."""
    real = scale.offset.dtype
    whole = np.dtype(f"i{real.itemsize}")

    def floats(rank: Array) -> Array:  # the bits of a positive float count up with its value
        return np.asarray(np.copysign(np.abs(rank).view(real), np.sign(rank).astype(real)))

    after = np.full(scale.n_inputs, np.finfo(real).max, real).view(whole)
    before = -after
    for _ in range(8 * real.itemsize):
        middle = (before >> 1) + (after >> 1) + (before & after & 1)
        with np.errstate(all="ignore"):
            past = is_past(Scale.run(scale, floats(middle), np.empty(0)))
        before, after = np.where(past, before, middle), np.where(past, middle, after)
    return floats(before), floats(after)
