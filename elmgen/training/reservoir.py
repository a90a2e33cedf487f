"""What a learner remembers of its training rows while it is in memory."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges, supported_ranges
from elmgen.calibration.sample import SAMPLE_ROWS, Sample
from elmgen.data.dataset import Dataset
from elmgen.data.split import Split
from elmgen.data.statistics import merged_schema
from elmgen.ir import Program
from elmgen.model.model import Model
from elmgen.model.sampling import rare_rows
from elmgen.ops.scale.interface import supported_range
from elmgen.schema import FIGURES, Schema

_SAMPLE_CELLS = 1 << 23
_FEWEST_ROWS = 256


@dataclass(frozen=True, eq=False)
class Reservoir:
    """A bounded, fair sample, for validation and quantisation. It shares no memory with the caller."""

    n_rows: int
    sample: Dataset
    whole_schema: Schema | None
    """None where the sample is all the rows, whose statistics can wait until they are needed."""
    rare: tuple[Array, Array] | None = None
    """Rows and labels of the classes that the sample holds too little of."""
    earlier: tuple[Model, ...] = ()
    """Saved models whose rows the sample only imitates. Their ranges and losses still count."""

    @staticmethod
    def of(data: Dataset, seed: int = 0) -> "Reservoir":
        data.check_targets()
        sample = data.in_memory(capacity(data.n_inputs), seed)
        schema = None if sample.n_rows == data.n_rows else data.schema
        return Reservoir(data.n_rows, sample, schema, rare_rows(data, sample.labels))

    @staticmethod
    def given(schema: Schema, n_rows: int, rows: Array, labels: Array) -> "Reservoir":
        """`rows` and their `labels` stand for `n_rows` rows, which the schema describes."""
        return Reservoir(n_rows, Dataset.described_by(schema, rows, labels), schema)

    @property
    def schema(self) -> Schema:
        return self.whole_schema or self.sample.schema

    @property
    def rows(self) -> Array:
        return np.asarray(self.sample.inputs.values)

    @property
    def labels(self) -> Array:
        return self.sample.labels

    def model(self, program: Program, entry: str | None, step: int = 1) -> Model:
        """Calibrated on one row in `step`."""
        sample = self.calibration.at_most(-(-len(self.rows) // step))
        return Model.from_sample(program, self.schema, sample, self._ranges, self.earlier, entry=entry)

    @property
    def calibration(self) -> Sample:
        return Sample(self.rows, self.labels, self.rare)

    @cached_property
    def _ranges(self) -> Ranges:
        earlier = []
        for model in self.earlier:
            places = [model.schema.input_names.index(name) for name in self.schema.input_names]
            earlier.append(Ranges(*(ends[places] for ends in supported_range(model.program))))
        return supported_ranges(self.schema, self.calibration.with_rare()[0], earlier)

    def of_inputs(self, inputs: list[int]) -> "Reservoir":
        """With these inputs alone."""
        old = self.schema
        names = tuple(old.input_names[i] for i in inputs)
        schema = replace(
            old,
            input_names=names,
            ranges={name: old.ranges[name] for name in names if name in old.ranges},
            categories={new: old.categories[i] for new, i in enumerate(inputs) if i in old.categories},
            **{name: getattr(old, name)[inputs] for name in FIGURES},
        )
        return replace(
            Reservoir.given(schema, self.n_rows, self.rows[:, inputs], self.labels),
            rare=self.rare and (self.rare[0][:, inputs], self.rare[1]),
            earlier=self.earlier,
        )

    def __add__(self, other: "Reservoir") -> "Reservoir":
        n_rows = self.n_rows + other.n_rows
        size = min(len(self.rows) + len(other.rows), capacity(self.sample.n_inputs))
        rng = np.random.default_rng(n_rows)
        # Drawn at random, not rounded, or a stream of single rows would never enter the sample.
        theirs = np.clip(rng.binomial(size, other.n_rows / n_rows), size - len(self.rows), len(other.rows))
        parts = (
            reservoir.sample.subset(np.sort(rng.choice(len(reservoir.rows), count, replace=False)))
            for reservoir, count in ((self, size - theirs), (other, theirs))
        )
        declared = dict(self.schema.ranges)
        for name, ends in other.schema.ranges.items():
            both = (*ends, *declared.get(name, ()))
            declared[name] = min(both), max(both)
        schema = merged_schema(replace(self.schema, ranges=declared), self.n_rows, other.schema, other.n_rows)
        sample = concatenated(*parts)
        rare = Sample.drawn_from([self.calibration, other.calibration], *sample.sample(size)).rare
        return Reservoir(n_rows, sample, schema, rare, self.earlier + other.earlier)


def concatenated(first: Dataset, second: Dataset) -> Dataset:
    """The rows of both, in memory."""
    parts = [data.sample(data.n_rows) for data in (first, second) if data.n_rows]
    rows, labels = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    integer_type = first.integer_type if first.integer_type == second.integer_type else None
    inputs = first.inputs._replace(values=rows)
    return replace(first, inputs=inputs, labels=labels, integer_type=integer_type, split=Split(), index=None)


def capacity(n_inputs: int) -> int:
    return min(SAMPLE_ROWS, max(_FEWEST_ROWS, _SAMPLE_CELLS // n_inputs))
