"""Stages that treat each value by itself: the ways in and out, and polynomial terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmgen.codegen.costs import Count, count
from elmgen.codegen.stage import Producer, Setting, Stage, Sweep, Table, narrowest
from elmgen.ops import Clamp, Normalize, Output, Quantize, Scale, Terms

# The two paths of `quantize_one` in parts.j2.
QUANTIZE = "fload, fadd, fbits, test, fcvt, write"
QUANTIZE_RARELY = "fbits, 4 alu, test, 2 jump"


def may_clamp(admit: Clamp, quantize: Quantize) -> bool:
    """False where no value that `elm_quantize_input` writes is unsupported."""
    return bool(admit.low.max() > quantize.base or admit.high.min() < quantize.base + 2**quantize.bits - 1)


class _Sweeping(Stage):
    """A stage whose leading values may go through a vector primitive."""

    setting: Setting

    @property
    def vector(self) -> bool:
        return self.setting.vector and self.n_outputs >= 8

    @property
    def headers(self) -> tuple[str, ...]:
        return (str(self.setting.isa.vector_header),) if self.vector else ()

    def _scale_tables(self, op: Scale) -> dict[str, Table]:
        # Adding the negated offset gives the same bits, and spares a core without an FPU one routine.
        return self._tables(not self.vector, shift=-op.offset, gain=op.gain)

    def _values(self, sweep: Sweep, operations: str) -> Iterator[Count]:
        operations = f"{operations}, {self._lookups(sweep)}"
        if self.vector:
            yield count(f"{operations}, {operations}, 3 step, loop", 1, sweep.total // 8)
            yield count(f"{operations}, 3 step, loop", 1, sweep.total % 8)
        else:
            yield from sweep.counts(operations)


@dataclass
class NormalizeStage(_Sweeping, Producer):
    template = "normalize"
    name = "normalize"
    op: Normalize
    setting: Setting
    streamed: bool = False

    def __post_init__(self) -> None:
        self.n_outputs = self.op.n_outputs
        self.sweep = self.setting.sweep(self.n_outputs, real=True, whole=not self.streamed)
        self.reach = self.op.gain.dtype.type(self.op.reach)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self._scale_tables(self.op)

    def counts(self) -> Iterator[Count]:
        yield from self._values(
            self.sweep, "fload, fmul, fbits, alu, fstore" + ", fadd" * bool(self.op.offset.any())
        )
        yield count("3 address, 2 test")
        limit = "2 stall, 2 fload, 2 fbits, 6 alu, 2 test, store" + ", 2 advance, loop" * self.sweep.looped
        yield Count(limit, 1 if self.sweep.looped else self.n_outputs, 0, self.n_outputs)


@dataclass
class QuantizeStage(_Sweeping):
    template = "quantize"
    name = "quantize"
    op: Quantize
    setting: Setting

    def __post_init__(self) -> None:
        self.n_outputs = self.op.n_outputs
        self.sweep = Sweep(self.n_outputs, 1)
        self.limit = np.float32(2**self.op.bits)

    @property
    def vector(self) -> bool:
        return super().vector and self.op.integer_type == "int16" and self.op.base == 0

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self._scale_tables(self.op)

    def counts(self) -> Iterator[Count]:
        scaling = ", fadd, stall" * bool(self.op.offset.any()) + ", fmul, stall" * bool(
            (self.op.gain != 1).any()
        )
        yield from self._values(self.sweep, QUANTIZE + scaling)
        yield Count(QUANTIZE_RARELY, 1, 0, self.n_outputs)
        yield count("call, 2 save, 3 address, test")


@dataclass
class AdmitStage(_Sweeping, Producer):
    template = "admit"
    name = "admit"
    op: Clamp
    quantize: Quantize
    setting: Setting
    streamed: bool = False
    to_registers: bool = False
    """The next stage reads each activation by itself, so none need be in memory."""

    def __post_init__(self) -> None:
        self.integer_type = self.quantize.integer_type
        op, held = self.op, np.iinfo(self.integer_type)
        self.n_outputs = op.n_outputs
        self.scales = bool(op.shift or (op.gain != 1).any())
        self.top = int(op.high[0])
        if (op.low == held.min).all() and (op.high == held.max).all():
            self.check = "none"
        elif not op.low.any() and (op.high == self.top).all() and self.top & (self.top + 1) == 0:
            self.check = "bits"
        else:
            self.check = "range"
        plain_int16 = self.check == "bits" and not self.scales and self.integer_type == "int16"
        pairs, whole = self.setting.isa.pair_header is not None, not self.streamed
        self.in_pairs = plain_int16 and pairs and self.n_outputs % 2 == 0 and not self.to_registers
        self.sweep = self.setting.sweep(self.n_outputs // (1 + self.in_pairs), whole=whole, unroll=8)
        self.clamps_later = plain_int16 and self.sweep.looped and not (self.in_pairs or self.vector)
        """The usual path only copies, and another pass clamps if that turns out to be needed."""

    @property
    def headers(self) -> tuple[str, ...]:
        return (str(self.setting.isa.pair_header),) if self.in_pairs else super().headers

    @property
    def is_bytes(self) -> bool:
        """Whether the caller's bytes are the activations, so that a layer can read them in place."""
        return self.integer_type == "uint8" and self.check == "none" and not self.scales

    @property
    def vector(self) -> bool:
        return super().vector and self.check == "bits" and not self.scales and "16" in self.integer_type

    @cached_property
    def tables(self) -> dict[str, Table]:
        op = self.op
        return self._tables(low=narrowest(op.low), span=narrowest(op.high - op.low), gain=narrowest(op.gain))

    def counts(self) -> Iterator[Count]:
        if self.in_pairs:
            operations = "stall, load_pair, add_pair, alu, store_pair"
        else:
            checks = {"none": "", "bits": "step, clamp", "range": "3 stall, alu, 2 test, 4 step"}
            operations = "read, " + ("step" if self.clamps_later else checks[self.check])
            operations += ", mul, alu" * self.scales + ", write" * (not self.to_registers)
        yield from self._values(self.sweep, operations)
        yield count("test, 2 step" * (self.check != "none"))
        unusual = self.n_outputs * may_clamp(self.op, self.quantize)
        if self.clamps_later:
            yield Count("stall, read, test, 3 step, jump, write, 2 advance, loop", 1, 0, unusual)
        elif not self.in_pairs and self.check != "none":
            yield Count("2 step, 2 jump", self.sweep.unroll, 0, unusual)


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


@dataclass
class OutputStage(Stage):
    """The integers of a fixed-point build, back in the user's units."""

    template = "output"
    name = "output"
    op: Output
    setting: Setting

    def __post_init__(self) -> None:
        self.sweep = Sweep(self.op.n_outputs, 1)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self._tables(step=self.op.step, offset=self.op.offset)

    def counts(self) -> Iterator[Count]:
        offset = ", fadd" * bool(self.op.offset.any())
        yield from self.sweep.counts(f"load, fcvt, fmul, stall, fstore{offset}, {self._lookups(self.sweep)}")
