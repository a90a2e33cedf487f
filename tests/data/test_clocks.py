"""A column in order is kept if the target is a function of it, and left out if it only indexes the rows."""

import io

import numpy as np
import pytest
from scipy.signal import lfilter

from elmgen import ElmgenError, read_data


def drift(rng, n):
    return lfilter([0.25], [1, -0.97], rng.normal(size=n + 200))[200:]


def unit(x):
    return (x - x.min()) / np.ptp(x)


def noisy(curve, noise=0.02):
    return lambda rng, x, a: curve(unit(x)) + rng.normal(0, noise, len(x))


def count(rng, n):
    return np.arange(n)


def sorted_normal(rng, n):
    return np.sort(rng.normal(size=n))


def sorted_uniform(rng, n):
    return np.sort(rng.uniform(size=n))


def thrice(rng, n):
    return np.arange(n) % (n // 3)


def jittered(rng, n):
    return np.cumsum(rng.integers(80, 121, n) + 9000 * (rng.random(n) < 0.01))


def wandering(rng, x, a):
    return a + drift(rng, len(x))


def unrelated(rng, x, a):
    return a + rng.normal(0, 0.3, len(x))


def in_turn(rng, x, a):
    classes = np.unique(x, return_inverse=True)[1] * 3 // len(x)
    a += classes
    return classes


def witnessed(rng, x, a):
    a += 4 * x
    return x > 0.6


INPUTS = {
    "line": ("n", count, noisy(lambda u: u)),
    "noisy line": ("t", count, noisy(lambda u: u, 0.2)),
    "exact curve": ("ticks", count, noisy(lambda u: u**3, 0)),
    "decay": ("time", count, noisy(lambda u: np.exp(-6 * u))),
    "wave": ("step", count, noisy(lambda u: np.sin(12 * u))),
    "resonance": ("hz", count, noisy(lambda u: 1 / (1 + 400 * (u - 0.4) ** 2))),
    "a sharp resonance": ("hz", count, noisy(lambda u: 1 / np.hypot(1 - 6 * u**2, u / 12), 0.002)),
    "one of two": ("duty", count, lambda rng, x, a: a + unit(x) + rng.normal(0, 0.1, len(x))),
    "with failed readings": (
        "duty",
        count,
        lambda rng, x, a: np.where(
            rng.random(len(x)) < 0.03, 999.9, a + unit(x) + rng.normal(0, 0.1, len(x))
        ),
    ),
    "a product": ("duty", count, lambda rng, x, a: a * (unit(x) - 0.5) + rng.normal(0, 0.05, len(x))),
    "with slight drift": ("n", count, lambda rng, x, a: unit(x) + drift(rng, len(x)) / 50),
    "repeated": ("i", thrice, noisy(lambda u: np.sin(5 * u))),
    "gigahertz": ("f", lambda rng, n: np.linspace(1.5e9, 1.6e9, n), noisy(np.sqrt)),
    "threshold": ("duty", count, lambda rng, x, a: unit(x) + a / 8 > 0.6),
    "in no order": ("ticks", lambda rng, n: rng.integers(31000, 59000, n), noisy(lambda u: u, 1)),
    "a named index": ("index", lambda rng, n: rng.uniform(1.3, 1.6, n), noisy(lambda u: u, 0.5)),
    "a drain current": ("Id", lambda rng, n: rng.uniform(0, 5, n), unrelated),
    "nitric oxide": ("NO", lambda rng, n: rng.integers(200, size=n), unrelated),
    "gigahertz in no order": (
        "f",
        lambda rng, n: rng.uniform(1.8e9, 1.9e9, n),
        lambda rng, x, a: a + unit(x) + rng.normal(0, 0.1, len(x)),
    ),
    "shuffled sweep": ("duty", lambda rng, n: rng.permutation(n), noisy(lambda u: u**2)),
    "sorted": ("x", sorted_normal, noisy(lambda u: np.sin(30 * u))),
    "sorted, idle": ("x", sorted_uniform, unrelated),
    "sorted, a step": ("x", sorted_uniform, noisy(lambda u: 1.0 * (u > 0.3))),
    "sorted, classes": ("x", sorted_uniform, lambda rng, x, a: x > 0.4),
    "sorted, with a witness": ("x", sorted_uniform, witnessed),
    "sorted, levels": (
        "adc",
        lambda rng, n: np.sort(rng.normal(100 * count(rng, n) % 1100)),
        lambda rng, x, a: x.round(-2),
    ),
    "a rounded line": ("n", count, lambda rng, x, a: (30 * unit(x)).round()),
    "battery": ("v", lambda rng, n: np.linspace(4, 3, n) + rng.normal(0, 0.02, n), wandering),
}
CLOCKS = {
    "idle": ("zaehler", count, unrelated),
    "wandering": ("k", count, wandering),
    "a random walk": ("k", count, lambda rng, x, a: a + np.cumsum(rng.normal(size=len(x)))),
    "jitter and gaps": ("tk", jittered, wandering),
    "coarse": ("tk", lambda rng, n: np.arange(n) // 4, wandering),
    "counting down": ("left", lambda rng, n: 5000 - np.arange(n), wandering),
    "wrapping": ("pkt", thrice, wandering),
    "classes in turn": ("tk", jittered, in_turn),
    "events": ("at", lambda rng, n: np.cumsum(rng.exponential(size=n)), in_turn),
    "sorted by the target": ("k", count, lambda rng, x, a: np.sort(a)),
    "shuffled numbers": ("k", lambda rng, n: rng.permutation(n), unrelated),
    "shuffled classes": ("k", lambda rng, n: rng.permutation(n), in_turn),
    "shuffled Unix times": ("at", lambda rng, n: 1.7e9 + rng.integers(0, 1e6, n), unrelated),
    "a date and a slight trend": ("timestamp", count, lambda rng, x, a: a + unit(x)),
}


def table(case, n, seed):
    name, column, target = case
    rng, text = np.random.default_rng(seed), io.StringIO()
    x, a = column(rng, n), rng.normal(size=n)
    y = target(rng, x, a)
    np.savetxt(text, np.c_[x, a, y], "%.12g", ",", header=f"{name},a,y", comments="")
    return text.getvalue()


@pytest.mark.parametrize("case", INPUTS.values(), ids=INPUTS)
@pytest.mark.parametrize("n", [300, 6000])
def test_an_input_is_kept(write, case, n):
    assert read_data(write(table(case, n, 0))).train.input_names == (case[0], "a")


@pytest.mark.parametrize("case", CLOCKS.values(), ids=CLOCKS)
@pytest.mark.parametrize("n", [600, 6000])
def test_a_clock_is_left_out(write, case, n):
    assert read_data(write(table(case, n, 0))).train.input_names == ("a",)


def test_both_loops_of_a_grid_are_kept(write):
    rows = (f"{u},{v},{np.sin(u / 6) * np.cos(v / 6)}\n" for u in range(40) for v in range(40))
    assert read_data(write("u,v,y\n" + "".join(rows))).train.input_names == ("u", "v")


def test_a_row_number_goes_and_the_sweep_beside_it_stays(write):
    rows = (f"{i + 1},{5 * i},{i * i % 7},{i**1.5}\n" for i in range(60))
    assert read_data(write("n,duty,a,y\n" + "".join(rows))).train.input_names == ("duty", "a")


def test_a_clock_that_starts_again_with_each_file(write):
    files = [write(table(CLOCKS["wandering"], 300, seed), f"{seed}.csv") for seed in range(4)]
    assert read_data(files).train.input_names == ("a",)


def test_classes_that_follow_one_even_column_and_no_other_are_ambiguous(write):
    path = write(table(("duty", count, lambda rng, x, a: x > 60), 100, 0))
    with pytest.raises(ElmgenError, match=r"--drop.*--features"):
        read_data(path)
    assert read_data(path, features="duty,a").train.n_inputs == 2
