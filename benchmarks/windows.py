"""A whole prediction from a raw window, beside what CMSIS-DSP needs for the same features alone.

Run it as `python -m benchmarks.windows --data DIR`, where the folder holds cwru_raw.npz.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import elmgen
from benchmarks import tables
from benchmarks.speed import measure, peers, store
from elmgen.ops.features.fourier import IntTransform, Transform
from elmgen.ops.features.real import FIRST_BAND, FREQUENCY, MEAN, PEAK, RMS
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.runners.tools import Fault, Unavailable
from elmgen.targets import M4
from elmgen.window import FEATURES

TARGET, LENGTH, TIMED_ROWS = "stm32f4", 512, 10
CASES = {"Chosen by training": (), "All": FEATURES}


def ours(model, precision, test):
    """By entry point, the costs; and the accuracy of the C on the emulated core."""
    rows, labels = test.sample(test.n_rows)
    built = model.generate(TARGET, precision)
    with compile_for(M4, built.files, compiler="gcc") as machine:
        found = machine.call(Function("elm_classify", np.float32, LENGTH, np.int32, 1), rows)
    costs = elmgen.bench(model, TARGET, precision, data=rows, rows=TIMED_ROWS, compiler="gcc").entries
    return built.precision, costs, np.mean(found.values[:, 0] == labels)


def cmsis(model, suffix, rows):
    """Its fastest build that gives our features."""
    features, real = model.program.window, suffix == "f32"
    samples = model.program[:1].evaluate(rows)
    # In q15 each window comes scaled to fill the type, at no cost: otherwise faint ones lose their bands.
    gain = np.ones((len(rows), 1)) if real else 23_000 / np.abs(samples).max(axis=1, keepdims=True)
    inputs = samples.astype(np.float32) if real else np.rint(samples * gain).astype(np.int16)
    root = store.cmsis_dsp()
    text = peers.TEMPLATES.get_template("window_cmsis.c.j2").render(
        suffix=suffix,
        length=LENGTH,
        edges=features.edges,
        ramp=(Transform if real else IntTransform)(LENGTH, inputs.dtype).tables.ramp,
        steps=model.generate(TARGET, "float").plan.stages[0].steps,
    )
    function = Function("peer", inputs.dtype, LENGTH, np.float32, FIRST_BAND + features.n_bands)
    figures = []
    for compiler, flags in measure.PEER_BUILDS:
        folders = (peers.C_FOLDER, root, root / "Include", root / "PrivateInclude")
        options = [*flags, "-fno-math-errno", *(f"-I{folder}" for folder in folders)]
        options += ["-idirafter", measure.c_library_headers(M4)] * (compiler == "clang")

        def run(compiler=compiler, options=options):
            with compile_for(M4, {"peer.c": text}, compiler=compiler, flags=options) as machine:
                found = machine.measure(function, inputs)
            _check(found.result.values, features, samples, gain, real)
            return found.mean, found.flash, found.ram + found.stack

        try:
            figures.append(store.remembered((text, options, compiler, inputs.tobytes()), run))
        except (Fault, Unavailable) as reason:
            print(f"  left out {suffix}, {compiler} {flags}: {reason}", file=sys.stderr)
    return min(figures)


def _check(values, features, samples, gain, real):
    kind, wanted = features.kind, features.evaluate(samples)
    found = values[:, kind].astype(float)
    found[:, np.isin(kind, [MEAN, RMS, PEAK])] /= gain
    scale = 4 * features.energy_scale * (1 if real else 2.0**31 * LENGTH**2 / gain**2)
    found[:, kind >= FIRST_BAND] = found[:, kind >= FIRST_BAND] / np.log(2) + np.log2(scale)
    close = np.isclose(found, wanted, rtol=1e-3 if real else 0.02, atol=1e-3 if real else 0.1)
    # Its q15 keeps too few bits for the faintest bands, and for the power of single bins.
    if close[:, real | (kind != FREQUENCY)].mean() < (1 if real else 0.8):
        raise Fault("its answers are wrong")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.windows", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--write", action="store_true", help="rewrite the table of docs/windows.md")
    options, lines = parser.parse_args(), []
    for case, wanted in CASES.items():
        data = elmgen.read_data(options.data / "cwru_raw.npz", window=LENGTH, window_features=wanted)
        model = elmgen.train(data, elmgen.Auto(target=TARGET))
        rows = data.test.sample(TIMED_ROWS)[0]
        peer = {suffix: cmsis(model, suffix, rows) for suffix in ("q15", "f32")}
        fixed, floating = (ours(model, precision, data.test) for precision in ("fixed", "float"))
        for (precision, costs, accuracy), entry, suffix in (
            (fixed, "fixed", "q15"),
            (fixed, "real", "f32"),
            (floating, "real", "f32"),
        ):
            cost, (cycles, flash, ram) = costs[entry], peer[suffix]
            lines.append(
                [
                    f"{case} ({model.program.window.n_outputs})",
                    f"{precision}, `{cost.function}`",
                    f"{accuracy:.2%}",
                    f"{cost.mean:,.0f}",
                    f"{cycles:,.0f} ({suffix})",
                    f"{cycles / cost.mean:.2f}×",
                    f"{cost.flash:,} / {flash:,}",
                    f"{cost.total_ram:,} / {ram:,}",
                ]
            )
    header = ["Features", "Build", "Accuracy", "Cycles", "CMSIS-DSP", "Faster by", "Flash, B", "RAM, B"]
    print(made := tables.table(header, lines))
    if options.write:
        tables.rewrite(tables.DOCS / "windows.md", {"windows": made})


if __name__ == "__main__":
    main()
