"""Checks on the settings of a learner."""

import math
from numbers import Integral, Real

import numpy as np

from elmgen.errors import ElmgenError


def require_count(name: str, value: object, least: int, optional: bool = False) -> None:
    if optional and value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ElmgenError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_amount(name: str, value: object, below: float = math.inf) -> None:
    """None, or a number from zero up to `below`."""
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) < below):
        bounds = "a finite number, zero or more" if below == math.inf else f"at least 0 and below {below:g}"
        raise ElmgenError(f"{name} must be {bounds}, not {value!r}")


def require_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, bool | np.bool_):
            raise ElmgenError(f"{name} must be True or False, not {value!r}")


def fixed_alpha(alpha: float | str | None) -> float | None:
    """The ridge that the user set, or None if it is left to the learner."""
    if isinstance(alpha, str):
        if alpha != "cv":
            raise ElmgenError(f"alpha must be a number, or 'cv' to choose it, not {alpha!r}")
        return None
    require_amount("alpha", alpha)
    return None if alpha is None else float(alpha)
