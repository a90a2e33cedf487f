"""A learner's report in plain words. It imports nothing heavy, so that `inspect` starts at once."""

from collections.abc import Iterator, Mapping
from typing import Any

from elmgen.text import counted, listed

Report = Mapping[str, Any]

_LISTED = 8
_TABLE_ROWS = 60
_TROUBLES = {
    "short of rows": "there are fewer rows than coefficients",
    "rank-deficient": "some terms are combinations of others, exactly or but for rounding",
    "collinear": "the terms are collinear, and a ridge predicts clearly better than plain least squares",
}


def describe(report: Report) -> str:
    """Empty for a report that no learner wrote."""
    body = {"linear": _linear, "elm": _elm, "anomaly": _anomaly}.get(report.get("learner", ""))
    return "\n".join(body(report)) if body else ""


def ridge_sentence(alpha: float, reason: str) -> str:
    return f"used a ridge of alpha {alpha:g}, chosen by cross-validation, because {_TROUBLES[reason]}"


def _heading(kind: str, report: Report) -> str:
    outputs = counted(report["outputs"], "class" if report["task"] == "classification" else "target")
    sizes = [counted(report["rows"], "row"), counted(report["inputs"], "input"), outputs]
    return f"{kind} {report['task']}: {', '.join(sizes)}, {counted(report['parameters'], 'parameter')}"


def _elm(report: Report) -> Iterator[str]:
    settings, nodes = report["settings"], report["nodes"]

    def origin(name: str) -> str:
        return " (chosen from the data)" if settings[name] in (None, "cv") else ""

    yield _heading("ELM", report)
    scaling = "standardised" if report["standardize"] else "on one shared scale"
    yield f"  Inputs: {scaling}{origin('standardize')}"
    if report["components"]:
        kind = "whitened component" if settings["whiten"] else "component"
        kept = f"{report['variance_kept']:.1%} of the variance kept"
        yield f"  PCA: {counted(report['components'], kind)}{origin('n_components')}, {kept}"
    else:
        yield f"  PCA: none{origin('n_components')}"
    ratio, cut = settings["bias_ratio"], report["hidden"] < report["drawn"]
    thresholds = "thresholds placed from the data" if ratio is None else f"bias ratio {ratio:g}"
    width = counted(report["hidden"], "ReLU node") + (f" (pruned from {report['drawn']:,})" if cut else "")
    yield f"  Hidden layer: {width}, {settings['scheme']} weights, {thresholds}"
    yield (
        f"  Nodes: effective rank {nodes['effective_rank']:,.0f}, {nodes['dead_nodes']:,} dead, "
        f"{nodes['active_share']:.0%} active on a row; |cosine| between two is {nodes['mean_cosine']:.2f} "
        f"on average and {nodes['largest_cosine']:.2f} at most"
    )
    yield f"  Ridge: alpha {report['alpha']:g}{origin('alpha')}"
    yield from _validation(report)
    if cut and report["validation"]:
        yield "    These figures are somewhat high, since the same rows chose which nodes to keep."


def _linear(report: Report) -> Iterator[str]:
    degree, alpha = report["settings"]["degree"], report["alpha"]
    yield _heading("Linear" if degree == 1 else f"Polynomial (degree {degree})", report)
    if report["ridge_reason"]:
        yield f"  Solve: {ridge_sentence(alpha, report['ridge_reason'])}"
    else:
        chosen = ", chosen by cross-validation" if report["settings"]["alpha"] == "cv" else ""
        yield f"  Solve: ridge, alpha {alpha:g}{chosen}" if alpha else "  Solve: plain least squares"
    if report["winsorized_to"]:
        yield "  Targets clipped to " + ", ".join(f"[{a:g}, {b:g}]" for a, b in report["winsorized_to"])
    if report["stand_in_rows"]:
        yield "  Resumed from a file: quantisation is measured partly on rows made from its statistics"
    yield from _validation(report)
    yield from (f"  {line}" for line in _diagnosis(report["diagnosis"], report["rows"]))
    if report["coefficients"]:
        yield from _coefficients(report["coefficients"])


