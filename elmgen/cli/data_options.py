"""What the commands that read data files share."""

from dataclasses import fields
from typing import Any

import click

from elmgen.cli.common import stacked
from elmgen.data.table import TableFormat

data_argument = click.argument("data", nargs=-1, required=True)
precision_option = click.option(
    "--precision", metavar="P", help="Use the arithmetic of the int8, int16, float or double build."
)
label_option = click.option(
    "--label", multiple=True, metavar="COLUMN", help="The true values, if not named as in training."
)
format_options = stacked(
    click.option(
        "--missing", multiple=True, metavar="VALUE", help="A value that means no reading. Repeatable."
    ),
    click.option(
        "--separator", metavar="CHAR", help="Between cells: a character, 'tab' or 'space'. Found by default."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark. Found by default."),
    click.option(
        "--header", type=click.IntRange(0), metavar="LINE", help="The line of column names; 0 for none."
    ),
    click.option("--encoding", default="utf-8", metavar="NAME", help="Of text files, if not UTF-8."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)


def pop_format(options: dict[str, Any]) -> dict[str, Any]:
    """Take out what `format_options` gave, for a function that takes it as `form`."""
    return {field.name: options.pop(field.name) for field in fields(TableFormat)}
