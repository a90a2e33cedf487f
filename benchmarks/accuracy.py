"""Train within a fraction of a peer's cycles, and compare scores through the generated C on the test rows.

    python -m benchmarks.accuracy --data DIR [--seed S] [--write] [SET ...]

The peer is a one-hidden-layer MLP on CMSIS-NN int8. Its figures are recorded ones, from the same cycle model.
"""

import argparse
import os
import time
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import elmgen
from benchmarks import chart
from benchmarks.tables import DOCS, rewrite, table, verdict

TARGET = "stm32f4"
MOST_BEHIND = 0.015
MNIST_SCORE, MNIST_FLASH = 0.979, 40_000


class Result(NamedTuple):
    shape: str
    score: float
    cycles: float
    flash: int
    seconds: float = 0.0


# The peer, and our budget of mean cycles.
SETS = {
    "ccpp": (Result("4-16-1", 0.9447, 640, 572), 320),
    "concrete": (Result("8-64-1", 0.9186, 2850, 1640), 1425),
    "airfoil": (Result("5-32-1", 0.9278, 1376, 888), 688),
    "kin8nm": (Result("8-128-1", 0.9228, 5752, 2272), 1917),
    "pendigits": (Result("16-64-10", 0.9740, 5237, 3336), 2618),
    "letter": (Result("16-128-26", 0.9583, 16_120, 6804), 5373),
    "usps": (Result("256-64-10", 0.9357, 42_840, 18_984), 10_710),
    "mnist": (Result("784-128-10", 0.9798, 244_167, 106_340), 24_416),
}


def measure(path, budget, seed=0):
    """As `elmgen train PATH --target stm32f4 --entry fixed --max-mean-cycles BUDGET`, then measured."""
    data, start = elmgen.read_data(path), time.process_time()
    model = elmgen.train(data, elmgen.Auto(TARGET, max_mean_cycles=budget, entry="fixed", seed=seed))
    seconds = time.process_time() - start
    rows, labels = data.test.sample(data.test.n_rows)
    labels = model.classes_[labels] if data.test.classes else labels
    cost = elmgen.bench(model, TARGET, data=rows, rows=500)
    checked = elmgen.verify(model, TARGET, cost.precision, data=rows, y=labels, on=("host", "target"))
    if not checked:
        raise SystemExit(f"the C for {path} does not match the reference: {checked.checks}")
    score, entry = checked.distances[cost.precision].score, cost.entries[cost.entry]
    shape = f"{model.report['search']['model']['shape']} {cost.precision}"
    return Result(shape, score.get("accuracy", score.get("r2")), entry.mean, entry.flash, seconds)


def goals(results):
    """Each goal that these sets decide, and whether it is met."""
    leads = [ours.score - SETS[name][0].score for name, ours in results.items()]
    found = {
        "Every budget kept": all(ours.cycles <= SETS[name][1] for name, ours in results.items()),
        f"Mean score no lower than the peer's ({fmean(leads):+.4f})": fmean(leads) >= 0,
        f"None more than {MOST_BEHIND} lower ({min(leads):+.4f})": min(leads) >= -MOST_BEHIND,
    }
    if mnist := results.get("mnist"):
        met = mnist.score >= MNIST_SCORE and mnist.flash <= MNIST_FLASH
        found[f"MNIST at least {MNIST_SCORE} in at most {MNIST_FLASH:,} B"] = met
    return found


def markdown(results):
    header = ["Set", "Peer", "Ours", "Peer score", "Our score", "Peer cycles", "Budget", "Our cycles"]
    header += ["Faster", "Peer flash", "Our flash", "Training, CPU s"]
    rows = []
    for name, ours in results.items():
        peer, budget = SETS[name]
        scores = [f"{peer.score:.4f}", f"{ours.score:.4f}" + " (lower)" * (ours.score < peer.score)]
        cycles = [f"{count:,.0f}" for count in (peer.cycles, budget, ours.cycles)]
        rest = [
            f"{peer.cycles / ours.cycles:.1f}×",
            f"{peer.flash:,}",
            f"{ours.flash:,}",
            f"{ours.seconds:.0f}",
        ]
        rows.append([name, peer.shape, ours.shape, *scores, *cycles, *rest])
    verdicts = "\n".join(f"- {verdict(goal, met)}" for goal, met in goals(results).items())
    return f"{table(header, rows)}\n\n{verdicts}"


def draw(results, path):
    with chart.chart(path, 8, 1.1 + 0.36 * len(results)) as figure:
        speed, score = figure.subplots(1, 2, sharey=True)
        gains = [SETS[name][0].cycles / ours.cycles for name, ours in results.items()]
        leads = [100 * (ours.score - SETS[name][0].score) for name, ours in results.items()]
        speed.bar_label(speed.barh(list(results), gains, 0.6, color=chart.OURS), fmt="{:.1f}×", padding=3)
        bars = score.barh(
            list(results), leads, 0.6, color=[chart.OURS if x >= 0 else chart.PEER for x in leads]
        )
        score.bar_label(bars, fmt="{:+.2f}", padding=3)
        speed.set(title="Speed against an MLP on CMSIS-NN", xlabel="its modelled Cortex-M4 cycles ÷ elmgen's")
        score.set(title="Test score against the same MLP", xlabel="points of accuracy or R²; right is better")
        for axes, parity in ((speed, 1), (score, 0)):
            axes.axvline(parity, color=chart.INK, linewidth=0.8)
            axes.margins(x=0.18)
        score.use_sticky_edges = False
        score.tick_params(left=False)
        speed.invert_yaxis()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"by default all: {', '.join(SETS)}")
    parser.add_argument("--data", default=os.environ.get("ELMGEN_DATA"), help="the folder of .npz files")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help="rewrite the table and the chart of the docs")
    options = parser.parse_args()
    if not options.data or not SETS.keys() >= set(options.sets):
        parser.error(f"give --data or set ELMGEN_DATA, and choose sets from {', '.join(SETS)}")
    if options.write and options.sets:
        parser.error("the docs show every set, so --write takes none")
    results = {
        name: measure(Path(options.data, f"{name}.npz"), SETS[name][1], options.seed)
        for name in options.sets or SETS
    }
    print(markdown(results))
    if options.write:
        rewrite(DOCS / "search.md", {"accuracy": markdown(results)})
        draw(results, DOCS / "accuracy.svg")
    return 0 if all(goals(results).values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
