"""What the planner chooses, and what it says that will cost. Modelled cycles are counts, not timings."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from elmgen import ElmgenError, ElmgenWarning, bench, verify
from elmgen.backend.instruction_set import time_unit
from elmgen.runners.tools import Unavailable
from elmgen.targets import AARCH64, TARGETS
from tests.random_builds import CORES, estimated_and_measured, few_rows, random_options
from tests.random_models import random_model, shaped_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")


@pytest.fixture(scope="module")
def pixels():
    rng = np.random.default_rng(0)
    return shaped_model(rng, 256, [(16, False), (96, True)], 10, kind="pixels", classifier=True, active=0.25)


@pytest.mark.parametrize(
    ("target", "precision"),
    [
        ("stm32f4", "int8"),
        ("stm32f4", "int16"),
        ("stm32f4", "float"),
        ("rp2040", "int8"),
        ("stm32f1", "int16"),
        ("esp32c3", "int8"),
        ("atmega328p", "int8"),
    ],
)
def test_estimates_are_close_to_the_measurement(pixels, target, precision, need_core):
    need_core(TARGETS[target].core, "gcc")
    model, rows = pixels
    estimates = model.generate(target, precision).estimates
    for entry, measured in bench(
        model, target, precision, data=rows, rows=12, compiler="gcc"
    ).entries.items():
        # Floating point in software is quicker with a zero, as most of these inputs are.
        soft = entry == "real" and not TARGETS[target].core.fpu
        assert estimates[entry].mean_cycles == pytest.approx(measured.mean, rel=0.35 if soft else 0.15)
        assert estimates[entry].flash == pytest.approx(measured.flash, rel=0.08)
        assert estimates[entry].ram >= measured.ram + measured.stack


def test_skipping_pays_and_constant_time_gives_it_up(pixels, need_core):
    need_core(TARGETS["stm32f4"].core)
    model, rows = pixels
    skipping, constant = (
        bench(model, "stm32f4", "int8", data=rows, rows=20, constant_time=flag).entries["fixed"]
        for flag in (False, True)
    )
    assert skipping.mean < constant.mean < skipping.worst
    assert constant.worst == constant.mean


def test_optimizing_for_size_gives_less_flash(pixels, need_core):
    need_core(TARGETS["stm32f4"].core)
    fast, small = (
        bench(pixels[0], "stm32f4", "int8", rows=3, optimize=goal).entries["fixed"]
        for goal in ("speed", "size")
    )
    assert small.flash < fast.flash - 500


def test_a_wide_hidden_layer_needs_no_more_stack_than_a_narrow_one():
    narrow, wide = (shaped_model(np.random.default_rng(0), 16, [(n, True)], 4)[0] for n in (256, 1024))
    for precision in ("int8", "float"):
        ram = [model.generate("stm32f4", precision, constant_time=True).cost.ram for model in (narrow, wide)]
        assert ram[1] <= ram[0] + 16


@pytest.mark.parametrize("core", [core for core in CORES if time_unit(core)], ids=lambda core: core.name)
def test_the_upper_bound_is_never_low(core, need_core):
    need_core(core, None if core is AARCH64 else "gcc")
    first = 200_000 + 8 * list(CORES).index(core)
    precisions = ["int8", "int16", "float", "double" if core.has_double else "int8"]
    for seed in range(first + 4, first + 8):  # the last takes windows
        rng = np.random.default_rng(seed)
        options = random_options(rng) | {"format": "sources"}
        precision = precisions[(seed + seed // 8) % 4]
        _, bound, measured = estimated_and_measured(seed, CORES[core], precision, **options)
        assert (np.array(measured) <= bound).all(), (seed, precision, options)


def test_a_limit_is_measured_where_it_can_be_and_held_to_the_bound_elsewhere(pixels, need_core, monkeypatch):
    need_core(TARGETS["stm32f4"].core)
    model = pixels[0]
    free, cost = model.generate("stm32f4", "int8"), bench(model, "stm32f4", "int8").entries["fixed"]
    tight = {"max_cycles": int(cost.worst), "flash": cost.flash}
    assert model.generate("stm32f4", "int8", **tight).files == free.files
    for name, limit in tight.items():
        with pytest.raises(ElmgenError, match=f"{limit:,}"):
            model.generate("stm32f4", "int8", **{name: limit - 1})

    monkeypatch.setattr("elmgen.model.measure.compile_for", Mock(side_effect=Unavailable("no compiler")))
    for name, limit in tight.items():
        with pytest.raises(ElmgenError, match="upper bound"):
            model.generate("stm32f4", "int8", **{name: limit})
    small_chip = replace(TARGETS["stm32f4"], flash=free.cost.flash)
    with pytest.warns(ElmgenWarning, match="may not fit"):  # the user set no limit
        assert model.generate(small_chip, "int8").files == free.files
    bound = free.upper_bound
    assert (
        model.generate("stm32f4", "int8", max_cycles=bound.worst_cycles, flash=bound.flash).files
        == free.files
    )


def test_a_time_limit_names_each_function_that_it_covers():
    model = shaped_model(np.random.default_rng(0), 4, [(8, True)], 2)[0]
    with pytest.raises(ElmgenError, match="elm_predict with elm_novelty may take"):
        model.generate("stm32f4", "float", novelty=True, max_cycles=10)


def test_scaled_inputs_survive_the_vectoriser_of_gcc_for_rv32(need_core):
    need_core(TARGETS["rv32imc"].core, "gcc")
    with few_rows():
        assert verify(random_model(24)[0], "rv32imc", "int8", on=["target"], compiler="gcc")
