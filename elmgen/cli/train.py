"""`elmgen train`."""

from inspect import signature
from typing import Any

import click

import elmgen
from elmgen.cli.common import json_option, print_json
from elmgen.cli.data_options import data_argument, format_options, pop_format
from elmgen.cli.inspect import print_report
from elmgen.errors import ElmgenError, note
from elmgen.files import MODEL, check_output
from elmgen.training.search.limits import Limits
from elmgen.window import BANDS, FEATURES, LAYOUTS

_LEARNERS = {"auto": "Auto", "elm": "ELM", "linear": "Linear"}
_BUDGET_NAMES = ("max_flash", "max_ram", "max_cycles", "max_mean_cycles", "max_latency")
_LIMIT_NAMES = ("target", *_BUDGET_NAMES, "learn", "novelty")


def _ridge(ctx: click.Context, option: click.Parameter, value: str | None) -> float | str | None:
    try:
        return value if value is None or value == "cv" else float(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is neither a number nor 'cv'") from None


def _ranges(
    ctx: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, tuple[float, float]]:
    ranges = {}
    for text in texts:
        column, _, ends = text.rpartition("=")
        try:
            low, high = map(float, ends.split(":"))
        except ValueError:
            column = ""
        if not column:
            raise click.BadParameter(f"{text!r} is not COLUMN=LOW:HIGH, such as temp=-40:125")
        if column in ranges:
            raise click.BadParameter(f"{column!r} has two ranges; give one")
        ranges[column] = low, high
    return ranges


@click.command()
@data_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False),
    default="model.npz",
    show_default=True,
    metavar="FILE",
    help="The model file.",
)
@click.option(
    "--label",
    multiple=True,
    metavar="COLUMN",
    help="What to predict; repeatable. By default the last column.",
)
@click.option("--features", multiple=True, metavar="COLUMNS", help="Use only these inputs: a,b,c or 'adc*'.")
@click.option("--drop", multiple=True, metavar="COLUMNS", help="Leave these out.")
@click.option("--categorical", multiple=True, metavar="COLUMNS", help="Columns whose numbers are codes.")
@click.option(
    "--task", type=click.Choice(["regression", "classification", "anomaly"]), help="Inferred by default."
)
@click.option("--healthy", multiple=True, metavar="LABEL", help="anomaly: learn from this label alone.")
@click.option("--false-alarms", type=float, metavar="SHARE", help="anomaly: their rate; 0.01 by default.")
@click.option("--integer-inputs", is_flag=True, help="The firmware passes integers, such as ADC counts.")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    callback=_ranges,
    metavar="COLUMN=LOW:HIGH",
    help="An input's supported range; repeatable. By default a little wider than the data.",
)
@click.option("--entry", type=click.Choice(["real", "fixed"]), help="The C function whose cost counts.")
@click.option("--window", type=int, metavar="N", help="Learn from the features of windows of N samples.")
@click.option("--hop", type=int, metavar="H", help="The rows between the windows of a log. N by default.")
@click.option("--layout", type=click.Choice(LAYOUTS), help="The order of a window's channels.")
@click.option(
    "--bands", type=int, metavar="B", help=f"Bands of equal width in the spectrum. {BANDS} by default."
)
@click.option(
    "--window-features",
    multiple=True,
    metavar="NAMES",
    help=f"Use just these of {', '.join(FEATURES)}. Chosen by default.",
)
@format_options
@click.option(
    "--validation", type=float, metavar="SHARE", help="The share of rows to score on; 0 for no score."
)
@click.option("--split", type=click.Choice(["random", "time", "file"]), help="How to set those rows aside.")
@click.option("--time", metavar="COLUMN", help="Set aside the latest rows, by this column.")
@click.option("--group", metavar="COLUMN", help="Set aside whole groups, by this column.")
@click.option(
    "--model",
    type=click.Choice(list(_LEARNERS)),
    help="By default auto, the search, unless an option below belongs to elm or linear.",
)
@click.option("--target", help="The chip on which costs count; `elmgen targets` lists them.")
@click.option("--max-flash", metavar="BYTES", help="A budget for code and weights, such as 16K.")
@click.option("--max-ram", metavar="BYTES", help="A budget for RAM, with the stack.")
@click.option("--max-cycles", metavar="N", help="A budget for the worst case.")
@click.option("--max-mean-cycles", metavar="N", help="A budget for rows like the training rows.")
@click.option("--max-latency", metavar="TIME", help="The worst case at the chip's clock, such as 50us.")
@click.option("--learn", is_flag=True, default=None, help="Leave room for `elmgen build --learn`.")
@click.option("--novelty", is_flag=True, default=None, help="Leave room for `elmgen build --novelty`.")
@click.option(
    "--closed-form", is_flag=True, default=None, help="auto: no model that needs an iterative step."
)
@click.option("--effort", type=float, metavar="FACTOR", help="auto: scales the work; 1 by default.")
@click.option("--alpha", callback=_ridge, metavar="A|cv", help="The relative ridge. Chosen by default.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For every random draw.")
@click.option("--degree", type=int, help="linear: add polynomial terms up to this degree.")
@click.option("--interaction-only", is_flag=True, default=None, help="linear: products, but no powers.")
@click.option(
    "--winsorize", type=float, metavar="SHARE", help="linear: clip this share off each end of the target."
)
@click.option(
    "--intercept/--no-intercept", "fit_intercept", default=None, help="linear: fit one (the default)."
)
@click.option(
    "--components", "n_components", type=int, metavar="K", help="elm: the size of the PCA; 0 for none."
)
@click.option(
    "--hidden", "n_hidden", type=int, metavar="N", help="elm: nodes. 2,000, or fewer on small data."
)
@click.option("--scheme", metavar="NAME", help="elm: how weights are drawn; uniform by default.")
@click.option(
    "--bias-ratio", type=float, help="elm: the size of the biases. Placed from the data by default."
)
@click.option(
    "--standardize/--no-standardize", default=None, help="elm: scale each input. Chosen by default."
)
@click.option(
    "--scale-normalize/--no-scale-normalize", default=None, help="elm: nodes of deviation 1 (the default)."
)
@click.option("--decorrelate", is_flag=True, default=None, help="elm: make the nodes' weights orthogonal.")
@click.option("--whiten", is_flag=True, default=None, help="elm: give the components equal variance.")
@click.option("--prune", metavar="METHOD", help="elm: prune by magnitude, energy or random.")
@click.option("--keep", type=int, metavar="N", help="elm: the nodes that pruning keeps.")
@click.option(
    "--threshold", type=float, metavar="SHARE", help="elm: prune nodes below this share of the best."
)
@json_option
def train(
    data: tuple[str, ...],
    output: str,
    model: str | None,
    validation: float | None,
    seed: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a model to DATA (tables, or an .npz), score it on rows that it has not seen, and save it."""
    check_output(output, MODEL, data)
    reading = {name: options.pop(name) for name in signature(elmgen.read_data).parameters if name in options}
    reading |= pop_format(options)
    settings = {name: value for name, value in options.items() if value is not None}
    if reading["task"] == "anomaly":
        learner, limits = _anomaly_learner(model, settings)
    else:
        learner, limits = _learner(model or _implied_model(settings), settings, seed)
    trained = elmgen.train(elmgen.read_data(data, **reading), learner, validation=validation, seed=seed)
    if limits:
        trained = limits.enforced(trained)
    trained.save(output)
    if as_json:
        print_json({"output": output, **trained.report})
    else:
        print_report(trained.report)
        click.echo(f"Saved {output}")


def _anomaly_learner(model: str | None, settings: dict[str, Any]) -> tuple[Any, Limits | None]:
    limits = {name: settings.pop(name) for name in _LIMIT_NAMES if name in settings}
    given = {*settings, *["model"] * bool(model)} - {"false_alarms", "closed_form"}
    for option in (option for option in train.params if option.name in given):
        raise ElmgenError(f"{option.opts[0]} does not apply to --task anomaly; leave it out")
    rate = {name: value for name, value in settings.items() if name == "false_alarms"}
    return elmgen.Anomaly(**rate), Limits.parsed(**limits) if limits else None


def _accepted(model: str) -> set[str]:
    return {*signature(getattr(elmgen, _LEARNERS[model])).parameters, *_LIMIT_NAMES}


def _implied_model(settings: dict[str, Any]) -> str:
    """The first learner that takes the most of these settings."""
    model = max(_LEARNERS, key=lambda name: len(settings.keys() - {"closed_form"} & _accepted(name)))
    if model != "auto" and settings.keys() <= {*_accepted(model), "closed_form"}:
        note(f"these options ask for --model {model}, so there is no search")
    return model


def _learner(model: str, settings: dict[str, Any], seed: int) -> tuple[Any, Limits | None]:
    """The learner, and any limits that it does not keep by itself."""
    if "false_alarms" in settings:
        raise ElmgenError("--false-alarms belongs to --task anomaly, or to `elmgen build --novelty`")
    limits = {name: settings.pop(name) for name in _LIMIT_NAMES if name in settings}
    if model == "elm" and limits.keys() - {"target", "novelty"} and settings.keys() <= _accepted("auto"):
        model, settings = "auto", settings | {"elm_only": True}
    if model != "auto":
        settings.pop("closed_form", None)  # both of the others are
    accepted = _accepted(model)
    for option in train.params:
        if option.name in settings and option.name not in accepted:
            flags = "/".join([*option.opts, *option.secondary_opts])
            raise ElmgenError(
                f"{flags} does not apply to --model {model}; leave it out, or choose another --model"
            )
    if model == "auto":
        return elmgen.Auto(**settings, **limits, seed=seed), None
    learner = getattr(elmgen, _LEARNERS[model])(**settings, **({"seed": seed} if "seed" in accepted else {}))
    return learner, Limits.parsed(**limits) if limits else None
