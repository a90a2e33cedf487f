"""`elmgen report`."""

from typing import Any

import click

from elmgen.cli.build import build_options
from elmgen.cli.common import json_option, model_argument, print_json
from elmgen.cli.data_options import format_options, label_option, pop_format
from elmgen.errors import ElmgenError, warn
from elmgen.files import REPORT, check_output
from elmgen.model.model import load
from elmgen.report.page import write_report


@click.command()
@model_argument
@click.option("-o", "--output", default="report.html", show_default=True, metavar="FILE")
@click.option(
    "--data", multiple=True, metavar="DATA", help="Rows to score and plot, best unseen in training."
)
@label_option
@click.option(
    "--precision", default="auto", metavar="P", help="The one that you ship. All four are compared."
)
@click.option("--run/--no-run", default=True, help="Compile and run the C (the default), or only estimate.")
@build_options
@format_options
@json_option
def report(model_path: str, output: str, data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Write one HTML page on MODEL: its accuracy, costs and parity, and the C to call it.

    If the C differs from the reference, the page says so and the exit status is 1.
    """
    check_output(output, REPORT, [model_path, *data, options["self_test_data"]])
    form = pop_format(options)
    found = write_report(load(model_path), output, data=data or None, form=form, **options)
    if as_json:
        print_json(found | {"page": output})
    else:
        click.echo(f"Wrote {output}")
    if (parity := found["parity"]) and parity["problem"]:
        if parity["outcome"] == "failed":
            raise ElmgenError(parity["problem"])
        warn(parity["problem"])
