"""The stage that turns the caller's window of samples into features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from elmgen.codegen.stage import Setting, Stage, Sweep, Table, narrowest
from elmgen.codegen.tally import Event, event
from elmgen.ir import Program
from elmgen.ops import Clamp, Features, IntFeatures, Normalize, Quantize
from elmgen.ops.features import fixed as window_fixed
from elmgen.ops.features import real as window
from elmgen.ops.features.fourier import IntTransform, Transform, block_sizes
from elmgen.ops.features.real import FIRST_BAND, WindowOp
from elmgen.window import STATISTICS

_FRAMES = 160  # of its own functions, and of the library calls that a core without an FPU makes from them
_READ_IN_PAIRS = ("ramp", "twiddles", "unfolding")
_UNROLL = 8
_UNROLLED_JOBS = {"take", "scan", "centre", "peak", "crossings", "squares", "shape"}
_UNROLLED_JOBS |= {"radix2", "radix4", "butterfly"}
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
# Priced apart, since without an FPU they are nearly all the time. A division counts as three.
_FLOAT_OPERATIONS = {"take": 6, "centre": 2, "squares": 4, "shape": 12, "spread": 18, "ratio": 3, "band": 18}
_FLOAT_OPERATIONS |= {"taper": 4, "radix2": 4, "radix4": 16, "butterfly": 34, "unfold": 22}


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
        quick = setting.core.isa != "avr" if self.fixed else setting.core.fpu and self.real == np.float32
        self.unrolled = bool(quick) and not setting.options.for_size
        self.unroll = (
            _UNROLL // (1 if setting.core.isa == "dsp" and self.fixed else 2) if self.unrolled else 1
        )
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
        admit = self.way_in
        if not isinstance(admit, Clamp) or self.stride > 1 or self.op.length % 2:
            return False
        plain = not admit.shift and (admit.gain == 1).all() and admit.high.max() < 2**15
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

    @property
    def headers(self) -> tuple[str, ...]:
        return ("elmgen_window.h" if self.fixed else "elmgen_window_real.h",)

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

    def events(self) -> Iterator[Event]:
        yield event("window.library", 1, 1)
        unusual, centred = self.op.n_inputs * self._may_clamp, self._runs("centre") * self.fixed
        yield Event("window.rescan" if self.in_place else "window.unusual", self.in_place, 0, unusual)
        yield event("window.logarithm", bool(centred), centred)
        for job, copies, runs in (*self._sample_jobs(), *self._spectrum_jobs()):
            flat = ".flat" if self.unrolled and job in _UNROLLED_JOBS else ""
            yield event(f"window.{job}{flat}", copies, runs)
            if not self.fixed:
                operations = _FLOAT_OPERATIONS.get(job, 0)
                yield event("window.float", operations * copies, operations * runs)

    @property
    def _may_clamp(self) -> bool:
        """False where no sample that `elm_quantize_input` writes is unsupported."""
        admit, quantize = self.way_in, self.quantize
        if not isinstance(admit, Clamp) or quantize is None:
            return True
        return bool(
            admit.low.max() > quantize.base or admit.high.min() < quantize.base + 2**quantize.bits - 1
        )

    def _runs(self, step: str) -> int:
        return sum(step in channel.steps for channel in self.channels)

    def _sample_jobs(self) -> Iterator[tuple[str, int, int]]:
        """Each with its copies in the code, and its runs."""
        count, pairs, runs = self.op.n_channels, (self.op.length + 1) // 2, self._runs
        copies = pairs if pairs < 2 * self.unroll else self.unroll + pairs % self.unroll
        sweeps = {step: runs(step) for step in ("centre", "crossings", "shape")}
        sweeps |= {"take": count * (not self.in_place), "squares": runs("squares") - runs("shape")}
        sweeps |= (
            {"scan": count if self.in_place else runs("level")} if self.fixed else {"peak": runs("peak")}
        )
        for step, channels in sweeps.items():
            yield step, copies * bool(channels), pairs * channels
        names = [name for channel in self.channels for _, name, _ in channel.features]
        ratios = sum(name in ("rms", "crest", "skewness", "kurtosis") for name in names)
        yield "level", "level" in self.steps, runs("level")
        yield from (("channel", count, count), ("spread", len(self.moments), runs("squares")))
        yield from (("ratio", ratios, ratios), ("feature", len(names), len(names)))
        yield "band", names.count("band") if self.fixed else "band" in names, names.count("band")

    def _spectrum_jobs(self) -> Iterator[tuple[str, int, int]]:
        if not (count := self._runs("spectrum")):
            return
        op, bins = self.op, sum(segment.length for segment in self.segments)
        yield "taper", 1, count * len(self.tables["ramp"].values) // 2
        yield "padding", 2 * op.points > op.length, count * (2 * op.points - op.length)
        yield f"radix{self.first_radix}", 1 + self.unrolled, count * op.points // self.first_radix
        copies = sum(min(step.quarter, 2) for step in self.passes) if self.unrolled else bool(self.passes)
        yield "butterfly", copies, count * len(self.passes) * op.points // 4
        yield "block", 0, count * sum(step.blocks for step in self.passes)
        yield from (("segment", 1, count * len(self.segments)), ("unfold", 1, count * bins))
        if "frequency" in self.steps:
            yield "frequency", 1, count * bins


@dataclass
class WindowQuantizeStage(Stage):
    """`elm_quantize_input` of a window, whose channels each need one offset and gain, and so no tables."""

    template = "quantize_window"
    name = "quantize"
    op: Quantize
    window: WindowOp
    setting: Setting

    def __post_init__(self) -> None:
        self.n_outputs, self.limit = self.op.n_outputs, np.float32(2**self.op.bits)
        quick = self.setting.core.fpu and not self.setting.options.for_size
        self.sweep = Sweep(self.window.length, _UNROLL if quick else 1)

    def events(self) -> Iterator[Event]:
        count, unroll = self.window.n_channels, self.sweep.unroll
        singly = count * (self.window.length % unroll) if unroll > 1 else self.n_outputs
        yield event("window.quantize.channel", count, count)
        yield Event("window.quantize.flat", unroll * (unroll > 1), self.n_outputs - singly, 0)
        yield Event("window.quantize", 1, singly, self.n_outputs)
