"""`elmgen bench`."""

from dataclasses import asdict
from typing import Any

import click

from elmgen.cli.build import build_options
from elmgen.cli.common import json_option, model_argument, print_json, print_table
from elmgen.cli.compiler_options import as_arguments, compiler_options
from elmgen.errors import note
from elmgen.model.measure import Benchmark, EntryCost
from elmgen.model.model import load
from elmgen.units import time_text
from elmgen.verification import benchmark

_PROFILED_BLOCKS = 12


@click.command()
@model_argument
@build_options
@click.option("--precision", default="auto", metavar="P", help="auto, fixed, int8, int16, float or double.")
@click.option(
    "--rows", type=click.IntRange(1), metavar="N", help="Rows to average. By default, what is quick."
)
@click.option("--profile", is_flag=True, help="Show the hottest basic blocks.")
@compiler_options
@json_option
def bench(model_path: str, profile: bool, as_json: bool, **options: Any) -> None:
    """Compile the C of MODEL for its target, run it, and measure time, flash, RAM and stack."""
    report = benchmark.bench(load(model_path), **as_arguments(options))
    if profile and not report.entries[report.entry].blocks:
        note(f"there is no profile for {report.target}: only Cortex-M, RV32 and 64-bit Arm have one")
    if as_json:
        result = asdict(report)
        if not profile:
            for entry in result["entries"].values():
                del entry["blocks"]
        print_json(result)
        return
    _print(report)
    if profile and report.entries[report.entry].blocks:
        _print_profile(report.entries[report.entry], report.unit)


def _print(report: Benchmark) -> None:
    click.echo(f"{report.target}, {report.precision}, {report.compiler} {' '.join(report.flags)}\n")
    clock = report.clock_hz if report.unit == "cycles" else None
    lines = [
        [
            cost.function,
            round(cost.mean),
            round(cost.worst),
            *([time_text(cost.mean, clock), time_text(cost.worst, clock)] if clock else []),
            cost.flash,
            cost.ram,
            cost.stack,
        ]
        for cost in report.entries.values()
    ]
    times = ["mean time", "worst time"] if clock else []
    print_table(
        lines, ["entry point", f"mean {report.unit}", f"worst {report.unit}", *times, "flash", "RAM", "stack"]
    )
    at_clock = f" Times are at {clock / 1e6:g} MHz." if clock else ""
    click.echo(f"\nThese are {report.method}.{at_clock}")
    click.echo(f"The mean is over {report.rows}; the worst case adds rows made to be slow.")
    click.echo("Sizes are bytes, with each entry point linked alone. RAM is static data.")


def _print_profile(cost: EntryCost, unit: str) -> None:
    click.echo(f"\nThe hottest blocks of {cost.function}, in the average call")
    lines = [
        (
            b.function,
            f"{b.address:#x}",
            len(b.listing),
            f"{b.visits:,.1f}",
            round(b.cost),
            f"{b.cost / cost.mean:.1%}",
        )
        for b in cost.blocks[:_PROFILED_BLOCKS]
    ]
    print_table(lines, ("function", "address", "length", "visits", unit, "share"), left=2)
