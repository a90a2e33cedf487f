"""Selection, the optimiser, shrinking and choice, each against an independent answer."""

from fractions import Fraction

import numpy as np
import pytest

from elmgen import ElmgenError
from elmgen.backend.costs import Cost
from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.training.algebra.gram import Gram
from elmgen.training.reservoir import Reservoir
from elmgen.training.search.choice import LINEAR, NETWORKS, Candidate, choose, frontier, impartial_choices
from elmgen.training.search.limits import Estimate, Limits
from elmgen.training.search.net import Net, to_probabilities
from elmgen.training.search.optimiser import Penalty, Schedule, descend
from elmgen.training.search.problem import Problem, Verdict
from elmgen.training.search.selection import greedy_order
from elmgen.training.search.shrinking import NARROWEST, Shrinker, with_projection
from elmgen.training.search.trainer import Trainer
from elmgen.training.search.tuning import tuned
from elmgen.units import parse_count, parse_seconds


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_greedy_order_matches_refitting_every_choice(rng):
    nodes = np.maximum(rng.standard_normal((200, 4)) @ rng.standard_normal((4, 30)) + rng.normal(size=30), 0)
    targets = np.sin(nodes[:, :2]) + rng.normal(0, 0.1, (200, 2))

    def error(columns):
        design = np.column_stack([np.ones(200), nodes[:, columns]])
        return np.linalg.lstsq(design, targets)[1].sum()

    expected = []
    for _ in range(10):
        expected.append(min(set(range(30)) - set(expected), key=lambda node: error([*expected, node])))
    assert greedy_order(Gram.of([np.hstack([nodes, targets])], 32), 30, 10, 0).tolist() == expected


def test_greedy_order_takes_a_twin_or_a_dead_node_last(rng):
    x = rng.standard_normal((100, 3))
    columns = np.column_stack([x[:, 0], x[:, 0], np.zeros(100), x[:, 1:], x @ [3, 2, 1]])
    order = greedy_order(Gram.of([columns], 6), 5, 5, 0)
    assert order[:3].tolist() == [0, 3, 4] and sorted(order[3:]) == [1, 2]


def test_descent_reaches_least_squares_through_collinear_inputs(rng):
    rows = (rng.standard_normal((500, 1)) + 0.03 * rng.standard_normal((500, 6))).astype(np.float32)
    weights = rng.standard_normal((6, 2)).astype(np.float32)
    net = descend(
        Net.drawn((6, 2), rng), rows, rows @ weights + 1, False, Schedule(800, 64, 0.05, Penalty(0)), rng
    )
    np.testing.assert_allclose(net.matrices[0], np.vstack([weights, [1, 1]]), atol=0.02)


def test_descent_learns_soft_probabilities(rng):
    rows = rng.standard_normal((2000, 2), np.float32)
    wanted = to_probabilities(np.column_stack([np.abs(rows[:, 0]), rows[:, 1], -rows[:, 1]]))
    net = descend(
        Net.drawn((2, 16, 16, 3), rng), rows, wanted, True, Schedule(600, 64, 0.02, Penalty(0)), rng
    )
    assert np.abs(to_probabilities(net.outputs(rows)) - wanted).mean() < 0.003


def test_tuning_fades_out_useless_inputs(rng):
    X = rng.standard_normal((400, 12))
    data = Dataset.from_arrays(X, np.abs(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, 0.1, 400))
    gains, _ = tuned(Trainer(Problem(with_blocks(data), Reservoir.of(data), 1, 0)), np.arange(400), "all")
    assert gains[3:].max() < 0.3 * gains[:3].min()


@pytest.mark.parametrize("classify", [False, True])
def test_shrinking_drops_what_is_redundant_and_keeps_the_function(rng, classify):
    rows = rng.standard_normal((1000, 10), np.float32)
    first, last = Net.drawn((10, 6, 3), rng).matrices
    first[:-1] = first[:-1, :4] @ rng.standard_normal((4, 6)) / 2
    doubled = Net((np.hstack([first, 2 * first]), np.vstack([last[:-1] / 2, last[:-1] / 4, last[-1]])))
    wide = with_projection(doubled)
    shrinker, wanted = Shrinker(wide, rows, classify, rng), Net((first, last)).outputs(rows)

    def error(widths):
        return np.std(shrinker.cut(widths).outputs(rows) - wanted) / wanted.std()

    path = list(shrinker.path(sum))
    assert wide.widths == (10, 12) and (4, 6) in path and path[-1] == (NARROWEST, NARROWEST)
    assert error((4, 6)) < 0.01 < error((4, 4))


