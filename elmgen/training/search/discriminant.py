"""Turning a least-squares classifier into a discriminant analysis of its own scores.

Least squares shrinks the score of a rare class so far that it never wins, even where the score tells the
class apart perfectly. Gaussians with a shared covariance put the boundary back between the classes.
"""

import numpy as np

from elmgen.data.dataset import Dataset
from elmgen.ir import Program
from elmgen.ops import Dense

_BLOCK_ROWS = 4096
_LEAST_VARIANCE = 1e-9  # of the scores: they sum to one, and a perfect fit leaves them none


def discriminant(program: Program, data: Dataset) -> Program:
    """`program` was fitted to the class indicators of `data`."""
    counts = np.bincount(data.labels, minlength=data.n_outputs)
    sums, products = np.zeros((2, data.n_outputs, data.n_outputs))
    for rows, labels in data.blocks(_BLOCK_ROWS):
        scores = program.evaluate(rows)
        np.add.at(sums, labels, scores)
        products += scores.T @ scores
    means = sums / np.maximum(counts, 1)[:, None]
    covariance = (products - means.T @ sums) / data.n_rows
    centred = means - sums.sum(axis=0) / data.n_rows
    weights = np.linalg.solve(covariance + _LEAST_VARIANCE * np.eye(len(means)), centred.T).T
    weights[counts == 0] = 0
    bias = np.log(np.maximum(counts, 0.5) / data.n_rows) - (weights * (means - centred / 2)).sum(axis=1)
    # What all the scores share decides nothing, but would take bits from int8 weights.
    weights, bias = weights - weights.mean(axis=0), bias - bias.mean()
    return Program((*program.ops, Dense(weights, bias)))
