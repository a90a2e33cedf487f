"""SIGTERM and SIGHUP end a real process, and leave no temporary file, running compiler or mixed folder."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.saved_models import NEWEST, RECIPES, elmgen, sensor_log

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

MODEL = str(NEWEST / "classifier.npz")
# Python announces each of these steps to an audit hook just before it takes it.
SIGNALLED = """
import itertools, signal, sys
from elmgen.cli import main
step, count, number = sys.argv[1], itertools.count(-int(sys.argv[2])), int(sys.argv[3])
def hook(event, arguments):
    if event == step and ".elmgen-" in str(arguments[0]) and not next(count):
        signal.raise_signal(number)
sys.addaudithook(hook)
main(sys.argv[4:])
"""


def usual_signals():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def contents():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "step", "earlier", "number"),
    [
        (f"train log.csv {RECIPES['classifier']} -o out/m.npz", "open", 0, signal.SIGTERM),
        ("predict m.npz log.csv -o out/p.json", "os.rename", 0, signal.SIGHUP),
        ("build m.npz --target stm32f4 -o out", "open", 2, signal.SIGHUP),
        ("build m.npz --target stm32f4 -o out", "os.rename", 1, signal.SIGTERM),
    ],
)
def test_the_files_are_those_of_one_run(command, step, earlier, number, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(sensor_log(90), encoding="utf-8")
    Path("m.npz").symlink_to(MODEL)
    assert not elmgen(command).exit_code
    new = contents()
    for path, content in new.items():
        path.write_bytes(content + b"old")
    old, arguments = contents(), command.replace("'", "").split()
    program = [sys.executable, "-c", SIGNALLED, step, str(earlier), str(int(number)), *arguments]
    assert subprocess.run(program, preexec_fn=usual_signals).returncode == -number
    assert contents() in (old, new)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@pytest.mark.parametrize(
    ("command", "number", "status"),
    [
        ("verify", signal.SIGTERM, -signal.SIGTERM),
        ("bench", signal.SIGHUP, -signal.SIGHUP),
        ("verify", signal.SIGINT, 130),
    ],
)
def test_a_compiler_at_work_leaves_nothing(command, number, status, tmp_path, need_program):
    """GCC has made its own temporary file, and waits for a header that is a pipe."""
    need_program("gcc")
    scratch, pipe = tmp_path / "scratch", tmp_path / "slow.h"
    scratch.mkdir()
    os.mkfifo(pipe)
    options = [
        "--target",
        "generic",
        "--precision",
        "float",
        "--compiler",
        "gcc",
        f"--cflags=-include {pipe}",
    ]
    program = [sys.executable, "-m", "elmgen", command, MODEL, *options]
    running = subprocess.Popen(program, env=os.environ | {"TMPDIR": str(scratch)}, preexec_fn=usual_signals)
    with running, pipe.open("wb", buffering=0) as header:
        assert list(scratch.rglob("cc*"))
        pipe.unlink()  # after Ctrl-C, a check that has not reached its compiler yet goes on to it
        running.send_signal(number)
        assert running.wait() == status
        assert not list(scratch.iterdir())
        with pytest.raises(BrokenPipeError):  # once no compiler reads it
            for _ in range(4096):
                header.write(b" " * 65536)
