"""The training rows from which a model's precisions are made and measured."""

from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array, spread

SAMPLE_ROWS, CLASS_ROWS = 5000, 100


class Sample(NamedTuple):
    """A fair sample in file order, and apart from it the classes that it holds too little of."""

    rows: Array
    labels: Array
    rare: tuple[Array, Array] | None = None
    """Rows and labels. For their classes, they stand in place of the sample's own."""

    def with_rare(self) -> tuple[Array, Array]:
        """Rows and labels that hold enough of every class, and so are no longer fair."""
        if self.rare is None:
            return self.rows, self.labels
        common = ~np.isin(self.labels, self.rare[1])
        return np.concatenate([self.rows[common], self.rare[0]]), np.append(self.labels[common], self.rare[1])

    def at_most(self, count: int) -> "Sample":
        if len(self.rows) <= count:
            return self
        chosen = spread(len(self.rows), count)
        return Sample.drawn_from([self], self.rows[chosen], self.labels[chosen])

    @staticmethod
    def drawn_from(sources: "list[Sample]", rows: Array, labels: Array) -> "Sample":
        """These rows of the sources, with what the sources hold of the classes that are rare among them."""
        if labels.ndim > 1:
            return Sample(rows, labels)
        all_rows, all_labels = map(np.concatenate, zip(*(each.with_rare() for each in sources), strict=True))
        places = rare_places(all_labels, labels)
        return Sample(rows, labels, (all_rows[places], all_labels[places]) if len(places) else None)


def rare_places(labels: Array, sampled: Array) -> Array:
    """Where `labels` holds the classes that are rare in a sample of it. They are no more than the sample."""
    if labels.ndim > 1:
        return np.empty(0, int)
    counts = np.bincount(labels)
    wanted = np.minimum(counts, min(CLASS_ROWS, max(1, len(sampled) // len(counts))))
    rare = np.flatnonzero(np.bincount(sampled, minlength=len(counts)) < wanted)
    places = [np.flatnonzero(labels == label)[spread(counts[label], wanted[label])] for label in rare]
    return np.concatenate([np.empty(0, int), *places])
