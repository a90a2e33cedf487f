"""The stage that turns the caller's window of samples into features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from elmgen.backend.costs import Count, count, repeated
from elmgen.backend.planner import Planning, schedule
from elmgen.backend.stage import Setting, Stage, Sweep, Table, narrowest
from elmgen.ir import Program
from elmgen.ops.features import fixed as window_fixed
from elmgen.ops.features import real as window
from elmgen.ops.features.fixed import IntFeatures
from elmgen.ops.features.fourier import IntTransform, Transform, block_sizes
from elmgen.ops.features.real import FIRST_BAND, Features, WindowOp
from elmgen.ops.scale.fixed import Clamp, Quantize
from elmgen.ops.scale.real import Normalize
from elmgen.ops.scale.schedule import QUANTIZE, QUANTIZE_RARELY, QuantizeStage, may_clamp
from elmgen.window import STATISTICS

_FRAMES = 160  # of its own functions, and of the library calls that a core without an FPU makes from them
_READ_IN_PAIRS = ("ramp", "twiddles", "unfolding")
_UNROLL = 8
# The steps that each feature needs, besides finding the mean. In fixed point, that also finds the peak.
_NEEDS = {
    "mean": set(),
    "rms": {"centre", "squares"},
    "peak": {"peak"},
    "crest": {"centre", "squares", "peak"},
    "skewness": {"centre", "squares", "shape"},
    "kurtosis": {"centre", "squares", "shape"},
    "crossings": {"centre", "crossings"},
    "frequency": {"centre", "spectrum", "frequency"},
    "band": {"centre", "spectrum", "bands"},
}
_CALL = "call, 3 save, 5 step"
_LOG = f"{_CALL}, 5 mul, 18 alu"  # elmgen_int_log2, or elmgen_int_exp2
# The operations of each job, in fixed and in floating point. The first seven take a pair of samples.
_JOBS = {
    "take": (
        "stall, 2 read, 2 alu, 2 test, 2 write",
        "stall, 2 fload, 4 fadd, 2 fmul, 2 fstore, 2 fbits, 2 alu",
    ),
    "scan": ("load_pair, 2 max_pair, dot_pair", ""),
    "centre": ("load_pair, add_pair, 2 mac, pack_pair, store_pair", "2 fload, 2 fadd, 2 fstore"),
    "peak": ("", "stall, 2 load, 2 alu, 2 test, 2 step"),
    "crossings": ("load_pair, 4 alu", "stall, 2 load, 5 alu"),
    "squares": ("load_pair, dot64_pair", "2 fload, 2 fmul, 2 fadd"),
    "shape": ("load_pair, 3 dot64_pair, 2 mul, 2 alu", "2 fload, 6 fmul, 6 fadd"),
    "level": (f"{_CALL}, 4 load, 2 mul, 12 alu, 2 store", "fadd, fmul, fstore"),
    "gain": (f"{_CALL}, div, 3 load, mul, 8 alu", _CALL),
    "spread": (
        f"{_CALL}, 10 alu, 4 store",
        f"{_CALL}, 7 fadd, 6 fmul, 3 fdiv, 6 fconstant, 10 stall, 4 fstore",
    ),
    "logarithm": (_LOG, ""),
    "ratio": ("2 load, 8 alu, 2 call", "2 fload, fmul, fdiv"),
    "feature": ("stall, 4 fetch, load, 3 alu, test, mul64, write, 2 step, loop", "fstore"),
    "band": ("load, 4 alu, test, store", "fload, 2 step"),
    "series": ("", f"{_CALL}, 8 fadd, 7 fmul, fdiv, fcvt, 8 fconstant, 12 stall, 4 alu"),
    "taper": (
        "stall, 3 load_pair, 4 mac, 4 alu, 2 store_pair, 3 step, loop",
        "stall, 2 ffetch, 4 fload, 4 fmul, 4 fstore, 3 step, loop",
    ),
    "padding": ("write, 2 step, loop", "store, 2 step, loop"),
    "radix2": ("stall, 2 load_pair, 2 halve_pair, 2 store_pair", "stall, 4 fload, 4 fadd, 4 fstore"),
    "radix4": ("stall, 4 load_pair, 8 halve_pair, 4 store_pair", "stall, 8 fload, 16 fadd, 8 fstore"),
    "butterfly": (
        "stall, 4 load_pair, 6 dot_pair, 3 pack_pair, 4 add_pair, 5 halve_pair, 4 store_pair, step, 0.5 loop",
        "stall, 8 fload, 12 fmul, 22 fadd, 8 fstore, step, 0.5 loop",
    ),
    "block": ("stall, 3 load_pair, 3 step, loop", "stall, 6 ffetch, 3 step, loop"),
    "segment": (
        "4 fetch16, 2 load, 2 store, 12 step, loop",
        "4 fetch16, 2 fload, 2 fadd, 2 fstore, 12 step, loop",
    ),
    "unfold": (
        "2 stall, 2 fetch16, 3 load_pair, 2 halve_pair, 3 pack_pair, 4 dot_pair, 2 add_pair, 3 step, loop",
        "2 stall, 2 fetch16, 2 ffetch, 4 fload, 8 fmul, 14 fadd, 4 step, loop",
    ),
    "frequency": ("2 alu, 2 test", "2 fbits, 2 test"),
}


class Channel(NamedTuple):
    number: int
    start: int
    """Where its first sample is."""
    steps: frozenset[str]
    """The passes over its samples that its features need."""
    features: list[tuple[int, str, int]]
    """The place of each, its name, and its band if it is one."""


class Pass(NamedTuple):
    """Of the transform, after the first."""

    blocks: int
    quarter: int
    """The butterflies in a block."""


@dataclass
class FeaturesStage(Stage):
    """Both the way in and the features, so that only one channel's samples are ever on the stack."""

    template = "features"
    long_running = True
    way_in: Normalize | Clamp
    op: Features | IntFeatures
    setting: Setting
    quantize: Quantize | None
    name: str

    @staticmethod
    def of(program: Program, setting: Setting, name: str = "features") -> "FeaturesStage":
        """For the start of `program`. A floating-point one may be part of a fixed-point build."""
        op = program.window
        assert isinstance(op, Features | IntFeatures)
        way_in = program.ops[program.ops.index(op) - 1]
        assert isinstance(way_in, Normalize | Clamp)
        first = program.ops[0]
        return FeaturesStage(way_in, op, setting, first if isinstance(first, Quantize) else None, name)

    def __post_init__(self) -> None:
        op, setting = self.op, self.setting
        self.fixed = isinstance(op, IntFeatures)
        self.refuses = not self.fixed
        self.headers = ("elmgen_window.h" if self.fixed else "elmgen_window_real.h",)
        self.n_outputs, self.stride = op.n_outputs, op.columns(0).step
        self.channels = [self._channel(number) for number in range(op.n_channels)]
        self.steps = frozenset[str]().union(*(channel.steps for channel in self.channels))
        spreads = {
            "shape" if "shape" in c.steps else "squares" for c in self.channels if "squares" in c.steps
        }
        self.moments = sorted(spreads)
        self.work_length = 2 * op.points if "spectrum" in self.steps else op.length + op.length % 2
        self.real = None if isinstance(self.way_in, Clamp) else self.way_in.gain.dtype
        # Unrolling pays only where a pair of samples takes a few instructions.
        quick = setting.isa.unrolls if self.fixed else setting.core.fpu and self.real == np.float32
        self.unrolled = bool(quick) and not setting.options.for_size
        self.unroll = _UNROLL // (1 if setting.isa.pair_header and self.fixed else 2) if self.unrolled else 1
        sizes = block_sizes(op.points)
        self.first_radix = 2 if sizes[0].bit_length() % 2 == 0 else 4
        self.passes = [Pass(op.points // size, size // 4) for size in sizes[1:]]
        wanted = {band for channel in self.channels for _, _, band in channel.features if band >= 0}
        self.segments = [s for s in op.segments if "frequency" in self.steps or wanted & {s.lower, s.upper}]

    def _channel(self, number: int) -> Channel:
        names = [*STATISTICS, *["band"] * self.op.n_bands, "unused"]
        features = [
            (place, names[kind], kind - FIRST_BAND)
            for place, kind in enumerate(self.op.kind.tolist())
            if self.op.channel[place] == number
        ]
        features.sort(key=lambda feature: feature[1] != "frequency")  # finding it also sums the bands
        steps = {step for _, name, _ in features if name in _NEEDS for step in {"level", *_NEEDS[name]}}
        if "peak" in steps and not self.fixed:
            steps.add("centre")
        return Channel(number, self.op.columns(number).start, frozenset(steps), features)

    @property
    def in_place(self) -> bool:
        """Whether the caller's samples can be read two at a time as they stand."""
        clamp = self.way_in
        if not isinstance(clamp, Clamp) or self.stride > 1 or self.op.length % 2:
            return False
        plain = not clamp.shift and (clamp.gain == 1).all() and clamp.high.max() < 2**15
        return bool(plain and self.quantize and "16" in self.quantize.integer_type)

    @property
    def constants(self) -> dict[str, Any]:
        """What the template's arithmetic shares with the reference."""
        if self.real is None:
            return {"full_scale": window_fixed.FULL_SCALE}
        assert isinstance(self.op, Features)
        values = {
            "per_sample": 1 / self.op.length,
            "per_bin": 1 / (2 * self.op.points),
            "energy_scale": self.op.energy_scale,
            "least_energy": window.LEAST_ENERGY,
            "least_variance": window.LEAST_VARIANCE,
            "reach": window.REACH,
        }
        reals = {name: self.real.type(value) for name, value in values.items()}
        return reals | {
            "newton_steps": window.newton_steps(self.real),
            "series": window.log2_series(self.real),
        }

    @cached_property
    def tables(self) -> dict[str, Table]:
        op, columns = self.op, {}
        if "spectrum" in self.steps:
            transform = IntTransform if self.fixed else Transform
            ramp, twiddles, unfolding, places = transform(op.length, self.real or np.dtype(np.int16)).tables
            segments = np.array([(s.first, s.length, s.lower + 1, s.upper + 1) for s in self.segments])
            columns = {"ramp": ramp, "unfolding": unfolding, "places": narrowest(places)}
            columns |= {"segments": narrowest(segments)} | ({"twiddles": twiddles} if self.passes else {})
        if isinstance(op, IntFeatures):
            columns["scales"] = np.stack([op.low, op.span, op.lift, op.gain], axis=1).astype(np.int32)
        return {
            key: Table(f"{self.name}_{key}", values.ravel(), collapses=False, aligned=key in _READ_IN_PAIRS)
            for key, values in columns.items()
        }

    @property
    def stack_bytes(self) -> int:
        size = self.real.itemsize if self.real else 2
        sums = (self.op.n_bands + 1) * ("spectrum" in self.steps) + self.n_outputs * self.fixed
        return self.work_length * size + max(4, size) * sums + _FRAMES

    def counts(self) -> Iterator[Count]:
        yield count(repeated(1 + self.op.n_channels, "call, 6 save, 8 step, test"))
        clamp = (
            "2 step, 2 jump" if self.fixed else "2 stall, 2 fload, 2 fbits, 6 alu, 2 test, fadd, fstore, loop"
        )
        if self.in_place:  # the channel is then copied and scanned again
            clamp += ", stall, read, alu, test, write, loop, max_pair, dot_pair"
        yield Count(clamp, 2, 0, self.op.n_inputs * self._may_clamp)
        for job, copies, runs in (*self._sample_jobs(), *self._spectrum_jobs()):
            if runs:
                yield count(_JOBS[job][not self.fixed], copies, runs)
        passes = sum(len(c.steps & _JOBS.keys()) for c in self.channels) + self.op.n_channels
        yield count("stall, 2 step, loop", len(self.steps), passes * self.op.length / (2 * self.unroll))

    @property
    def _may_clamp(self) -> bool:
        clamp, quantize = self.way_in, self.quantize
        return not isinstance(clamp, Clamp) or quantize is None or may_clamp(clamp, quantize)

    def _runs(self, step: str) -> int:
        return sum(step in channel.steps for channel in self.channels)

    def _sample_jobs(self) -> Iterator[tuple[str, int, int]]:
        """Each with its copies in the code, and its runs."""
        n, pairs, runs = self.op.n_channels, (self.op.length + 1) // 2, self._runs
        copies = pairs if pairs < 2 * self.unroll else self.unroll + pairs % self.unroll
        sweeps = {step: runs(step) for step in ("centre", "crossings", "shape")}
        sweeps |= {"take": n * (not self.in_place), "squares": runs("squares") - runs("shape")}
        sweeps |= {"scan": n if self.in_place else runs("level")} if self.fixed else {"peak": runs("peak")}
        for step, channels in sweeps.items():
            yield step, copies * bool(channels), pairs * channels
        names = [name for channel in self.channels for _, name, _ in channel.features]
        ratios = sum(name in ("rms", "crest", "skewness", "kurtosis") for name in names)
        yield "level", "level" in self.steps, runs("level")
        bands, centred = names.count("band"), runs("centre")
        yield from (("gain", 1, centred), ("spread", len(self.moments), runs("squares")))
        yield from (
            ("logarithm", 2, centred + runs("squares") + 2 * ratios + bands),
            ("ratio", ratios, ratios),
        )
        yield from (("feature", 1 if self.fixed else len(names), len(names)), ("band", bands, bands))
        yield "series", 1, bands

    def _spectrum_jobs(self) -> Iterator[tuple[str, int, int]]:
        if not (n := self._runs("spectrum")):
            return
        op, bins = self.op, sum(segment.length for segment in self.segments)
        yield "taper", 1, n * len(self.tables["ramp"].values) // 2
        yield "padding", 2 * op.points > op.length, n * (2 * op.points - op.length)
        yield f"radix{self.first_radix}", 1 + self.unrolled, n * op.points // self.first_radix
        copies = sum(min(step.quarter, 2) for step in self.passes) if self.unrolled else bool(self.passes)
        yield "butterfly", copies, n * len(self.passes) * op.points // 4
        yield "block", len(self.passes) if self.unrolled else 1, n * sum(step.blocks for step in self.passes)
        yield from (("segment", 1, n * len(self.segments)), ("unfold", 1, n * bins))
        if "frequency" in self.steps:
            yield "frequency", 1, n * bins


@dataclass
class WindowQuantizeStage(QuantizeStage):
    """`elm_quantize_input` of a window, whose channels each need one offset and gain, and so no tables."""

    template = "quantize_window"
    window: WindowOp

    def __post_init__(self) -> None:
        super().__post_init__()
        self.headers = ()
        quick = self.setting.core.fpu and not self.setting.options.for_size
        self.sweep = Sweep(self.window.length, _UNROLL if quick else 1)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {}

    def counts(self) -> Iterator[Count]:
        channels, unroll = self.window.n_channels, self.sweep.unroll
        singly = channels * (self.window.length % unroll) if unroll > 1 else self.n_outputs
        sample = f"{QUANTIZE}, fadd, fmul"
        yield count("call, 2 save, 2 fconstant, 4 step", channels + 1, channels + 1)
        yield Count(f"{sample}, 0.125 loop", unroll * (unroll > 1), self.n_outputs - singly, 0)
        yield Count(f"{sample}, 4 stall, 2 advance, loop", 1, singly, self.n_outputs)
        yield Count(QUANTIZE_RARELY, 1, 0, self.n_outputs)


@schedule.register
def _(op: Features | IntFeatures, planning: Planning) -> None:
    """It takes over the way in, channel by channel."""
    stage = planning.stages[-1] = FeaturesStage.of(planning.program, planning.setting)
    if stage.quantize:
        planning.wrappers[0] = WindowQuantizeStage(stage.quantize, planning.setting, op)
