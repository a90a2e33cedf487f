"""Choosing what a search learns from: the useful features of windows, or a log's inputs less idle trends."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.data.inputs import Inputs
from elmgen.errors import note
from elmgen.model.featured import featured
from elmgen.model.model import Model
from elmgen.text import listed
from elmgen.training.feature_choice import is_chosen, useful_features
from elmgen.training.search.trends import held_still, idle_among, suspects

Rechoose = Callable[[Dataset], Inputs | None]
"""The inputs that some of the rows would choose by themselves, if not those that all the rows chose."""


class Chosen(NamedTuple):
    taken: Dataset
    """What the model takes."""
    given: Dataset
    """What the learners are given."""
    rechoose: Rechoose | None


def chosen_inputs(data: Dataset, fits: Callable[[Model], bool]) -> Chosen:
    return _features(data, fits) if data.window else _without_idle_trends(with_blocks(data))


def _features(windows: Dataset, fits: Callable[[Model], bool]) -> Chosen:
    every = with_blocks(featured(windows))
    useful = useful_features(every, fits)

    def rechoose(rows: Dataset) -> Inputs | None:
        inputs = useful_features(replace(rows, inputs=every.inputs), fits).inputs
        return None if inputs.names == useful.input_names else inputs

    return Chosen(useful, useful, rechoose if is_chosen(windows.window) else None)


def _without_idle_trends(data: Dataset) -> Chosen:
    trends = suspects(data)
    if not trends.any():
        return Chosen(data, data, None)
    idle = idle_among(data, trends)

    def rechoose(rows: Dataset) -> Inputs | None:
        found = idle_among(replace(rows, inputs=data.inputs), trends)
        return None if np.array_equal(found, idle) else held_still(data, found)

    if not idle.any():
        return Chosen(data, data, rechoose)
    names = listed(data.input_names[column] for column in np.flatnonzero(idle))
    note(f"gave no weight to {names}: it drifts with time, and the model does as well without it")
    return Chosen(data, replace(data, inputs=held_still(data, idle)), rechoose)
