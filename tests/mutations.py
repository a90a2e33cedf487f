"""Seeded damage to model files and tables. Every command must work on them, or refuse with one message."""

import contextlib
import io
import json
import re
import shlex
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

from elmgen.ir import PRECISIONS
from tests.random_builds import few_rows, pick
from tests.saved_models import NEWEST, RECIPES, elmgen, sensor_log

HOSTILE = '\x1b[2J\x9b\x07*/\n#error <script>alert(1)</script>"\\ ${ENV} ??/\ud800\nincludes=x\\'
"""Text that would steer a terminal, or leave its place in C, HTML or an Arduino library's properties."""
_VALUES = (HOSTILE, "", -1, 0, 1, 7, 40_000, 2**70, 1.5, 1e308, np.nan, True, None, [], {}, [[1]])
_PARTS = ("schema", "statistics", "report", "variants")
_CELLS = ("", "NaN", "inf", "1e308", "-1e308", "1e-320", "1e999", "9" * 30, "1,5", '"', "\0", "\x1b[2J", "é")
_CELLS += ("2024-01-01", "0x1F", "-", "True", "\n", "\r", ";", "\t", "=1+1", "temp", "x" * 5000)
_ESCAPED = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|^\s*#error <|^includes=x", re.MULTILINE)


def works(command):
    """Whether the command succeeded. It may fail only with a message, and never because C was wrong."""
    result = elmgen(command)
    if not isinstance(result.exception, SystemExit | None):
        raise AssertionError(command) from result.exception
    assert result.exit_code == 0 or "Error: " in result.stderr, command
    assert not re.search(r"differs|compiling|Warning: .* encountered in", result.stderr), result.stderr
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", result.output), f"{command}: {result.output!r}"
    return result.exit_code == 0


def unpacked(path):
    """A model file's index and arrays."""
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("elmgen").tobytes()), arrays


def pack(path, index, arrays):
    np.savez(path, elmgen=np.frombuffer(json.dumps(index).encode(), np.uint8), **arrays)


def places(node):
    """Each container in a JSON value, with each of its keys."""
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def use_model(path, precision, options="", compiled=True):
    """The names of the commands that worked. They run beside a log.csv."""
    build = f"{path} --target host --precision {precision} {options}"
    commands = [f"inspect {path}", f"inspect {path} --json", f"build {build} -o c"]
    commands += [f"predict {path} log.csv -o out.csv --novelty", f"report {build} --no-run"]
    commands += [f"{name} {path} log.csv --precision {precision} --json" for name in ("predict", "evaluate")]
    commands += [f"evaluate {path} log.csv"]
    commands += [f"verify {build} -O0", f"bench {build} -O0 --rows 1"] * compiled
    with few_rows():
        done = {command.split()[0] for command in commands if works(command)}
    for file in filter(Path.is_file, Path("c").rglob("*")):
        assert not _ESCAPED.search(file.read_text(encoding="utf-8")), file
    assert "report" not in done or "<script>alert" not in Path("report.html").read_text(encoding="utf-8")
    return sorted(done)


def file_trial(seed):
    rng = np.random.default_rng([seed, 4])
    source = NEWEST / f"{pick(rng, list(RECIPES))}.npz"
    index, arrays = unpacked(source)
    kind = pick(rng, ["field"] * 5 + ["array"] * 4 + ["bytes"])
    if kind == "field":
        node, key = pick(rng, list(places(pick(rng, [index, *map(index.get, _PARTS)]))))
        if rng.random() < 0.15:
            del node[key]
        else:
            node[key] = pick(rng, [*_VALUES, {"$array": "another"}])
            arrays["another"] = pick(rng, list(arrays.values()))
    elif kind == "array":
        name = pick(rng, list(arrays))
        arrays[name] = _altered(rng, arrays[name])
    options = pick(rng, ["", "--learn", "--novelty", "--self-test --format arduino", "--format header"])
    with _scratch():
        Path("log.csv").write_text(sensor_log(90), encoding="utf-8")
        pack("m.npz", index, arrays)
        if kind == "bytes":
            Path("m.npz").write_bytes(_corrupted(rng, source.read_bytes()))
        if not works("inspect m.npz --json"):
            return ["refused"]
        return ["opened", *use_model("m.npz", pick(rng, PRECISIONS), options, compiled=seed % 4 == 0)]