def _anomaly(report: Report) -> Iterator[str]:
    yield f"Anomaly model: {counted(report['rows'], 'healthy row')}, {counted(report['inputs'], 'input')}"
    clusters, dimensions = (counted(report[f"{noun}s"], noun) for noun in ("cluster", "dimension"))
    yield f"  Score: the squared distance to {clusters} in {dimensions}"
    yield (
        f"  Threshold: {report['threshold']:g}, for at most {100 * report['settings']['false_alarms']:g}% "
        f"false alarms, from the scores of {counted(report['threshold_rows'], 'held-out row')}"
    )
    yield "  Class 0 is healthy, and class 1 is an anomaly."


def _validation(report: Report) -> Iterator[str]:
    found = report["validation"]
    if found is None:
        return
    start = f"  Cross-validated ({found['method']}, {counted(found['rows'], 'row')}):"
    if "accuracy" in found:
        yield f"{start} accuracy {found['accuracy']:.2%}, calibration error {found['calibration_error']:.1%}"
        return
    yield start
    for target in found["targets"][:_TABLE_ROWS]:
        r2, rmse, mae = (_number(target[key], 5) for key in ("r2", "rmse", "mae"))
        yield f"    {target['name']}: R² {r2}, RMSE {rmse}, MAE {mae}"


def _diagnosis(found: Report, n_rows: int) -> Iterator[str]:
    condition = "infinite" if found["condition"] is None else f"{found['condition']:.3g}"
    terms = counted(found["terms"], "term")
    yield f"Rank {found['rank']:,} of {terms}; standardised condition number {condition}"
    if found["constant"]:
        yield f"Constant, so given no weight: {listed(found['constant'], _LISTED)}"
    if found["baselines"]:
        yield f"Each category is measured against its first value: {listed(found['baselines'], _LISTED)}"
    for entry in found["collinear"][:_LISTED]:
        share = entry["unexplained"]
        closeness = "exactly" if share < 1e-10 else f"to within {100 * share:.2g}% of its deviation"
        yield f"Collinear: {entry['drop']!r} follows from {listed(entry['with'], _LISTED)} {closeness}"
    if found["collinear"]:
        yield f"Consider dropping {listed([entry['drop'] for entry in found['collinear']], 4 * _LISTED)}"
    if scales := found["scales"]:
        yield (
            f"Scales differ widely: {scales['largest']!r} varies {_number(scales['ratio'], 2)} times as "
            f"much as {scales['smallest']!r}. That does not harm the fit"
        )
    among = "" if found["surveyed_rows"] == n_rows else f" in a sample of {found['surveyed_rows']:,}"
    if found["duplicate_rows"]:
        yield f"Duplicates: {counted(found['duplicate_rows'], 'row')}{among}"
    for name, count in found["outlying_targets"]:
        yield f"Outliers: {name!r} is far out in {counted(count, 'row')}{among}; check them, or winsorise"


def _coefficients(table: Report) -> Iterator[str]:
    terms = table["terms"][:_TABLE_ROWS]
    width = max(len(term) for term in ["term", *terms])
    if len(terms) * len(table["outputs"]) > 4 * _TABLE_ROWS:
        yield "  The coefficients are too many to print; `elmgen inspect --json` lists them"
        return
    for k, output in enumerate(table["outputs"]):
        errors = table["errors"] and table["errors"][k]
        yield f"  Coefficients for {output}:"
        yield f"    {'term':<{width}}  {'coefficient':>16}" + (f"  {'standard error':>14}" if errors else "")
        for i, term in enumerate(terms):
            error = f"  {_number(errors[i], 3):>14}" if errors else ""
            yield f"    {term:<{width}}  {_number(table['values'][k][i], 9):>16}{error}"
        if len(table["terms"]) > len(terms):
            yield f"    and {len(table['terms']) - len(terms):,} more, which `elmgen inspect --json` lists"


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}g}"
