"""Labelled rows, as the learners see them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.healthy import faulty
from elmgen.data.inputs import Inputs, default_targets
from elmgen.data.labels import classes_with, encode_labels
from elmgen.data.matrix import as_inputs, filled, integer_type_of, matched_inputs, report_missing
from elmgen.data.progress import progress_bar
from elmgen.data.spill import DiskRows
from elmgen.data.split import FOLDS, Fold, Split, Validation
from elmgen.data.statistics import check_magnitudes, moments, typical_values
from elmgen.errors import ElmgenError, note
from elmgen.schema import Label, Schema, SourceWindows, Task
from elmgen.window import Window

_MEDIAN_CELLS = 1 << 21  # past this, medians come from a sample of the rows
_MEDIAN_ROWS = 1000
_CACHED_CELLS = 1 << 16
_SHUFFLED_ROWS = 1 << 18


@dataclass(frozen=True, eq=False)
class Dataset:
    """Inputs, which may lie on disk, with their class indices or targets."""

    inputs: Inputs
    labels: Array
    """Class indices (one dimension), or float64 rows × targets."""
    target_names: tuple[str, ...]
    classes: tuple[Label, ...] = ()
    integer_type: str | None = None
    split: Split = field(default_factory=Split, repr=False)
    missing: tuple[str, ...] = ()
    """Cell texts that stood for a missing value."""
    given_fill: Array | None = field(default=None, repr=False)
    """An earlier schema's fill values, used in place of these rows' own."""
    index: Array | None = field(default=None, repr=False)
    """Which rows of `inputs` belong to this set, if not all."""
    healthy: tuple[Label, ...] = ()
    """In an anomaly task, the labels that class 0 stands for."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By the name of an input or a channel, the range that the user declared for it."""
    window: Window | None = None
    """Set where each row holds the samples of a window."""
    source_windows: SourceWindows | None = field(default=None, repr=False)
    """Set where each row holds the features of a window."""

    @staticmethod
    def from_arrays(
        X: Any,
        y: Any,
        *,
        task: str | None = None,
        classes: Sequence[Label] | Array | None = None,
        integer_inputs: bool = False,
        names: Sequence[str] | None = None,
        label: str = "",
        like: Schema | None = None,
        groups: Any = None,
    ) -> "Dataset":
        """From arrays, lists or DataFrames. With `like`, rows are encoded as that schema's were."""
        inputs = as_inputs(X, names) if like is None else matched_inputs(X, like)
        if y is None:
            raise ElmgenError("fitting requires y to be passed, but the target y is None")
        if like is not None:
            task, classes = like.task, like.classes or None
        labels, found, labelled = encode_labels(
            y, task, classes, inputs.values, label or _target_names(y, 1)[0]
        )
        n_labels = len(inputs.values)
        index = None if labelled is None else np.flatnonzero(labelled)
        if index is not None:
            note(f"dropped {n_labels - len(index):,} of {n_labels:,} rows, which have no label")
        split = Split()
        if groups is not None:
            if np.shape(groups) != (n_labels,):
                raise ElmgenError(f"groups needs one value for each of the {n_labels:,} rows")
            numbers = np.unique(groups, return_inverse=True)[1]
            split = Split("group", numbers if index is None else numbers[index])
        n_targets = 1 if found else labels.shape[1]
        if like is None:
            targets, integer_type = _target_names(y, n_targets), integer_type_of(inputs, integer_inputs)
            return Dataset(inputs, labels, targets, found, integer_type, split, index=index)
        if not found and n_targets != like.n_outputs:
            raise ElmgenError(f"the model has {like.n_outputs} targets, and these rows have {n_targets}")
        return Dataset(
            inputs, labels, like.target_names, found, like.integer_type, split, like.missing, like.fill, index
        )

    @staticmethod
    def described_by(schema: Schema, rows: Array, labels: Array) -> "Dataset":
        """Of rows that are already encoded as that schema says."""
        inputs = Inputs(rows, schema.input_names, schema.categories, schema.named)
        return Dataset(inputs, labels, schema.target_names, schema.classes, schema.integer_type)

    @staticmethod
    def to_score(X: Any, y: Any, schema: Schema) -> "Dataset":
        """Rows to score a model on. They may hold classes that it never saw, and so gets wrong."""
        y = faulty(y, schema.healthy) if schema.healthy else y
        like = replace(schema, classes=classes_with(schema.classes, y)) if schema.classes else schema
        return Dataset.from_arrays(X, y, like=like)

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_inputs(self) -> int:
        return len(self.inputs.names)

    @property
    def n_outputs(self) -> int:
        return len(self.classes or self.target_names)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.inputs.names

    @property
    def categories(self) -> Mapping[int, tuple[str, ...]]:
        return self.inputs.categories

    @cached_property
    def schema(self) -> Schema:
        """Names, and statistics of the inputs once missing values are filled in."""
        blocks = (self._filled(part) for part in self._parts())
        found = moments(blocks, self._fill if self.given_fill is None else self._filled(slice(1))[0])
        check_magnitudes("input", self.input_names, found.minimum, found.maximum)
        return Schema(
            self.input_names,
            *(found.minimum, found.maximum, found.mean, found.deviation, self._fill),
            target_names=self.target_names,
            classes=self.classes,
            categories=self.categories,
            integer_type=self.integer_type,
            named=self.inputs.named,
            missing=self.missing,
            healthy=self.healthy,
            ranges=self.ranges,
            window=self.window,
            source_windows=self.source_windows,
        )

    def blocks(self, rows: int) -> Iterator[tuple[Array, Array]]:
        """Inputs in their own type, and labels, `rows` at a time. They may be views: do not write to them."""
        on_disk = isinstance(self.inputs.values, DiskRows)
        with progress_bar("Pass over the rows", self.n_rows, " rows") if on_disk else nullcontext() as bar:
            for part in row_blocks(self.n_rows, 1, rows):
                yield self._filled(part), self.labels[part]
                if bar is not None:
                    bar.update(part.stop - part.start)

    def rows(self, places: Array) -> Array:
        """The inputs at these positions."""
        return self._filled(places)

    def sample(self, n: int, seed: int = 0) -> tuple[Array, Array]:
        """At most `n` rows, drawn fairly and kept in order."""
        chosen = self._drawn(n, seed)
        return self._filled(chosen), self.labels[chosen]

    def subset(self, indices: Any) -> "Dataset":
        """These rows (positions, a mask or a slice), with statistics of their own. Inputs are not copied."""
        index = (np.arange(self.n_rows) if self.index is None else self.index)[indices]
        return replace(self, labels=self.labels[indices], split=self.split.take(indices), index=index)

    def in_memory(self, n: int, seed: int = 0) -> "Dataset":
        """The rows of `sample`, filled in, and sharing no memory with the caller's arrays."""
        chosen = self._drawn(n, seed)
        inputs = self.inputs._replace(values=np.require(np.asarray(self._filled(chosen)), requirements="O"))
        labels = self.labels[chosen].copy()
        return replace(self, inputs=inputs, labels=labels, split=self.split.take(chosen), index=None)

    def at_most(self, n: int, seed: int) -> "Dataset":
        """A random subset of `n` rows, in order, if there are more."""
        if self.n_rows <= n:
            return self
        return self.subset(np.sort(np.random.default_rng(seed).choice(self.n_rows, n, replace=False)))

    def evenly(self, n: int) -> "Dataset":
        """At most `n` evenly spaced rows."""
        return self.subset(np.linspace(0, self.n_rows - 1, min(self.n_rows, n)).astype(int))

    def folds(self, k: int = FOLDS, seed: int = 0) -> list[Fold]:
        assert self.split.unit, "with_blocks comes first"
        return self.split.folds(self.n_rows, k, seed)

    def validation(self, share: float | None = None, seed: int = 0) -> Validation:
        assert self.split.unit, "with_blocks comes first"
        return self.split.validation(self.n_rows, share, seed)

    def check_targets(self) -> None:
        if not self.classes:
            check_magnitudes("target", self.target_names, self.labels.min(axis=0), self.labels.max(axis=0))

    def report_missing(self) -> None:
        """Tell the user how many inputs are filled in."""
        report_missing(self.missing_counts, self.n_rows, self.input_names)

    @cached_property
    def missing_counts(self) -> Array:
        return self.inputs.missing_counts(self.index)

    @cached_property
    def _fill(self) -> Array:
        if self.given_fill is not None:
            return self.given_fill
        drawn = self._drawn(max(_MEDIAN_ROWS, _MEDIAN_CELLS // self.n_inputs), 0)
        typical = typical_values(self._raw(drawn), self.categories)
        for column in np.flatnonzero(np.isnan(typical)):  # values so rare that the sample has none
            values = np.concatenate([self._raw(part)[:, [column]] for part in self._parts()])
            typical[column] = typical_values(values, [0] if column in self.categories else [])[0]
        typical[np.isnan(typical)] = 0
        return np.rint(typical) if self.integer_type else typical

    def _parts(self) -> Iterator[slice]:
        return row_blocks(self.n_rows, self.n_inputs, _CACHED_CELLS)

    def _drawn(self, n: int, seed: int) -> slice | Array:
        if n >= self.n_rows:
            return slice(None)
        rng = np.random.default_rng(seed)
        if self.n_rows > _SHUFFLED_ROWS:  # `choice` would list every row; take one from each of n spans
            edges = np.arange(n + 1) * self.n_rows // n
            return rng.integers(edges[:-1], edges[1:])
        return np.sort(rng.choice(self.n_rows, n, replace=False, shuffle=False))

    def _raw(self, rows: slice | Array) -> Array:
        return self.inputs.values[rows if self.index is None else self.index[rows]]

    def _filled(self, rows: slice | Array) -> Array:
        return filled(self._raw(rows), self._fill) if self.missing_counts.any() else self._raw(rows)


def _target_names(y: Any, count: int) -> tuple[str, ...]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(names) == count and all(isinstance(name, str) for name in names):
        return tuple(names)
    return default_targets(count)
