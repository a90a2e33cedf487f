"""Holding the C's answers to the reference's, bit for bit."""

import numpy as np

from elmgen.backend.entry_point import Calls, EntryPoint
from elmgen.ir import INVALID_INPUT, Result
from elmgen.runners.machine import Function
from elmgen.runners.tools import Fault
from elmgen.targets import Core

_STATUS_NAMES = {0: "OK", 1: "INVALID_INPUT", 2: "OUT_OF_RANGE", 4: "INVALID_STATE", 8: "NOVEL"}


def c_function(prefix: str, calls: Calls, core: Core) -> Function:
    """The signature that takes such rows and gives such answers. numpy's own integers are C's `int`."""
    rows, answers = calls.rows, calls.expected.values
    out_type = core.architecture.int_type if answers.dtype == np.intp else answers.dtype
    return Function(f"{prefix}_{calls.function}", rows.dtype, rows.shape[1], out_type, answers.shape[1])


def compare(prefix: str, entry: EntryPoint, calls: Calls, got: Result) -> None:
    """Raises `Fault` with the first row whose bits or status differ."""
    expected = calls.expected
    wanted = expected.values.astype(got.values.dtype)
    bits = f"u{wanted.dtype.itemsize}"
    differs = np.ascontiguousarray(wanted).view(bits) != got.values.view(bits)
    if not entry.writes_when_invalid:
        differs[expected.status == INVALID_INPUT] = False
    wrong = np.flatnonzero(differs.any(axis=1) | (expected.status != got.status))
    if not len(wrong):
        return
    row = int(wrong[0])
    if expected.status[row] != got.status[row]:
        statuses = (int(result.status[row]) for result in (got, expected))
        what, shown = "the status", [_STATUS_NAMES.get(status, str(status)) for status in statuses]
    else:
        output = int(differs[row].argmax())
        what, shown = f"output {output}", [_exactly(values[row, output]) for values in (got.values, wanted)]
    raise Fault(
        f"{prefix}_{entry.name} differs on {calls.names[row]}: {what} is {shown[0]} in C and {shown[1]} in "
        f"the reference; {len(wrong):,} of {len(wanted):,} rows differ"
    )


def _exactly(value: np.generic) -> str:
    return f"{value!s} (0x{value.tobytes()[::-1].hex()})" if value.dtype.kind == "f" else str(value)
