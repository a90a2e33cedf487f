"""The stage that computes polynomial terms and the indicators of categories."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from elmgen.backend.costs import Count
from elmgen.backend.planner import Planning, schedule
from elmgen.backend.stage import Setting, Stage, Table, narrowest
from elmgen.ops.terms.op import Terms


@dataclass
class TermsStage(Stage):
    template = "terms"
    name: str
    op: Terms
    setting: Setting

    def __post_init__(self) -> None:
        op, real = self.op, not self.setting.fixed
        self.n_outputs = op.n_outputs
        counts = {"plain": op.n_plain, "product": len(op.factor) - op.n_plain, "indicator": len(op.source)}
        self.sweeps = {kind: self.setting.sweep(count, real) for kind, count in counts.items() if count}

    @cached_property
    def tables(self) -> dict[str, Table]:
        op, plain = self.op, self.op.n_plain
        columns = {"plain": op.factor[:plain], "parent": op.parent[plain:], "factor": op.factor[plain:]}
        columns |= {"source": op.source, "low": op.low, "high": op.high}
        kept = {key: narrowest(v) if v.dtype.kind == "i" else v for key, v in columns.items() if len(v)}
        return self._tables(False, **kept)

    @property
    def table_bytes(self) -> int:
        """Unrolled code has its indices folded in."""
        kind = {"plain": "plain", "parent": "product", "factor": "product"}
        return sum(
            t.n_bytes for key, t in self.tables.items() if self.sweeps[kind.get(key, "indicator")].looped
        )

    def counts(self) -> Iterator[Count]:
        load, store = ("read", "write") if self.setting.fixed else ("fload", "fstore")
        work = {
            "plain": (1, 1, ""),
            "product": (2, 2, "mul, 4 alu, 2 shift" if self.setting.fixed else "fmul, stall"),
            "indicator": (3, 1, "2 test, 2 step" + ", 2 fcmp" * (not self.setting.fixed)),
        }
        for kind, sweep in self.sweeps.items():
            n_tables, n_values, operations = work[kind]
            lookups = f", {n_tables} fetch16, {n_tables} step" * sweep.looped
            yield from sweep.counts(f"stall, {n_values} {load}, {operations}, {store}{lookups}")


@schedule.register
def _(op: Terms, planning: Planning) -> None:
    planning.stages.append(TermsStage(planning.name("terms"), op, planning.setting))
