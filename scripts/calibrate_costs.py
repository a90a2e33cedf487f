"""Fit the prices in elmgen/codegen/prices.json to measured builds of random models.

Run it from the top of the checkout after changing a template, a kernel or an event:

    python -m scripts.calibrate_costs [--only "cortex-m4 fixed"]

With --check it changes nothing, and reports how far the estimates are from `bench` on other models.
"""

import argparse
import json
import re
import warnings
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.resources import files
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from elmgen.codegen.estimate import inventories
from elmgen.codegen.inventory import Inventory
from elmgen.codegen.planner import make_plan
from elmgen.codegen.tally import Prices, price_key, prices_for, totals
from elmgen.proof.additions import Additions
from elmgen.proof.machine import Function
from elmgen.proof.machines import compile_for
from elmgen.targets import TARGETS
from tests.random_builds import shaken
from tests.random_models import random_model

PRICE_LIST = Path(str(files("elmgen.codegen") / "prices.json"))
SHARE_OF_MODELS = {"int8": 1.0, "float": 0.6, "double": 0.3}
FRAME_MARGIN = 1.25
PULL = 0.04
# Roughly how many instructions an event takes on a 32-bit core with an FPU. The first match counts.
NOMINAL = {
    r"^window\.float": 1,
    r"^cache": 0.5,
    r"^window\.(spread|ratio|band|logarithm)": 50,
    r"^window\.(library|channel|level|butterfly|segment|unfold)": 28,
    r"^window\.(radix4|taper|feature|rescan|quantize$)": 19,
    r"^window\.(take|quantize|radix2|shape)": 11,
    r"^window\.": 6,
    r"entry$(?<!\.entry)|entry\.real|^block|^list$": 40,
    r"(learn|distance)\.(update|predict|call|softmax)|entry\.novelty": 80,
    r"learn\.pivot": 70,
    r"learn\.(rotate|mac|feature)|distance\.(value|row|mac|project)": 11,
    r"learn\.(solve|word)": 6,
    r"quad\d+\.cell": 110,
    r"avr\dw?\.cell|quad\d+\.(relu|resume)": 24,
    r"unrolled\.(int|spill|sum)": 2,
    r"lanes\.cell|\.lanes": 28,
    r"(pair8|real2|rows16)\.(relu|resume)|quantize(\.flat)?$|normalize(\.unusual|\.flat)?$": 10,
    r"real2\.cell|finish|terms|output(\.flat)?$|admit\.range": 6,
    r"\.input|loads|lookup|nonzero|^scan.bytes$|\.vector|gain|offset": 1.3,
    r"": 3.5,
}


class Sample(NamedTuple):
    inventory: Inventory
    unit: str
    mean: float
    worst: float | None
    flash: int
    stack: int
    added: bool = False
    """Whether `--learn` or `--novelty` added the entry point."""


