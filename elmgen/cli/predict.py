"""`elmgen predict`."""

import io
import sys
from pathlib import Path
from typing import Any

import click

from elmgen.cli.common import json_option, model_argument, safe_lines
from elmgen.cli.data_options import data_argument, format_options, precision_option
from elmgen.cli.prediction_files import predictions_kind
from elmgen.errors import ElmgenError
from elmgen.files import check_output, replacing
from elmgen.model.model import load
from elmgen.scoring.predictions import write_predictions

_STYLES = {".tsv": "tsv", ".json": "json"}
_NOT_TEXT = (".npz", ".npy", ".xlsx", ".parquet")


class _Terminal(io.StringIO):
    """Shows labels without obeying them. A file or a pipe gets them as they are."""

    def write(self, text: str) -> int:
        return sys.stdout.write(safe_lines(text))


@click.command()
@model_argument
@data_argument
@click.option(
    "-o", "--output", metavar="FILE", help="A .csv, .tsv or .json file, in place of standard output."
)
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@click.option("--novelty", is_flag=True, help="Add the novelty score, and 1 where it is above the threshold.")
@precision_option
@format_options
@json_option
def predict(
    model_path: str, data: tuple[str, ...], output: str | None, as_json: bool, **options: Any
) -> None:
    """Write the answer of MODEL and its status for each row of DATA, as CSV."""
    model = load(model_path)
    suffix = Path(output or "").suffix.lower()
    style = "json" if as_json else _STYLES.get(suffix, "csv")
    if output is None:
        write_predictions(
            model, data, _Terminal() if sys.stdout.isatty() else sys.stdout, style=style, **options
        )
        return
    check_output(output, None, (model_path, *data))
    if suffix in _NOT_TEXT:
        raise ElmgenError(f"predictions cannot be written as {suffix}; give -o a .csv, .tsv or .json file")
    check_output(output, predictions_kind(model, data, options))
    with replacing(output) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        count = write_predictions(model, data, text, style=style, **options)
        text.detach()
    click.echo(f"Wrote {count:,} predictions to {output}", err=True)
