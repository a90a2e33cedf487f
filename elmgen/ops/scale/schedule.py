"""The stages of the ways in and out, which treat each value by itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from elmgen.backend.costs import Count, Footprint, count
from elmgen.backend.entry_point import EntryPoint
from elmgen.backend.planner import Planning, schedule
from elmgen.backend.stage import Producer, Setting, Stage, Sweep, Table, narrowest, round_up
from elmgen.ir import Program
from elmgen.ops.scale.affine import Output, Scale
from elmgen.ops.scale.fixed import Clamp, Quantize
from elmgen.ops.scale.real import Normalize

# The two paths of `quantize_one` in parts.j2.
QUANTIZE = "fload, fadd, fbits, test, fcvt, write"
QUANTIZE_RARELY = "fbits, 4 alu, test, 2 jump"
_FRAME = 48  # of `elm_predict` around `elm_predict_fixed`


def may_clamp(clamp: Clamp, quantize: Quantize) -> bool:
    """False where no value that `elm_quantize_input` writes is unsupported."""
    return bool(clamp.low.max() > quantize.base or clamp.high.min() < quantize.base + 2**quantize.bits - 1)


class _Sweeping(Stage):
    """A stage whose leading values may go through a vector primitive."""

    setting: Setting

    @property
    def vector(self) -> bool:
        return self.setting.vector and self.n_outputs >= 8

    def _use_headers(self) -> None:
        self.headers = (str(self.setting.isa.vector_header),) * self.vector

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
    template = name = "normalize"
    refuses = True
    op: Normalize
    setting: Setting
    streamed: bool = False

    def __post_init__(self) -> None:
        self.n_outputs = self.op.n_outputs
        self.sweep = self.setting.sweep(self.n_outputs, real=True, whole=not self.streamed)
        self.reach = self.op.gain.dtype.type(self.op.reach)
        self._use_headers()

    def by_blocks(self) -> Self:
        return replace(self, streamed=True)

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
    template = name = "quantize"
    op: Quantize
    setting: Setting

    def __post_init__(self) -> None:
        self.n_outputs = self.op.n_outputs
        self.sweep = Sweep(self.n_outputs, 1)
        self.limit = np.float32(2**self.op.bits)
        self._use_headers()

    def entry_points(self, program: Program, whole: Footprint) -> Iterator[EntryPoint]:
        yield EntryPoint("quantize_input", program[:1], writes_when_invalid=False)

    @property
    def stack_bytes(self) -> int:
        """`elm_predict` keeps its result."""
        return round_up(self.n_outputs * np.dtype(self.op.integer_type).itemsize, 8)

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
class ClampStage(_Sweeping, Producer):
    template = "clamp"
    name = "clamp"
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
        self._use_headers()
        if self.in_pairs:
            self.headers = (str(self.setting.isa.pair_header),)

    def by_blocks(self) -> Self:
        return replace(self, streamed=True)

    def into_registers(self) -> Self:
        return replace(self, to_registers=True)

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
class OutputStage(Stage):
    """`elm_predict` of a fixed-point build, which ends with its integers back in the user's units."""

    template = name = "output"
    op: Output
    setting: Setting

    def __post_init__(self) -> None:
        self.sweep = Sweep(self.op.n_outputs, 1)

    def entry_points(self, program: Program, whole: Footprint) -> Iterator[EntryPoint]:
        yield EntryPoint("predict", program, footprint=whole, self_tested=True)

    @property
    def stack_bytes(self) -> int:
        return 4 * self.op.n_outputs + _FRAME

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self._tables(step=self.op.step, offset=self.op.offset)

    def counts(self) -> Iterator[Count]:
        yield count("call, 3 save, 8 step, test, 40 latency")
        offset = ", fadd" * bool(self.op.offset.any())
        yield from self.sweep.counts(f"load, fcvt, fmul, stall, fstore{offset}, {self._lookups(self.sweep)}")


@schedule.register
def _(op: Normalize, planning: Planning) -> None:
    planning.stages.append(NormalizeStage(op, planning.setting))


@schedule.register
def _(op: Quantize, planning: Planning) -> None:
    planning.wrappers.append(QuantizeStage(op, planning.setting))


@schedule.register
def _(op: Clamp, planning: Planning) -> None:
    quantize = planning.program.ops[0]
    assert isinstance(quantize, Quantize)
    planning.stages.append(ClampStage(op, quantize, planning.setting))


@schedule.register
def _(op: Output, planning: Planning) -> None:
    if planning.setting.fixed:
        planning.wrappers.append(OutputStage(op, planning.setting))
    else:  # the stage before it adds the offset
        assert not op.offset.any() or getattr(planning.stages[-1], "offset", None) is op.offset
