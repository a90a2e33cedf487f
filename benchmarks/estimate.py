"""How far `build`'s estimate is from a measurement, on seeded random models.

python -m benchmarks.estimate [--models N] [--write]
python -m benchmarks.estimate --routines    # the soft-float figures of the instruction sets' records
"""

import argparse
import warnings

import numpy as np

from benchmarks.tables import DOCS, rewrite, table
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.targets import AVR, M0, M0PLUS, M3, M4, M33, RV32
from tests.random_builds import estimated_and_measured

CASES = {
    "Cortex-M4, fixed point": ("cortex-m4", "int8", "int16"),
    "Cortex-M4, `float`": ("cortex-m4", "float"),
    "Cortex-M4, `double`": ("cortex-m4", "double"),
    "Cortex-M0+, fixed point": ("cortex-m0plus", "int8", "int16"),
    "Cortex-M3, fixed point": ("cortex-m3", "int8", "int16"),
    "RV32IMC, fixed point": ("rv32imc", "int8", "int16"),
    "ATmega328P, fixed point": ("atmega328p", "int8", "int16"),
    "Cortex-M0+, `float` and `double`": ("cortex-m0plus", "float", "double"),
}
ROUTINES = {
    "copy": "y[0] = x[0]",
    "fadd": "y[0] = x[0] + x[1]",
    "fmul": "y[0] = x[0] * x[1]",
    "fdiv": "y[0] = x[0] / x[1]",
    "fcmp": "*(long *)y = x[0] < x[1]",
    "fcvt": "*(long *)y = (long)x[0]",
    "fcvt back": "y[0] = (real)(*(const long *)x >> 12)",
}


def errors(title, target, *precisions, seeds):
    found = np.array([estimated_and_measured(s, target, precisions[s // 8 % len(precisions)]) for s in seeds])
    estimate, bound, measured = found.transpose(1, 0, 2)
    cells = [title]
    for field, close in ((0, 0.15), (2, 0.05)):
        error = estimate[:, field] / measured[:, field] - 1
        cells += [f"{np.median(abs(error)):.1%}", f"{np.mean(abs(error) <= close):.0%}"]
        cells.append(f"{error.min():+.0%} to {error.max():+.0%}")
    return [*cells, *(f"{share:.0%}" for share in (measured / bound).max(axis=0)[1:])]


def routines():
    """The mean time of each with its call, and the bytes that it links."""
    rows = np.random.default_rng(0).normal(size=(100, 2)) * 100
    for core in (M0, M0PLUS, M3, M4, M33, RV32, AVR):
        for real, dtype in (("float", np.float32), ("double", np.float64))[
            core.fpu // 32 : 1 + core.has_double
        ]:
            functions = (
                f"void f{k}(const real *x, real *y) {{ {c}; }}" for k, c in enumerate(ROUTINES.values())
            )
            source = "\n".join([f"typedef {real} real;", *functions])
            with compile_for(core, {"routines.c": source}, flags=["-O2", "-fno-strict-aliasing"]) as machine:
                copy, *found = (
                    machine.measure(Function(f"f{k}", dtype, 2, dtype, 1), rows) for k in range(len(ROUTINES))
                )
            yield [
                core.name,
                real,
                *(f"{each.mean - copy.mean:.0f}, {each.flash - copy.flash} B" for each in found),
            ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.estimate", description=__doc__)
    parser.add_argument("--models", type=int, default=40, help="for each line")
    parser.add_argument("--routines", action="store_true")
    parser.add_argument("--write", action="store_true", help="rewrite the table of docs/c-api.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.routines:
        print(table(["Core", "Type", *list(ROUTINES)[1:]], list(routines())))
        return
    seeds = range(100_000, 100_000 + options.models)
    header = ["Core", "Time: median", "within 15%", "range", "Flash: median", "within 5%", "range"]
    header += ["Most of the bound: time", "flash", "RAM"]
    print(made := table(header, [errors(title, *case, seeds=seeds) for title, case in CASES.items()]))
    if options.write:
        rewrite(DOCS / "c-api.md", {"estimate": made})


if __name__ == "__main__":
    main()
