"""Candidates from gradient descent: wide networks, narrowed step by step to every width."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from elmgen.model.model import Model
from elmgen.training.random_layer import stream
from elmgen.training.search.choice import LINEAR, NETWORKS, Candidate
from elmgen.training.search.cost_model import CostModel
from elmgen.training.search.net import Net
from elmgen.training.search.optimiser import Penalty
from elmgen.training.search.problem import Problem
from elmgen.training.search.selection import Selection
from elmgen.training.search.shrinking import Shrinker, Widths, widths_from, with_projection
from elmgen.training.search.teacher import Teacher, distillation_set, revised
from elmgen.training.search.trainer import Trainer, TrainingSet

_RUNG_RATIO = 0.7
_RUNG_STEPS, _LONG_STEPS, _FINAL_STEPS = 350, 1200, 4000
_RATE = 0.02
_PENALTY = Penalty(0.02)
_POOL_RATIO = 4
_RANKING_ROWS = 4000
_NODE_WORK = 5  # what a node's bias, shift and ReLU cost, in multiply-adds


class Refinery:
    """Trains one network for each fold, all of the same shape."""

    def __init__(self, problem: Problem, cost_model: CostModel, input_share: float) -> None:
        """`input_share` is the part of the first layer's work that counts, where zero inputs are skipped."""
        self._problem, self._cost_model = problem, cost_model
        self._trainer = Trainer(problem, problem.fold_share)
        self._inputs = problem.width * input_share

    def softmax_linear(self) -> Candidate:
        """Least squares on indicators can miss classes that a plane does separate."""
        trainer, rng = self._trainer, stream(self._problem.seed, "softmax")
        start = trainer.fresh((), rng)
        nets = [
            self._train(start, trainer.real(fold.train), _LONG_STEPS, rng) for fold in self._problem.folds
        ]
        return replace(self._candidate(nets), fit="softmax")

    def teacher(self) -> Candidate:
        return self._candidate([teacher.net for teacher in self._teachers])

    def two_layers(self) -> Iterator[Candidate]:
        """The teacher itself, narrowed."""
        return self._ladder([teacher.net for teacher in self._teachers], stream(self._problem.seed, "two"))

    def one_layer(self) -> Iterator[Candidate]:
        """A selected ELM, refined and then narrowed."""
        problem, width, rng = self._problem, 2 * self._trainer.width, stream(self._problem.seed, "one")
        nets, pool = [], _POOL_RATIO * width
        for rows, examples in zip(problem.trial_rows(pool), self._examples, strict=True):
            nodes = Selection(rows, problem.preprocessing, pool, width, problem.seed).hidden(width)
            start = self._trainer.fresh([width], rng)
            start.matrices[0][:] = np.vstack([nodes.weights.T, nodes.bias])
            nets.append(self._train(start, examples, _LONG_STEPS, rng))
        yield self._candidate(nets)
        yield from self._ladder(nets, rng)

    @cached_property
    def _teachers(self) -> list[Teacher]:
        return [Teacher.of_fold(self._trainer, fold) for fold in range(len(self._problem.folds))]

    @cached_property
    def _examples(self) -> list[TrainingSet]:
        problem, rng = self._problem, stream(self._problem.seed, "lessons")
        return [
            distillation_set([teacher], self._trainer.real(fold.train), problem.classify, rng)
            for teacher, fold in zip(self._teachers, problem.folds, strict=True)
        ]

    def _ladder(self, nets: list[Net], rng: Generator) -> Iterator[Candidate]:
        """Ever cheaper networks, among them the widest that fits."""
        if self._problem.components is not None:
            nets = [with_projection(net) for net in nets]
        fitted = self._fits(nets[0])
        while True:
            shrinkers = [self._shrinker(*pair, rng) for pair in zip(nets, self._examples, strict=True)]
            path = list(shrinkers[0].path(self._work))
            if not path:
                return
            goal = _RUNG_RATIO * self._work(nets[0].widths)
            place = next((i for i, widths in enumerate(path) if self._work(widths) <= goal), len(path) - 1)
            widths, steps = path[place], _RUNG_STEPS
            if not fitted and self._fits(shrinkers[0].cut(widths)):
                widths, steps = self._widest(shrinkers[0], path[: place + 1], nets[0].widths), _LONG_STEPS
            nets = [
                self._train(shrinker.cut(widths), examples, steps, rng)
                for shrinker, examples in zip(shrinkers, self._examples, strict=True)
            ]
            yield (found := self._candidate(nets))
            fitted = fitted or found.estimate.fits

    def _widest(self, shrinker: Shrinker, path: Sequence[Widths], most: Widths) -> Widths:
        """The first on the path that fits, as its last does, with any room to spare filled up to `most`."""

        def first_to_fit(options: Sequence[Widths]) -> Widths:
            place = bisect_left(options, True, hi=len(options) - 1, key=lambda w: self._fits(shrinker.cut(w)))
            return options[place]

        widths = first_to_fit(path)
        for layer in reversed(range(len(widths))):
            wider = [width for width in widths_from(most[layer]) if width >= widths[layer]]
            widths = first_to_fit([(*widths[:layer], width, *widths[layer + 1 :]) for width in wider])
        return widths

    def _candidate(self, nets: Sequence[Net]) -> Candidate:
        problem, first = self._problem, nets[0]
        outputs = [
            net.outputs(problem.rows[test]) for net, (_, test) in zip(nets, problem.folds, strict=True)
        ]
        verdict = problem.judge(problem.in_user_units(np.concatenate(outputs)), problem.held.labels)
        kind = (LINEAR, *NETWORKS)[len(first.widths) - first.projected]
        return Candidate(
            kind, verdict, self._cost_model.trial(problem.program(first)), partial(self._finals, first)
        )

    def _finals(self, net: Net) -> Iterator[Model]:
        problem, rng = self._problem, stream(self._problem.seed, "final")
        examples, steps = self._trainer.real(slice(None)), _LONG_STEPS
        if net.widths:
            examples = distillation_set(
                revised(self._teachers, self._trainer, rng), examples, problem.classify, rng
            )
            steps = _FINAL_STEPS
        train = partial(Trainer(problem).train, penalty=_PENALTY, rate=_RATE, rng=rng)
        net = train(net, examples, steps)
        while True:
            yield self._cost_model.model(problem.program(net))
            shrinker = self._shrinker(net, examples, rng)
            widths = next(shrinker.path(self._work), None)
            if widths is None:
                return
            net = train(shrinker.cut(widths), examples, _LONG_STEPS)

    def _train(self, net: Net, examples: TrainingSet, steps: int, rng: Generator) -> Net:
        return self._trainer.train(net, examples, steps, _PENALTY, _RATE, rng)

    def _shrinker(self, net: Net, examples: TrainingSet, rng: Generator) -> Shrinker:
        rows = examples.rows[rng.integers(len(examples.rows), size=_RANKING_ROWS)]
        return Shrinker(net, rows, self._problem.classify, rng)

    def _fits(self, net: Net) -> bool:
        return self._cost_model.trial(self._problem.program(net)).fits

    def _work(self, widths: Widths) -> float:
        """A rough cost, which only shares the nodes out among the layers."""
        sizes = (self._inputs, *widths, self._problem.data.n_outputs)
        return sum((inputs + _NODE_WORK) * outputs for inputs, outputs in pairwise(sizes))
