"""The columns of a linear model: products of shifted and scaled inputs, and indicators."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import Op
from elmgen.ops import Scale, Terms
from elmgen.ops.terms.op import Monomial, monomial_name
from elmgen.training.encoding import terms_for


@dataclass(frozen=True, eq=False)
class Basis:
    """Column 0 is all ones. Every column lies within ±1.

    Offsets have few bits and gains are powers of two, so that scaling rounds (almost) nothing, and the
    coefficients can be taken back to the user's units exactly.
    """

    minimum: Array
    maximum: Array
    categories: Mapping[int, tuple[str, ...]]
    degree: int
    interaction_only: bool
    intercept: bool

    @cached_property
    def scale(self) -> Scale:
        low, high = self.minimum, self.maximum
        offset = np.zeros_like(low)
        if self.intercept:  # without one, a shift would change the model
            grid = np.ldexp(1.0, np.frexp(high - low)[1] - 4)
            offset = np.where(low < high, np.rint((low + high) / 2 / grid) * grid, low)
            if self.degree == 1:
                # Shifting is exact for values within a factor of two, and of little use for others.
                offset = offset * (high - low <= np.minimum(np.abs(low), np.abs(high)))
        gain = power_of_two_gain(np.maximum(high - offset, offset - low))
        for column in self.categories:
            offset[column], gain[column] = 0, 1
        return Scale(offset, gain)

    @cached_property
    def terms(self) -> Terms:
        return terms_for(len(self.minimum), self.categories, self.degree, self.interaction_only)

    @property
    def is_plain(self) -> bool:
        return self.degree == 1 and not self.categories

    @property
    def ops(self) -> list[Op]:
        return [self.scale] if self.is_plain else [self.scale, self.terms]

    @cached_property
    def width(self) -> int:
        return 1 + self.ops[-1].n_outputs

    def design(self, rows: Array, extra: int = 0) -> Array:
        """The columns for these rows, in Fortran order, with room for `extra` more."""
        design = np.empty((len(rows), self.width + extra), order="F")
        design[:, 0] = 1
        values = design[:, 1 : self.width] if self.is_plain else np.empty(rows.shape, order="F")
        values[...] = rows
        values -= self.scale.offset
        values *= self.scale.gain
        if not self.is_plain:
            design[:, 1 : self.width] = self.terms.evaluate(values)
        return design

    @cached_property
    def monomials(self) -> list[Monomial]:
        """Of the first columns, from the empty product on."""
        return [(), *self.terms.monomials]

    @cached_property
    def indicators(self) -> dict[int, range]:
        """The columns of each categorical input."""
        start, found = len(self.monomials) if self.categories else 0, {}
        for column in sorted(self.categories):
            found[column] = range(start, start := start + len(self.categories[column]))
        return found

    def names(self, input_names: Sequence[str]) -> list[str]:
        products = [monomial_name(monomial, input_names) for monomial in self.monomials]
        levels = [f"{input_names[i]}={value}" for i in self.indicators for value in self.categories[i]]
        return products + levels

    def columns_of(self, inputs: Sequence[int]) -> Array:
        """The columns that need no other inputs than these."""
        chosen = set(inputs)
        products = [k for k, monomial in enumerate(self.monomials) if chosen.issuperset(monomial)]
        return np.array([*products, *(k for i, span in self.indicators.items() if i in chosen for k in span)])

    def expansion(self, other: Scale | None = None) -> Iterator[tuple[int, int, Fraction]]:
        """Exact (i, j, c) for which column j is the sum of c times column i under the `other` scaling.

        Without `other`, that is in the user's units.
        """
        steps, bases = [], []
        for i, (offset, gain) in enumerate(zip(self.scale.offset, self.scale.gain, strict=True)):
            their_offset, their_gain = (other.offset[i], other.gain[i]) if other else (0.0, 1.0)
            steps.append(Fraction(gain) / Fraction(their_gain))
            bases.append((Fraction(their_offset) - Fraction(offset)) * Fraction(gain))
        position = {monomial: k for k, monomial in enumerate(self.monomials)}
        for monomial, j in position.items():
            binomials = [
                [
                    ((i,) * kept, math.comb(power, kept) * steps[i] ** kept * bases[i] ** (power - kept))
                    for kept in range(0 if bases[i] else power, power + 1)
                ]
                for i, power in Counter(monomial).items()
            ]
            for choice in itertools.product(*binomials):
                divisor = tuple(i for factors, _ in choice for i in factors)
                yield position[divisor], j, math.prod((c for _, c in choice), start=Fraction(1))
        for j in range(len(position), self.width):
            yield j, j, Fraction(1)


def power_of_two_gain(magnitude: Array) -> Array:
    """What brings each magnitude to between 1/2 and 1."""
    return np.asarray(np.ldexp(1.0, -np.maximum(np.frexp(magnitude)[1], -1000)))
