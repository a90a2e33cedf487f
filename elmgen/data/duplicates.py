"""Finding rows that are readings of one specimen: equal, or far closer to each other than to any others."""

from collections.abc import Callable

import numpy as np

from elmgen.arrays import Array, row_blocks, spread
from elmgen.data.dataset import Dataset

_SAMPLE_ROWS, _SAMPLE_CELLS = 8192, 1 << 22
_DIMENSIONS = 12
_PROBES = 128
_GAP = 0.6  # a specimen's farthest reading, as a share of the distance to the next row
_CHANCE = 1e-3
_LEAST_SHARE = 0.05  # of the probes: fewer gaps than this are luck
_NEGLIGIBLE_SHARE = 0.005  # of many rows: so few duplicates are not worth a pass over all
_NEIGHBOURS, _FAR_NEIGHBOUR = 8, 63
_SAME_LABEL, _ALIKE_LABELS = 0.1, 0.8  # shares of the difference between any two rows
_MOST_LEVELS = 32
_FEW_READINGS, _LARGEST_SHARE, _COMMON_SHARE = 10, 0.2, 0.02


def first_readings(data: Dataset, most: float, in_blocks: bool) -> Array | None:
    """For each row, the first that it duplicates, or itself. None if a sample shows no duplicates.

    No specimen has more than `most` readings. `in_blocks` says that the rows are of a log or of files,
    which would come apart if a coarse sensor's equal readings were all held out together.
    """
    sample = data.sample(min(_SAMPLE_ROWS, max(_PROBES, _SAMPLE_CELLS // data.n_inputs)))[0]
    project = _projection(sample)
    points = project(sample)
    distinct = np.unique(points[:, 0], return_index=True)[1]
    if len(distinct) < len(sample) and _repeat_by_chance(sample, len(distinct), project, in_blocks):
        return None
    radius = _radius(points[np.sort(distinct)])
    # A sample holds both of two duplicates only by the square of its share of the rows.
    copies = (len(sample) - len(distinct)) * (data.n_rows / len(sample)) ** 2
    if not radius and copies <= (len(sample) < data.n_rows) * _NEGLIGIBLE_SHARE * data.n_rows:
        return None
    if len(sample) < data.n_rows:
        step = next(row_blocks(data.n_rows, data.n_inputs)).stop
        points = np.concatenate([project(rows)[:, : None if radius else 1] for rows, _ in data.blocks(step)])
    _, distinct, specimen = np.unique(points[:, 0], return_index=True, return_inverse=True)
    if radius:
        linked = _linked(points[distinct], radius)
        if _are_readings(linked, data.subset(distinct)):
            specimen = linked[specimen]
    first = np.unique(specimen, return_index=True)[1][specimen]
    return np.where(_recurs(specimen, data, most), np.arange(data.n_rows), first)


def _projection(sample: Array) -> Callable[[Array], Array]:
    """To a few random directions of the standardised inputs. Rows that differ do so in the first."""
    centre, deviation = sample.mean(axis=0, dtype=float), sample.std(axis=0, dtype=float)
    width = sample.shape[1]
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((width, min(width, _DIMENSIONS))))[0]
    axes = np.ascontiguousarray(axes.T / np.where(deviation > 0, deviation, 1))

    def project(rows: Array) -> Array:
        centred = rows - centre
        points: Array = centred @ axes.T
        points[:, 0] = (centred * axes[0]).sum(axis=1)  # BLAS may round equal rows differently
        return points

    return project


def _repeat_by_chance(rows: Array, distinct: int, project: Callable[[Array], Array], in_blocks: bool) -> bool:
    """Whether the inputs have so few levels that rows repeat much as often with each column shuffled."""
    for column in rows.T:
        steps = np.diff(np.unique(column).astype(float))
        if len(steps) >= _MOST_LEVELS and not (in_blocks and np.median(steps) < 1.5 * steps.min()):
            return False
    shuffled = len(np.unique(project(np.random.default_rng(0).permuted(rows, axis=0))[:, 0]))
    return shuffled <= 2 * distinct and 3 * (len(rows) - shuffled) >= len(rows) - distinct


def _radius(points: Array) -> float:
    """The distance that parts a specimen's readings from other rows, or 0 if no such gap is common."""
    most = int(_LARGEST_SHARE * len(points)) + 1
    if most < 3:
        return 0.0
    probes, lengths = points[spread(len(points), _PROBES)], np.square(points).sum(axis=1)
    squares = np.square(probes).sum(axis=1, keepdims=True) - 2 * probes @ points.T + lengths
    squares = np.sort(squares.astype(np.float32), axis=1)[:, 1 : most + 1]
    distances = np.sqrt(np.maximum(squares, 1e-12 * lengths.mean()))
    # Among rows strewn evenly in d dimensions, the ratio at the mth neighbour to the power m·d is uniform.
    far = min(_FAR_NEIGHBOUR, most - 1)
    growth = np.median(np.log(distances[:, far] / distances[:, far // 4]))
    dimensions = np.clip(np.log((far + 1) / (far // 4 + 1)) / max(growth, 1e-9), 1, points.shape[1])
    limits = np.minimum(_GAP, _CHANCE ** (1 / (dimensions * np.arange(1, most))))
    margins = distances[:, :-1] / distances[:, 1:] / limits
    found = np.flatnonzero(margins.min(axis=1) < 1)
    if len(found) < max(3, _LEAST_SHARE * len(probes)):
        return 0.0
    inner, outer = (distances[found, margins[found].argmin(axis=1) + step] for step in (0, 1))
    return float(np.median(np.sqrt(inner * outer)))


def _linked(points: Array, radius: float) -> Array:
    """A number that points share along any chain of steps within `radius`."""
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    neighbours = KDTree(points).query(points, _NEIGHBOURS, eps=1, distance_upper_bound=radius * 2)
    rows, ranks = np.nonzero(neighbours[0] <= radius)
    links = coo_array((np.ones(len(rows), bool), (rows, neighbours[1][rows, ranks])), (len(points),) * 2)
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def _are_readings(cluster: Array, data: Dataset) -> bool:
    """Not if the rows of a cluster share no label, or have one input stepped on purpose and the rest held."""
    rng = np.random.default_rng(0)
    order = np.lexsort((rng.random(len(cluster)), cluster))
    pairs = np.flatnonzero(np.diff(cluster[order]) == 0)
    if not len(pairs):
        return False
    first, second = (order[pairs[spread(len(pairs), _PROBES * 8)] + step] for step in (0, 1))
    labels, others = data.labels[first], rng.permutation(data.labels[second])
    within, between = (
        np.mean(labels != each) if data.classes else np.median(np.abs(labels - each), axis=0)
        for each in (data.labels[second], others)
    )
    if np.all(within <= _SAME_LABEL * between):
        return True
    stepped = np.median(np.mean(data.rows(first) != data.rows(second), axis=1)) < 0.5
    return not stepped and bool(np.all(within < _ALIKE_LABELS * between))


def _recurs(specimen: Array, data: Dataset, most: float) -> Array:
    """Rows of a state so common, such as idling or a tight class, that new rows will be in it too."""
    sizes = np.bincount(specimen)
    own, peers = sizes[specimen], np.bincount(data.labels)[data.labels] if data.classes else data.n_rows
    stands_out = own > min(most, max(_FEW_READINGS * np.median(sizes), _COMMON_SHARE * data.n_rows))
    return np.asarray((own > _FEW_READINGS) & ((own > _LARGEST_SHARE * peers) | stands_out))