def measure(target_name: str, precision: str, seed: int, explore: bool) -> list[Sample]:
    warnings.simplefilter("ignore")
    target, rng = TARGETS[target_name], np.random.default_rng([seed, 1])
    small = target.core.isa == "avr"
    model, rows = random_model(seed, (2000 if small else 12_000) // (1 if precision == "int8" else 3))
    if small and model.schema.n_inputs > 130:
        return []
    if precision == "int8" and rng.random() < 0.4:
        precision = "int16"
    goal = "size" if rng.random() < 0.1 else "speed"
    options = {"optimize": goal, "constant_time": rng.random() < 0.1}
    if seed % 6 == 1:  # these are never shaken below
        learns = model.program.layers[-1].n_inputs <= (26 if small else 65)
        options |= {"learn": learns, "novelty": not precision.startswith("int")}
    build = model.generate(target, precision, check_fit=False, **options)
    if explore:
        # Plans that today's prices would not choose must be measured too, or a wrong price would stay.
        setting = build.plan.setting
        vars(build)["plan"] = make_plan(build.program, replace(setting, prices=shaken(setting.prices, rng)))
    rows = rows[:: len(rows) // 16].astype(float)
    unusual = np.outer([1e30, -1e30], np.ones(rows.shape[1]))
    skips = any(getattr(stage, "skip", None) for stage in build.plan.stages)
    samples = []
    additions, listed = Additions.of(model, precision, build.options), inventories(build.plan)
    with compile_for(target.core, build.files | additions.files) as machine:
        typical = rows[:4].astype(np.float64 if precision == "double" else np.float32)
        for entry, found, _ in additions.measure([machine], typical, typical[:1]):
            samples.append(
                Sample(listed.pop(entry), found.unit, found.mean, None, found.flash, found.stack, True)
            )
        for entry, inventory in listed.items():
            x = np.vstack([rows, unusual]).astype(np.float64 if precision == "double" else np.float32)
            x = build.program[:1].run(x).values if entry == "fixed" else x
            out = np.int32 if entry == "fixed" else x.dtype
            found = machine.measure(
                Function(build.function(entry), x.dtype, x.shape[1], out, build.program.n_outputs), x
            )
            mean, worst = found.costs[: len(rows)].mean(), None if skips else found.costs.max()
            samples.append(Sample(inventory, found.unit, mean, worst, found.flash, found.stack))
    return samples


def fit(equations: list[tuple[dict[str, float], float, float]], per_instruction: float) -> dict[str, float]:
    """The prices with the least relative error. Each equation is (counts, value, scale).

    Many events only occur together, so each price is also drawn toward its nominal size, and toward the
    prices of its close relatives.
    """
    names = sorted({name for counts, _, _ in equations for name, count in counts.items() if count})
    matrix = np.array([[counts.get(name, 0) / scale for name in names] for counts, _, scale in equations])
    wanted = np.array([value / scale for _, value, scale in equations])
    nominal = per_instruction * np.array([nominal_instructions(name) for name in names])
    families = np.unique([name.removesuffix(".flat") for name in names], return_inverse=True)[1]
    factors = np.hstack([np.eye(families.max() + 1)[families], 0.4 * np.eye(len(names))])

    def prices(logs: np.ndarray) -> np.ndarray:
        return nominal * np.exp(np.clip(factors @ logs, -20, 20))

    def residuals(logs: np.ndarray) -> np.ndarray:
        return np.concatenate([matrix @ prices(logs) - wanted, PULL * np.arcsinh(logs)])

    def jacobian(logs: np.ndarray) -> np.ndarray:
        return np.vstack([(matrix * prices(logs)) @ factors, np.diag(PULL / np.hypot(1, logs))])

    best = least_squares(residuals, np.zeros(factors.shape[1]), jacobian, max_nfev=200).x
    return dict(zip(names, prices(best).round(2).tolist(), strict=True))


def nominal_instructions(name: str) -> float:
    return next(size for pattern, size in NOMINAL.items() if re.search(pattern, name)) * (1 + ("64" in name))


def fit_in_turn(
    equations: list[tuple[dict[str, float], float, float]], per_instruction: float
) -> dict[str, float]:
    """Ordinary builds first, so that the rougher events of windows and additions cannot bend their prices."""
    prices = fit([equation for equation in equations if is_ordinary(equation[0])], per_instruction)
    remaining = [
        (
            {name: count for name, count in counts.items() if name not in prices},
            value - sum(prices.get(name, 0) * count for name, count in counts.items()),
            scale,
        )
        for counts, value, scale in equations
        if not is_ordinary(counts)
    ]
    return prices | (fit(remaining, per_instruction) if remaining else {})


def is_ordinary(names: Iterable[str]) -> bool:
    return not any(re.match(r"window|learn|distance|entry\.novelty", name) for name in names)


def fitted_prices(samples: list[Sample], before: Prices) -> Prices:
    """An event that no sample holds keeps the price that it had before."""
    times = [(totals(s.inventory.events, "mean"), s.mean, s.mean) for s in samples]
    times += [(totals(s.inventory.events, "worst"), s.worst, 2 * s.worst) for s in samples if s.worst]
    sizes = [
        (totals(s.inventory.events, "copies"), s.flash - s.inventory.table_bytes, s.flash) for s in samples
    ]
    frames = max(s.stack - s.inventory.array_bytes for s in samples if not s.added)
    unit = samples[0].unit
    return Prices(
        {**before.cycles, **fit_in_turn(times, 1)},
        {**before.code, **fit_in_turn(sizes, 3)},
        int(frames * FRAME_MARGIN) + 8,
        None if unit == "ns" else unit,
    )


def report(key: str, samples: list[Sample], prices: Prices) -> str:
    time = np.abs([prices.time(s.inventory.events) / s.mean - 1 for s in samples])
    size = np.abs(
        [(prices.size(s.inventory.events) + s.inventory.table_bytes) / s.flash - 1 for s in samples]
    )
    short = sum(s.stack > s.inventory.array_bytes + prices.frames for s in samples)
    cells = [
        f"{np.median(e):.1%} | {e.max():.1%} | {np.mean(e <= most):.0%}"
        for e, most in ((time, 0.15), (size, 0.05))
    ]
    return f"| {key} | {len(samples)} | {' | '.join(cells)} | {short} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", default=[], help="part of a key of the price list")
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    jobs = {
        price_key(target.core, precision): (target, precision, int(share * arguments.models))
        for target in TARGETS.values()
        for precision, share in SHARE_OF_MODELS.items()
        if precision != "double" or target.core.has_double
    }
    print("| Core | Entries | Time: median | worst | in 15% | Flash: median | worst | in 5% | RAM low |")
    for key, (target, precision, count) in jobs.items():
        if arguments.only and not any(part in key for part in arguments.only):
            continue
        seeds = np.arange(count) + 100_000 * arguments.check
        explore = (seeds % 3 == 0) & (not arguments.check)
        with ProcessPoolExecutor(arguments.jobs) as pool:
            found = pool.map(measure, repeat(target.name), repeat(precision), seeds.tolist(), explore)
            samples = [sample for group in found for sample in group]
        prices = prices_for(target.core, precision)
        prices = prices if arguments.check else fitted_prices(samples, prices)
        for ordinary, title in ((True, key), (False, f"{key}, windows and additions")):
            if part := [s for s in samples if is_ordinary(e.name for e in s.inventory.events) == ordinary]:
                print(report(title, part, prices), flush=True)
        if not arguments.check:
            listed = json.loads(PRICE_LIST.read_text()) | {key: vars(prices)}
            lines = (f"{json.dumps(name)}: {json.dumps(listed[name])}" for name in sorted(listed))
            PRICE_LIST.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