def candidate(kind, cycles, losses):
    estimate = Estimate(str(cycles), cycles, Cost(cycles, cycles, 0, 0), "int8", True)
    return Candidate(kind, Verdict(losses, losses[:, None], 1.0), estimate, list)


def rows(count, **options):
    return with_blocks(Dataset.from_arrays(np.zeros((count, 1)), np.zeros(count), **options))


def test_choice_takes_the_cheapest_within_noise_or_with_a_budget_the_best(rng):
    base = rng.exponential(size=2000)
    poor, near, best = (
        candidate("selected ELM", *each) for each in ((1, 2 * base), (2, 1.01 * base), (3, base))
    )
    assert choose([poor, near, best], False, rows(2000)) is near
    assert choose([poor, near, best], True, rows(2000)) is best
    assert frontier([best, candidate(LINEAR, 4, 3 * base), near, poor]) == [poor, near, best]


def test_a_narrower_student_needs_more_than_noise_to_beat_a_wider_one(rng):
    base = rng.exponential(size=2000)
    narrow = candidate(NETWORKS[0], 10, base)
    unlucky = candidate(NETWORKS[0], 20, 1.01 * rng.permutation(base))
    assert choose([narrow, unlucky, candidate(NETWORKS[0], 30, 1.5 * base)], True, rows(2000)) is unlucky


def test_the_score_of_a_choice_among_equals_is_not_that_of_the_luckiest(rng):
    held = rows(100)
    lucky, impartial = [], []
    for _ in range(20):
        equals = [candidate("selected ELM", 1, rng.exponential(size=100)) for _ in range(40)]
        lucky.append(choose(equals, True, held).loss)
        choices = impartial_choices(equals, True, held, 0)
        impartial.append(np.mean([chosen.verdict.losses[own] for own, chosen in choices]))
    assert np.mean(lucky) < 0.85 and np.mean(impartial) == pytest.approx(1, abs=0.08)


def test_a_few_rows_that_every_model_gets_wrong_decide_nothing(rng):
    base, wild = rng.exponential(size=2000), np.arange(2000) % 400 == 0
    dull, good, fine = (
        candidate("selected ELM", cycles, np.where(wild, far, share * base))
        for cycles, share, far in ((1, 3, 500), (2, 1.5, 5000), (3, 1, 9000))
    )
    assert dull.loss < fine.loss
    assert choose([dull, good, fine], False, rows(2000)) is fine


def test_a_model_that_alone_goes_wild_on_a_few_rows_loses(rng):
    base, wild = rng.exponential(size=2000), np.arange(2000) % 400 == 0
    steady = [candidate("selected ELM", cycles, 1.5 * base) for cycles in (2, 3)]
    erratic = candidate("selected ELM", 1, np.where(wild, 9000, base))
    assert choose([erratic, *steady], False, rows(2000)) is steady[0]


def test_a_lead_that_rests_on_one_block_is_noise(rng):
    base, groups = rng.exponential(size=2000), np.arange(2000) // 400
    plain, lucky = candidate(LINEAR, 1, base), candidate("selected ELM", 2, base * np.where(groups, 1, 0.7))
    assert choose([plain, lucky], False, rows(2000)) is lucky
    assert choose([plain, lucky], False, rows(2000, groups=groups)) is plain


def test_budgets_as_people_write_them():
    limits = Limits.parsed("stm32f4", "16K", 512, "9000", "1.5k", "50us")
    assert limits.budget == {"flash": 16384, "ram": 512, "worst_cycles": 8400, "mean_cycles": 1500}
    assert {parse_seconds(time) for time in ("50 µs", "0.05ms", "50000ns", 50e-6)} == {Fraction(1, 20_000)}
    assert parse_count("4.35k") == 4350


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_flash": "16K"}, "needs a --target"),
        ({"target": "host", "max_cycles": 100}, "cannot foretell"),
        ({"target": "cortex-m4", "max_latency": "1ms"}, "has no clock"),
        ({"target": "esp32c3", "max_latency": "1ms"}, "instructions"),
        ({"target": "stm32f4", "max_latency": "50"}, "with its unit"),
        ({"target": "stm32f4", "max_cycles": -5}, "not a number of cycles"),
        ({"target": "stm32f4", "max_ram": "lots"}, "not a size"),
        ({"target": "stm32f5"}, "Did you mean"),
    ],
)
def test_bad_budgets(options, message):
    with pytest.raises(ElmgenError, match=message):
        Limits.parsed(**options)
