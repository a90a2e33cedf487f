"""What may be wrong with the data of a linear model."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.schema import Schema
from elmgen.training.linear.least_squares import COLLINEAR, Problem

_BLOCK_CELLS = 1 << 18
_MOST_HASHES = 1 << 17
_FENCE = 3.0  # Tukey's, for values that are far out, in interquartile ranges
_WILD_SCALES = 1e4
_DEPENDENT = 0.03  # of a column's deviation left unexplained: a variance inflation above 1,000
_PARTNER = 0.05  # of the largest standardised weight in that explanation
_MOST_DEPENDENCIES = 50


class Survey(NamedTuple):
    """What only the rows themselves can show."""

    rows: int
    duplicates: int
    outliers: Array
    """A count for each target."""


def survey(data: Dataset, sampled_labels: Array) -> Survey:
    return Survey(
        data.n_rows, _duplicates(data), np.zeros(0) if data.classes else _outliers(data, sampled_labels)
    )


def diagnose(problem: Problem, schema: Schema, rows: Survey | None) -> dict[str, Any]:
    names = problem.factor.basis.names(schema.input_names)
    return {
        "terms": len(problem.norms),
        "rank": len(problem.path.values),
        "condition": problem.condition,
        "constant": [names[k + 1] for k in np.flatnonzero(problem.constant)],
        "baselines": [names[k] for k in problem.baselines],
        "scales": _wild_scales(schema),
        "collinear": _dependencies(problem, [names[k] for k in problem.columns[problem.start :]]),
        "surveyed_rows": rows.rows if rows else 0,
        "duplicate_rows": rows.duplicates if rows else 0,
        "outlying_targets": [
            [name, count]
            for name, count in zip(schema.target_names, rows.outliers if rows else (), strict=False)
            if count
        ],
    }


def _duplicates(data: Dataset) -> int:
    """Rows whose inputs and labels repeat an earlier row's.

    Past 131,072 different rows it is an estimate, from those whose hashes start with enough zeros.
    """
    mixers = (
        np.random.default_rng(0).integers(1 << 63, size=data.n_inputs + data.n_outputs, dtype=np.uint64) * 2
        + 1
    )
    kept, pending, thinning, repeats = np.empty(0, np.uint64), [], 0, 0
    done, step = 0, max(1, _BLOCK_CELLS // len(mixers))
    for rows, labels in data.blocks(step):
        bits = (np.column_stack([rows, labels]) + 0.0).astype(float, copy=False).view(np.uint64)
        bits ^= bits >> 32  # or values with few digits would differ in the top bits alone
        bits *= mixers[: bits.shape[1]]
        hashes = (bits ^ (bits >> 32)).sum(axis=1) * mixers[0]
        pending.append(hashes[hashes <= np.iinfo(np.uint64).max >> thinning])
        done += len(rows)
        if done == data.n_rows or sum(map(len, pending)) > _MOST_HASHES:
            merged = np.sort(np.concatenate([kept, *pending]))
            kept, pending = merged[np.diff(merged, prepend=merged[:1] + 1) != 0], []
            repeats += (len(merged) - len(kept)) << thinning
            while len(kept) > _MOST_HASHES and done < data.n_rows:
                thinning += 1
                kept = kept[kept <= np.iinfo(np.uint64).max >> thinning]
    return min(repeats, data.n_rows - 1)


def _outliers(data: Dataset, sampled: Array) -> Array:
    low, high = np.quantile(sampled, [0.25, 0.75], axis=0)
    reach = np.where(high > low, _FENCE * (high - low), np.inf)
    return np.asarray(((data.labels < low - reach) | (data.labels > high + reach)).sum(axis=0))


def _wild_scales(schema: Schema) -> dict[str, Any] | None:
    columns = [i for i in np.flatnonzero(schema.deviation) if i not in schema.categories]
    if not columns:
        return None
    least, most = (pick(columns, key=lambda i: schema.deviation[i]) for pick in (min, max))
    ratio = schema.deviation[most] / schema.deviation[least]
    names = schema.input_names
    return (
        {"smallest": names[least], "largest": names[most], "ratio": ratio} if ratio >= _WILD_SCALES else None
    )


def _dependencies(problem: Problem, names: list[str]) -> list[dict[str, Any]]:
    """Each term that the terms before it explain, and which of them do. Dropping these cures the rest."""
    if problem.condition <= COLLINEAR or problem.short_of_rows:
        return []
    r, kept, found = np.asfortranarray(problem.standardized), list(names), list[dict[str, Any]]()
    while len(found) < _MOST_DEPENDENCIES and (weak := np.abs(r.diagonal()) < _DEPENDENT).any():
        k = int(weak.argmax())
        weights = np.abs(linalg.solve_triangular(r[:k, :k], r[:k, k]))
        partners = [kept[i] for i in np.flatnonzero(weights >= _PARTNER * weights.max())]
        found.append({"drop": kept.pop(k), "with": partners, "unexplained": abs(r[k, k])})
        r = linalg.qr_delete(np.eye(len(r)), r, k, which="col", check_finite=False)[1][:-1]
    return found
