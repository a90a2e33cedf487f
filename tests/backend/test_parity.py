"""Random models give the reference's bits on every core, without a warning or undefined behaviour."""

from dataclasses import replace

import numpy as np
import pytest

from elmgen import verify
from elmgen.ir import PRECISIONS
from elmgen.ops.dense.input_stationary import input_stationary
from elmgen.ops.dense.output_stationary import output_stationary
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.targets import ANY, TARGETS
from tests.random_builds import CORES, SANITIZE, build_trial
from tests.random_models import STRICT, random_model, shaped_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

LEVELS = ("-O0", "-O1", "-O2", "-Os", "-O3", "-Ofast")
FAMILIES = ("stm32f4", "rp2040", "stm32f1", "esp32c3", "atmega328p", "host", "generic")


def precision_for(target, seed):
    precision = ("int8", "float", "int16", "int8", "double")[seed % 5]
    return "int16" if precision == "double" and not TARGETS[target].core.has_double else precision


def small_enough(target, seed):
    while True:
        model, rows = random_model(seed, 1500 if target == "atmega328p" else 8000)
        if target != "atmega328p" or model.schema.n_inputs <= 65:
            return model, rows[:8]
        seed += 1000


@pytest.mark.parametrize(("seed", "target"), list(enumerate([*CORES.values()] * 4 + ["stm32f4"] * 12)))
def test_random_models_match_on_their_own_core(seed, target, need_core):
    core = TARGETS[target].core
    compiler = None if target in ("atmega328p", "raspberry-pi") else ("gcc", "clang")[seed // 3 % 2]
    need_core(core, compiler)
    model, rows = small_enough(target, seed)
    level = LEVELS[seed % 7 % len(LEVELS)]
    result = verify(
        model,
        target,
        precision_for(target, seed),
        data=rows,
        on=["target"],
        compiler=compiler,
        flags=["-O2" if (target, level) == ("atmega328p", "-O0") else level, "-std=c99", *STRICT],
        optimize="size" if seed % 9 == 0 else "speed",
    )
    assert result, result.problem


@pytest.mark.parametrize(("seed", "target"), list(enumerate(FAMILIES * 3, 500)))
def test_random_models_are_clean_under_the_sanitizers(seed, target, need_core):
    need_core(ANY, "gcc")
    model, rows = small_enough(target, seed)
    build = model.generate(target, precision_for(target, seed), check_fit=False)
    rows = np.vstack([rows, np.outer([1e30, -1e30, np.nan, 0], np.ones(rows.shape[1]))])
    assert_same_bits(build, build.files, rows, ANY, [*SANITIZE, "-std=c99", *STRICT])


def test_one_run_is_clean_under_valgrind(need_program):
    model, rows = shaped_model(np.random.default_rng(0), 100, [(7, False), (69, True)], 3, kind="pixels")
    build = model.generate("stm32f4", "int8")
    launcher = [need_program("valgrind"), "-q", "--error-exitcode=9"]
    assert_same_bits(build, build.files, rows[:20], ANY, ["-O1"], launcher)


@pytest.mark.parametrize("precision", [*PRECISIONS][:3])
@pytest.mark.parametrize("target", ["stm32f4", "rp2040", "host"])
def test_plans_that_the_costs_pass_over_match_too(target, precision, need_core):
    """A change to the counts may pick any of them."""
    core, rng = TARGETS[target].core, np.random.default_rng(1)
    need_core(core)
    model, rows = shaped_model(rng, 7, [(128, True)], 6, active=0.3)
    build = model.generate(target, precision)
    first, fused = build.plan.steps[0], build.plan.steps[-1]
    hidden = fused.feeder or build.plan.steps[1].stage
    producers = list(output_stationary(hidden.facts))
    readouts = list(input_stationary(fused.stage.facts, 64, 64, False, fused.stage.offset))
    for skip in {readout.skip for readout in readouts}:
        readout = rng.choice([r for r in readouts if r.skip == skip])
        producer = rng.choice([p for p in producers if readout.block % p.rows == 0])
        source = first.result._replace(length=max(producer.padded_inputs, 7))
        steps = [
            first._replace(result=source),
            fused._replace(stage=readout, feeder=producer, source=source.name),
        ]
        if readout.n_blocks == 1:
            whole = source._replace(name="hidden", length=128, written=128)
            steps[1:] = [first._replace(stage=producer, source=source.name, result=whole)]
            steps.append(fused._replace(stage=readout, feeder=None, source="hidden"))
        assert_same_bits(
            build, build._emit(replace(build.plan, steps=steps)), rows[:10], core, ["-O2", *STRICT]
        )


@pytest.mark.parametrize("precision", ["int8", "int16"])
@pytest.mark.parametrize(
    ("n_inputs", "layers"), [(784, [(128, True)]), (600, [(320, True)]), (5000, [(4, False)])]
)
def test_large_layers_match_on_the_inputs_that_push_each_sum_furthest(n_inputs, layers, precision, need_core):
    core = TARGETS["stm32f4"].core
    need_core(core)
    model, _ = shaped_model(np.random.default_rng(2), n_inputs, layers, 2, kind="shared")
    build = model.generate("stm32f4", precision)
    signs = np.sign(build.program.layers[0].weights[:3])
    assert_same_bits(build, build.files, 1e6 * np.vstack([signs, -signs]), core, ["-O2"])


@pytest.mark.parametrize("seed", [3, 6])
def test_the_campaign_compares_odd_models(seed):
    [outcome, *_] = build_trial(seed)
    if outcome.startswith("not run"):
        pytest.skip(outcome)
    assert outcome == "compared"


def test_inputs_clamped_in_pairs_bring_their_own_header(need_core):
    """No kernel does, where every layer is written out in full."""
    need_core(TARGETS["stm32f4"].core)
    model, rows = shaped_model(np.random.default_rng(0), 2, [], 1, degree=2)
    build = model.generate("stm32f4", "int8")
    assert "ELMGEN_CLAMP_TWO" in build.files[build.source]
    assert_same_bits(build, build.files, rows[:4], build.target.core, ["-O2", *STRICT])


def assert_same_bits(build, files, rows, core, flags, launcher=()):
    expected = build.program.run(rows)
    real = expected.values.dtype
    predict = Function("elm_predict", real, rows.shape[1], real, build.program.n_outputs)
    with compile_for(core, files, flags=flags, launcher=launcher) as machine:
        found = machine.call(predict, rows)
    assert found.status.tolist() == expected.status.tolist()
    assert found.values.tobytes() == expected.values.tobytes()
