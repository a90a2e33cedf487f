"""Cleaning up when SIGTERM or SIGHUP ends the process, which then runs no `finally` block.

Handlers are in place only while there is something to clean up, and never replace a program's own.
"""

import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_FATAL = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_REMOVAL_ATTEMPTS = 20

_pending: dict[object, Callable[[], object]] = {}
_lock = threading.RLock()


@contextmanager
def temporary(make: Callable[[], T], remove: Callable[[T], object]) -> Iterator[T]:
    """What `make` gives, until the block or the process ends. `remove` may be called twice."""

    def finish() -> None:
        with signals_held():
            try:
                remove(made)
            finally:
                with _lock:
                    del _pending[finish]

    with ExitStack() as stack:
        with signals_held(), _lock:
            made = make()
            _pending[finish] = lambda: remove(made)
            stack.callback(finish)
        yield made


def guarded() -> AbstractContextManager[None]:
    """Keeps the handlers in place for other threads, which cannot set them."""
    return temporary(lambda: None, lambda _: None)


def scratch_folder() -> AbstractContextManager[Path]:
    return temporary(lambda: Path(tempfile.mkdtemp(prefix="elmgen-")), _remove_folder)


@contextmanager
def signals_held() -> Iterator[None]:
    """Ctrl-C, SIGTERM and SIGHUP take effect when the block ends."""
    held: list[int] = []
    numbers = [signal.SIGINT, *_FATAL] if _in_main_thread() else []
    # A child inherits an ignored signal, and a handler that was set outside Python cannot be put back.
    usual = {n: handler for n in numbers if (handler := signal.getsignal(n)) not in (signal.SIG_IGN, None)}
    try:
        for number in usual:
            signal.signal(number, lambda received, _: held.append(received))
        yield
    finally:
        for number, handler in usual.items():
            if number in _FATAL and handler in (signal.SIG_DFL, _terminate):
                handler = _terminate if _pending else signal.SIG_DFL  # only such a block changes `_pending`
            signal.signal(number, handler)
        for received in held:
            signal.raise_signal(received)


def _terminate(number: int, _frame: object) -> None:
    with _lock:  # so that no other thread makes anything more
        for remove in reversed(list(_pending.values())):
            with suppress(OSError):
                remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        raise SystemExit(128 + number)  # the first process of a container outlives its own signal


def _remove_folder(folder: Path) -> None:
    for _ in range(_REMOVAL_ATTEMPTS):  # another thread, or a dying compiler, may still be adding files
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
