"""Running other programs, and the two ways in which a check can fail to give an answer."""

import importlib.util
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from threading import Timer
from typing import Any

from elmgen.errors import ElmgenError
from elmgen.termination import scratch_folder, temporary

TIMEOUT_S = 600
_SHOWN_LINES = 12

_running: set[Popen[Any]] = set()


class Unavailable(ElmgenError):
    """This computer cannot run the check, which says nothing about the C."""


class Fault(ElmgenError):
    """The C did not compile, or did what its core would not allow."""


def run_tool(command: Sequence[str | Path], what: str, stdin: bytes = b"") -> bytes:
    """The standard output of a command that must succeed. `what` is its job, such as "compiling x.c"."""
    try:
        with started(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as tool:
            output, errors = tool.communicate(stdin, TIMEOUT_S)
    except OSError as error:
        raise Unavailable(f"{what} is not possible here: {command[0]}: {error.strerror}") from error
    except TimeoutExpired as error:
        raise Fault(f"{what} did not finish in {TIMEOUT_S} s") from error
    if status := tool.returncode:
        lines = errors.decode(errors="replace").strip().splitlines()[:_SHOWN_LINES]
        how = f"crashed: {signal.strsignal(-status)}" if status < 0 else f"failed with exit status {status}"
        raise Fault("\n".join([f"{what} {how}", *lines]))
    return bytes(output)


@contextmanager
def started(command: Sequence[str | Path], **streams: Any) -> Iterator[Popen[Any]]:
    """A running program. Neither it, nor its children, nor their temporary files outlast the block."""
    with scratch_folder() as scratch, ExitStack() as reaping:
        environment = os.environ | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(scratch))

        def start() -> Popen[Any]:
            tool = reaping.enter_context(Popen(command, env=environment, start_new_session=True, **streams))
            _running.add(tool)
            return tool

        with temporary(start, _stop) as tool:
            yield tool


def stop_tools() -> None:
    """Ctrl-C reaches neither other threads nor the programs that they have started."""
    for tool in _running.copy():
        _stop(tool)


def _stop(tool: Popen[Any]) -> None:
    _running.discard(tool)
    if sys.platform == "win32":
        tool.kill()
    elif tool.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(tool.pid, signal.SIGKILL)


@contextmanager
def watchdog(seconds: float, stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` if the block takes too long."""
    timer = Timer(seconds, stop)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def find_program(*names: str, package: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise Unavailable(f"{names[0]} is not installed (Debian: apt install {package})")


def has_module(name: str) -> bool:
    return importlib.util.find_spec(name) is not None


def require_emulation() -> None:
    if not all(map(has_module, ("unicorn", "capstone", "elftools"))):
        raise Unavailable(
            "elmgen's emulation extra is not installed: pip install unicorn capstone pyelftools"
        )
