"""The options that `verify` and `bench` share."""

import shlex
from typing import Any

import click

from elmgen.cli.common import stacked
from elmgen.cli.data_options import format_options, pop_format
from elmgen.errors import ElmgenError

compiler_options = stacked(
    click.option("--data", multiple=True, metavar="DATA", help="Rows to use, in place of seeded ones."),
    click.option(
        "--compiler",
        metavar="CC",
        help="gcc, clang, zig, or a command. By default $CC, the target's GCC, or pip's ziglang.",
    ),
    click.option(
        "-O",
        "level",
        type=click.Choice(["0", "1", "2", "3", "s"]),
        default="2",
        show_default=True,
        help="The optimisation level.",
    ),
    click.option("--cflags", default="", metavar="FLAGS", help="More flags for the target's compiler."),
    click.option("--seed", type=click.IntRange(0), default=0, help="Of the seeded rows."),
    format_options,
)


def as_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """The command's options, as `elmgen.verify` and `elmgen.bench` take them."""
    level, cflags = options.pop("level"), options.pop("cflags")
    try:
        flags = [f"-O{level}", *shlex.split(cflags)]
    except ValueError as error:
        raise ElmgenError(f"cannot read --cflags: {error}") from error
    form = pop_format(options)
    return options | {"data": options["data"] or None, "flags": flags, "form": form}
