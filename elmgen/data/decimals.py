"""Whether the point in 1.234, or the comma in 1,234, marks decimals or thousands."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from elmgen.data.cells import UNDECIDED, ambiguous_mark, decimal_mark, number

_WHOLE = re.compile(r"[+-]?[1-9]\d*")
_MANY = 30  # of so many decimals, some would end in a zero that is left off
_LINES = 200


def mark_of_columns(columns: Sequence[Sequence[str]], separator: str) -> str | None:
    """The mark that some cell shows, or else that the whole numbers beside 1.234 do."""
    if shown := decimal_mark(text for cells in columns for text in cells):
        return shown
    verdicts, marks, bare_zero = set(), set(), False
    for cells in columns:
        doubtful = [(mark, text) for text in cells if (mark := ambiguous_mark(text))]
        if not doubtful:
            continue
        mark = doubtful[0][0]
        marks.add(mark)
        if (mark, separator) == (".", ","):
            return "."
        if any(text.count(mark) > 1 and number(text) is not None for text in cells):
            return _other(mark)
        # Whatever keeps the zeros of a decimal 1.200 would have written 0.000.
        bare_zero |= "0" in map(str.strip, cells) and all(text.strip()[-1] == "0" for _, text in doubtful)
        read = np.array([number(text, mark) for _, text in doubtful], float)
        whole = {int(text) for text in map(str.strip, cells) if _WHOLE.fullmatch(text)}
        sizes = [abs(value) for value in whole if value > 0 or read.min() < 0]  # -999 is no reading
        least, most = np.abs(read).min(), np.abs(read).max()
        if not 100 * least < max(sizes, default=0) < 1000:  # 987 leads up to 1.234, but 85 not to 20.125
            continue
        if sizes == [999]:  # which may as well mark a failed reading
            verdicts.add(UNDECIDED)
        elif max(sizes) > 2 * most or (len(read) >= _MANY and len(sizes) > 1):
            verdicts.add(_other(mark))
    if verdicts:
        return verdicts.pop() if len(verdicts) == 1 else UNDECIDED
    if bare_zero:
        return UNDECIDED
    return "," if (marks, separator) == ({","}, ";") else None


def mark_within(cells: Sequence[str], low: float, high: float) -> str | None:
    """The decimal mark that puts a column within the range that it had in training, if only one does."""
    texts = [text for text in cells[:_LINES] if ambiguous_mark(text)]
    fits = [mark for mark in ".," if any(low <= (number(text, mark) or 0) <= high for text in texts)]
    return fits[0] if len(fits) == 1 else None


def telling_lines(batches: Iterable[list[str]]) -> Iterator[str]:
    """The last few lines with each count of points and commas, to include any rare form of number."""
    kept: dict[tuple[int, int], deque[str]] = defaultdict(lambda: deque(maxlen=_LINES))
    for lines in batches:
        text = "".join(lines)
        are_alike = all(text.count(mark) == len(lines) * lines[0].count(mark) for mark in ".,")
        for line in lines[-_LINES:] if are_alike else lines:
            kept[line.count("."), line.count(",")].append(line)
    return (line for lines in kept.values() for line in lines)


def _other(mark: str) -> str:
    return "," if mark == "." else "."
