"""Choosing the window features that earn their cycles.

Features cost by the pass over the samples, not by the piece, so they are dropped in the groups that share
a pass.
"""

from collections.abc import Callable, Sequence

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.options import BuildOptions
from elmgen.backend.stage import Setting
from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.errors import note
from elmgen.ir import Program
from elmgen.model.featured import featured, only
from elmgen.model.model import Model
from elmgen.ops.features.lowering import named_features, sample_scaling, taking
from elmgen.ops.features.real import (
    CREST,
    CROSSINGS,
    FIRST_BAND,
    FREQUENCY,
    KURTOSIS,
    MEAN,
    PEAK,
    RMS,
    SKEWNESS,
)
from elmgen.ops.features.schedule import FeaturesStage
from elmgen.quantize.fidelity import MAX_POINTS_LOST
from elmgen.targets import M4
from elmgen.training.stand_in import StandIn
from elmgen.window import Window

_FEWEST_ROWS = 40
_MOST_FEATURES = 240  # past this, a group covers all the channels, so that the trials stay few
# The share by which the error may grow, if that saved all the cycles. A class has a margin to spend.
_WORTH = {"regression": 0.05, "classification": 0.5}
_LEAST_GAIN = 0.005
_SOME_SKILL = 0.95  # of the error of guessing the mean
_ADDED = (
    [FIRST_BAND],
    [FREQUENCY],
    [RMS],
    [PEAK],
    [CROSSINGS],
    [RMS, PEAK, CREST],
    [RMS, SKEWNESS, KURTOSIS],
)
_DROPPED = (
    range(FIRST_BAND + 1),
    [FREQUENCY, FIRST_BAND],
    [SKEWNESS, KURTOSIS],
    [CROSSINGS],
    [FREQUENCY],
    [PEAK, CREST],
    [RMS, CREST, SKEWNESS, KURTOSIS],
)


def learnable(rows: Dataset) -> Dataset:
    """What a learner is given: the rows as they are, or if they are windows, their useful features."""
    return rows if rows.window is None else useful_features(with_blocks(featured(rows)))


def is_chosen(window: Window | None) -> bool:
    """Whether the labels will decide which features of such a window a model takes."""
    return window is not None and not window.features


def useful_features(features: Dataset, fits: Callable[[Model], bool] | None = None) -> Dataset:
    """`fits` says whether a model is in a budget, where the features must leave room for a linear one."""
    assert features.source_windows is not None
    if not is_chosen(features.source_windows.schema.window) or features.n_rows < _FEWEST_ROWS:
        return features
    trials = _Trials(features)
    if not trials.scored.any():
        return features
    kept, reason = _earning(trials), "did not earn their cycles"
    if fits and not fits(trials.linear_model(kept)):
        # From the start again: a cheap feature that the spectrum made needless may now be the best there is.
        kept, reason = _affordable(trials, fits), "do not fit the budget"
    if kept.all():
        return features
    note(f"left out {(~kept).sum()} of {len(kept)} window features, which {reason}")
    return only(features, np.flatnonzero(kept))


def _earning(trials: "_Trials") -> Array:
    """From all the features, drops each group that does too little for its cycles, the slowest first."""
    kept = np.ones(trials.op.n_outputs, bool)
    first = now = trials.loss(kept)
    for group in trials.groups(_DROPPED):
        fewer = kept & ~group
        if fewer.any() and (fewer != kept).any():
            loss, saved = trials.loss(fewer), 1 - trials.cycles(fewer) / trials.cycles(kept)
            worth = loss.error <= now.error * (1 + _WORTH[trials.features.task] * saved)
            if worth and loss.mistakes <= first.mistakes + MAX_POINTS_LOST / 100:
                kept, now = fewer, loss
    # A stand-in that has learned nothing cannot tell what matters, and the learner may.
    return kept | (now.error > _SOME_SKILL)


def _affordable(trials: "_Trials", fits: Callable[[Model], bool]) -> Array:
    """From the means alone, adds whatever fits and does the most for its cycles, while anything does."""
    kept, waiting = np.asarray(trials.op.kind == MEAN), trials.groups(_ADDED)
    while True:
        error, cycles = trials.loss(kept).error, trials.cycles(kept)
        gains = np.array([error - trials.loss(kept | group).error for group in waiting])
        costs = np.array([max(trials.cycles(kept | group) - cycles, 1) for group in waiting])
        useful = [i for i in np.argsort(-gains / costs) if gains[i] > _LEAST_GAIN * error]
        tried = next((n for n, i in enumerate(useful) if fits(trials.linear_model(kept | waiting[i]))), None)
        if tried is None:
            return kept
        kept = kept | waiting[useful[tried]]
        waiting = [group for i, group in enumerate(waiting) if i not in useful[: tried + 1]]


class _Trials(StandIn):
    """Also costs sets of features."""

    def __init__(self, features: Dataset) -> None:
        super().__init__(features)
        assert features.source_windows is not None
        self.features, samples = features, features.source_windows.schema
        self.op, self._scaling = named_features(samples, features.input_names), sample_scaling(samples)

    def groups(self, kinds: Sequence[Sequence[int]]) -> list[Array]:
        """The features of each list of kinds, channel by channel. `FIRST_BAND` stands for all bands."""
        masks = [np.isin(np.minimum(self.op.kind, FIRST_BAND), group) for group in kinds]
        if self.op.n_outputs > _MOST_FEATURES:
            return masks
        return [mask & (self.op.channel == c) for mask in masks for c in range(self.op.n_channels)]

    def cycles(self, kept: Array) -> float:
        setting = Setting(M4, "float", BuildOptions())
        stage = FeaturesStage.of(Program((self._scaling, taking(self.op, kept))), setting)
        return setting.costs.time(stage.counts())

    def linear_model(self, kept: Array) -> Model:
        schema = only(self.features, np.flatnonzero(kept)).schema
        return Model.from_program(self.linear_program(kept), schema, self.rows[:, kept], self.labels)
