"""What the user can ask of a build, besides its target and precision."""

import re
from dataclasses import dataclass, field

from elmgen.arrays import Array
from elmgen.errors import ElmgenError, unknown

GOALS = ("speed", "size")
FORMATS = ("sources", "header", "arduino")


@dataclass(frozen=True)
class BuildOptions:
    name: str = "elm"
    """The prefix of every C name."""
    constant_time: bool = False
    """Skip nothing, so that every input within range takes the same time."""
    optimize: str = "speed"
    format: str = "sources"
    self_test: bool = False
    self_test_rows: Array | None = field(default=None, compare=False)
    """The user's rows to keep in the self-test, in place of made-up ones."""
    learn: bool = False
    """Add `elm_update` and its companions."""
    novelty: bool = False
    """Add `elm_novelty`."""
    false_alarms: float | None = None
    """The rate that sets its threshold, if not the model's own."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", self.name) or self.name.lower().startswith(
            "elmgen"
        ):
            raise ElmgenError(
                f"the name {self.name!r} cannot start C names: use a letter, then up to 39 letters, digits "
                "or underscores, and do not start with 'elmgen'"
            )
        if self.optimize not in GOALS:
            raise unknown("goal to optimize", self.optimize, GOALS)
        if self.format not in FORMATS:
            raise unknown("format", self.format, FORMATS)
        if self.false_alarms is not None and not self.novelty:
            raise ElmgenError("--false-alarms sets the threshold of the novelty score; add --novelty")

    @property
    def arguments(self) -> list[str]:
        """As `elmgen build` takes them."""
        words = ["--name", self.name, "--optimize", self.optimize] + ["--constant-time"] * self.constant_time
        words += ["--learn"] * self.learn + ["--novelty"] * self.novelty
        words += [] if self.false_alarms is None else ["--false-alarms", str(float(self.false_alarms))]
        return (
            words + ["--self-test"] * self.self_test + ["--format", self.format] * (self.format != "sources")
        )

    @property
    def header(self) -> str:
        return "model.h" if self.name == "elm" else f"{self.name}_model.h"

    @property
    def source(self) -> str:
        return f"{self.name}_predict.c"

    @property
    def for_size(self) -> bool:
        return self.optimize == "size"
