"""Choosing how to regularise a teacher, by training small trial fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.data.split import Split
from elmgen.training.random_layer import stream
from elmgen.training.search.choice import standard_errors
from elmgen.training.search.net import REAL, Net
from elmgen.training.search.optimiser import Penalty
from elmgen.training.search.problem import validation_of
from elmgen.training.search.trainer import Trainer

RATE = 0.015
_STEPS = 1000
_NARROWEST = 48
_USUAL_DECAY, _STRONGER_DECAY, _WEAKER_DECAY = 0.1, (0.3, 1.0, 3.0), (0.03, 0.01)
_NOISE = (0.1, 0.2, 0.35, 0.55, 0.8)
_FOCUS_ROUNDS, _FOCUS_ROWS, _LEAST_GAIN = 3, 4000, 0.01


class _TrialFit(NamedTuple):
    gains: Array
    penalty: Penalty
    net: Net
    losses: Array
    split: Split

    def beats(self, other: "_TrialFit", errors: float = 0) -> bool:
        """By that many standard errors."""
        lead = other.losses - self.losses
        return bool(lead.mean() > errors * standard_errors(lead[None], self.split)[0][0])


def tuned(trainer: Trainer, own: Array, name: str) -> tuple[Array, Penalty]:
    """A gain for each input, and a penalty, from the rows numbered in `own` alone."""
    problem = trainer.problem
    kept, aside = validation_of(problem.data.subset(own), None, problem.seed).folds[0]
    real, checked = trainer.real(own[kept]), own[aside]

    def trial_fit(gains: Array, penalty: Penalty) -> _TrialFit:
        rng = stream(problem.seed, "pilot", name)
        net = trainer.fresh([max(_NARROWEST, trainer.width // 2)] * 2, rng)
        net = trainer.train(net, real.scaled(gains), _STEPS, penalty, RATE, rng).after(gains)
        outputs = problem.in_user_units(net.outputs(problem.rows[checked]))
        losses = problem.judge(outputs, problem.data.labels[checked]).losses
        return _TrialFit(gains, penalty, net, losses, problem.data.split.take(checked))

    def walk(start: _TrialFit, part: str, values: Sequence[float], lenient: bool = False) -> _TrialFit:
        """The last step that the best so far does not beat. A lenient walk allows a standard error."""
        last = best = start
        for place, value in enumerate(values):
            step = trial_fit(start.gains, start.penalty._replace(**{part: value}))
            if not best.beats(step, lenient):
                last, best = step, step if step.beats(best) else best
            elif (
                place >= lenient * len(values) // 2
            ):  # the first steps are so small that they can lose by luck
                break
        return last

    best = trial_fit(np.ones(real.rows.shape[1], REAL), Penalty(_USUAL_DECAY))
    # Scaling each input by how much the last trial fit used it fades out the useless ones.
    for _ in range(_FOCUS_ROUNDS):
        rows = real.rows[:: -(-len(real.rows) // _FOCUS_ROWS)]
        slopes = best.net.sensitivities(rows, problem.classify, stream(problem.seed, "focus"))[0]
        use = np.square(slopes).mean(axis=0) + REAL(1e-20)
        focused = trial_fit(np.maximum(np.sqrt(use / use.mean()), _LEAST_GAIN), best.penalty)
        if not focused.beats(best, errors=1):
            break
        best = focused
    # Noise widens the margins between classes, which pays on rows that are less alike than these.
    best = walk(best, "noise", _NOISE, lenient=problem.classify)
    stronger = walk(best, "decay", _STRONGER_DECAY)
    best = walk(best, "decay", _WEAKER_DECAY) if stronger is best else stronger
    return best.gains, best.penalty
