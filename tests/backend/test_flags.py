"""The bits depend on no flag, no other model in the same file, and no setting of numpy."""

import subprocess
from itertools import product

import numpy as np
import pytest

from elmgen import Anomaly, Linear, load, verify
from elmgen.ir import PRECISIONS
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.runners.tools import Fault
from elmgen.targets import ANY, AVR, I386, M0PLUS, M4, TARGETS
from elmgen.templating import literal, literals
from elmgen.window import Window
from tests.random_builds import few_rows
from tests.random_models import STRICT, shaped_model, window_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

EXIT_WITH_SELF_TEST = """#include "model.h"
void _start(void)
{
    register int status __asm__("r0") = elm_self_test();
    __asm__ __volatile__("movs r7, #1\\n\\tsvc #0" : : "r"(status));
}
"""


@pytest.fixture(scope="module")
def network():
    return shaped_model(np.random.default_rng(0), 24, [(16, False), (32, True)], 4, classifier=True)[0]


@pytest.fixture(scope="module")
def windows():
    return window_model(np.random.default_rng(0), Window(32, ("x",)), [(8, True)], 3, classifier=True)[0]


def assert_verified(model, target, precision, flags, compiler="gcc", **options):
    with few_rows():
        report = verify(model, target, precision, on=["target"], compiler=compiler, flags=flags, **options)
    assert report, report.problem


@pytest.mark.parametrize(
    ("target", "precision", "flags"),
    [
        ("cortex-m33", "int8", "-O2 -mcpu=cortex-m33+nodsp"),
        ("cortex-m33", "int16", "-Os -mcpu=cortex-m33+nodsp -mfloat-abi=soft"),
        ("stm32f4", "float", "-O2 -mfloat-abi=soft"),
        ("stm32f4", "int8", "-O2 -ffixed-r8 -ffixed-r9 -fno-omit-frame-pointer -mpure-code"),
        ("rp2040", "int8", "-O2 -ffixed-r8"),
        ("rp2040", "int16", "-O2 -ffixed-r8 -ffixed-r9 -ffixed-r10 -ffixed-r11"),
        ("rp2040", "int16", "-Os -ffixed-r8 -fno-omit-frame-pointer"),
        ("rp2040", "int8", "-O0 -ffixed-r8 -fpic"),
        ("rp2040", "int8", "-O3 -ffixed-r9 -mpure-code"),
    ],
)
def test_a_chips_flags_keep_the_bits(network, target, precision, flags, need_core):
    need_core(TARGETS[target].core, "gcc")
    assert_verified(network, target, precision, [*flags.split(), *STRICT])


@pytest.mark.parametrize("target", ["stm32f4", "m32"])
def test_double_constants_stay_double(network, windows, target, need_core):
    need_core(TARGETS[target].core, "gcc")
    flags = ["-O2", "-std=c99", "-fsingle-precision-constant", *STRICT]
    assert_verified(network, target, "double", flags, learn=True, novelty=True, self_test=True)
    assert_verified(windows, target, "double", flags, format="header")


@pytest.mark.parametrize("core", [ANY, I386])
def test_a_double_constant_survives_rounding_to_long_double(core, need_core):
    need_core(core, "gcc")
    values = np.random.default_rng(0).integers(2**63 - 2**52, size=30_000).view(float)
    values[:4] = -0.0, 5e-324, 1e16, np.finfo(float).max
    source = f"""static const double known[] = {{{literals(values)}}};
        int f(const char *x, double *y) {{ __builtin_memcpy(y, known, sizeof known); return *x; }}"""
    with compile_for(core, {"f.c": source}, compiler="gcc") as machine:
        found = machine.call(Function("f", "int8", 1, float, len(values)), np.zeros((1, 1))).values
    assert found.tobytes() == values.tobytes()


@pytest.mark.parametrize(
    ("target", "register"), [("rp2040", "r4"), ("rp2040", "r5"), ("rp2040", "r6"), ("atmega328p", "r17")]
)
def test_reserving_a_register_that_a_kernel_needs_stops_the_build(network, target, register, need_core):
    core = TARGETS[target].core
    need_core(core, "gcc")
    files = network.generate(target, "int8").files
    with pytest.raises(Fault, match="r16 and r17" if core is AVR else "needs r4, r5 and r6"):
        compile_for(core, files, compiler="gcc", flags=["-O2", f"-ffixed-{register}"])


@pytest.mark.parametrize("flag", ["--coverage", "-fstack-protector-all", "-finstrument-functions"])
def test_instruments_are_not_taken_for_a_reserved_register(network, flag, need_core):
    need_core(M0PLUS, "gcc")
    files = network.generate("rp2040", "int8", format="header").files
    files["main.c"] = '#pragma GCC optimize("O2")\n#include "model.h"\n'
    with compile_for(M0PLUS, files, compiler="gcc", flags=["-Os", flag]):
        pass


