"""The `model.npz` format: plain arrays, and one JSON text that says how they fit together."""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.files import MODEL, PathLike, replacing
from elmgen.ir import PRECISIONS, Activation, Op, Program
from elmgen.ir.activation import find_activation
from elmgen.limits import check_limit
from elmgen.model.checks import check_program
from elmgen.model.migrations import MIGRATIONS
from elmgen.model.statistics import Statistics
from elmgen.model.variants import Variant, Variants
from elmgen.ops import registered
from elmgen.quantize.fidelity import Fidelity
from elmgen.quantize.real import to_float
from elmgen.schema import Schema
from elmgen.window import Window

FORMAT_VERSION = 2
_VERSION, _INDEX = "format_version", "elmgen"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, MemoryError, OSError)
_NONSENSE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)

T = TypeVar("T")


def write(path: PathLike, model: Mapping[str, Any]) -> None:
    """Save a model's fields. The same model always gives the same bytes."""
    arrays: dict[str, Array] = {}

    def put(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Activation):
            return value.name
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a model file cannot hold a {type(value).__name__}")
        name = f"a{len(arrays)}"
        arrays[name] = np.ascontiguousarray(value)
        return {"$array": name}

    index = {
        **model,
        "schema": _describe_schema(model["schema"]),
        "variants": {name: _describe(name, model["variants"].attempt(name)) for name in PRECISIONS},
        "statistics": model["statistics"].saved(),
    }
    text = np.frombuffer(json.dumps(index, default=put).encode(), np.uint8)
    members = {_VERSION: np.array(FORMAT_VERSION), _INDEX: text, **arrays}
    check_limit("bytes in a model file", sum(array.nbytes + 128 for array in members.values()))
    with replacing(path, MODEL) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            # A bare ZipInfo carries a fixed date, where np.savez would stamp today's.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: PathLike, make: Callable[..., T]) -> T:
    """Check a file and pass its fields to `make`."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ElmgenError(f"cannot read the model {path}: {error.strerror}") from error
    try:
        with file, np.lib.npyio.NpzFile(file) as archive:
            version, index = _checked_version(archive), _index(archive)
        for older in range(version, FORMAT_VERSION):
            index = MIGRATIONS[older](index)
        schema = _schema(index["schema"])
        variants = _variants(index["variants"], schema)
        statistics = Statistics.restored(index["statistics"], variants, schema)
        return make(**index | {"schema": schema, "variants": variants, "statistics": statistics})
    except _Refused as error:
        raise ElmgenError(f"{path} {error}") from None
    except _DAMAGE as error:
        raise ElmgenError(
            f"{path} is truncated, damaged or not a model file ({error}); "
            "use a file written by `elmgen train`"
        ) from error
    except _NONSENSE as error:
        raise ElmgenError(f"{path} is not a valid model ({error}); copy it again, or train again") from error


class _Refused(Exception):
    """The file is whole, but not for this version of elmgen."""


def _checked_version(archive: Any) -> int:
    if _INDEX not in archive.files or _VERSION not in archive.files:
        held = ", ".join(archive.files[:6]) or "nothing"
        raise _Refused(f"is not an elmgen model: it holds {held}. Make one with `elmgen train`")
    check_limit("bytes in a model file", sum(member.file_size for member in archive.zip.infolist()))
    version = int(archive[_VERSION])
    if version > FORMAT_VERSION:
        raise _Refused(f"has format {version}, newer than this elmgen's {FORMAT_VERSION}; upgrade elmgen")
    if version < 1:
        raise ValueError(f"there is no format {version}")
    return version


def _index(archive: Any) -> Any:
    unused = set(archive.files)

    def unpacked(item: dict[str, Any]) -> Any:
        if item.keys() != {"$array"}:
            return item
        if (name := item["$array"]) not in unused:  # or a small file could unpack without limit
            raise ValueError(f"the array {name!r} is missing, or used twice")
        unused.remove(name)
        return archive[name]

    return json.loads(archive[_INDEX].tobytes(), object_hook=unpacked)


def _fields(instance: Any) -> dict[str, Any]:
    return {f.name: getattr(instance, f.name) for f in fields(instance)}


def _describe_schema(schema: Schema) -> dict[str, Any]:
    window = schema.window and asdict(schema.window)
    pairs = {name: list(getattr(schema, name).items()) for name in ("categories", "ranges")}
    saved = {name: value for name, value in _fields(schema).items() if name != "source_windows"}
    return saved | pairs | {"window": window}


def _describe(precision: str, variant: Variant | str) -> Any:
    if isinstance(variant, str):
        return variant
    # The float program is the double one, rounded.
    ops = [] if precision == "float" else variant.program.ops
    figures = {name: figure for name, figure in asdict(variant.fidelity).items() if figure is not None}
    return {"ops": [[type(op).__name__, _fields(op)] for op in ops], "fidelity": figures}


def _schema(saved: dict[str, Any]) -> Schema:
    categories = {int(column): tuple(values) for column, values in saved["categories"]}
    window = Window(**_with_tuples(saved["window"])) if saved["window"] else None
    ranges = {name: (float(low), float(high)) for name, (low, high) in saved["ranges"]}
    parts = {"categories": categories, "ranges": ranges, "window": window}
    return Schema(**_with_tuples(saved | parts))


def _with_tuples(saved: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()}


def _variants(saved: dict[str, Any], schema: Schema) -> Variants:
    kinds = registered()

    def operation(kind: str, values: dict[str, Any]) -> Op:
        named = {"activation": find_activation(values["activation"])} if "activation" in values else {}
        return kinds[kind](**values | named)

    def program(precision: str) -> Program:
        loaded = Program(tuple(operation(*op) for op in saved[precision]["ops"]))
        check_program(loaded, PRECISIONS[precision], schema)
        return loaded

    double = program("double")
    makers = {"double": lambda _: double, "float": lambda _: to_float(double)}
    known: dict[str, Variant | str] = {}
    for name in PRECISIONS:
        if isinstance(saved[name], str):
            known[name] = saved[name]
        else:
            known[name] = Variant(makers.get(name, program)(name), Fidelity(**saved[name]["fidelity"]))
    return Variants(double, known=known)
