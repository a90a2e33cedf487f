"""`bench`."""

from collections.abc import Mapping, Sequence
from typing import Any

from elmgen.errors import warn
from elmgen.ir import PRECISIONS
from elmgen.model.measure import Benchmark, EntryCost, measure
from elmgen.model.model import ModelSource, as_model
from elmgen.targets import Target
from elmgen.verification.rows import read_given


def bench(
    model: ModelSource,
    target: str | Target = "generic",
    precision: str = "auto",
    *,
    data: Any = None,
    form: Mapping[str, Any] | None = None,
    rows: int | None = None,
    compiler: str | None = None,
    flags: Sequence[str] = ("-O2",),
    seed: int = 0,
    **options: Any,
) -> Benchmark:
    """Compile a build for its core, and measure time, flash, RAM and stack.

    `data` is files (read as `form` says) or rows, of which at most `rows` are used. `compiler` and `flags`
    are those of `compile_for`, and `options` those of `Model.generate`.
    """
    model = as_model(model)
    built = model.generate(target, precision, **{"check_fit": precision not in PRECISIONS, **options})
    given = None if data is None else read_given(model.schema, data, scored=False, **(form or {}))[0].values
    found = measure(built, given, rows, compiler, flags, seed)
    _warn_if_too_big(found.entries[built.entry], built.target.flash, built.target.ram)
    return found


def _warn_if_too_big(cost: EntryCost, flash: int | None, ram: int | None) -> None:
    for memory, used, limit in (
        ("flash", cost.flash or 0, flash),
        ("RAM", cost.total_ram, ram),
    ):
        if limit is not None and used > limit:
            warn(f"{cost.function} needs {used:,} bytes of {memory}, and the chip has {limit:,}")
