"""`elmgen build`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from elmgen.cli.common import json_option, model_argument, print_json, print_table, stacked
from elmgen.files import SOURCE, check_output
from elmgen.units import parse_bytes, time_text

if TYPE_CHECKING:
    from elmgen.model.build import Build

# Those that decide what C is generated, named as `Model.generate` takes them.
build_options = stacked(
    click.option("--target", required=True, help="The chip or core; `elmgen targets` lists them."),
    click.option("--name", default="elm", show_default=True, help="The prefix of the C names and files."),
    click.option("--constant-time", is_flag=True, help="Skip no zero inputs or inactive nodes."),
    click.option("--optimize", type=click.Choice(["speed", "size"]), default="speed", show_default=True),
    click.option(
        "--format",
        type=click.Choice(["sources", "header", "arduino"]),
        default="sources",
        show_default=True,
        help="C files, a single header, or an Arduino library.",
    ),
    click.option("--self-test", is_flag=True, help="Add elm_self_test(), for a board to run at start-up."),
    click.option("--self-test-data", metavar="DATA", help="The same, holding up to 16 of these rows."),
    click.option("--learn", is_flag=True, help="Add elm_update(), which goes on learning on the device."),
    click.option("--novelty", is_flag=True, help="Add elm_novelty(), which flags unfamiliar inputs."),
    click.option("--false-alarms", type=float, metavar="SHARE", help="Their rate; 0.01 by default."),
    click.option("--flash", type=parse_bytes, metavar="BYTES", help="Your part's flash, such as 256K."),
    click.option("--ram", type=parse_bytes, metavar="BYTES", help="Your part's RAM."),
)


@click.command()
@model_argument
@build_options
@click.option(
    "--precision", default="auto", show_default=True, help="auto, fixed, int8, int16, float or double."
)
@click.option("--max-cycles", metavar="N", help="Fail if the worst case may take longer.")
@click.option("--max-latency", metavar="TIME", help="The same at the chip's clock, such as 50us.")
@click.option("-o", "--output", default="generated", show_default=True, metavar="DIR")
@click.option("--check", is_flag=True, help="Write nothing, and fail if the files in DIR are out of date.")
@json_option
def build(model_path: str, output: str, check: bool, as_json: bool, **options: Any) -> None:
    """Generate C from a model. No compiler is needed."""
    from elmgen.model.model import load

    built = load(model_path).generate(**options)
    for name in () if check else built.files:
        check_output(Path(output, name), SOURCE, [model_path, options["self_test_data"]])
    (built.check if check else built.write)(output)
    if as_json:
        print_json(built.summary() | {"directory": output})
    elif check:
        click.echo(f"The C in {output} matches {model_path}")
    else:
        _print(built, output, options["precision"])


def _print(built: "Build", output: str, asked: str) -> None:
    target = built.target
    click.echo(f"Wrote {', '.join(built.files)} to {output}")
    click.echo(f"Target: {target.name} ({target.part})")
    chosen = f" (chosen by {asked})" if asked != built.precision else ""
    click.echo(f"Precision: {built.precision}{chosen}, {built.fidelity}\n")
    unit = built.count_unit
    rows = [
        [built.function(entry), cost.flash, cost.ram]
        + ([cost.mean_cycles, cost.worst_cycles] if unit else [])
        + ([time_text(cost.mean_cycles, target.clock_hz)] if unit and target.clock_hz else [])
        for entry, cost in built.estimates.items()
    ]
    if built.module.optional:
        rows.append(["all, with any state", *built.cost[2:], *[None] * (len(rows[0]) - 3)])
    for entry, sizes in built.self_test_sizes.items():
        rows.append([f"with {built.function(entry, 'self_test')}", *sizes, *[None] * (len(rows[0]) - 3)])
    header = ["Estimated for GCC -O2", "flash B", "RAM B", f"mean {unit}", f"worst {unit}"]
    header.append(
        f"{'mean time' if unit == 'cycles' else 'time if 1 a cycle'} at {(target.clock_hz or 0) / 1e6:g} MHz"
    )
    print_table(rows, header[: len(rows[0])])
