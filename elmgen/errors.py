"""How elmgen speaks to its user: errors, warnings and notes."""

import difflib
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_LISTED_CHOICES = 24


class ElmgenError(ValueError):
    """A problem that the user can cure. The message names the cause and the cure."""


class ElmgenWarning(UserWarning):
    """A result that stands, but that the user should look at."""


def warn(message: str) -> None:
    warnings.warn(message, ElmgenWarning, stacklevel=3)


def note(message: str) -> None:
    """Say what was decided on the user's behalf. The command line prints these."""
    logging.getLogger("elmgen").info(message)


def unknown(kind: str, name: object, choices: Iterable[str]) -> ElmgenError:
    """The error for a name that is not among the choices."""
    names = list(choices)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(names[:_LISTED_CHOICES]) + (", ..." if len(names) > _LISTED_CHOICES else "")
    return ElmgenError(f"unknown {kind} {name!r}.{hint} Choose from: {listed}")


@contextmanager
def quietly() -> Iterator[None]:
    """For trial fits: the final one says whatever there is to say."""
    logger = logging.getLogger("elmgen")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=ElmgenWarning):
            yield
    finally:
        logger.setLevel(level)
