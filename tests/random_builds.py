"""A trial of the differential campaign: a random model, build and compiler, held to the reference."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from elmgen import ElmgenError, verify
from elmgen.codegen.tally import prices_for
from elmgen.targets import AARCH64, ANY, AVR, HOST, TARGETS
from tests.random_models import STRICT, odd_model, random_model

LEVELS = ("-O0", "-O1", "-O2", "-O2", "-Os", "-O3", "-Ofast")
CORES = {target.core: name for name, target in reversed(TARGETS.items())}
SANITIZE = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@contextmanager
def few_rows():
    """Makes `verify` quick. Many models with a few rows each find more than a few models with many."""
    fewer = {"_EMULATED_BUDGET": 400_000, "_MOST_EMULATED_ROWS": 60, "_SCATTERED_ROWS": 30}
    with patch.multiple("elmgen.proof.parity", **fewer), patch("elmgen.proof.additions._BUDGET", 1_000_000):
        yield


def shaken(prices, rng):
    """Prices under which the planner takes plans that it would pass over today."""
    return replace(prices, cycles={name: p * rng.lognormal(0, 0.7) for name, p in prices.cycles.items()})


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def random_options(rng):
    options = {"optimize": "size", "constant_time": True, "self_test": True, "learn": True, "novelty": True}
    options |= {"format": pick(rng, ["header", "arduino"]), "name": "gas"}
    return {name: value for name, value in options.items() if rng.random() < 0.14}


def build_trial(seed):
    """What was tried, as words to count. Anything wrong is an exception."""
    rng = np.random.default_rng([seed, 3])
    target = pick(rng, [*CORES.values(), "stm32f4", "stm32f4", "rp2040", "atmega328p"])
    core = TARGETS[target].core
    precision = pick(rng, ["int8", "int8", "int16", "float", "double" if core.has_double else "int16"])
    sanitized = rng.random() < 0.08
    compiler = "gcc" if core is AVR or sanitized else pick(rng, ["gcc", "clang"])
    compiler = None if core is AARCH64 and compiler == "gcc" else compiler  # or ziglang, in its absence
    flags = [*SANITIZE] if sanitized else [pick(rng, LEVELS)]
    flags += ["-fno-omit-frame-pointer"] * (rng.random() < 0.2) + [pick(rng, ["-std=c99", "-std=gnu11"])]
    options, shake = random_options(rng), rng.random() < 0.5
    try:
        most_weights = 1500 if core is AVR else pick(rng, [1000, 4000, 12_000])
        model, rows = (odd_model if seed % 3 == 0 else random_model)(seed, most_weights)
        if isinstance(model.variants.attempt(precision), str):
            precision = "double" if isinstance(model.variants.attempt("float"), str) else "float"
        if options.get("learn") and model.program.layers[-1].n_inputs > (17 if core is AVR else 65):
            del options["learn"]
        prices = prices_for(core, precision)
        with (
            patch("elmgen.model.build.prices_for", return_value=shaken(prices, rng) if shake else prices),
            few_rows(),
        ):
            how = {"compiler": compiler, "flags": [*flags, *STRICT], "seed": seed, "data": rows[:12]}
            place = "host" if sanitized and core not in (ANY, HOST) else "target"
            report = verify(model, target, precision, on=[place], **how, **options)
    except ElmgenError as error:
        return [f"refused: {error}"]
    [check] = report.checks
    assert check.outcome != "failed", f"{report.problem}\n{compiler} {flags} {options}"
    if check.outcome == "not run":
        return [f"not run: {check.reason}"]
    words = ["compared", check.core, precision, check.compiler, *flags, *options, *["shaken prices"] * shake]
    return words + list({type(op).__name__ for op in model.variants[precision].program.ops})
