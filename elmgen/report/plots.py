"""The report's pictures, as SVG in which text stays text, so that the browser's fonts show any script."""

import base64
import io
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from elmgen.arrays import Array, spread
from elmgen.data.dataset import Dataset
from elmgen.report.views import View
from elmgen.schema import Schema
from elmgen.text import printable

_MOST_TARGETS = 6
_MOST_POINTS, _MOST_OVERLAID_POINTS = 5000, 600
_LONGEST_LABEL = 40
_BLUE, _GREY = "#1f63b0", "#57606a"
_CLASS_COLOURS = np.array(mpl.colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "elmgen",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
}


class Picture(NamedTuple):
    description: str
    source: str
    """A data URL."""


def draw(
    schema: Schema, labelled: Dataset | None, predicted: Array | None, view: View | None
) -> dict[str, list[Picture]]:
    """Pictures of the "errors" of a regression, and of the "shape" of a model that has a view."""
    # Matplotlib names the parts of an SVG by hashing numpy's text for them.
    printing = np.printoptions(legacy=False, precision=8, sign="-", threshold=1000)
    with mpl.rc_context(_STYLE), printing, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        errors, shape = [], []
        if labelled is not None and predicted is not None and not schema.classes:
            errors = list(_errors(schema, labelled.labels, predicted))
        if view is not None:
            shape = (
                [_regions(schema, view, labelled)] if schema.classes else list(_fits(schema, view, labelled))
            )
        return {"errors": errors, "shape": shape}


def _errors(schema: Schema, labels: Array, predicted: Array) -> Iterator[Picture]:
    for j, name in enumerate(schema.target_names[:_MOST_TARGETS]):
        residuals = labels[:, j] - predicted[:, j]
        # The worst rows are always drawn, however many others are left out.
        shown = np.union1d(spread(len(labels), _MOST_POINTS), np.abs(residuals).argsort()[-20:])
        dots: Any = {
            "s": 9,
            "color": _BLUE,
            "alpha": min(0.8, 16 / len(shown) ** 0.5),
            "lw": 0,
            "rasterized": True,
        }
        figure = Figure((10, 3.4), layout="constrained")
        left, middle, right = figure.subplots(1, 3)
        left.scatter(labels[shown, j], predicted[shown, j], **dots)
        left.axline((labels[0, j], labels[0, j]), slope=1, color=_GREY, lw=1)
        left.set(xlabel=f"actual {_label(name)}", ylabel="predicted")
        middle.scatter(predicted[shown, j], residuals[shown], **dots)
        middle.axhline(0, color=_GREY, lw=1)
        middle.set(xlabel=f"predicted {_label(name)}", ylabel="residual (actual − predicted)")
        right.hist(residuals, bins=_bins(residuals), color=_BLUE)
        right.set(xlabel="residual", ylabel="rows")
        yield _picture(figure, f"Predicted against actual {name}, and the residuals")


def _bins(values: Array) -> Array:
    pad = 1e-9 * np.abs(values).max() or 1
    return np.linspace(values.min() - pad, values.max() + pad, 41)


def _fits(schema: Schema, view: View, labelled: Dataset | None) -> Iterator[Picture]:
    shown = spread(len(view.points), _MOST_OVERLAID_POINTS)
    for j, name in enumerate(schema.target_names[:_MOST_TARGETS]):
        figure, axes = _canvas(view)
        fitted = view.outputs[..., j]
        if len(view.axes) == 1:
            if labelled is not None:
                axes.scatter(
                    view.points[shown, 0], labelled.labels[shown, j], s=9, color=_GREY, alpha=0.5, lw=0
                )
            axes.plot(view.axes[0], fitted, color=_BLUE)
            axes.set_ylabel(_label(name))
        else:
            # The colours follow the data, so that wild corners without any do not wash out the rest.
            known = fitted if labelled is None else labelled.labels[:, j]
            colours = {"norm": Normalize(known.min(), known.max()), "cmap": "viridis"}
            figure.colorbar(_paint(axes, view, fitted, **colours), label=_label(name), extend="both")
            if labelled is not None:
                _overlay(axes, view.points[shown], c=known[shown], **colours)
        yield _picture(figure, f"The fitted {name}")


def _regions(schema: Schema, view: View, labelled: Dataset | None) -> Picture:
    figure, axes = _canvas(view)
    count = len(schema.classes)
    colours = _CLASS_COLOURS[np.arange(count) % len(_CLASS_COLOURS)]
    if len(view.axes) == 1:
        axes.set_ylabel("score")
        axes.set_prop_cycle(color=list(colours))
        axes.plot(view.axes[0], view.outputs)
    else:
        winners = view.outputs.argmax(axis=-1)
        _paint(axes, view, winners, cmap=ListedColormap(colours), vmin=-0.5, vmax=count - 0.5, alpha=0.3)
        if labelled is not None:
            shown = spread(len(view.points), _MOST_OVERLAID_POINTS)
            colour_of = dict(zip(schema.classes, colours, strict=True))
            true = [colour_of.get(labelled.classes[index], (0, 0, 0, 1)) for index in labelled.labels[shown]]
            _overlay(axes, view.points[shown], c=np.array(true))
    if count <= len(_CLASS_COLOURS):
        keys = [Patch(color=colour) for colour in colours]
        figure.legend(keys, map(_label, schema.classes), loc="outside right upper", frameon=False)
    return _picture(figure, "Where each class is chosen")


def _canvas(view: View) -> tuple[Figure, Any]:
    figure = Figure((7, 5 if len(view.axes) == 2 else 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(**dict(zip(("xlabel", "ylabel"), map(_label, view.names), strict=False)))
    return figure, axes


def _paint(axes: Any, view: View, values: Array, **colours: Any) -> Any:
    extent = [axis[end] for axis in view.axes for end in (0, -1)]
    return axes.imshow(values, origin="lower", extent=extent, aspect="auto", interpolation="none", **colours)


def _overlay(axes: Any, points: Array, **colours: Any) -> None:
    axes.scatter(*points.T, s=16, edgecolors="white", lw=0.4, rasterized=True, **colours)


def _label(name: object) -> str:
    """XML cannot hold a control character."""
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _picture(figure: Figure, description: str) -> Picture:
    file = io.BytesIO()
    figure.savefig(file, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Picture(description, "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode())
