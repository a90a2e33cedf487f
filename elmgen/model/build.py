"""A model's C for one target and precision, and what it is estimated to cost."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from elmgen.backend.costs import Cost
from elmgen.backend.emit import emit
from elmgen.backend.formats import compilable
from elmgen.backend.instruction_set import time_unit
from elmgen.backend.module import Module
from elmgen.backend.options import BuildOptions
from elmgen.backend.plan import Plan
from elmgen.backend.planner import make_plan
from elmgen.backend.self_test import self_test, self_test_costs
from elmgen.backend.stage import Setting
from elmgen.files import PathLike
from elmgen.ir import Program
from elmgen.model import folder
from elmgen.model.budget import excess
from elmgen.model.identity import model_hash
from elmgen.model.optional import optional_stages
from elmgen.model.trained import Trained
from elmgen.ops import Distance, registered
from elmgen.ops.scale.interface import described, supported_range
from elmgen.quantize.fidelity import Fidelity
from elmgen.schema import ENTRIES
from elmgen.targets import M4, Target

_TIME_SHARE, _CLOSE_TIME_SHARE, _TIME_EXTRA = 0.1, 0.03, 8
_SKIPPED_SHARE = 0.02
_CODE_SHARE, _MOST_CODE, _CODE_EXTRA = 0.15, 500, 48
_CODE_HEADROOM, _FEW_BYTES, _FEW_CYCLES = 2, 256, 32


@dataclass(frozen=True, eq=False)
class Build:
    model: Trained
    target: Target
    precision: str
    options: BuildOptions

    @property
    def name(self) -> str:
        return self.options.name

    @property
    def header(self) -> str:
        return self.options.header

    @property
    def source(self) -> str:
        return self.options.source

    @property
    def program(self) -> Program:
        return self.model.variants[self.precision].program

    @property
    def fidelity(self) -> Fidelity:
        return self.model.variants[self.precision].fidelity

    @cached_property
    def plan(self) -> Plan:
        registered()  # which imports each operation's schedule
        return make_plan(self.program, Setting(self.target.core, self.precision, self.options))

    @cached_property
    def module(self) -> Module:
        model, optional = self.model, optional_stages(self.model, self.plan)
        return Module(
            self.plan, model.schema, model.inverse_temperature, supported_range(self.program), optional
        )

    @property
    def estimates(self) -> dict[str, Cost]:
        """By entry point: "real" is `elm_predict`, and "fixed" is `elm_predict_fixed`."""
        return self.module.estimates

    @property
    def entry(self) -> str:
        """The entry point that the user will call."""
        return self.model.entry if self.plan.setting.fixed else "real"

    @property
    def main(self) -> str:
        """The entry point whose cost counts. The optional ones take real inputs."""
        return "real" if self.module.optional else self.entry

    @cached_property
    def cost(self) -> Cost:
        """Of that entry point, or with `--learn` or `--novelty` of all that the firmware then uses."""
        flash = self.plan.setting.cost(self.module.footprint(self.main)).flash
        return self.module.total(self.main, self.estimates, flash)

    @property
    def with_margin(self) -> Cost:
        """What a measurement seldom exceeds. Choices rest on this, so that a compiler makes no difference."""
        mean, worst, flash, ram = self.cost
        share = 1 + (_CLOSE_TIME_SHARE if self.target.core is M4 and self.entry == "fixed" else _TIME_SHARE)
        return Cost(
            # How much skipping saves depends on the rows.
            math.ceil(mean * share + _TIME_EXTRA + _SKIPPED_SHARE * (worst - mean)),
            math.ceil(worst * share + _TIME_EXTRA),
            flash + _CODE_EXTRA + min(math.ceil(_CODE_SHARE * flash), _MOST_CODE),
            ram,
        )

    @property
    def upper_bound(self) -> Cost:
        """What a measurement never exceeds. Tables are exact, and the estimate of RAM is high already."""
        (mean, worst, *_), (flash, ram), headroom = self.cost, self.memory, self.plan.setting.isa.headroom
        # Software doubles: compilers differ in their libraries, and in how much they spill around each call.
        extra = self.precision == "double" and self.target.core.fpu < 64
        headroom, code_headroom = headroom + extra, _CODE_HEADROOM + extra
        return Cost(
            math.ceil(headroom * mean + _FEW_CYCLES + _SKIPPED_SHARE * (worst - mean)),
            math.ceil(headroom * worst + _FEW_CYCLES),
            self.table_bytes + code_headroom * (flash - self.table_bytes) + _FEW_BYTES,
            ram,
        )

    @cached_property
    def self_test_sizes(self) -> dict[str, tuple[int, int]]:
        """By entry point, the flash and RAM of it and its self-test together. Empty without a self-test."""
        return self_test_costs(self_test(self.module), self.plan, self.estimates | {self.main: self.cost})

    @property
    def count_unit(self) -> str | None:
        """What the estimates of time count: "cycles", "instructions", or None where they only rank."""
        return time_unit(self.target.core)

    def function(self, entry: str, job: str = "predict") -> str:
        job = job if entry in ENTRIES else entry
        return f"{self.name}_{job}" + "_fixed" * (entry == "fixed")

    def summary(self) -> dict[str, Any]:
        """What `elmgen build --json` prints."""
        clock, unit = self.target.clock_hz, self.count_unit
        estimates = {
            self.function(entry): {"flash": cost.flash, "ram": cost.ram}
            | ({f"mean_{unit}": cost.mean_cycles, f"worst_{unit}": cost.worst_cycles} if unit else {})
            | ({"mean_seconds": cost.mean_cycles / clock} if unit and clock else {})
            for entry, cost in self.estimates.items()
        }
        for entry, (flash, ram) in self.self_test_sizes.items():
            estimates[self.function(entry, "self_test")] = {"flash": flash, "ram": ram}
        return {
            "target": self.target.name,
            "precision": self.precision,
            "fidelity": self.fidelity.as_dict(),
            "model_hash": model_hash(self.model),
            "files": list(self.files),
            "entry": self.function(self.entry),
            "estimates": estimates,
        } | ({"total": {"flash": self.cost.flash, "ram": self.cost.ram}} if self.module.optional else {})

    @cached_property
    def files(self) -> dict[str, str]:
        """The text of each file, by name."""
        return self._emit(self.plan)

    def worst_case_files(self) -> dict[str, str] | None:
        """The same code with tables that leave no node to skip, for timing the worst case."""
        plan = self.plan.worst_case()
        return compilable(self._emit(plan)) if plan else None

    def _emit(self, plan: Plan) -> dict[str, str]:
        model, identity = self.model, model_hash(self.model)
        build_id = hashlib.sha256(f"{identity} {self.precision}".encode()).hexdigest()[:8]
        stamp = {"target": self.target, "hash": identity, "build_id": build_id, "fidelity": self.fidelity}
        stamp["anomaly"] = any(isinstance(op, Distance) for op in self.program.ops)
        return emit(
            replace(self.module, plan=plan),
            entry=self.entry,
            **stamp,
            **described(model.schema, self.program),
        )

    @property
    def memory(self) -> tuple[int, int]:
        """The flash and RAM of `cost`, with any self-test."""
        return self.self_test_sizes.get(self.main, (self.cost.flash, self.cost.ram))

    @property
    def table_bytes(self) -> int:
        """The part of the flash that is known exactly."""
        return sum(self.module.footprint(self.main).tables.values())

    def shortfall(self, flash: int | None = None) -> str | None:
        """Why the build does not fit the chip, if it does not: by its estimate, or given its `flash`."""
        estimated, ram = self.memory
        flash = estimated if flash is None else flash
        sizes = (("flash", flash, self.target.flash), ("RAM", ram, self.target.ram))
        lacks = [f"{need:,} B of {what} and has {has:,}" for what, need, has in sizes if has and need > has]
        return f"in {self.precision} it needs {'; it needs '.join(lacks)}" if lacks else None

    def over_budget(self) -> dict[str, int]:
        """What the build needs, of each limit that the model was trained for and that it may break."""
        return excess(self.with_margin, self.model.budgets.get(self.target.name, {}))

    def write(self, directory: PathLike) -> list[Path]:
        """Write all the files or none, and never over a file that elmgen did not generate."""
        return folder.write(self.files, directory)

    def check(self, directory: PathLike) -> None:
        """Fail unless `directory` holds just what `write` would put there. Nothing is written."""
        folder.check(self.files, directory)
