"""`elmgen inspect`."""

from collections.abc import Mapping
from typing import Any

import click

from elmgen.cli.common import cell_text, json_option, model_argument, print_json, print_table, safe_lines
from elmgen.cli.scores import print_scores
from elmgen.errors import ElmgenError
from elmgen.model.model import load
from elmgen.schema import FIGURES
from elmgen.scoring.inspection import inspect_model
from elmgen.training.search.summary import describe_search
from elmgen.training.summary import describe

_LISTED_INPUTS = 40


@click.command()
@model_argument
@json_option
def inspect(model_path: str, as_json: bool) -> None:
    """Show the inputs, settings and scores of MODEL, and what each precision costs in accuracy."""
    model = load(model_path)
    found = inspect_model(model)
    if as_json:
        print_json(found)
        return
    outputs = ", ".join(cell_text(str(name)) for name in found["classes"] or found["targets"])
    click.echo(f"{found['task'].capitalize()} of {len(found['inputs']):,} inputs into: {outputs}")
    click.echo(
        f"Inputs are {found['integer_type'] or 'real numbers'}; the {found['entry']} entry point counts.\n"
    )
    if window := found["window"]:
        click.echo(f"Each input is a channel, in {window['layout']} windows of {window['length']:,} samples.")
        click.echo(click.wrap_text(cell_text(f"Features: {', '.join(window['features'])}"), 110) + "\n")
    try:
        print_report(model.report)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ElmgenError(
            f"the training report in {model_path} is damaged ({error!r}); train again"
        ) from error
    _print_inputs(found["inputs"])
    click.echo()
    print_table(
        [(name, item["summary"]) for name, item in found["precisions"].items()],
        ("precision", "fidelity"),
        left=2,
    )


def print_report(report: Mapping[str, Any]) -> None:
    """What the learner found, and the score on rows that it had not seen."""
    if report.get("held_out"):  # the learner's own cross-validation would be a second score
        report = {**report, "validation": None}
    for described in filter(None, (describe_search(report), describe(report))):
        click.echo(safe_lines(described) + "\n")
    if report.get("held_out"):
        print_scores(report["held_out"])
        click.echo()


def _print_inputs(inputs: list[dict[str, Any]]) -> None:
    print_table(
        [[item[key] for key in ("name", *FIGURES)] for item in inputs[:_LISTED_INPUTS]], ("input", *FIGURES)
    )
    if len(inputs) > _LISTED_INPUTS:
        click.echo(f"and {len(inputs) - _LISTED_INPUTS:,} more, which --json lists")
    for item in inputs:
        if item["categories"]:
            values = ", ".join(f"{index} = {value}" for index, value in enumerate(item["categories"]))
            click.echo(cell_text(f"{item['name']} is a category: {values}"))
