"""Names and figures as they are shown: in a terminal, in a message, or as JSON."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any


def printable(text: object, also: str = "") -> str:
    """With a space for each control character, such as one that would steer a terminal, but for `also`."""
    return "".join(letter if letter.isprintable() or letter in also else " " for letter in str(text))


def listed(names: Iterable[object], most: int = 12) -> str:
    texts = [repr(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def words(name: str) -> str:
    """A name such as "Time_stamp (ms)" or "sampleNo" as lower-case words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def plain(value: Any) -> Any:
    """Python's own types, and None for what is not finite, since JSON has no NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
