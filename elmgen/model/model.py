"""A trained model."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges, supported_ranges
from elmgen.calibration.sample import SAMPLE_ROWS, Sample
from elmgen.files import PathLike
from elmgen.ir import Program
from elmgen.model import storage
from elmgen.model.featured import outer_schema
from elmgen.model.learning_state import LearningState
from elmgen.model.sampling import without_dominant_row
from elmgen.model.statistics import Statistics
from elmgen.model.trained import Trained
from elmgen.model.variants import Variants, calibrated
from elmgen.schema import Schema
from elmgen.targets import Target

if TYPE_CHECKING:
    from elmgen.model.build import Build


class Model(Trained):
    """Adds making, saving and building, each of which needs only what `Trained` holds."""

    @staticmethod
    def from_program(program: Program, schema: Schema, rows: Array, labels: Array, **details: Any) -> "Model":
        """Wrap the float64 program of a learner or importer.

        `rows` is a fair sample of the training inputs, and `labels` holds their class indices (one
        dimension) or their targets (two). `details` are the model's other fields.
        """
        return Model.from_sample(program, schema, Sample(rows, labels), **details)

    @staticmethod
    def from_sample(
        program: Program,
        schema: Schema,
        sample: Sample,
        ranges: Ranges | None = None,
        earlier: Iterable["Model"] = (),
        **details: Any,
    ) -> "Model":
        """As `from_program`, with any supported ranges that are known already.

        `earlier` holds the saved models whose rows the sample only imitates.
        """
        sample = sample.at_most(SAMPLE_ROWS)
        ranges = ranges or supported_ranges(schema, sample.with_rare()[0])
        schema = without_dominant_row(schema, sample.rows)
        double, calibration = calibrated(program, schema, ranges, sample)
        if schema.source_windows:
            schema = without_dominant_row(outer_schema(schema), schema.source_windows.samples)
        details["entry"] = details.get("entry") or ("fixed" if schema.integer_type else "real")
        variants = Variants(double, calibration, earlier=[model.variants for model in earlier])
        return Model(schema, variants, Statistics(variants, calibration), **details)

    def learning_state(
        self, forgetting: float = 1.0, prior_rows: float | None = None, precision: str = "float"
    ) -> LearningState:
        """What `elm_state_init` gives in a `--learn` build. `prior_rows` is `ELM_PRIOR_ROWS` by default."""
        return LearningState(self, precision, forgetting, prior_rows)

    def generate(self, target: str | Target = "generic", precision: str = "auto", **options: Any) -> "Build":
        """The C and its estimated cost, in memory. `options` are those of `choice.generate`."""
        from elmgen.model.choice import generate

        return generate(self, target, precision, **options)

    def build(
        self,
        directory: PathLike = "generated",
        target: str | Target = "generic",
        precision: str = "auto",
        **options: Any,
    ) -> "Build":
        """Generate the C and write it to `directory`."""
        built = self.generate(target, precision, **options)
        built.write(directory)
        return built

    def save(self, path: PathLike) -> None:
        storage.write(path, vars(self))


class Fitted(Protocol):
    @property
    def model_(self) -> Model: ...


ModelSource = Model | Fitted | PathLike
"""A model, a fitted learner or a model file."""


def load(path: PathLike) -> Model:
    """Open a `model.npz`. Nothing in the file is executed."""
    return storage.read(path, Model)


def as_model(source: ModelSource) -> Model:
    if isinstance(source, Model):
        return source
    return load(source) if isinstance(source, str | os.PathLike) else source.model_
