"""The cases on which an elementwise kernel must raise."""

from __future__ import annotations

import numpy as np

from mpsgen.dtypes import DTYPES
from mpsgen.emit.kernel import oldest_macos
from mpsgen.entries.model import Entry, Kernel
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.reference import divisor_inputs
from mpsgen.verify.sides import Sides

# Nothing that a kernel uses is newer.
_NEWEST_NEED = 14.0


def reason_to_refuse(sides: Sides, kernel: Kernel, case: Case) -> str:
    """Why the kernel must raise on this case, if it must."""
    if not meets_requirement(kernel, case.attrs):
        return "its attributes break 'requires'"
    if sides.macos() >= _NEWEST_NEED:
        return ""
    needs = oldest_macos(kernel, case.dtype, sides.lowering)
    if kernel.result_dtype(case.dtype, case.attrs) == "bfloat16":
        needs = DTYPES["bfloat16"].macos
    return f"it needs macOS {needs:g}" if sides.macos() < needs else ""


def with_zero_divisor(entry: Entry, case: Case) -> Case | None:
    """None if the kernel divides no integer by an input."""
    if not (divisors := divisor_inputs(entry, case)):
        return None
    case = case.map_inputs(np.copy)
    for name, array in zip(case.inputs, case.arrays, strict=True):
        if name in divisors:
            array.flat[-1] = 0
    return case
