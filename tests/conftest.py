import os
import platform
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which the project does not ship."""
    folder = os.environ.get("ELMGEN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set ELMGEN_DATA to the folder of public data sets")
    return Path(folder)


def _missing(reason):
    """CI installs every tool, so there a missing one is a failure."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def need_program():
    """need_program("valgrind") gives its path, or skips the test."""
    return lambda name: shutil.which(name) or _missing(f"{name} is not installed")


@pytest.fixture(scope="session")
def need_core():
    """need_core(M4, "clang") skips the test unless this computer can compile and run C for that core."""
    from elmgen.runners.machines import compile_for
    from elmgen.runners.tools import Unavailable
    from elmgen.targets import I386

    def need(core, compiler=None):
        if core is I386 and platform.machine() != "x86_64":
            pytest.skip("only an x86 computer can run -m32 programs")
        try:
            with compile_for(core, {}, compiler=compiler):
                pass
        except Unavailable as reason:
            _missing(str(reason))

    return need
