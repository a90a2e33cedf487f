import subprocess

import pytest

from tests.random_models import STRICT


@pytest.fixture
def run_c(tmp_path, need_program):
    """run_c(files) compiles the .c or .cpp files among them without a warning, and gives what they print."""

    def run(files, compiler="gcc", flags=("-std=c99",)):
        for name, text in files.items():
            (tmp_path / name).write_text(text + "\n", encoding="utf-8")
        sources = [name for name in files if name.endswith((".c", ".cpp"))]
        command = [need_program(compiler), "-O2", *STRICT, *flags, *sources, "-o", "program"]
        built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert built.returncode == 0, built.stderr
        return subprocess.run([tmp_path / "program"], capture_output=True, check=True).stdout.decode()

    return run
