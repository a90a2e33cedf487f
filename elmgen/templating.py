"""Rendering the templates, and the filters that keep numbers exact and users' text inert."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import jinja2
import numpy as np

from elmgen.arrays import Array
from elmgen.text import counted, printable

_LINE = 100
# What could close a comment, open another, splice a line or form a trigraph.
_COMMENT_HAZARD = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|(?<=\\)$")


def render(template: str, **context: Any) -> str:
    """Templates named *.html.j2 escape what they substitute."""
    return _environment().get_template(template).render(**context)


def literal(value: Any) -> str:
    """A C constant with exactly this value, whatever the compiler's flags and numpy's print options."""
    if isinstance(value, np.float32):
        return f"{float(np.format_float_scientific(value))!r}f"
    if isinstance(value, float):
        # -fsingle-precision-constant spares only a long double. 17 digits survive being rounded twice.
        digits = f"{value:.17g}"
        return f"(double){digits}{'.0' * digits.lstrip('-').isdigit()}L"
    return "(-2147483647 - 1)" if value == -(2**31) else str(int(value))


def literals(values: Array, indent: int = 4) -> str:
    """The constants of an initialiser, wrapped into lines."""
    flat = values.ravel()
    words = (
        [literal(value) for value in flat] if flat.dtype.kind == "f" else list(map(literal, flat.tolist()))
    )
    width = max(map(len, words))
    per_line = 1 << max(0, ((_LINE - indent) // (width + 2)).bit_length() - 1)
    lines = (
        ", ".join(word.rjust(width) for word in words[i : i + per_line])
        for i in range(0, len(words), per_line)
    )
    return f",\n{' ' * indent}".join(lines)


def c_string(text: object) -> str:
    """A string literal in plain ASCII that holds the text as UTF-8."""
    data = str(text).encode(errors="replace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data) + '"'


def c_width(texts: Iterable[object]) -> int:
    """The bytes that the longest of these string literals takes."""
    return 1 + max(len(str(text).encode(errors="replace")) for text in texts)


def c_comment(text: object) -> str:
    """The text on one line, unable to leave a comment."""
    return _COMMENT_HAZARD.sub(" ", printable(text))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("elmgen.templates", ""),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"]),
        finalize=lambda value: value.item() if isinstance(value, np.generic) else value,
        optimized=False,  # each template runs about once, so folding its constants costs more than it saves
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (literal, literals, c_string, c_width, c_comment, counted)
    environment.filters.update({f.__name__: f for f in filters})
    return environment
