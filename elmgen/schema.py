"""What a model's inputs and outputs mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError, unknown
from elmgen.limits import LARGEST_VALUE, check_limit
from elmgen.window import Window

Task = Literal["regression", "classification"]
Label = str | int | float | bool
INTEGER_TYPES = ("uint8", "int8", "uint16", "int16")
FIGURES = ("minimum", "maximum", "mean", "deviation", "fill")
"""The fields of a schema that hold a value for each input."""
ENTRIES = ("real", "fixed")


class SourceWindows(NamedTuple):
    """The windows whose features a learner is given."""

    schema: "Schema"
    """Its `ranges` holds the supported range of every channel, declared or not."""
    samples: Array
    """Some of the windows, on which to measure the precisions."""
    labels: Array
    rare: tuple[Array, Array] | None = None
    """More windows of the classes that are rare among those, and their labels."""


@dataclass(frozen=True, eq=False)
class Schema:
    """Names, and statistics of the training inputs. A category is an input that holds an index."""

    input_names: tuple[str, ...]
    minimum: Array
    maximum: Array
    mean: Array
    deviation: Array
    fill: Array
    """The median, or for a category the mode, that stands in for a missing value."""
    target_names: tuple[str, ...]
    classes: tuple[Label, ...] = ()
    """Sorted labels; none in a regression."""
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The values of each categorical input, by its position."""
    integer_type: str | None = None
    """The type of the inputs, if they were declared to be integers."""
    named: bool = True
    """False where the data had no column names, so that columns can only be matched by position."""
    missing: tuple[str, ...] = ()
    """Cell texts that stood for a missing value in the training table."""
    healthy: tuple[Label, ...] = ()
    """The labels that an anomaly model's class 0 stands for, if its data had any."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By the name of an input or a channel, the range that the user declared for it."""
    window: Window | None = None
    """Set where the inputs are the samples of a window."""
    source_windows: SourceWindows | None = field(default=None, repr=False)
    """Set where the inputs are features, as a learner sees them. A model's own schema never has one."""

    def __post_init__(self) -> None:
        check_limit("inputs", self.n_inputs)
        check_limit("outputs or classes", self.n_outputs)
        for values in (self.minimum, self.maximum, self.mean, self.deviation, self.fill):
            if values.shape != (self.n_inputs,) or values.dtype.kind not in "iuf":
                raise ElmgenError("the statistics of the inputs must be real numbers, one for each input")
            if not float(np.abs(values).max(initial=0)) <= 2 * LARGEST_VALUE:
                raise ElmgenError(f"the statistics of the inputs must lie within {LARGEST_VALUE:g}")
        texts = (self.input_names, self.target_names, self.missing, *self.categories.values())
        if not all(isinstance(group, tuple) and all(isinstance(t, str) for t in group) for group in texts):
            raise ElmgenError("names and categories must be lists of text")
        if not (isinstance(self.classes, tuple) and all(isinstance(c, Label) for c in self.classes)):
            raise ElmgenError("labels must be text or numbers")
        if len({isinstance(label, str) for label in self.classes}) > 1:
            raise ElmgenError("labels must be all text or all numbers")
        if not self.target_names or (self.classes and len(self.target_names) > 1):
            raise ElmgenError("a classifier needs one named target, and a regression at least one")
        if self.window and (self.window.n_samples != self.n_inputs or self.categories):
            raise ElmgenError("the inputs are not the samples of the model's window")
        if self.integer_type not in (None, *INTEGER_TYPES):
            raise unknown("integer type", self.integer_type, INTEGER_TYPES)
        if not all(0 <= column < self.n_inputs and values for column, values in self.categories.items()):
            raise ElmgenError("each category needs an input and at least one value")
        if self.ranges:
            self._check_ranges()

    def _check_ranges(self) -> None:
        names = self.window.channels if self.window else self.input_names
        for place, name in enumerate(names):
            if name in self.ranges:
                columns = self.window.columns(place) if self.window else [place]
                least, most = self.minimum[columns].min(), self.maximum[columns].max()
                low, high = self.ranges[name]
                # Rows of float32 may hold the ends themselves, rounded outwards.
                if not (low - abs(low) * 2**-24 <= least and most <= high + abs(high) * 2**-24):
                    raise ElmgenError(
                        f"the training values of {name!r} run from {least:.10g} to {most:.10g}, outside its "
                        f"declared range of {low:.10g} to {high:.10g}. Widen --range, or pass to --missing "
                        "any value that means no reading"
                    )

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def n_inputs(self) -> int:
        return len(self.input_names)

    @property
    def n_outputs(self) -> int:
        return len(self.classes or self.target_names)

    def nearest_possible(self, rows: Array) -> Array:
        """Made-up rows, brought within the training range and made whole where the inputs are."""
        rows = np.clip(rows, self.minimum, self.maximum)
        whole = slice(None) if self.integer_type else list(self.categories)
        rows[:, whole] = np.rint(rows[:, whole])
        return rows
