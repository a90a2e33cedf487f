"""A trial of the differential campaign: a random model, build and compiler, held to the reference."""

import random
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from elmgen import ElmgenError, verify
from elmgen.backend.costs import CostTable
from elmgen.model.measure import firmware_cost
from elmgen.targets import AARCH64, ANY, AVR, HOST, TARGETS
from tests.random_models import STRICT, odd_model, random_model

LEVELS = ("-O0", "-O1", "-O2", "-O2", "-Os", "-O3", "-Ofast")
CORES = {target.core: name for name, target in reversed(TARGETS.items())}
SANITIZE = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@contextmanager
def few_rows():
    """Makes `verify` quick. Many models with a few rows each find more than a few models with many."""
    fewer = {"_EMULATED_BUDGET": 400_000, "_MOST_EMULATED_ROWS": 60, "_SCATTERED_ROWS": 30}
    with patch.multiple("elmgen.verification.parity", **fewer):
        yield


def perturbed(seed):
    """Makes the planner take plans that it would pass over, by scaling the time of each at random."""
    exact = CostTable.time

    def time(table, counts):
        found = exact(table, counts)
        return found * random.Random(f"{seed} {found}").lognormvariate(0, 0.5)

    return patch.object(CostTable, "time", time)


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
    options, perturb = random_options(rng), rng.random() < 0.5
    try:
        most_weights = 1500 if core is AVR else pick(rng, [1000, 4000, 12_000])
        model, rows = (odd_model if seed % 3 == 0 else random_model)(seed, most_weights)
        if isinstance(model.variants.attempt(precision), str):
            precision = "double" if isinstance(model.variants.attempt("float"), str) else "float"
        if options.get("learn") and model.program.layers[-1].n_inputs > (17 if core is AVR else 65):
            del options["learn"]
        with perturbed(seed) if perturb else nullcontext(), few_rows():
            how = {"compiler": compiler, "flags": [*flags, *STRICT], "seed": seed, "data": rows[:12]}
            place = "host" if sanitized and core not in (ANY, HOST) else "target"
            report = verify(model, target, precision, on=[place], **how, **options)
    except ElmgenError as error:
        return [f"refused: {error}"]
    [check] = report.checks
    assert check.outcome != "failed", f"{report.problem}\n{compiler} {flags} {options}"
    if check.outcome == "not run":
        return [f"not run: {check.reason}"]
    words = [
        "compared",
        check.core,
        precision,
        check.compiler,
        *flags,
        *options,
        *["perturbed costs"] * perturb,
    ]
    return words + list({type(op).__name__ for op in model.variants[precision].program.ops})


def estimated_and_measured(seed, target, precision, **options):
    """The estimate, the upper bound and the measurement of a random model's build."""
    slow = TARGETS[target].core is AVR or not precision.startswith("int")
    model, rows = random_model(seed, 1500 if slow else 12_000)
    if precision.startswith("int") and seed % 3:
        model = replace(model, entry="fixed")
    if options.get("learn") and model.program.layers[-1].n_inputs > 17:
        del options["learn"]
    built = model.generate(target, precision, check_fit=False, **options)
    with patch("elmgen.model.measure.MOST_ROWS", 6):
        return built.cost, built.upper_bound, firmware_cost(built, rows, timed=True)
