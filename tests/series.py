"""Made-up logs."""

import numpy as np
from scipy.signal import lfilter


def drifting(rows, columns, seed=0, keep=0.98):
    """Columns of deviation 1, in which each row keeps that share of the one before."""
    noise = np.random.default_rng(seed).normal(size=(rows + 500, columns))
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], noise, axis=0)[500:]


def write_table(path, rows):
    """The columns are x0, x1, ... and y."""
    names = [*(f"x{i}" for i in range(rows.shape[1] - 1)), "y"]
    np.savetxt(path, rows, "%.10g", ",", header=",".join(names), comments="")
    return path
