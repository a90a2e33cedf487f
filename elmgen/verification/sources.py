"""The C to verify: a fresh build, or a folder as it stands."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elmgen.backend.formats import LIBRARY_MARK, LIBRARY_SOURCES, compilable
from elmgen.backend.options import BuildOptions
from elmgen.errors import ElmgenError
from elmgen.files import PathLike
from elmgen.model.identity import model_hash
from elmgen.model.model import Model

_SUFFIX = "_predict.c"


@dataclass(frozen=True)
class Sources:
    files: Mapping[str, str]
    name: str
    precision: str
    target: str

    @property
    def has_self_test(self) -> bool:
        return any(f"int {self.name}_self_test(void);" in text for text in self.files.values())

    @property
    def options(self) -> BuildOptions:
        """The optional entry points that the banner names. No other option changes the answers."""
        banner = re.search(rf"Options +--name {self.name} (.*)", "\n".join(self.files.values()))
        words = banner[1].split() if banner else []
        rate = re.search(r"--novelty --false-alarms (\d[.\d]*(e-\d+)?)", " ".join(words))
        return BuildOptions(
            self.name,
            learn="--learn" in words,
            novelty="--novelty" in words,
            false_alarms=float(rate[1]) if rate else None,
        )


def read_sources(directory: PathLike, model: Model, name: str | None) -> Sources:
    """The build of `model` in a folder. `name` picks one of several."""
    folder = Path(directory)
    if not folder.is_dir():
        raise ElmgenError(f"cannot read {directory}: there is no such folder")
    if (folder / LIBRARY_MARK).is_file():
        folder /= LIBRARY_SOURCES
    paths = [*folder.glob("*.h"), *folder.glob(f"*{_SUFFIX}")]
    files = compilable({path.name: _text(path) for path in paths if path.is_file()})
    headers = {file: text for file, text in files.items() if file.endswith(".h")}
    names = sorted(file.removesuffix(_SUFFIX) for file in files.keys() - headers.keys())
    builds = {found: _described(found, headers) for found in names if name in (None, found)}
    builds = {found: facts for found, facts in builds.items() if len(facts) == 3}
    if not builds:
        wanted = "" if name is None else f" named {name!r}"
        raise ElmgenError(f"{directory} holds no elmgen build{wanted}; name the folder that `build` wrote")
    matching = [found for found, facts in builds.items() if facts["MODEL_HASH"] == model_hash(model)]
    if not matching:
        raise ElmgenError(
            f"the C in {directory} was generated from another model; build it again from this one"
        )
    if len(matching) > 1:
        raise ElmgenError(
            f"{directory} holds several builds of this model; pick with --name: {', '.join(matching)}"
        )
    source, facts = matching[0] + _SUFFIX, builds[matching[0]]
    return Sources(headers | {source: files[source]}, matching[0], facts["PRECISION"], facts["TARGET"])


def _described(name: str, headers: Mapping[str, str]) -> dict[str, str]:
    definition = rf'^#define\s+{re.escape(name.upper())}_(MODEL_HASH|PRECISION|TARGET)\s+"([^"]*)"'
    return dict(re.findall(definition, "\n".join(headers.values()), re.MULTILINE))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="surrogateescape")
