"""Every page's commands, Python and C run as written, in the page's order."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from elmgen.training.search import auto
from elmgen.verification import verify as verification
from tests.firmware.tools import ROOT, run
from tests.random_builds import few_rows
from tests.random_models import STRICT
from tests.saved_models import NEWEST, elmgen, sensor_log

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```|^    (\S[^\n]*)', re.MULTILINE | re.DOTALL)
# What a page says that its Python prints, or its files hold.
SAYS = {"learning.md": "0.8 ", "novelty.md": "[0 1]", "windows.md": "['rough']", "tutorial.md": "Bit-exact"}
# What a snippet of C takes for granted.
AROUND_C = """#include "model.h"
void read_flash(void *to, unsigned long size);
extern elm_real_t x[], y[], true_y[], forgetting;
void snippet(void) {{ {} }}
"""


def write_table(name, **columns):
    lines = (",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])
    Path(name).write_text("\n".join(lines))


def lay_out_the_readers_files(page):
    rng = np.random.default_rng(0)
    shutil.copy(NEWEST / ("classifier.npz" if page.name == "c-api.md" else "polynomial.npz"), "model.npz")
    Path("test.csv").write_text(sensor_log(90), encoding="utf-8")
    inputs = {name: rng.normal(size=60) for name in ("adc0", "adc7", "temp")}
    life = inputs["adc0"] + inputs["temp"] + 0.1 * rng.normal(size=60)
    write_table("log.csv", **inputs, life=life)
    write_table("AirQualityUCI.csv", **inputs, **{"CO(GT)": life})
    write_table("healthy.csv", **inputs)
    write_table("runs.csv", **inputs, state=["idle", "running"] * 28 + ["jammed"] * 4)
    np.savez("vibration.npz", X=rng.normal(size=(90, 512)), y=np.arange(90) // 80)
    if page.name == "windows.md":
        axes = {name: rng.normal(size=3000) * np.repeat([1, 3], 1500) for name in ("ax", "ay", "az")}
        write_table("log.csv", **axes, activity=np.repeat(["walk", "run"], 1500))


def run_command(line):
    """Installing and measuring take too long, so a script is only held to the options that it has."""
    line = line.split(" #")[0].strip()
    if line.startswith("elmgen "):
        # A check needs its build first.
        for command in dict.fromkeys([line.replace(" --check", ""), line]):
            result = elmgen(command.removeprefix("elmgen "))
            assert result.exit_code == 0, f"{command}\n{result.output}"
    elif script := re.search(r"python -m ((benchmarks|scripts|tests)\S+)", line):
        path = ROOT / script[1].replace(".", "/")
        source = (path / "__main__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
        assert all(f'"{option}"' in source for option in re.findall(r"--[\w-]+", line)), line


def compile_c(text):
    Path("snippet.c").write_text(text if "#include" in text else AROUND_C.format(text))
    run("gcc", "-std=c99", *STRICT, "-Wno-shadow", "-Igenerated", "-fsyntax-only", "snippet.c")
    for function in re.findall(r"\belm_\w+\(", text):  # a prototype compiles even if the function is gone
        assert function in Path("generated/model.h").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _less_work(monkeypatch):
    """Other tests judge the search and the verification. Here they need only be reached as the page says."""
    problem, cores = auto.Problem, verification._cores
    monkeypatch.setattr(auto, "Problem", lambda *given: problem(*given[:-2], 0.02, given[-1]))
    monkeypatch.setattr(verification, "_cores", lambda *given: cores(*given)[-1:])
    with few_rows():
        yield


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs_as_written(page, need_program, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ELMGEN_CHECKOUT", str(ROOT))
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    # A page that gives whole files makes all that it needs, in a real shell.
    stands_alone = any(title for _, title, _, _ in blocks)
    for tool in ("gcc", "arm-none-eabi-gcc", *("cmake", "qemu-system-arm") * stands_alone):
        need_program(tool)
    if not stands_alone:
        lay_out_the_readers_files(page)
    names, printed = {}, ""
    for language, title, text, line in blocks:
        if title:
            Path(title).write_text(text)
        elif language == "sh" and stands_alone:
            printed += run("sh", "-ec", text)
        elif language == "text" and stands_alone:
            assert text in printed
        elif language == "python":
            exec(text, names)
        elif language == "c":
            compile_c(text)
        elif language in ("sh", ""):
            for command in (text or line).splitlines():
                run_command(command)
    pages = [path.read_text(encoding="utf-8") for path in tmp_path.glob("*.html")]
    assert SAYS.get(page.name, "") in "".join([capsys.readouterr().out, *pages])
