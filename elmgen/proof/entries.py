"""The entry points of a build: how to call each, and what it must answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import INVALID_INPUT, Program, Result
from elmgen.ir.softmax import softmax
from elmgen.model.model import Model
from elmgen.ops import Distance, Quantize
from elmgen.proof.machine import Function
from elmgen.targets import AVR8, Core

_STATUS_NAMES = {0: "OK", 1: "INVALID_INPUT", 2: "OUT_OF_RANGE", 4: "INVALID_STATE", 8: "NOVEL"}


@dataclass(frozen=True)
class Stage:
    """A part of a program, from one kind of input, that one or more entry points run."""

    program: Program
    takes: str
    """The kind of row: "real" for the user's units, or "fixed" for `elm_input_t`."""
    finishes: dict[str, Callable[[Result], Array]]
    """By the name of each entry point without its prefix, what it makes of the program's result."""
    writes_when_invalid: bool = True

    def answers(self, rows: Array) -> dict[str, Result]:
        result = self.program.run(rows)
        return {name: Result(finish(result), result.status) for name, finish in self.finishes.items()}


def stages(model: Model, program: Program) -> list[Stage]:
    """Every entry point of the build. The first of each stage is the one that `bench` measures."""
    real, fixed = {"predict": _values}, {"predict_fixed": _values}
    if model.schema.classes:
        real["classify"] = fixed["classify_fixed"] = _class_index
        real["predict_proba"] = lambda result: softmax(result.values, model.inverse_temperature)
    found = [Stage(program, "real", dict(real))]
    if isinstance(program.ops[0], Quantize):
        found.append(Stage(program[1:-1], "fixed", dict(fixed)))
        found.append(Stage(program[:1], "real", {"quantize_input": _values}, writes_when_invalid=False))
    return found


def _values(result: Result) -> Array:
    return result.values


def _class_index(result: Result) -> Array:
    return result.class_indices()[:, None]


def c_function(name: str, core: Core, rows: Array, answer: Result) -> Function:
    """The signature that takes such rows and gives such an answer. numpy's own integers are C's `int`."""
    out_type = answer.values.dtype
    if out_type == np.intp:
        out_type = np.dtype(core.architecture.int_type)
    return Function(name, rows.dtype, rows.shape[1], out_type, answer.values.shape[1])


def first_difference(stage: Stage, expected: Result, got: Result) -> tuple[int, str] | None:
    """The first row whose bits or status differ, and how."""
    wanted = expected.values.astype(got.values.dtype)
    bits = f"u{wanted.dtype.itemsize}"
    differs = np.ascontiguousarray(wanted).view(bits) != got.values.view(bits)
    if not stage.writes_when_invalid:
        differs[expected.status == INVALID_INPUT] = False
    wrong = np.flatnonzero(differs.any(axis=1) | (expected.status != got.status))
    if not len(wrong):
        return None
    row = int(wrong[0])
    if expected.status[row] != got.status[row]:
        what, shown = "the status", [_status_name(result.status[row]) for result in (got, expected)]
    else:
        output = int(differs[row].argmax())
        what, shown = f"output {output}", [_exactly(values[row, output]) for values in (got.values, wanted)]
    tally = f"{len(wrong):,} of {len(wanted):,} rows differ"
    return row, f"{what} is {shown[0]} in C and {shown[1]} in the reference; {tally}"


def _status_name(status: int) -> str:
    return _STATUS_NAMES.get(int(status), str(status))


def _exactly(value: np.generic) -> str:
    return f"{value!s} (0x{value.tobytes()[::-1].hex()})" if value.dtype.kind == "f" else str(value)


def effort(program: Program, core: Core) -> int:
    """Roughly the instructions of one call: enough to decide how many rows a core can be given."""
    sizes = [layer.weights for layer in program.layers]
    sizes += [table for op in program.ops if isinstance(op, Distance) for table in (op.basis, op.whitening)]
    weights = sizes[0].dtype if sizes else np.dtype("int8")
    products = sum(table.size for table in sizes)
    if window := program.window:
        products += 2 * window.n_inputs * window.length.bit_length()
    return effort_of(core, weights, products, program.n_inputs + program.n_outputs)


def effort_of(core: Core, weights: np.dtype[np.generic], n_weights: int, n_values: int = 0) -> int:
    per_weight = 3 if weights.kind == "i" or core.fpu >= 8 * weights.itemsize else 80
    per_input = 20 if core.fpu else 300
    narrow = 4 if core.architecture is AVR8 else 1
    return narrow * (per_weight * n_weights + per_input * n_values)
