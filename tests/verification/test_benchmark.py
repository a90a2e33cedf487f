import json
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from elmgen import ElmgenError, ElmgenWarning, bench
from elmgen.cli import main
from elmgen.targets import M4, TARGETS


def command(model, folder, *arguments):
    model.save(folder / "model.npz")
    result = CliRunner().invoke(main, ["bench", str(folder / "model.npz"), "--rows", "5", *arguments])
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    ("target", "unit", "has_time"),
    [
        ("stm32f4", "cycles", True),
        ("atmega328p", "cycles", True),
        ("cortex-m3", "cycles", False),
        ("stm32h7", "instructions", False),
        ("esp32c3", "instructions", False),
        ("raspberry-pi", "instructions", False),
        ("host", "ns", True),
    ],
)
def test_both_entry_points_in_the_unit_that_is_sound(need_core, classifier, tmp_path, target, unit, has_time):
    need_core(TARGETS[target].core)
    report = json.loads(command(classifier, tmp_path, "--target", target, "--precision", "int8", "--json"))
    assert (report["unit"], report["entry"]) == (unit, "fixed")
    real, fixed = report["entries"]["real"], report["entries"]["fixed"]
    assert classifier.program.n_parameters < fixed["flash"] < real["flash"]
    for cost in (real, fixed):
        assert 0 < cost["mean"] <= cost["worst"]
        assert cost["stack"] > 0
        assert (cost["mean_seconds"] is not None) == has_time


def test_the_text_says_that_cycles_are_modelled_and_on_which_rows(need_core, regressor, tmp_path):
    need_core(M4)
    text = command(regressor, tmp_path, "--target", "stm32f4", "--precision", "int16", "-Os", "--profile")
    for words in ("elm_predict_fixed", "modelled", "168 MHz", "5 seeded rows", "-Os", "hottest blocks"):
        assert words in text


def test_flash_is_that_of_the_users_own_link(need_program, classifier, tmp_path):
    gcc, size = need_program("arm-none-eabi-gcc"), need_program("arm-none-eabi-size")
    classifier.build(tmp_path, "rp2040", "int8")
    flags = "-mcpu=cortex-m0plus -O2 -ffunction-sections -fdata-sections -nostartfiles"
    link = [gcc, *flags.split(), "-Wl,--gc-sections,-e,elm_predict", "elm_predict.c"]
    subprocess.run(link, cwd=tmp_path, check=True)
    listing = subprocess.run([size, "a.out"], cwd=tmp_path, check=True, capture_output=True, text=True)
    measured = bench(classifier, "rp2040", "int8", rows=1, compiler="gcc").entries["real"]
    assert measured.flash == pytest.approx(int(listing.stdout.split()[6]), abs=16)


def test_no_row_is_slower_than_the_worst_case(need_core, classifier, images):
    need_core(M4)
    sparse = bench(classifier, "cortex-m0plus", "int8", data=images[0], rows=10).entries["fixed"]
    noise = np.random.default_rng(0).integers(1, 256, (10, 64))
    dense = bench(classifier, "cortex-m0plus", "int8", data=noise).entries["fixed"]
    assert sparse.mean < dense.mean <= sparse.worst
    assert sum(block.cost for block in sparse.blocks) == pytest.approx(sparse.mean)


def test_a_build_that_does_not_fit_is_measured_with_a_warning(need_core, classifier):
    need_core(M4)
    with pytest.warns(ElmgenWarning, match="bytes of flash, and the chip has 500"):
        bench(classifier, "stm32f4", "int8", rows=1, flash=500)


def test_rows_with_missing_values_do_not_flatter_the_mean(regressor, sensors):
    rows = np.vstack([sensors[0][:2], np.full((3, 3), np.nan)])
    assert bench(regressor, "generic", "float", data=rows).rows == "2 of the data's 5 rows"
    with pytest.raises(ElmgenError, match="every row"):
        bench(regressor, "generic", "float", data=rows[2:])
