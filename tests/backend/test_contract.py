"""The contract of the generated C, as firmware meets it."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from elmgen import ElmgenError, Linear, bench, verify
from elmgen.ir import OK, OUT_OF_RANGE, PRECISIONS
from elmgen.runners.machines import compile_for
from elmgen.targets import AVR, M0PLUS, M4
from tests.random_models import shaped_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

AWKWARD = ("a b", "a_b", "A-B", "*/ int x; /*", "°C", "温度", "int", "back\\", "two\nlines", "??/", "")
LABELS = ('1/2" pipe', "a\\b", "??=", "温度", "x\ny")


@pytest.fixture(scope="module")
def classifier():
    return shaped_model(np.random.default_rng(0), len(AWKWARD), [(70, True)], len(LABELS), classifier=True)[0]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_names_and_labels_stay_text(classifier, compiler, run_c):
    schema = replace(
        classifier.schema, input_names=AWKWARD, target_names=("/* y",), classes=LABELS, named=True
    )
    files = replace(classifier, schema=schema).generate("stm32f4", "int8").files
    positions = re.findall(r"#define (ELM_IN_\w+) (\d+)", files["model.h"])
    assert [int(position) for _, position in positions] == list(range(len(AWKWARD)))
    assert len({name for name, _ in positions}) == len(AWKWARD)
    assert "温度" in files["model.h"]
    main = """#include <stdio.h>
        #include "model.h"
        int main(void) { for (int i = 0; i < ELM_N_OUTPUTS; i++) printf("%s|", elm_labels[i]); return 0; }"""
    assert run_c(files | {"main.c": main}, compiler) == "|".join(LABELS) + "|"


def test_whole_labels_come_back_as_numbers_too(classifier, run_c):
    schema = replace(classifier.schema, classes=(-(2**31) + 1, -1, 10, 40, 70_000))
    main = """#include <stdio.h>
        #include "model.h"
        int main(void) {
            for (int i = 0; i < 5; i++) printf("%s=%ld ", elm_labels[i], (long)elm_label_values[i]);
            return 0;
        }"""
    files = replace(classifier, schema=schema).generate("generic", "float").files | {"main.c": main}
    assert run_c(files).split() == [f"{label}={label}" for label in schema.classes]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_models_and_files_share_one_cpp_firmware(compiler, run_c):
    x = np.arange(20.0)[:, None]
    files = {}
    for name, slope, precision in (("gas", 2, "int16"), ("heat", -3, "double"), ("elm", 5, "float")):
        files |= Linear().fit(x, slope * x[:, 0]).model_.generate("stm32f4", precision, name=name).files
    includes = '#include "gas_model.h"\n#include "heat_model.h"\n#include "model.h"\n' * 2
    files["other.cpp"] = (
        includes + "float other(float x); float other(float x) { float y; elm_predict(&x, &y); return y; }"
    )
    files["main.cpp"] = f"""{includes}#include <cstdio>
        float other(float x);
        int main() {{
            float x = 4, gas; double wide = 4, heat;
            gas_predict(&x, &gas); heat_predict(&wide, &heat);
            std::printf("%.1f %.1f %.1f", double(gas), heat, double(other(x)));
        }}"""
    assert run_c(files, compiler, ["-std=c++11", "-x", "c++"]) == "8.0 -12.0 20.0"


def test_a_header_from_another_build_is_refused(classifier, run_c):
    files = classifier.generate("generic", "int8").files | {"main.c": "int main(void) { return 0; }"}
    files["model.h"] = classifier.generate("generic", "float").files["model.h"]
    with pytest.raises(AssertionError, match="belongs to another build"):
        run_c(files)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_symbol_has_the_prefix_and_nothing_is_writable(classifier, precision, need_core, need_program):
    need_core(M4, "gcc")
    files = classifier.generate("stm32f4", precision, name="gas").files
    assert {"gas_model.h", "gas_predict.c"} < files.keys()
    with compile_for(M4, files, compiler="gcc") as machine:
        listing = subprocess.check_output([need_program("arm-none-eabi-nm"), *machine.objects], text=True)
    symbols = [line.split()[-2:] for line in listing.splitlines()]
    prefixes = {"U": "__aeabi_", "t": ("gas_", "elmgen_")}  # the runtime's functions are static
    assert all(name.startswith(prefixes.get(kind, "gas_")) for kind, name in symbols)
    assert not [name for kind, name in symbols if kind in "bBdDC"]


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os", "-O3"])
@pytest.mark.parametrize("precision", ["int8", "int16"])
def test_the_integer_path_needs_no_libc_and_no_float(precision, level, need_core, need_program):
    need_core(M0PLUS, "gcc")
    model, _ = shaped_model(
        np.random.default_rng(1), 100, [(40, False), (99, True)], 20, kind="pixels", classifier=True
    )
    with compile_for(
        M0PLUS, model.generate("rp2040", precision).files, compiler="gcc", flags=[level]
    ) as machine:
        image = machine.link("-nostdlib", "-Wl,--gc-sections", "-Wl,-e,elm_classify_fixed", "-lgcc")
        listing = subprocess.check_output([need_program("arm-none-eabi-nm"), image], text=True)
    assert "elm_predict_fixed" in listing
    assert not re.search(r"__aeabi_(f|d|\w+2[fd])", listing)


def test_the_uno_keeps_weights_in_flash_and_refuses_what_cannot_fit(classifier, need_core):
    need_core(AVR)
    assert bench(classifier, "atmega328p", "int8").entries["real"].ram == 0
    large, _ = shaped_model(np.random.default_rng(0), 64, [(600, True)], 2)
    with pytest.raises(
        ElmgenError, match=r"does not fit atmega328p: .*needs \d\d,\d+ B of flash and has 32,"
    ):
        large.generate("atmega328p", "int8")
    with pytest.raises(ElmgenError, match="no 64-bit double"):
        classifier.generate("atmega328p", "double")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_ranges_in_the_header_are_true(precision):
    model, rows = shaped_model(np.random.default_rng(3), 9, [], 1)
    header = model.generate("generic", precision).files["model.h"]
    low, high = np.array(re.findall(r"x\d: (\S+) to (\S+) \*/", header), float).T
    assert (low < rows.min(axis=0)).all() and (high > rows.max(axis=0)).all()
    assert model.status([low, high], precision).tolist() == [OK, OK]
    beyond = rows[0] + np.eye(9) * (high + 0.01 * (high - low) - rows[0])
    assert (model.status(beyond, precision) == OUT_OF_RANGE).all()


def test_ties_go_to_the_lowest_class(need_core):
    need_core(M4)
    model, rows = shaped_model(np.random.default_rng(0), 3, [], 4, classifier=True)
    *preprocessing, readout, output = model.program.ops
    tied = replace(readout, weights=readout.weights[[0, 1, 1, 0]], bias=readout.bias[[0, 1, 1, 0]])
    model = model.from_program(
        replace(model.program, ops=(*preprocessing, tied, output)), model.schema, rows, np.zeros(200, int)
    )
    assert set(model.predict(rows)) == {0, 1}
    result = verify(model, "stm32f4", data=rows[:30], on=["target"])
    assert result, result.problem


def test_flash_stays_near_the_weights_for_5000_inputs(need_core):
    need_core(M4)
    model, _ = shaped_model(np.random.default_rng(0), 5000, [], 4, kind="uint8")
    assert bench(model, "stm32f4", "int8", rows=3).entries["fixed"].flash < 5000 * (4 + 3) + 2000