@pytest.mark.parametrize(
    ("compiler", "flags", "target", "precision"),
    [
        ("gcc", "-mcpu=cortex-r5 -marm", "generic", "int16"),
        ("gcc", "-mcpu=cortex-a7 -marm -mfloat-abi=hard", "stm32f4", "int8"),
        ("gcc", "-mcpu=cortex-a7 -marm -mfloat-abi=hard", "stm32f4", "float"),
        ("gcc", "-mcpu=arm1176jzf-s -marm", "rp2040", "double"),
        ("gcc", "-mcpu=arm7tdmi -marm", "stm32f4", "int16"),
        ("clang", "-mcpu=cortex-r5 -marm -mfloat-abi=soft", "stm32f4", "int16"),
        ("clang", "-mcpu=arm1176jzf-s -mthumb -mfloat-abi=soft", "stm32f4", "int8"),
    ],
)
def test_other_arm_cores_and_arm_state(
    network, windows, compiler, flags, target, precision, tmp_path, need_program
):
    gcc = [need_program("arm-none-eabi-gcc"), *flags.split(), "-O2"]
    clang = ["--target=arm-none-eabi", "-ffreestanding", "-fshort-enums", *gcc[1:]]
    (tmp_path / "start.c").write_text(EXIT_WITH_SELF_TEST)
    for model in (network, windows):
        model.build(tmp_path, target, precision, self_test=True)
        for command in (
            [*(gcc if compiler == "gcc" else [need_program("clang"), *clang]), "-c", "elm_predict.c"],
            [*gcc, "-nostartfiles", "start.c", "elm_predict.o", "-o", "program"],
            [need_program("qemu-arm"), "program"],
        ):
            subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("core", "format"), [(ANY, "sources"), (M4, "arduino"), (M0PLUS, "sources")])
def test_any_builds_share_a_translation_unit(network, windows, core, format, order, need_core):
    need_core(core, "gcc")
    chips = {"stm32f4": PRECISIONS, "rp2040": ["int8", "int16"], "host": ["float", "double"]}
    builds = [(network, chip, p, format) for chip in chips for p in chips[chip]]
    builds += product([windows], ["stm32f4"], ["int16", "double", "float"], [format])
    builds += product([network], ["stm32f4"], ["float", "double"], ["header"])
    files, includes = {}, []
    for n, (model, chip, precision, form) in enumerate(builds):
        more = {"learn": True, "novelty": True} if model is network and "int" not in precision else {}
        built = model.generate(chip, precision, name=f"m{n}", format=form, self_test=True, **more)
        # As headers, so that only the file that includes them is compiled.
        files |= {name.removeprefix("src/").replace(".c", ".h"): text for name, text in built.files.items()}
        includes.append(f'#include "m{n}_{"model" if form == "header" else "predict"}.h"\n')
    tests = "".join(f"y[{n}] = m{n}_self_test();" for n in range(len(builds)))
    files["all.c"] = "".join(includes[::order]) + f"int all(const char *x, int *y) {{ {tests} return *x; }}\n"
    with compile_for(core, files, compiler="gcc", flags=["-O1", *STRICT]) as machine:
        faults = machine.call(Function("all", "int8", 1, "int32", len(builds)), np.zeros((1, 1))).values
    assert not faults.any()


@pytest.mark.parametrize("legacy", ["1.13", "1.25"])
def test_numpys_print_options_change_no_file(windows, legacy, tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
    classes = np.float32([0.1, 1 / 3, 7])[X.argmax(axis=1)]

    def written():
        files = []
        for learner, y in ((Linear(degree=2), X[:, 0] / 3), (Linear(task="classification"), classes)):
            learner.fit(X, y).save(tmp_path / "model.npz")
            files.append((tmp_path / "model.npz").read_bytes())
            options = {"learn": True, "novelty": True, "false_alarms": np.float64(1 / 30)}
            files.append(load(tmp_path / "model.npz").generate("stm32f4", "float", **options).files)
        for model, precision in [*product([windows], PRECISIONS), (Anomaly().fit(X).model_, "float")]:
            files.append(model.generate("stm32f4", precision, format="arduino", self_test=True).files)
        return files

    usual = written()
    with np.printoptions(legacy=legacy, precision=2, threshold=2, sign="+", formatter={"all": lambda _: "?"}):
        assert written() == usual
        assert literal(np.float32(1 / 3)) == "0.33333334f"
