"""Which compiler gets which flags, and Arm compilers that lack a C library."""

import logging
import shlex
import subprocess
from pathlib import Path

import pytest

from elmgen import bench, verify
from elmgen.runners.compilers import find_compiler
from elmgen.targets import M4


def wrapper(folder, name, line):
    path = folder / name
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
    return str(path)


def test_a_chips_flags_stay_with_its_compiler(regressor, tmp_path, monkeypatch, need_program, need_core):
    need_core(M4, "gcc")
    log = tmp_path / "log"
    monkeypatch.setenv("CC", wrapper(tmp_path, "cc", f'echo "$@" >>{log}; exec {need_program("gcc")} "$@"'))
    shared = ["-Os", "-funroll-loops", "-D", "BOARD=2"]
    own = [
        "-mslow-flash-data",
        "-ffixed-r8",
        "-fshort-enums",
        "--specs=nosys.specs",
        "-Wl,--no-enum-size-warning",
    ]
    report = verify(regressor, "stm32f4", "int16", on=["host", "target"], flags=[*own, *shared])
    assert [check.outcome for check in report.checks] == ["passed", "passed"], report.problem
    assert " ".join(shared) in log.read_text()
    assert not set(own) & set(log.read_text().split())

    assert verify(regressor, "stm32f4", "int16", on=["host"], flags=["-fshort-enums"])
    assert "-fshort-enums" in log.read_text()


@pytest.mark.parametrize("precision", ["int8", "double"])
def test_an_arm_gcc_without_newlib_works(classifier, precision, tmp_path, need_program, need_core):
    need_core(M4, "gcc")
    gcc = need_program("arm-none-eabi-gcc")
    own = subprocess.check_output([gcc, "-print-file-name=include"], text=True).strip()
    hidden = f"-nostdinc -isystem {shlex.quote(own)} -nodefaultlibs"
    bare = wrapper(tmp_path, "bare-gcc", f'exec {gcc} {hidden} "$@"')
    report = verify(classifier, "rp2040", precision, on=["target"], compiler=bare)
    assert report, report.problem
    assert bench(classifier, "stm32f4", precision, compiler=bare, rows=3).compiler.startswith("bare-gcc")


def test_an_arm_gcc_without_any_headers_is_passed_over(tmp_path, monkeypatch, caplog, need_program):
    broken = wrapper(tmp_path, "broken-gcc", f'exec {need_program("arm-none-eabi-gcc")} -nostdinc "$@"')
    monkeypatch.setenv("CC", broken)
    with caplog.at_level(logging.INFO, "elmgen"):
        assert Path(find_compiler(M4).command[0]).name == "arm-none-eabi-gcc"
    assert "broken-gcc is passed over" in caplog.text
