"""The report of a search, in plain words. It imports nothing heavy, so that `inspect` starts at once."""

from collections.abc import Mapping
from typing import Any

from elmgen.model.budget import as_options

_COSTS = ("mean_cycles", "worst_cycles", "flash", "ram")


def describe_search(report: Mapping[str, Any]) -> str:
    """Empty for a model that no search chose."""
    found = report.get("search")
    if not found:
        return ""
    unit, model = found["unit"] or "work", found["model"]
    score = "accuracy" if report["task"] == "classification" else "R²"
    table = [["model", "precision", score, f"mean {unit}", "worst", "flash B", "RAM B", ""]]
    for entry in found["frontier"]:
        remark = "chosen" if entry["chosen"] else "" if entry["fits"] else "too big"
        figure = "-" if entry["score"] is None else f"{entry['score']:.4f}"
        costs = (f"{entry[name]:,}" for name in _COSTS)
        table.append([f"{entry['kind']} {entry['shape']}", entry["precision"], figure, *costs, remark])
    first, *widths, _ = (max(map(len, column)) for column in zip(*table, strict=True))
    rule = "the cheapest within noise of the best"
    if found["budget"]:
        rule = f"the most accurate within {as_options(found['budget'])}"
    return "\n".join(
        [
            f"Tried {found['tried']} models on {found['rows']:,} validation rows ({found['method']}). "
            f"The frontier, with estimated costs on {found['target']}:",
            *(
                "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths), remark]).rstrip()
                for name, *cells, remark in table
            ),
            f"Chose {model['kind']} {model['shape']}, {rule}.",
            f"In {model['precision']}, {found['function']} takes about {model['mean_cycles']:,} {unit} "
            f"({model['worst_cycles']:,} at worst), "
            f"{model['flash']:,} B of flash and {model['ram']:,} B of RAM.",
        ]
    )
