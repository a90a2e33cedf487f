"""Dealing rows into folds. Every score, and every choice made from the labels, gets its rows from here."""

from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array

FOLDS = 5
LEVELS = "whole levels of the target"
_LATEST_SHARE = 0.2
_PLENTIFUL_ROWS = 30_000  # from here on, a tenth of the rows is enough to hold out
# What a steady comparison of models needs among the held-out rows.
_ENOUGH_ROWS, _ENOUGH_BLOCKS, _ENOUGH_OF_A_CLASS = 1200, 50, 50
_MOST_BALANCED_BLOCKS = 1000
_HARMLESS_SHARE = 0.05  # of the rows, which may have a duplicate without flattering leave-one-out


class Fold(NamedTuple):
    """Two masks. A window that shares samples with a training window is in neither."""

    train: Array
    test: Array


class Validation(NamedTuple):
    method: str
    folds: list[Fold]


@dataclass(frozen=True, eq=False)
class Split:
    """Where rows came from, and which must stay on one side. Each array has a value for each row."""

    by: str = "blocks"
    """Or what the user asked for: "random", "group", "file" or "time"."""
    recordings: Array | None = None
    """The number of the row's file or group."""
    times: Array | None = None
    starts: Array | None = None
    """Where rows are windows that overlap, the first sample of each."""
    window_length: int = 0
    share: float | None = None
    """Of the rows to score on, if the user gave one."""

    # `with_blocks` works out the rest.
    unit: str | None = None
    """What is held out, in words."""
    caveat: str = ""
    blocks: Array | None = None
    """Rows that share a number stay on one side. None if each row stands alone."""
    classes: Array | None = None

    def take(self, rows: Any) -> "Split":
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if isinstance(a, np.ndarray)})

    @cached_property
    def is_independent(self) -> bool:
        """Whether leaving out one row at a time is a fair test, or all that these rows allow."""
        if self.blocks is None:
            return True
        count = len(np.unique(self.blocks))
        if count >= (1 - _HARMLESS_SHARE) * len(self.blocks):
            return True
        if self.unit == LEVELS and count < 3:  # one level alone shows no slope
            return True
        return not any(fold.train.any() and fold.test.any() for fold in self.folds(len(self.blocks)))

    def described(self, method: str) -> str:
        """`method` has {} in place of what is held out."""
        return "; ".join(filter(None, (method.format(self.unit), self.caveat)))

    def fold_numbers(self, n_rows: int, k: int, seed: int = 0) -> Array:
        """Keeps blocks whole, and spreads each class evenly. With few blocks, the last folds are empty."""
        rng = np.random.default_rng(seed)
        classes = np.zeros(n_rows, int) if self.classes is None else self.classes
        if self.blocks is None:
            return _dealt(classes, k, rng)
        _, first, member = np.unique(self.blocks, return_index=True, return_inverse=True)
        if len(first) == 1:
            return np.arange(n_rows) * min(k, n_rows) // n_rows
        if len(first) > _MOST_BALANCED_BLOCKS:
            return np.asarray(_dealt(classes[first], k, rng)[member])
        return np.asarray(_balanced(member, classes, k, rng)[member])

    def folds(self, n_rows: int, k: int = FOLDS, seed: int = 0) -> list[Fold]:
        """Cross-validation: each row is left out of training once."""
        numbers = self.fold_numbers(n_rows, k, seed)
        return [self._fold(numbers == number) for number in np.unique(numbers)]

    def validation(self, n_rows: int, share: float | None = None, seed: int = 0) -> Validation:
        """That share of the rows, or as many folds as give a steady score. Too few rows may give no fold."""
        if self.times is not None:
            first = np.quantile(self.times, 1 - (share or _LATEST_SHARE), method="higher")
            first = max(first, self.times[self.times > self.times.min()].min(initial=self.times.max()))
            method, folds = "the latest rows", [self._fold(self.times >= first)]
        elif share:
            # Dealing into many folds and taking every few gives any share, with the classes in proportion.
            fraction = Fraction(share).limit_denominator(max(FOLDS, round(1 / share)))
            k = min(100, n_rows) if self.is_independent else fraction.denominator
            taken = np.linspace(0, k, max(1, round(share * k)), endpoint=False).astype(int)
            aside = np.isin(self.fold_numbers(n_rows, k, seed), taken)
            method, folds = "{} held out at random", [self._fold(aside)]
        else:
            wanted = self._wanted_share(n_rows) * FOLDS
            every = self.folds(
                n_rows, FOLDS * (2 if n_rows >= _PLENTIFUL_ROWS and wanted <= 0.5 else 1), seed
            )
            folds = every[: int(np.ceil(wanted))]
            method = f"{len(folds)} of " * (len(folds) < len(every)) + f"{len(every)} folds of {{}}"
        usable = [fold for fold in folds if fold.train.any() and fold.test.any()]
        return Validation(self.described(method), usable)

    def _wanted_share(self, n_rows: int) -> float:
        shares = [_ENOUGH_ROWS / n_rows]
        if self.blocks is not None:
            shares.append(_ENOUGH_BLOCKS / len(np.unique(self.blocks)))
        if self.classes is not None:
            shares.append(_ENOUGH_OF_A_CLASS / np.unique(self.classes, return_counts=True)[1].min())
        return float(max(shares))

    def _fold(self, aside: Array) -> Fold:
        if self.starts is None:
            return Fold(~aside, aside)
        kept, reach = np.sort(self.starts[~aside]), self.window_length
        apart = np.searchsorted(kept, self.starts + reach) == np.searchsorted(kept, self.starts - reach + 1)
        return Fold(~aside, aside & apart)


def folds_for_rows(n_rows: int) -> int:
    """How many folds `validation` takes of that many independent rows."""
    return min(FOLDS, -(-FOLDS * _ENOUGH_ROWS // n_rows))


def _dealt(classes: Array, k: int, rng: np.random.Generator) -> Array:
    order = rng.permutation(len(classes))
    folds = np.empty(len(classes), int)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % k
    return folds


def _balanced(member: Array, classes: Array, k: int, rng: np.random.Generator) -> Array:
    """Each block joins the fold that has the least of its classes, those with most of a class first."""
    shares = np.zeros((member.max() + 1, classes.max() + 1))
    np.add.at(shares, (member, classes), 1 / np.bincount(classes)[classes])
    load, fold_of = np.zeros((k, shares.shape[1])), np.empty(len(shares), int)
    for block in np.lexsort((rng.random(len(shares)), -shares.max(axis=1).round(9))):
        fold_of[block] = np.lexsort((load.sum(axis=1), (load @ shares[block]).round(12)))[0]
        load[fold_of[block]] += shares[block]
    return fold_of
