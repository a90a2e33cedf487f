"""Whether labels are classes or quantities."""

import re

import numpy as np

from elmgen.arrays import Array
from elmgen.data.spill import Rows
from elmgen.data.statistics import typical_values
from elmgen.errors import note
from elmgen.text import words

_MOST_CLASSES, _MOST_NUMBERED_CLASSES = 20, 50
_ROWS, _FEWEST_ROWS, _CELLS = 2000, 200, 1 << 17
_MANY_LEVELS = 5
# How far a level may lie off the line between its neighbours, as a share of their distance.
_SMOOTH, _STRAIGHT = 0.3, 0.02
# Deviations from one level to the next. Classes are seldom as clean as a calibration.
_DISTINCT, _PRECISE = 12, 50
_CLASS_NAME = re.compile(r"\b(class|label|category|code|id|type|kind|state|status|mode|fault|digit|gear)\b")
_QUANTITY_NAME = re.compile(
    r"\b([km]?g|(kilo)?grams?|lbs?|[kcm]m|m[lva]|[kh]?pa|bar|psi|k?hz|rpm|pp[mb]|volts?|amps?|deg(rees|c)?|ph"
    r"|percent|weight|mass|load|force|torque|distance|height|depth|angle|speed|temp(erature)?|pressure)\b"
)


def infer_task(labels: Array, name: str, inputs: Rows, labelled: Array | None) -> str:
    """Decide for rows × labels, and say so. `labelled` picks their rows among the `inputs`."""
    if labels.shape[1] > 1:
        is_quantity, reason = True, "there are several targets"
    elif labels.dtype.kind == "f":
        is_quantity, reason = True, "the labels are real numbers"
    elif labels.dtype.kind in "iu":
        found = np.unique(labels)
        most = _MOST_NUMBERED_CLASSES if are_class_numbers(found) else _MOST_CLASSES
        is_quantity = len(found) > max(2, min(most, len(labels) // 2))
        reason = f"the labels are whole numbers with {len(found):,} different values"
        if len(found) > 2 and not is_quantity:
            count = min(len(labels), max(_FEWEST_ROWS, min(_ROWS, _CELLS // inputs.shape[1])))
            drawn = np.sort(np.random.default_rng(0).choice(len(labels), count, replace=False))
            rows = inputs[drawn if labelled is None else np.flatnonzero(labelled)[drawn]]
            is_quantity = _are_levels(labels[drawn, 0].astype(int), rows.astype(float), words(name))
            reason += ", which look like levels of a quantity" * is_quantity
    else:
        is_quantity, reason = False, "the labels are not numbers"
    task = "regression" if is_quantity else "classification"
    note(f"the task is {task}, since {reason} (--task overrides this)")
    return task


def are_class_numbers(found: Array) -> bool:
    """Whether sorted, distinct values count up from 0 or 1, or are ±1."""
    counts_up = found[0] in (0, 1) and np.array_equal(found, found[0] + np.arange(len(found)))
    return bool(counts_up or np.array_equal(found, (-1, 1)))


@np.errstate(all="ignore")
def _are_levels(labels: Array, rows: Array, name: str) -> bool:
    """Whether the inputs move smoothly with a few whole numbers. The name settles any doubt."""
    levels, counts = np.unique(labels, return_counts=True)
    if len(levels) < 3 or _CLASS_NAME.search(name):
        return False
    centres, noise, steps = by_level(labels, rows)
    spread = centres.var(axis=0)
    error = 2 * noise**2 * np.mean(1 / counts)  # the variance of a median, by chance alone
    # Each input has a say by the share of it that the label explains.
    say = np.nan_to_num(np.where(spread > 3 * error, spread / (spread + noise**2), 0))
    is_round, is_many = np.gcd.reduce(levels) >= 5, len(levels) >= _MANY_LEVELS
    if not say.any():
        return bool(is_round and is_many)
    rough = _roughness(levels, centres, error)
    if levels[0] > 0:
        rough = np.fmin(rough, _roughness(np.log(levels), centres, error))
    is_named = bool(_QUANTITY_NAME.search(name))
    # A few scattered classes often lie on some gentle curve by chance, but seldom on a straight line.
    straight = min(_SMOOTH, _STRAIGHT * (len(levels) - 2) ** 1.5)
    smooth = (say > 0) & (rough < np.where(is_named | (steps > _DISTINCT), _SMOOTH, straight))
    if say[smooth].sum() < say.sum() / 3:
        return False
    if is_named or is_round:
        return True
    if np.ptp(levels) < 2 * len(levels) and np.gcd.reduce(levels) == 1 and (levels[0] < 3 or len(levels) < 8):
        is_monotonic = np.abs(np.sign(np.diff(centres, axis=0)).sum(axis=0)) == len(levels) - 1
        return bool(
            is_many and (smooth & is_monotonic & (steps > _PRECISE)).any()
        )  # else they number classes
    # Inputs may follow the order of codes, but not their values.
    by_order = _roughness(np.arange(len(levels)), centres, error)
    return bool(len(levels) > 3 and (rough <= by_order)[smooth].any())


@np.errstate(all="ignore")
def by_level(labels: Array, rows: Array) -> tuple[Array, Array, Array]:
    """The inputs' centres at each level, their deviations within one, and the deviations to the next.

    Wild readings do not count.
    """
    levels, member = np.unique(labels, return_inverse=True)
    centres = np.array([typical_values(rows[labels == level], ()) for level in levels])
    noise = np.quantile(np.nan_to_num(np.abs(rows - centres[member])), 0.8, axis=0) / 1.28
    return centres, noise, np.median(np.abs(np.diff(centres, axis=0)), axis=0) / noise


def _roughness(places: Array, centres: Array, error: Array) -> Array:
    """For each input, how far a level typically lies off the line between its neighbours, beyond chance."""
    share = ((places[1:-1] - places[:-2]) / (places[2:] - places[:-2]))[:, None]
    across = centres[2:] - centres[:-2]
    off = np.abs(centres[1:-1] - centres[:-2] - share * across)
    typical = np.median(np.maximum(off - np.sqrt(error), 0), axis=0) / np.median(np.abs(across), axis=0)
    return np.asarray(typical)
