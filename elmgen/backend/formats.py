"""The shapes in which a build is handed over: a folder of sources, one header, or an Arduino library."""

import re
import zlib
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from elmgen.arrays import Array
from elmgen.backend.options import BuildOptions
from elmgen.backend.plan import Plan
from elmgen.schema import Schema
from elmgen.templating import render

LIBRARY_MARK, LIBRARY_SOURCES = "library.properties", "src"

_DOUBLE_PREFIX = "elmgen_f64"
_INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)
_PROTOTYPE = re.compile(r"^(?!typedef)\w[\w ]* \*?(\w+)\([^;{]*\);", re.MULTILINE)
_RUNTIME_NAME = re.compile(r"\b(?:elmgen|ELMGEN)_\w*")
_SINGLE_HEADER = re.compile(r"^#ifndef (\w+)_DECLARATIONS_ONLY$", re.MULTILINE)


class Usage(NamedTuple):
    """The call that an example makes."""

    fixed: bool
    row: Array
    """Each input's typical value, as that call takes it."""


def usage(plan: Plan, schema: Schema, entry: str) -> Usage:
    if entry == "fixed":
        return Usage(True, plan.program[:1].run(schema.fill[None]).values[0])
    return Usage(False, schema.fill.astype(plan.program.real))


def arranged(sources: Mapping[str, str], context: Mapping[str, Any]) -> dict[str, str]:
    """The files of the format that the options ask for. `context` is what the sources were rendered with."""
    options: BuildOptions = context["options"]
    if options.format == "header":
        return {options.header: _single_header(sources, options, context)}
    if context["precision"] == "double":
        sources = _with_double_runtime(sources, options)
    if options.format == "arduino":
        example = usage(context["plan"], context["schema"], context["entry"])
        return {
            LIBRARY_MARK: render("formats/library.properties.j2", **context),
            **{f"{LIBRARY_SOURCES}/{name}": text for name, text in sources.items()},
            "examples/Predict/Predict.ino": render("formats/sketch.ino.j2", usage=example, **context),
        }
    return dict(sources)


def compilable(files: Mapping[str, str]) -> dict[str, str]:
    """Files of any format as a flat folder, in which each model has a C file with its plain names."""
    flat = {
        name.removeprefix(f"{LIBRARY_SOURCES}/"): files[name] for name in files if name[-2:] in (".c", ".h")
    }
    for header, text in list(flat.items()):
        if (found := _SINGLE_HEADER.search(text)) and header.endswith("model.h"):
            name = header.removesuffix("model.h").removesuffix("_") or "elm"
            flat[f"{name}_predict.c"] = render("formats/includer.c.j2", P=found[1], header=header)
    return flat


def _single_header(sources: Mapping[str, str], options: BuildOptions, context: Mapping[str, Any]) -> str:
    prefix, unseen = options.name, {name: sources[name] for name in sources if name != options.header}

    def inlined(name: str) -> str:
        return _INCLUDE.sub(lambda include: inlined(include[1]), unseen.pop(name, ""))

    # With its own copy of the runtime, a model can share a file with one of another precision or version.
    definitions = _renamed(_without_banner(inlined(options.source)), f"{prefix}_rt")
    declarations = _without_banner(sources[options.header])
    return render(
        "formats/single.h.j2",
        functions=_PROTOTYPE.findall(declarations),
        declarations=_PROTOTYPE.sub(rf"{prefix.upper()}_API \g<0>", declarations),
        definitions=definitions,
        fingerprint=f"{zlib.crc32(definitions.encode()):08x}",
        **context,
    )


def _with_double_runtime(sources: Mapping[str, str], options: BuildOptions) -> dict[str, str]:
    """All that depends on the floating type gets other names, so as to share a file with a float build."""
    code = {name: text for name, text in sources.items() if name != options.header}  # which holds users' text
    shared = {name: text for name, text in code.items() if "elmgen_real" not in text}
    kept = set(_RUNTIME_NAME.findall(" ".join([*shared, *shared.values()])))
    return {options.header: sources[options.header]} | {
        _renamed(name, _DOUBLE_PREFIX, kept): _renamed(text, _DOUBLE_PREFIX, kept)
        for name, text in code.items()
    }


def _renamed(text: str, prefix: str, kept: Container[str] = ()) -> str:
    """With another prefix on the runtime's identifiers and files."""

    def new(old: re.Match[str]) -> str:
        stem, _, rest = old[0].partition("_")
        return old[0] if old[0] in kept else f"{prefix.upper() if stem.isupper() else prefix}_{rest}"

    return _RUNTIME_NAME.sub(new, text)


def _without_banner(text: str) -> str:
    return text.partition("*/\n")[2]
