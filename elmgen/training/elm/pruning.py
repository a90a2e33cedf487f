"""Cutting a hidden layer down to its most useful nodes."""

from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError, unknown
from elmgen.training.algebra.gram import Gram
from elmgen.training.elm.network import Network, solve
from elmgen.training.random_layer import stream
from elmgen.training.settings import require_amount, require_count

METHODS = ("magnitude", "energy", "random")
_KEPT_EACH_ROUND = 0.8
_STIFF_ALPHA = 0.1


@dataclass(frozen=True)
class Cut:
    """Keep `keep` nodes, or those that score at least `threshold` times the highest score."""

    method: str
    keep: int | None
    threshold: float | None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("pruning method", self.method, METHODS)
        require_count("keep", self.keep, 1, optional=True)
        require_amount("threshold", self.threshold, below=1)
        if (self.keep is None) == (self.threshold is None):
            raise ElmgenError("pruning needs either keep (a number of nodes) or threshold, and not both")


def pruned(network: Network, gram: Gram, alpha: float, cut: Cut, seed: int) -> tuple[Network, Gram]:
    if cut.keep is None:
        assert cut.threshold is not None
        scores = _scores(network, gram, alpha, cut.method, seed)
        return network.take(gram, np.flatnonzero(scores >= cut.threshold * scores.max()))
    # Under a weak ridge, the largest weights may belong to nodes that cancel each other or barely fire.
    rankings = sorted({alpha, max(alpha, _STIFF_ALPHA)})
    tried = [_cut_to(cut.keep, network, gram, ranking, cut.method, seed) for ranking in rankings]
    return max(tried, key=lambda kept: _explained(kept[1], kept[0].width, alpha))


def _cut_to(
    keep: int, network: Network, gram: Gram, alpha: float, method: str, seed: int
) -> tuple[Network, Gram]:
    while network.width > keep:
        # Similar nodes share a weight, so all look dispensable unless the readout is solved between cuts.
        count = keep if method == "random" else max(keep, int(_KEPT_EACH_ROUND * network.width))
        ranked = np.argsort(-_scores(network, gram, alpha, method, seed), kind="stable")
        network, gram = network.take(gram, np.sort(ranked[:count]))
    return network, gram


def _explained(gram: Gram, width: int, alpha: float) -> float:
    return float((gram.cross_scatter(width) * solve(gram, width, alpha).weights).sum())


def _scores(network: Network, gram: Gram, alpha: float, method: str, seed: int) -> Array:
    if method == "random":
        return stream(seed, "pruning").random(network.width)
    magnitude: Array = np.linalg.norm(solve(gram, network.width, alpha).weights, axis=1)
    return magnitude * np.sqrt(gram.squares[: network.width]) if method == "energy" else magnitude
