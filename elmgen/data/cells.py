"""What the text of one cell means."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

from elmgen.data.labels import is_absent

Kind = Literal["empty", "number", "time", "text"]

BLANKS = frozenset({"", "na", "n/a", "nan", "-nan", "null", "?", "<na>", "#n/a"})
"""Missing values in any column, in lower case."""
WORDS = frozenset({"na", "nan", "null"})
"""Those of them that may also name a class or a category."""
NUMBER_BLANKS = BLANKS | {"none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."}
NUMBER_BLANKS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
"""Missing values among numbers. Among texts, "none" is a value like any other."""
UNDECIDED = "?"
"""In place of the decimal mark of a file that speaks for both."""
BOOLEANS = {"false": False, "true": True}

_PLAIN = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_HEXADECIMAL = re.compile(r"0x[0-9a-f]{1,13}")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(\d{4}|\d\d)|(19|20)\d\d-\d\d|\d{8}(?=[t _]\d)"
    rf"|\d\d?[-. ]*{_MONTH}[-, ]*\d{{2,4}}|{_MONTH} +\d\d?,?( +\d{{4}})?"
)
_CLOCK = r"\d+:\d\d(:\d\d)?([.,:]\d+)?( ?[ap]m)?"
_TIME = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DATE})([t _,]+\d.*)?|(\d+ days?,? )?{_CLOCK}( ?(z|utc|[+-][\d:]+))?"
)


class AmbiguousNumberError(ValueError):
    """A number such as 1,234, in a file that does not show what its commas mean."""


def text_of(value: Any) -> str:
    """A typed value, from a workbook or a DataFrame, as a cell that reads back as that value."""
    if isinstance(value, str):
        return value
    if is_absent(value):
        return ""
    if isinstance(value, float):
        text = str(value).removesuffix(".0")
        return text + "0" if _AMBIGUOUS.fullmatch(text) else text
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def folded(text: str) -> str:
    """Equal for texts that differ only in case, spacing or the width of their letters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_blank_word(text: str, values: Iterable[str]) -> bool:
    """Whether a text such as NA, in a column of these `values`, is missing rather than one of them."""
    if folded(text) not in WORDS:
        return False
    others = [value for value in values if folded(value) not in WORDS]
    if all(number(value) is not None for value in others):
        return True
    if text in ("Na", "Nan", "Null"):  # no program writes these
        return False
    codes = [
        value for value in others if len(value) <= 5 and value.isalpha() and value.isupper() == text.isupper()
    ]
    is_code = len(text) == 2 and len(codes) == len(others) and 2 in map(len, codes)
    return not is_code or bool({"ok", "no", "on", "up", "hi", "lo"} & set(map(folded, codes)))


def number(text: str, decimal: str | None = ".") -> float | None:
    """The number in a cell, if it holds one. Only 1,234 and 1.234 need to know the `decimal` mark."""
    text = _digits(text)
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        if decimal == UNDECIDED or (decimal is None and ambiguous[1] == ","):
            raise AmbiguousNumberError(text)
        return float(text.replace(ambiguous[1], "." if ambiguous[1] == (decimal or ".") else ""))
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    if _HEXADECIMAL.fullmatch(text):
        return float(int(text, 16))
    return float(BOOLEANS[text]) if text in BOOLEANS else None


def ambiguous_mark(text: str) -> str | None:
    """The point of 1.234 or the comma of 1,234."""
    found = _AMBIGUOUS.fullmatch(_digits(text))
    return found[1] if found else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show beyond doubt, if they agree."""
    marks = set()
    for text in (_digits(cell) for cell in cells if "," in cell or "." in cell):
        if ambiguous_mark(text):
            continue
        if _PLAIN.fullmatch(text):
            marks.add("," if "," in text else ".")
        elif grouped := _GROUPED.fullmatch(text):
            marks |= {",", "."} & set(text) - {grouped[1]}
    return marks.pop() if len(marks) == 1 else None


@lru_cache(maxsize=4096)
def kind_of(text: str) -> Kind:
    plain = folded(text)
    if plain in NUMBER_BLANKS:
        return "empty"
    if number(text) is not None:
        return "number"
    return "time" if _TIME.fullmatch(plain) else "text"


def seconds(text: str) -> float | None:
    """A date that starts with its year, as seconds since 1970. Other orders are ambiguous."""
    try:
        moment = datetime.fromisoformat(text.strip().replace("/", "-"))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _digits(text: str) -> str:
    if text.isascii():
        return text.strip().lower()
    if any(unicodedata.category(letter) == "No" for letter in text):
        return text  # folding would turn 10² into 102
    return folded(text).replace("−", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
