import re

import numpy as np
import pytest

import elmgen
from elmgen import ElmgenError
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.templating import literal
from tests.firmware.tools import flipped, run
from tests.random_models import STRICT, random_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

WRONG_TABLES, WRONG_ANSWER = 1, 2


def tables_of(built):
    return re.findall(r"const \w+ (elm_(?!known)\w+)\[.*ELMGEN_FLASH", built.files[built.source])


def linked(built, folder, compiler, *flags):
    built.write(folder)
    (folder / "main.c").write_text('#include "model.h"\nint main(void) { return elm_self_test(); }\n')
    run(compiler, *STRICT, *flags, "main.c", built.source, "-o", "program", cwd=folder)
    return folder / "program"


@pytest.mark.parametrize(
    ("which", "precision", "flags"),
    [
        ("regressor", "int16", "gcc -O3 -flto"),
        ("regressor", "double", "clang -O3"),
        ("classifier", "int8", "clang -Os"),
        ("classifier", "float", "gcc -O2 -ffast-math -flto"),
    ],
)
def test_one_flipped_bit_in_any_linked_table_is_found(
    request, need_program, tmp_path, which, precision, flags
):
    need_program(flags.split()[0])
    built = request.getfixturevalue(which)[0].generate("stm32f4", precision, self_test=True)
    program = linked(built, tmp_path, *flags.split())
    run(program)
    assert len(tables_of(built)) >= 4
    for table in tables_of(built):
        for share in (0, 1):
            run(flipped(program, table, share), status=WRONG_TABLES)
    run(flipped(program, "elm_known_predict", 0), status=WRONG_ANSWER)


def test_arithmetic_that_rounds_otherwise_is_found(regressor, tmp_path):
    built = regressor[0].generate("generic", "float", self_test=True)
    linked(built, tmp_path, "gcc")
    (tmp_path / "main.c").write_text(
        '#include <fenv.h>\n#include "model.h"\n'
        "int main(void) { fesetround(FE_UPWARD); return elm_self_test(); }"
    )
    run("gcc", "-O2", "-flto", "main.c", built.source, "-lm", cwd=tmp_path)
    run(tmp_path / "a.out", status=WRONG_ANSWER)


@pytest.mark.parametrize("seed", range(12))
def test_it_passes_on_each_core_and_fits_its_estimate(need_core, seed):
    target = ("stm32f4", "rp2040", "atmega328p", "esp32c3")[seed % 4]
    model, precision = random_model(seed, 1000)[0], ("int8", "int16", "float")[seed % 3]
    built = model.generate(target, precision, self_test=True, check_fit=False)
    assert all(f"ELMGEN_CRC(crc, {table}" in built.files[built.source] for table in tables_of(built))
    need_core(built.target.core, "gcc")  # the estimates are for GCC
    with compile_for(built.target.core, built.files, compiler="gcc", flags=["-O2", *STRICT]) as machine:
        for entry, (flash, ram) in built.self_test_sizes.items():
            found = machine.measure(
                Function(built.function(entry, "self_test"), "u1", 1, "u1", 1), np.zeros((1, 1))
            )
            assert found.result.status[0] == 0
            added = found.flash - machine.image(built.function(entry)).flash
            assert 0.4 < added / (flash - built.estimates[entry].flash) < 1.1
            assert found.stack <= ram


def test_verify_runs_the_self_test(regressor, tmp_path):
    built = regressor[0].build(tmp_path, "host", "float", self_test=True)
    (tmp_path / built.source).write_text(built.files[built.source].replace("crc != 0x", "crc == 0x"))
    assert "wrong tables" in elmgen.verify(regressor[0], "host", sources=tmp_path, on=["host"]).problem


def test_it_holds_the_users_rows_only_when_asked(regressor, tmp_path):
    model, rows = regressor
    np.savez(tmp_path / "rows.npz", X=np.vstack([rows[:1] * np.nan, rows]))

    def held(built):
        return sum(all(literal(value) in built.files[built.source] for value in row[1:]) for row in rows)

    assert held(model.generate("host", "double", self_test=True)) == 0
    assert held(model.generate("host", "double", self_test_data=rows[:3])) == 3
    built = model.generate("host", "double", self_test_data=tmp_path / "rows.npz")
    assert held(built) == 16
    run(linked(built, tmp_path, "gcc"))
    with pytest.raises(ElmgenError, match="no row without a missing value"):
        model.build(tmp_path, "host", self_test_data=rows * np.nan)


def test_its_size_counts_towards_the_fit(classifier):
    flash = classifier[0].generate("stm32f4", "int8").cost.flash
    classifier[0].generate("stm32f4", "int8", flash=flash)
    with pytest.raises(ElmgenError, match="does not fit"):
        classifier[0].generate("stm32f4", "int8", flash=flash, self_test=True)
