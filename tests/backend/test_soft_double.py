"""Sums that libgcc's software addition for Arm rounds wrongly."""

import numpy as np
import pytest

from elmgen.backend.emit import runtime_files
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.targets import M3, M4
from tests.random_models import STRICT

SOURCE = """#define ELMGEN_DOUBLE
#include "elmgen_real.h"
int sums(const double *x, double *y);
int sums(const double *x, double *y)
{
    y[0] = elmgen_add(x[0], x[1]);
    y[1] = elmgen_add(x[1], x[0]);
    y[2] = elmgen_sub(x[0], x[1]);
    return 0;
}
"""


@pytest.mark.parametrize(("core", "level"), [(M4, "-O2"), (M3, "-Ofast")])
def test_a_sum_just_below_a_power_of_two_is_rounded_right(core, level, need_core):
    need_core(core, "gcc")
    rng, n = np.random.default_rng(0), 1500
    small = rng.uniform(1, 2, n) * 2.0 ** -rng.choice([32, 33, 33, 33, 34], n)
    # The sum lands well below the power of two, or within a few units of it.
    large = np.where(rng.random(n) < 0.5, 1, 1 + small + rng.integers(-2, 3, n) * 2.0**-52)
    x = np.c_[large, small] * rng.choice([-1, 1], (n, 2)) * 2.0 ** rng.integers(-900, 900, (n, 1))
    files = runtime_files(["elmgen_real.h"]) | {"sums.c": SOURCE}
    with compile_for(core, files, compiler="gcc", flags=[level, *STRICT]) as machine:
        found = machine.call(Function("sums", "float64", 2, "float64", 3), x).values
    assert np.array_equal(found, np.c_[x.sum(axis=1), x.sum(axis=1), x[:, 0] - x[:, 1]])
