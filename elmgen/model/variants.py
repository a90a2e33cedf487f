"""A model at each of its precisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges
from elmgen.calibration.sample import Sample
from elmgen.errors import ElmgenError
from elmgen.ir import Precision, Program
from elmgen.ir.precision import find_precision
from elmgen.ops.features.lowering import feature_ops, with_integer_features
from elmgen.ops.features.real import UNUSED
from elmgen.quantize.fidelity import Fidelity, Reference
from elmgen.quantize.fixed import to_fixed
from elmgen.quantize.real import to_double, to_float
from elmgen.quantize.rows import with_activity
from elmgen.schema import Schema


class Variant(NamedTuple):
    program: Program
    fidelity: Fidelity


@dataclass(frozen=True)
class Calibration:
    """Training rows from which the other precisions are made. They are never saved.

    For a model that takes windows they are features, and `schema.source_windows` holds the samples.
    """

    schema: Schema
    ranges: Ranges
    sample: Sample

    @property
    def rows(self) -> Array:
        return self.sample.rows

    @property
    def labels(self) -> Array:
        return self.sample.labels


def calibrated(
    program: Program, schema: Schema, ranges: Ranges, sample: Sample
) -> tuple[Program, Calibration]:
    """A learner's program as the `double` build runs it, and what the other builds are made from."""

    def lowered(ranges: Ranges, rows: Array) -> Program:
        return with_activity(to_double(program, ranges, rows, centre_outputs=not schema.classes), rows)

    double = lowered(ranges, sample.rows)
    if schema.source_windows:
        scaling, features = feature_ops(schema, double)
        if (unused := features.kind == UNUSED).any():  # the C gives them as zero
            ranges = Ranges(np.where(unused, -1, ranges.low), np.where(unused, 1, ranges.high))
            rare = sample.rare and (np.where(unused, 0, sample.rare[0]), sample.rare[1])
            sample = Sample(np.where(unused, 0, sample.rows), sample.labels, rare)
            double = lowered(ranges, sample.rows)
        double = Program((scaling, features, *double.ops))
    return double, Calibration(schema, ranges, sample)


class Variants:
    """Makes each precision when it is first asked for, so that a fit pays nothing for quantisation."""

    def __init__(
        self,
        double: Program,
        calibration: Calibration | None = None,
        known: Mapping[str, Variant | str] | None = None,
        earlier: Sequence["Variants"] = (),
    ) -> None:
        self.double = double
        self._calibration = calibration
        self._earlier = earlier
        self._known = dict(known or {})
        self.fixed_bodies: dict[str, Program] = {}
        """Each fixed-point program made so far, as it would take the rows of the calibration."""

    def __getitem__(self, precision: str) -> Variant:
        found = self.attempt(precision)
        if isinstance(found, str):
            raise ElmgenError(f"this model has no {precision} build: {found}")
        return found

    def attempt(self, precision: str) -> Variant | str:
        """The variant, or the reason why there is none."""
        record = find_precision(precision)
        if precision not in self._known:
            try:
                self._known[precision] = self._make(record)
            except ElmgenError as error:
                self._known[precision] = str(error)
        return self._known[precision]

    def _make(self, precision: Precision) -> Variant:
        data = self._calibration
        assert data is not None
        windows = data.schema.source_windows
        if not precision.fixed:
            program = self.double if precision.real == np.float64 else to_float(self.double)
        else:
            program = to_fixed(
                self.double.body, precision, data.schema, data.ranges, data.sample.with_rare()[0]
            )
            program = self.fixed_bodies[precision.name] = with_activity(program, data.rows)
            if windows:
                program = with_integer_features(program, self.double, windows.schema)
        fidelity = self._reference.measure(program)
        for before in (variants.attempt(precision.name) for variants in self._earlier):
            fidelity = fidelity if isinstance(before, str) else fidelity.after(before.fidelity)
        return Variant(program, fidelity)

    @cached_property
    def _reference(self) -> Reference:
        data = self._calibration
        assert data is not None
        windows = data.schema.source_windows
        return Reference(
            self.double, Sample(*windows[1:]).at_most(len(data.rows)) if windows else data.sample
        )
