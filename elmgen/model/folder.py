"""A folder of generated files: writing it, and telling whether it is up to date."""

from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path

from elmgen.errors import ElmgenError
from elmgen.files import SOURCE, PathLike, write_together

_SHOWN = 100


def write(files: Mapping[str, str], directory: PathLike) -> list[Path]:
    texts = {Path(directory, name): text for name, text in files.items()}
    write_together(texts, SOURCE)
    return list(texts)


def check(files: Mapping[str, str], directory: PathLike) -> None:
    for name, text in files.items():
        path = Path(directory, name)
        if how := _difference(path, text):
            raise ElmgenError(
                f"{path} {how}. Use the options and the version of elmgen that built it, "
                "or build again without --check"
            )


def _difference(path: Path, text: str) -> str | None:
    """Line endings do not count, since git may change them."""
    if not path.is_file():
        return "is missing"
    held = path.read_text(encoding="utf-8", errors="replace")
    for number, lines in enumerate(zip_longest(held.split("\n"), text.split("\n")), 1):
        if lines[0] != lines[1]:
            old, new = ("nothing" if line is None else repr(line.strip()[:_SHOWN]) for line in lines)
            return f"has {old} on line {number}, in place of {new}"
    return None
