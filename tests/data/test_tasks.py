"""Whole-number labels: levels of a quantity are a regression, and class numbers and codes are classes."""

import numpy as np
import pytest

from elmgen import Linear, read_data

KILOS = range(11)


def straight(gain, noise):
    return lambda rng, value, rank: gain * value + rng.normal(0, noise, len(value))


def by_order(rng, value, rank):
    return rng.normal(4 * rank)


def scattered(rng, value, rank):
    return rng.normal(np.array([3, 24, 9, 0, 30, 15, 6, 27, 12, 21])[rank])


def tight(rng, value, rank):
    return rng.normal(np.array([0, 4, 7, 12, 15, -9])[rank], 0.01)


def falling(rng, value, rank):
    return 90 * value**-0.6 * rng.normal(1, 0.02, len(value))


def thermistor(rng, value, rank):
    return 32 * np.exp(-value / 25) + rng.normal(0, 0.05, len(value))


def failing(rng, value, rank):
    return np.where(rng.random(len(value)) < 0.05, 65535, rng.normal(3 * value, 4))


CASES = {
    "weights": (range(0, 1251, 250), "y", straight(2, 3), "regression"),
    "noisy weights": (range(0, 2001, 200), "y", straight(1, 150), "regression"),
    "three points": ((0, 500, 1000), "y", straight(2, 3), "regression"),
    "weights as weighed": ((0, 197, 503, 998, 2004), "y", straight(2, 3), "regression"),
    "concentrations": ((5, 10, 20, 50), "y", falling, "regression"),
    "baths": ((0, 20, 40, 60, 80), "y", thermistor, "regression"),
    "degrees": (range(18, 31), "y", straight(1, 0.4), "regression"),
    "kilos": (KILOS, "y", straight(400, 2), "regression"),
    "noisy kilos, so named": (KILOS, "Load (kg)", straight(4, 1), "regression"),
    "failed readings": (range(0, 501, 100), "y", failing, "regression"),
    "two values": ((0, 500), "grams", straight(2, 3), "classification"),
    "class numbers": (range(3), "y", by_order, "classification"),
    "many class numbers": (range(1, 11), "y", by_order, "classification"),
    "tight classes": (range(6), "y", tight, "classification"),
    "a class is absent": ((0, 1, 3, 4, 5), "y", straight(4, 1), "classification"),
    "clean classes, so named": (range(6), "gear", straight(400, 2), "classification"),
    "codes": ((100, 200, 404, 503), "y", by_order, "classification"),
    "a run of codes": (range(101, 106), "y", by_order, "classification"),
    "round codes": (range(10, 101, 10), "y", scattered, "classification"),
}


@pytest.mark.parametrize(("levels", "name", "reading", "task"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("repeats", [8, 60])
def test_the_task_of_whole_numbers(write, levels, name, reading, task, repeats):
    rng = np.random.default_rng(repeats)
    rank = rng.permutation(np.repeat(np.arange(len(levels)), repeats))
    value = np.array(levels)[rank]
    rows = zip(reading(rng, value, rank), rng.normal(size=len(rank)), value, strict=True)
    assert (
        read_data(write(f"a,b,{name}\n" + "".join(f"{a},{b},{y}\n" for a, b, y in rows))).train.task == task
    )


def test_a_calibration_in_python_answers_between_its_weights():
    grams = np.repeat(np.arange(0, 1001, 100), 5)
    counts = 80 + 4 * grams + np.random.default_rng(0).normal(size=len(grams))
    assert Linear().fit(counts[:, None], grams).predict([[80 + 4 * 250]]) == pytest.approx(250, abs=1)
