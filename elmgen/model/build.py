"""A model's C for one target and precision, and what it is estimated to cost."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from elmgen.codegen.busiest import busiest
from elmgen.codegen.emit import emit
from elmgen.codegen.estimate import Cost, estimate, with_additions
from elmgen.codegen.formats import compilable
from elmgen.codegen.instruction_set import time_unit
from elmgen.codegen.options import BuildOptions
from elmgen.codegen.plan import Plan
from elmgen.codegen.planner import make_plan
from elmgen.codegen.self_test import self_test, self_test_costs
from elmgen.codegen.stage import Setting
from elmgen.files import PathLike
from elmgen.ir import Program
from elmgen.model import folder
from elmgen.model.additions import additions
from elmgen.model.budget import excess, with_margin
from elmgen.model.identity import model_hash
from elmgen.model.trained import Trained
from elmgen.quantize.fidelity import Fidelity
from elmgen.schema import ENTRIES
from elmgen.targets import Target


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
        core = self.target.core
        plan = make_plan(self.program, Setting(core, self.precision, self.options))
        return replace(plan, additions=additions(self.model, plan))

    @cached_property
    def estimates(self) -> dict[str, Cost]:
        """By entry point: "real" is `elm_predict`, and "fixed" is `elm_predict_fixed`."""
        return estimate(self.plan)

    @property
    def entry(self) -> str:
        """The entry point that the user will call."""
        return self.model.entry if self.plan.setting.fixed else "real"

    @property
    def cost(self) -> Cost:
        """Of that entry point, or with `--learn` or `--novelty` of all that the firmware then uses."""
        if self.plan.additions:
            return with_additions(self.plan, self.estimates)
        return self.estimates[self.entry]

    @cached_property
    def self_test_sizes(self) -> dict[str, tuple[int, int]]:
        """By entry point, the flash and RAM of it and its self-test together. Empty without a self-test."""
        parts = self_test(self.plan, self.model.schema, self.model.inverse_temperature)
        whole = {"real": self.cost} if self.plan.additions else {}
        return self_test_costs(parts, self.plan, self.estimates | whole)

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
        } | ({"total": {"flash": self.cost.flash, "ram": self.cost.ram}} if self.plan.additions else {})

    @cached_property
    def files(self) -> dict[str, str]:
        """The text of each file, by name."""
        return self._emit(self.plan)

    def busiest_files(self) -> dict[str, str] | None:
        """The same code with tables that leave no node to skip, for timing the worst case."""
        plan = busiest(self.plan)
        return compilable(self._emit(plan)) if plan else None

    def _emit(self, plan: Plan) -> dict[str, str]:
        model, identity = self.model, model_hash(self.model)
        build_id = hashlib.sha256(f"{identity} {self.precision}".encode()).hexdigest()[:8]
        stamp = {"target": self.target, "hash": identity, "build_id": build_id, "fidelity": self.fidelity}
        return emit(plan, model.schema, model.inverse_temperature, entry=self.entry, **stamp)

    @property
    def footprint(self) -> tuple[int, int]:
        """The flash and RAM of `cost`, with any self-test."""
        entry = "real" if self.plan.additions else self.entry
        return self.self_test_sizes.get(entry, (self.cost.flash, self.cost.ram))

    @property
    def table_bytes(self) -> int:
        """The part of the flash that is known exactly."""
        plan = self.plan
        wrappers = plan.wrappers * (self.entry == "real" or bool(plan.additions))
        return sum(stage.table_bytes for stage in (*plan.stages, *wrappers, *plan.additions))

    def shortfall(self, flash: int | None = None) -> str | None:
        """Why the build does not fit the chip, if it does not: by its estimate, or given its `flash`."""
        estimated, ram = self.footprint
        flash = estimated if flash is None else flash
        sizes = (("flash", flash, self.target.flash), ("RAM", ram, self.target.ram))
        lacks = [f"{need:,} B of {what} and has {has:,}" for what, need, has in sizes if has and need > has]
        return f"in {self.precision} it needs {'; it needs '.join(lacks)}" if lacks else None

    def over_budget(self) -> dict[str, int]:
        """What the build needs, of each limit that the model was trained for and that it may break."""
        return excess(with_margin(self), self.model.budgets.get(self.target.name, {}))

    def write(self, directory: PathLike) -> list[Path]:
        """Write all the files or none, and never over a file that elmgen did not generate."""
        return folder.write(self.files, directory)

    def check(self, directory: PathLike) -> None:
        """Fail unless `directory` holds just what `write` would put there. Nothing is written."""
        folder.check(self.files, directory)
