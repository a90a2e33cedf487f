"""Products of inputs and indicators of categories, in floating and in fixed point."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, combinations_with_replacement

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.ir import Affine, Layer, Op, Precision, Quantizing, Role, Value
from elmgen.ir.precision import MAX_BITS
from elmgen.limits import check_limit
from elmgen.ops.dense.scales import activation_bits

Monomial = tuple[int, ...]
"""The inputs to multiply, in ascending order: (0, 0, 2) is x0² · x2."""


@dataclass(frozen=True, eq=False)
class Terms(Op):
    """Products of inputs, followed by indicators.

    Product k is x[factor[k]], times product parent[k] unless that is -1.
    Indicator k is one where low[k] <= x[source[k]] < high[k], else zero.
    """

    width: int
    parent: Array
    factor: Array
    source: Array
    low: Array
    high: Array

    wants_full_range = True

    def __post_init__(self) -> None:
        check_limit("polynomial terms", self.n_outputs - min(self.width, len(self.factor)))
        self.require_vectors(len(self.factor), "i", self.parent, self.factor)
        self.require_vectors(len(self.source), "i", self.source)
        self.require_vectors(len(self.source), self.low.dtype.kind, self.low, self.high)
        read = np.concatenate([self.factor, self.source])
        self.require(len(read) and read.min() >= 0 and read.max() < self.width, "inputs that exist")
        plain, later = np.split(self.parent, [self.n_plain])
        self.require(
            (plain == -1).all() and (later >= 0).all() and (self.parent < np.arange(len(self.parent))).all(),
            "plain inputs first, and each product after its parent",
        )

    @staticmethod
    def of(width: int, monomials: Sequence[Monomial], categories: Mapping[int, int] | None = None) -> "Terms":
        """Monomials by ascending degree, then an indicator for each index of each categorical input.

        Every divisor of a monomial must be listed too. `categories` maps an input, which must come in
        unscaled, to its number of values.
        """
        position = {monomial: k for k, monomial in enumerate(monomials)} | {(): -1}
        pairs = [(column, i) for column, count in (categories or {}).items() for i in range(count)]
        source, index = np.array(pairs, np.int64).reshape(-1, 2).T
        parent = np.array([position[monomial[:-1]] for monomial in monomials], np.int64)
        factor = np.array([monomial[-1] for monomial in monomials], np.int64)
        return Terms(width, parent, factor, source, index - 0.5, index + 0.5)

    @staticmethod
    def example(rng: np.random.Generator, n_inputs: int) -> Op:
        return Terms.of(n_inputs, monomials_up_to(int(rng.integers(1, 4)), range(1, n_inputs)), {0: 2})

    @property
    def n_inputs(self) -> int:
        return self.width

    @property
    def n_outputs(self) -> int:
        return len(self.factor) + len(self.source)

    @property
    def n_plain(self) -> int:
        return int((self.parent < 0).sum())

    @cached_property
    def monomials(self) -> list[Monomial]:
        found: list[Monomial] = []
        for parent, factor in zip(self.parent.tolist(), self.factor.tolist(), strict=True):
            found.append((*(found[parent] if parent >= 0 else ()), factor))
        return found

    def run(self, x: Array, status: Array) -> Array:
        columns = np.ascontiguousarray(x.T)
        products = columns[self.factor]
        for k in range(self.n_plain, len(products)):
            products[k] = self._multiply(products[self.parent[k]], products[k])
        tested = columns[self.source]
        inside = (self.low[:, None] <= tested) & (tested < self.high[:, None])
        return np.concatenate([products, inside.astype(x.dtype) * self.one]).T

    @property
    def one(self) -> int:
        """The value of an indicator that is set."""
        return 1

    def _multiply(self, a: Array, b: Array) -> Array:
        return np.asarray(a * b)

    def output_type(self, x: Value) -> Value:
        self.require_type(x, self.low.dtype)
        return Value(Role.ACTIVATIONS, x.dtype, np.maximum(self.evaluate(x.upper[None])[0], 1))

    def substituted(self, change: Affine, rest: list[Op]) -> list[Op]:
        layer, *later = rest
        if not isinstance(layer, Layer):
            raise ElmgenError("polynomial terms must feed a layer; for terms of terms, raise the degree")
        step, base = change.step[self.source], change.base[self.source]
        if (step <= 0).any():
            raise ElmgenError("a category cannot be scaled by a factor that is not positive")
        terms = replace(self, low=(self.low - base) / step, high=(self.high - base) / step)
        return [terms, self._expanded(layer, change), *later]

    def _expanded(self, layer: Layer, change: Affine) -> Layer:
        """Multiply out each product of (step * t + base), and collect the weights of the products of t."""
        position = {monomial: k for k, monomial in enumerate(self.monomials)}
        weights, bias = layer.weights.copy(), layer.bias.copy()
        weights[:, : len(position)] = 0
        expansions: list[dict[Monomial, float]] = []
        for k, (parent, factor) in enumerate(zip(self.parent.tolist(), self.factor.tolist(), strict=True)):
            expansion: dict[Monomial, float] = defaultdict(float)
            for monomial, coefficient in (expansions[parent] if parent >= 0 else {(): 1.0}).items():
                expansion[(*monomial, factor)] += coefficient * change.step[factor]
                expansion[monomial] += coefficient * change.base[factor]
            expansions.append(expansion)
            for monomial, coefficient in expansion.items():
                column = weights[:, position[monomial]] if monomial else bias
                column += coefficient * layer.weights[:, k]
        return replace(layer, weights=weights, bias=bias)

    def input_bits(self, precision: Precision, first: bool) -> int:
        return activation_bits(precision, self.n_outputs, first=False)

    def quantized(self, state: Quantizing) -> tuple[list[Op], Quantizing]:
        bits = self.input_bits(state.precision, first=False)
        zero, (step, base) = 1 << (bits - 1), state.meaning
        change = Affine(step * zero, base + step * zero)  # from values between -1 and 1
        terms, *rest = self.substituted(change, state.rest)
        assert isinstance(terms, Terms)
        low, high = (
            np.ceil(zero + zero * t).clip(0, 2 * zero).astype(np.int64) for t in (terms.low, terms.high)
        )
        lowered = IntTerms(self.width, self.parent, self.factor, self.source, low, high, bits)
        exact, extremes = (
            terms.evaluate((u - change.base) / change.step) for u in (state.exact, state.extremes)
        )
        is_product = np.arange(self.n_outputs) < len(self.factor)
        meaning = Affine(np.where(is_product, 1 / zero, 1 / lowered.one), -1.0 * is_product)
        return [lowered], replace(state, rest=rest, exact=exact, extremes=extremes, meaning=meaning)


@dataclass(frozen=True, eq=False)
class IntTerms(Terms):
    """`Terms` of `bits`-bit activations that stand for -1 up to 1, with zero half way."""

    bits: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(1 < self.bits <= MAX_BITS and self.low.dtype.kind == "i", "integers of at most 15 bits")

    @property
    def one(self) -> int:
        return (1 << self.bits) - 1

    def run(self, x: Array, status: Array) -> Array:
        return super().run(x.astype(np.int64, copy=False), status)

    def _multiply(self, a: Array, b: Array) -> Array:
        zero = 1 << (self.bits - 1)
        rounded = ((a - zero) * (b - zero) + zero * zero + zero // 2) >> (self.bits - 1)
        return np.asarray(np.minimum(rounded, self.one))

    def output_type(self, x: Value) -> Value:
        self.require_type(x, np.uint16)
        self.require(x.upper.max() <= self.one, "inputs of its own width")
        return Value(Role.ACTIVATIONS, x.dtype, np.full(self.n_outputs, self.one))


def monomials_up_to(degree: int, inputs: Sequence[int], interaction_only: bool = False) -> list[Monomial]:
    """Every product of at most `degree` of the inputs, in the order that scikit-learn uses."""
    n = len(inputs)
    if interaction_only or not n:
        degree = min(degree, n)
    count = 0
    for d in range(2, degree + 1):
        count += math.comb(n if interaction_only else n + d - 1, d)
        check_limit("polynomial terms", count)
    choose = combinations if interaction_only else combinations_with_replacement
    return [monomial for d in range(1, degree + 1) for monomial in choose(inputs, d)]


def monomial_name(monomial: Monomial, input_names: Sequence[str]) -> str:
    """Such as "a^2*c". The empty product is the intercept."""
    powers = ((input_names[i], power) for i, power in Counter(monomial).items())
    return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers) or "intercept"
