"""One module's test rows, and holding its C to the reference on them."""

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.backend.entry_point import Samples
from elmgen.backend.module import Module
from elmgen.ir import Result
from elmgen.ops import Clamp
from elmgen.runners.compare import c_function, compare
from elmgen.runners.machine import Machine
from elmgen.targets import NATIVE, X86
from elmgen.verification.probes import integer_probes, real_probes, supported_range
from elmgen.verification.rows import Rows, scattered_rows

_SCATTERED_ROWS = 200
_BASE_ROWS = 500
_FEWEST_ROWS = 4
_MAIN_SHARE = 3
"""An entry point with a cost of its own gets this many times the rows of those that only finish its work."""
_NATIVE_BUDGET, _EMULATED_BUDGET = 200_000_000, 8_000_000  # instructions for each share
_MOST_EMULATED_ROWS = 600


def _samples(ordinary: Rows, scattered: Array, probes: Rows) -> Samples:
    groups = (ordinary, Rows.numbered(scattered, "scattered"), probes)
    with np.errstate(over="ignore"):
        values = np.concatenate([group.values.astype(probes.values.dtype) for group in groups])
    shuffled = np.random.default_rng(0).permutation(len(ordinary.names))
    ranks = np.concatenate([shuffled, np.arange(len(scattered)), np.arange(len(probes.names)) / 2])
    names = [name for group in groups for name in group.names]
    return Samples(values, names, len(ordinary.names), ranks.argsort(kind="stable"))


class Parity:
    def __init__(self, module: Module, ordinary: Rows, rng: np.random.Generator) -> None:
        self.module, program, schema = module, module.plan.program, module.schema
        sample = ordinary.values[spread(len(ordinary.values), _BASE_ROWS)]
        with np.errstate(over="ignore"):
            sample = sample.astype(program.real)
        sample = np.where(np.isfinite(sample), sample, schema.fill)
        base = sample[rng.integers(len(sample), size=_SCATTERED_ROWS)]
        scattered = scattered_rows(base, *supported_range(program, schema), rng)
        self._samples = {"real": _samples(ordinary, scattered, real_probes(program, schema, base, rng))}
        if isinstance(clamp := program.ops[1], Clamp):
            quantized, base = (program[:1].run(rows).values for rows in (ordinary.values, base))
            scattered = scattered_rows(base, clamp.low, clamp.high + 1, rng).clip(clamp.low, clamp.high)
            probes = integer_probes(clamp, schema, base, rng)
            self._samples["fixed"] = _samples(Rows(quantized, ordinary.names), scattered, probes)
        self.outputs = Result(*(part[: len(ordinary.names)] for part in self._samples["real"].run(program)))
        """What `elm_predict` must give for the ordinary rows."""

    def check(self, machine: Machine, prefix: str, every_row: bool) -> dict[str, int]:
        """How many rows each entry point got right. Raises `Fault` at the first that gets any wrong.

        With `every_row`, `elm_predict` gets them all, however long that takes.
        """
        core = machine.core
        native = core.architecture in (NATIVE, X86)
        counts = {}
        for entry in self.module.entry_points.values():
            samples = self._samples[entry.takes]
            share = max((_NATIVE_BUDGET if native else _EMULATED_BUDGET) // entry.effort(core), _FEWEST_ROWS)
            most = share * _MAIN_SHARE if entry.footprint else share
            most = most if native else min(most, _MOST_EMULATED_ROWS)
            calls = entry.checks(samples, len(samples.order) if every_row and entry.key == "real" else most)
            compare(prefix, entry, calls, machine.call(c_function(prefix, calls, core), calls.rows))
            counts[f"{prefix}_{entry.name}"] = len(calls.rows)
        return counts
