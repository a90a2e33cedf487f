"""A wide, well-regularised network, and the distillation set from which narrow ones learn it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.training.random_layer import stream
from elmgen.training.search.net import REAL, Net, to_probabilities
from elmgen.training.search.optimiser import Penalty
from elmgen.training.search.trainer import Trainer, TrainingSet
from elmgen.training.search.tuning import RATE, tuned

_STEPS, _REVISION_STEPS = 2000, 1200
_TEMPERATURE = 1.5
_LABELS_SHARE = 0.3
_FEWEST_MADE_ROWS, _MOST_MADE_CELLS = 20_000, 1 << 25
_NEIGHBOURHOOD, _NEIGHBOURS, _REACH = 2048, 10, 0.7


class Teacher(NamedTuple):
    scaled_net: Net
    """It takes the inputs times `gains`."""
    gains: Array
    penalty: Penalty

    @staticmethod
    def of_fold(trainer: Trainer, fold: int) -> "Teacher":
        """Tuned and trained without the fold's validation rows, which can then score it fairly."""
        own = np.flatnonzero(trainer.problem.folds[fold].train)
        (gains, penalty), rng = (
            tuned(trainer, own, str(fold)),
            stream(trainer.problem.seed, "teacher", str(fold)),
        )
        net = trainer.fresh([trainer.width] * 2, rng)
        return Teacher(
            trainer.train(net, trainer.real(own).scaled(gains), _STEPS, penalty, RATE, rng), gains, penalty
        )

    @property
    def net(self) -> Net:
        return self.scaled_net.after(self.gains)


def revised(teachers: Sequence[Teacher], trainer: Trainer, rng: Generator) -> list[Teacher]:
    """The folds' teachers, after each has gone on to learn from all the rows under their middle penalty."""
    real = trainer.real(slice(None))
    penalty = Penalty(*np.median([teacher.penalty for teacher in teachers], axis=0).tolist())
    return [
        Teacher(trainer.train(net, real.scaled(gains), _REVISION_STEPS, penalty, RATE, rng), gains, penalty)
        for net, gains, _ in teachers
    ]


def distillation_set(
    teachers: Sequence[Teacher], real: TrainingSet, classify: bool, rng: Generator
) -> TrainingSet:
    """The real rows and many made-up ones near them, with the teachers' mean answers."""

    def answers_to(rows: Array) -> Array:
        outputs: Array = np.mean([teacher.net.outputs(rows) for teacher in teachers], axis=0)
        return to_probabilities(outputs / _TEMPERATURE) if classify else outputs

    cells = real.rows.shape[1] + real.targets.shape[1]
    count = min(max(_FEWEST_MADE_ROWS, 2 * len(real.rows)), _MOST_MADE_CELLS // cells)
    noise = teachers[0].penalty.noise / np.maximum(teachers[0].gains, 1)
    made = _rows_near(real.rows, count, noise, rng)
    answers = answers_to(real.rows)
    if not classify:
        answers += _LABELS_SHARE * (real.targets - answers)
    copies = max(1, count // 2 // len(answers))
    return TrainingSet(
        np.vstack([*[real.rows] * copies, made]), np.vstack([*[answers] * copies, answers_to(made)])
    )


def _rows_near(rows: Array, count: int, noise: Array, rng: Generator) -> Array:
    """Each lies on the way from a row to one of its neighbours, blurred by `noise`."""
    made = []
    for members in np.array_split(rng.permutation(len(rows)), -(-len(rows) // _NEIGHBOURHOOD)):
        block, share = rows[members], -(-count * len(members) // len(rows))
        distances = np.einsum("ij,ij->i", block, block) - 2 * block @ block.T
        known = min(_NEIGHBOURS, len(block))
        nearest = np.sort(np.argpartition(distances, known - 1, axis=1)[:, :known], axis=1)
        starts = np.arange(share) % len(block)
        ends = nearest[starts, rng.integers(known, size=share)]
        near = block[starts] + _REACH * rng.random((share, 1), REAL) * (block[ends] - block[starts])
        made.append(near + noise * rng.standard_normal(near.shape, REAL))
    return np.concatenate(made)
