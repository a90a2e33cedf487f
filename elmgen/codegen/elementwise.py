"""Stages that treat each value by itself: the ways in and out, and polynomial terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmgen.codegen.stage import Producer, Setting, Stage, Sweep, Table, narrowest
from elmgen.codegen.tally import Event, event
from elmgen.ops import Clamp, Normalize, Output, Quantize, Scale, Terms

_VECTOR_HEADER = "elmgen_simd_real.h"


class _Sweeping(Stage):
    """A stage whose leading values may go through a vector primitive."""

    setting: Setting

    @property
    def vector(self) -> bool:
        return self.setting.vector and self.n_outputs >= 8

    @property
    def headers(self) -> tuple[str, ...]:
        return (_VECTOR_HEADER,) if self.vector else ()

    def _scale_tables(self, op: Scale) -> dict[str, Table]:
        # Adding the negated offset gives the same bits, and spares a core without an FPU one routine.
        return self._tables(not self.vector, shift=-op.offset, gain=op.gain)

    def _values(self, sweep: Sweep, *names: str) -> Iterator[Event]:
        if self.vector:
            yield event(f"{names[0]}.vector", 1, sweep.total)
        else:
            yield from sweep.events(*names)
            yield from self._lookups(sweep)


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

    def events(self) -> Iterator[Event]:
        yield from self._values(self.sweep, "normalize")
        yield Event("normalize.unusual", 0, 0, self.n_outputs)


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

    def events(self) -> Iterator[Event]:
        steps = {"quantize.offset": self.op.offset.any(), "quantize.gain": (self.op.gain != 1).any()}
        yield from self._values(self.sweep, "quantize", *(name for name, needed in steps.items() if needed))
        yield Event("quantize.unusual", 0, 0, self.n_outputs)


@dataclass
class AdmitStage(_Sweeping, Producer):
    template = "admit"
    name = "admit"
    op: Clamp
    integer_type: str
    setting: Setting
    streamed: bool = False
    to_registers: bool = False
    """The next stage reads each activation by itself, so none need be in memory."""

    def __post_init__(self) -> None:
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
        isa, whole = self.setting.core.isa, not self.streamed
        self.in_pairs = plain_int16 and isa == "dsp" and self.n_outputs % 2 == 0 and not self.to_registers
        self.sweep = self.setting.sweep(self.n_outputs // (1 + self.in_pairs), whole=whole, unroll=8)
        self.clamps_later = plain_int16 and self.sweep.looped and not (self.in_pairs or self.vector)
        """The usual path only copies, and another pass clamps if that turns out to be needed."""

    @property
    def headers(self) -> tuple[str, ...]:
        return ("elmgen_dsp.h",) if self.in_pairs else super().headers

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

    def events(self) -> Iterator[Event]:
        kind = "pair" if self.in_pairs else "copy" if self.clamps_later else self.check
        yield from self._values(self.sweep, f"admit.{kind}", *["admit.gain"] * self.scales)
        unusual = "admit.again" if self.clamps_later else "admit.unusual"
        yield Event(unusual, self.clamps_later, 0, self.n_outputs * (self.check != "none"))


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

    def events(self) -> Iterator[Event]:
        for kind, sweep in self.sweeps.items():
            yield from sweep.events(f"terms.{kind}")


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

    def events(self) -> Iterator[Event]:
        yield from self.sweep.events("output", *["output.offset"] * bool(self.op.offset.any()))
        yield from self._lookups(self.sweep)
