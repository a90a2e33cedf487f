"""Time elmgen and its peers on this computer, and print the host tables of docs/benchmarks.md."""

import argparse
import contextlib
import json
import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import pytest

from benchmarks import tables
from benchmarks.host.contenders import MODES, OURS, PEERS
from benchmarks.speed.models import TUNED, UNTUNED, title
from elmgen.runners.compilers import find_compiler
from elmgen.targets import HOST

GOALS = {"elmgen auto": 2, "elmgen float": 1}


def _measure(models):
    """pytest-benchmark's report."""
    path = Path(__file__).with_name("test_latency.py")
    tests = [
        f"{path}::test_latency[{m}-{mode}-{who}]" for m in models for mode in MODES for who in OURS | PEERS
    ]
    with TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        report = Path(folder, "report.json")
        if failure := pytest.main([*tests, "-q", "-rfE", "--benchmark-quiet", f"--benchmark-json={report}"]):
            sys.exit(failure)
        return json.loads(report.read_text())


def _table(results, models, mode):
    body, speedups = [], {who: {} for who in OURS}
    for model in models:
        found = {
            result["params"]["contender"]: result
            for result in results
            if (result["params"]["model"], result["params"]["mode"]) == (model, mode)
        }
        times = {who: 1e9 * each["stats"]["min"] / each["extra_info"]["rows"] for who, each in found.items()}
        cells = {who: f"{time:,.{time < 100:d}f}" for who, time in times.items()}
        cells["elmgen auto"] += f" ({found['elmgen auto']['extra_info']['note']})"
        for who in OURS:
            speedups[who][model] = min(times[peer] for peer in PEERS if peer in times) / times[who]
        gains = ", ".join(f"{speedups[who][model]:.2f}×" for who in OURS)
        body.append([title(model), *(cells.get(who, "-") for who in OURS | PEERS), gains])
    text = tables.table([f"{mode.capitalize()}, ns a row", *OURS, *PEERS, "Speed-up: auto, float"], body)
    if mode == "one row" and set(TUNED) <= set(models):
        means = {who: geometric_mean(speedups[who][model] for model in TUNED) for who in OURS}
        verdicts = [
            f"{who} {mean:.2f}× (goal {tables.verdict(f'{GOALS[who]}×', mean >= GOALS[who])})"
            for who, mean in means.items()
        ]
        text += f"\n\nMean over S, M and X: {'; '.join(verdicts)}."
    return text


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.host", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--model", nargs="+", choices=TUNED | UNTUNED, help="only these shapes")
    choice.add_argument("--write", action="store_true", help="rewrite the tables of the docs")
    options = parser.parse_args()
    models = options.model or list(TUNED | UNTUNED)
    report = _measure(models)
    compilers = " and ".join(find_compiler(HOST, name).name for name in ("gcc", "clang"))
    machine = f"Measured on one core of: {report['machine_info']['cpu']['brand_raw']}, with {compilers}."
    text = "\n\n".join([machine, *(_table(report["benchmarks"], models, mode) for mode in MODES)])
    print(text)
    if options.write:
        tables.rewrite(tables.DOCS / "benchmarks.md", {"host": text})


if __name__ == "__main__":
    main()
