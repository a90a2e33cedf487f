"""`elmgen verify`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import click

from elmgen.cli.build import build_options
from elmgen.cli.common import json_option, model_argument, print_json, print_table
from elmgen.cli.compiler_options import as_arguments, compiler_options
from elmgen.cli.data_options import label_option
from elmgen.model.model import load
from elmgen.verification.verify import Check, Verification
from elmgen.verification.verify import verify as run_checks


class _Incomplete(click.ClickException):
    exit_code = 3


@click.command()
@model_argument
@build_options
@click.option(
    "--precision", metavar="P", help="auto, fixed, int8, int16, float or double. By default all four."
)
@click.option("--sources", metavar="DIR", help="Check this folder as it stands, in place of a fresh build.")
@label_option
@compiler_options
@json_option
def verify(model_path: str, as_json: bool, **options: Any) -> None:
    """Compile the C of MODEL and compare it with the numpy reference, bit for bit.

    It runs on this computer, as a 32-bit program, and as the target's own machine code. The exit status is
    1 if anything differs, and 3 if the target's own check could not run.
    """
    if click.get_current_context().get_parameter_source("name") is click.core.ParameterSource.DEFAULT:
        del options["name"]  # a folder of sources tells its own
    report = run_checks(load(model_path), **as_arguments(options))
    if as_json:
        print_json({"outcome": report.outcome, "problem": report.problem, **asdict(report)})
    else:
        _print(report)
    if report.problem:
        raise (_Incomplete if report.outcome == "incomplete" else click.ClickException)(report.problem)


def _print(report: Verification) -> None:
    click.echo(
        f"{report.target} at {' '.join(report.flags)}: {report.rows}, scattered rows and edge probes\n"
    )
    lines = [(c.precision, c.core, c.runner, c.compiler, _outcome(c), *_rows(c)) for c in report.checks]
    print_table(lines, ("precision", "core", "run by", "compiler", "result", "rows", "fewest"), left=5)
    click.echo("Rows are those of the predict function; fewest, those of the entry point that got fewest.")
    skipped: dict[str | None, list[Check]] = {}
    for check in report.checks:
        if check.outcome == "not run":
            skipped.setdefault(check.reason, []).append(check)
    for reason, checks in skipped.items():
        precisions, cores = (
            ", ".join(dict.fromkeys(getattr(c, a) for c in checks)) for a in ("precision", "core")
        )
        click.echo(f"Not run, {precisions} on {cores}: {reason}")
    if report.distances:
        click.echo("\nThe C against the float64 model")
        _print_distances(report)
    if report:
        passed = sum(check.outcome == "passed" for check in report.checks)
        rest = "" if passed == len(report.checks) else f"; {len(report.checks) - passed} did not run"
        click.echo(f"\nVerified: {passed} checks gave the reference's outputs and status, bit for bit{rest}.")


def _outcome(check: Check) -> str:
    return "FAILED" if check.outcome == "failed" else check.outcome


def _rows(check: Check) -> tuple[int | None, int | None]:
    """Those of `elm_predict`, which comes first, and the fewest of any entry point."""
    return next(iter(check.rows.values()), None), min(check.rows.values(), default=None)


def _print_distances(report: Verification) -> None:
    lines = [
        {
            "precision": precision,
            "largest error": _figure(distance.largest_error, ".3g"),
            "RMS error": _figure(distance.rms_error, ".3g"),
            "same class": _figure(distance.same_class, ".2%"),
            "flagged rows": distance.flagged,
            **_score(distance.score),
        }
        for precision, distance in report.distances.items()
    ]
    if report.float64_score:
        lines.append({"precision": "float64", **_score(report.float64_score)})
    header = list(dict.fromkeys(name for line in lines for name, cell in line.items() if cell is not None))
    print_table([[line.get(name) for name in header] for line in lines], header)


def _score(score: Mapping[str, Any] | None) -> dict[str, str | None]:
    shown = (("accuracy", "accuracy", ".2%"), ("R2", "r2", ".5f"), ("RMSE", "rmse", ".5g"))
    return {title: _figure((score or {}).get(name), form) for title, name, form in shown}


def _figure(value: float | None, form: str) -> str | None:
    return None if value is None else format(value, form)
