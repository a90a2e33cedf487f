"""The figures of a report, as JSON holds them."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from elmgen.arrays import Array, spread
from elmgen.backend.entry_point import effort
from elmgen.data.dataset import Dataset
from elmgen.errors import ElmgenError
from elmgen.ir import PRECISIONS
from elmgen.model.build import Build
from elmgen.model.measure import FEWEST_ROWS, MOST_ROWS
from elmgen.model.model import Model
from elmgen.runners.tools import Fault, Unavailable
from elmgen.scoring.metrics import predictions, scores
from elmgen.verification.benchmark import bench
from elmgen.verification.verify import verify

_OTHER_INSTRUCTIONS = 3_000_000  # for timing a precision that was not chosen
_PARITY_ROWS = 2000


def precisions(
    model: Model,
    chosen: Build,
    rows: Array | None,
    labelled: Dataset | None,
    run: bool,
    options: Mapping[str, Any],
) -> dict[str, dict[str, Any]]:
    """What each precision scores and costs. `options` are those of `Model.generate`."""
    found: dict[str, dict[str, Any]] = {}
    for name in PRECISIONS:
        try:
            built = model.generate(chosen.target, name, check_fit=False, **options)
        except ElmgenError as error:
            found[name] = {"unavailable": str(error)}
            continue
        figures: dict[str, Any] = {
            "function": built.function(built.entry),
            "fidelity": built.fidelity.as_dict(),
            "score": labelled and scores(labelled, labelled.labels, predictions(model, labelled, name)),
            "fits": built.shortfall() is None,
        }
        calls = min(_OTHER_INSTRUCTIONS // effort(built.program, built.target.core), MOST_ROWS)
        measured = None
        if run and (name == chosen.precision or calls >= FEWEST_ROWS):
            measured = _measured(model, built, rows, None if name == chosen.precision else calls, options)
        found[name] = figures | (measured or _estimated(built))
    return found


def parity(model: Model, chosen: Build, rows: Array | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The outcome of `verify` for every precision. That of the chosen one decides whether it is complete."""
    sample = None if rows is None else rows[spread(len(rows), _PARITY_ROWS)]
    result = verify(model, chosen.target, data=sample, **options)
    own = next(c for c in result.checks if (c.precision, c.core) == (chosen.precision, result.core))
    outcome, problem = str(result.outcome), result.problem
    if outcome == "passed" and own.outcome != "passed":
        outcome, problem = "incomplete", own.reason
    checks = [asdict(check) for check in result.checks]
    return {"outcome": outcome, "problem": problem, "rows": result.rows, "checks": checks}


def _measured(
    model: Model, built: Build, rows: Array | None, calls: int | None, options: Mapping[str, Any]
) -> dict[str, Any] | None:
    try:
        result = bench(model, built.target, built.precision, data=rows, rows=calls, **options)
    except (Unavailable, Fault):  # the parity check reports the reason
        return None
    cost = result.entries[result.entry]
    return {
        "method": f"{result.method}; {result.compiler} at {' '.join(result.flags)}, on {result.rows}",
        "measured": True,
        "unit": result.unit,
        "flash": cost.flash,
        "ram": cost.total_ram,
        "mean": cost.mean,
        "worst": cost.worst,
    }


def _estimated(built: Build) -> dict[str, Any]:
    cost, unit = built.cost, built.count_unit
    return {
        "method": "estimated, without a compiler",
        "measured": False,
        "unit": unit,
        "flash": cost.flash,
        "ram": cost.ram,
        "mean": cost.mean_cycles if unit else None,
        "worst": cost.worst_cycles if unit else None,
    }