def _altered(rng, array):
    if rng.random() < 0.3 or not array.size:
        flat = array.ravel()
        reshaped = [flat[:-1], flat[:0], np.tile(flat, 2), array[None], array.T, flat[::-1]]
        with np.errstate(all="ignore"):
            return pick(rng, [*reshaped, *(array.astype(to) for to in ("f2", "u1", "i8", ">f8", "c8", "U3"))])
    if array.dtype.kind == "f":
        held = np.finfo(array.dtype)
        values = [np.nan, np.inf, held.max, held.min, held.smallest_subnormal, 1e30]
    else:
        held = np.iinfo(array.dtype)
        values = [held.max, held.min, *(min(value, held.max) for value in (2, 31, 64, 2**15, 2**31 - 1))]
    array = array.copy()
    array.flat[pick(rng, [slice(None), rng.integers(array.size)])] = pick(rng, [0, 1, -1, *values])
    return array


def _corrupted(rng, content):
    """Cut short, or with a few bytes changed: anywhere, or near an end, where structure is kept."""
    content, size = bytearray(content), len(content)
    if rng.random() < 0.15:
        return content[: rng.integers(size)]
    for place in rng.integers(*pick(rng, [(0, size), (0, 128), (-600, 0)]), rng.integers(1, 4)):
        content[place % size] = rng.integers(256)
    return content


def table_trial(seed):
    rng = np.random.default_rng([seed, 5])
    form = pick(rng, ["csv"] * 6 + ["parquet", "parquet", "xlsx", "npz"])
    recipe = pick(rng, ["polynomial", "classifier", "windows", "anomaly"])
    options = pick(rng, [RECIPES[recipe], "--label life --model linear", "--model elm --hidden 5"])
    with _scratch():
        Path(f"t.{form}").write_bytes(_damaged_text(rng) if form == "csv" else _damaged_file(rng, form))
        for command in ("predict", "evaluate"):
            works([command, str(NEWEST / f"{recipe}.npz"), f"t.{form}", "--json"])
        if not works(["train", f"t.{form}", *shlex.split("--model linear" if form == "npz" else options)]):
            return ["refused"]
        assert works("inspect model.npz") and works("build model.npz --target generic")
        return ["trained"]


def _damaged_text(rng):
    cells = np.array([line.split(",") for line in sensor_log(240).splitlines()], object)
    for _ in range(rng.integers(1, 3)):
        row, column = pick(rng, [0, 1, -1, rng.integers(len(cells))]), rng.integers(cells.shape[1])
        if rng.random() < 0.25:
            cells[1:, column] += f"e{pick(rng, [-320, -300, -160, -45, 38, 150, 160, 300, 304])}"
        else:
            where = pick(rng, [(row, column)] * 3 + [(row,), (slice(1, None), column)])
            cells[where] = pick(rng, _CELLS)
    kept = cells[: pick(rng, [None] * 12 + [1, 2, 3, 6])]
    content = "\n".join(map(pick(rng, ",,,;\t").join, kept)).encode()
    return _corrupted(rng, content) if rng.random() < 0.2 else content


def _damaged_file(rng, form):
    if form == "parquet":
        return _corrupted(rng, _packed(form))
    # Damage inside a zip, under a true checksum, reaches the parser.
    with (
        zipfile.ZipFile(io.BytesIO(_packed(form))) as whole,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        names = [name for name in whole.namelist() if not name.startswith("docProps")]  # which hold the date
        chosen = pick(rng, [*names, None, None])
        for name in names:
            content = whole.read(name)
            new.writestr(zipfile.ZipInfo(name), _corrupted(rng, content) if name == chosen else content)
    return file.getvalue() if chosen else _corrupted(rng, file.getvalue())


@cache
def _packed(form):
    import pandas as pd

    frame, file = pd.read_csv(io.StringIO(sensor_log(120))), io.BytesIO()
    if form == "npz":
        np.savez(file, X=frame[["temp", "adc0"]], y=frame["life"])
    elif form == "parquet":
        frame.to_parquet(file)
    else:
        frame.to_excel(file, index=False)
    return file.getvalue()


@contextlib.contextmanager
def _scratch():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield
