"""Telling a file that `predict` wrote from a user's own table. In doubt, it is the user's."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from elmgen.files import Kind, starts_with
from elmgen.model.model import Model
from elmgen.schema import Schema
from elmgen.scoring.predictions import STATUSES, write_predictions

_SAMPLED_ROWS = 10_000
_JSON = rb'\{"columns": \[".*?"\], "predictions": \['
_WITH_EXTRAS = re.compile(r"[^\0]*(\0p\([^\0]*\)){2,}|.*\0novelty\0novel")
_COMPUTED = re.compile(r"-?\d[\d.]{13,}\d(e[+-]\d+)?")


def predictions_kind(model: Model, data: Sequence[str], options: Mapping[str, Any]) -> Kind:
    """The files that predicting `data` with these options may replace."""

    def repeats(path: Path) -> bool:
        """Bare answers look just like true labels, so they go only if they would be written again."""
        new = io.StringIO(newline="")
        write_predictions(model, data, new, **{**options, "probabilities": False, "novelty": False})
        new.seek(0)
        return all(a == b for a, b in zip_longest(_rows(path), (row[:-1] for row in csv.reader(new))))

    def includes(path: Path) -> bool:
        if starts_with(path, _JSON):
            return True
        try:
            names, *rows = islice(_rows(path), _SAMPLED_ROWS)
            return repeats(path) if _are_targets(names, model.schema) else _marked(names, rows, model.schema)
        except (UnicodeDecodeError, csv.Error):
            return False

    return Kind(includes, "does not look like a file of predictions")


def _marked(names: list[str], rows: list[list[str]], schema: Schema) -> bool:
    """Whether the table has columns that `predict` adds to its answers."""
    if not names or any(len(row) != len(names) for row in rows):
        return False
    has_status = names[-1].rstrip("_") == "status" and {row[-1] for row in rows} <= set(STATUSES.tolist())
    answers = names[:-1] if has_status else names
    if set(answers) & set(schema.input_names):
        return False
    if _WITH_EXTRAS.fullmatch("\0".join(answers)):
        return True
    # A log can have such a status too. Another model's answers have more digits than a sensor gives.
    cells = [cell for row in rows for cell in row[:-1] if cell]
    computed = sum(bool(_COMPUTED.fullmatch(cell)) for cell in cells) > len(cells) / 2
    return has_status and (computed or _are_targets(answers, schema))


def _are_targets(names: list[str], schema: Schema) -> bool:
    return [name.lstrip("'") for name in names] == [name.lstrip("'") for name in schema.target_names]


def _rows(path: Path) -> Iterator[list[str]]:
    separator = "\t" if starts_with(path, rb"[^\n]*\t") else ","
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.reader(file, delimiter=separator)
