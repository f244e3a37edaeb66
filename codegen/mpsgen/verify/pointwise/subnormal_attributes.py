"""An attribute that is not 0 must not act as 0, though the GPU reads a subnormal as 0."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mpsgen.arrays import cast, flushed, widened
from mpsgen.entries.model import Entry
from mpsgen.runtime.direct import KernelDeclined
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import Case
from mpsgen.verify.failures import failure_at
from mpsgen.verify.never_worse import is_close
from mpsgen.verify.pointwise.judge import ATOL, RTOL
from mpsgen.verify.pointwise.reference import declared_undefined
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.results import Failure
from mpsgen.verify.sides import CpuRefuses, Declined

SUBNORMAL = 1e-40
# 0 shows a guard that is lost, and a huge value shows a factor that is changed.
_INPUTS = (0, 1, -1, 0.5, 1e30, 1e38, -1e38)


def cases(entry: Entry, simple: Case) -> Iterator[Case]:
    if simple.dtype != "float32":
        return
    inputs = simple.map_inputs(lambda a: cast(np.resize(_INPUTS, a.shape), a.dtype.name)).inputs
    for attr in entry.op.attrs:
        attrs = simple.attrs | {attr.name: SUBNORMAL}
        if attr.form == "real" and meets_requirement(entry.forward, attrs):
            yield Case(f"{attr.name}={SUBNORMAL}", simple.dtype, inputs, attrs)


def check(runner: PointwiseRunner, case: Case) -> Failure | None:
    """Judges the elements at which the CPU's result shows that the attribute is not 0."""
    entry = runner.entry
    zeroed = {name: 0.0 for name, value in case.attrs.items() if value == SUBNORMAL}
    try:
        cpu = runner.cpu_forward(case)
        cpu_at_zero = runner.cpu_forward(replace(case, attrs=case.attrs | zeroed))
        got = runner.forward(case)
    except (CpuRefuses, Declined, KernelDeclined, NotImplementedError):
        # The last is a declined call in the fork, which has no CPU kernel to pass it to.
        return None
    if cpu is None or cpu_at_zero is None:
        return None
    matters = ~is_close(cpu, cpu_at_zero, 0) & ~declared_undefined(entry, case)
    # The next kernel would read a subnormal result as 0. The CPU's own result is never wrong.
    is_lost = (widened(flushed(got)) == 0) & (got != cpu) & (widened(cpu) != 0)
    is_off = ~is_close(got, cpu, ATOL + RTOL * np.abs(widened(cpu)))
    wrong = matters & (is_lost | is_off)
    if not wrong.any():
        return None
    message = "a subnormal attribute does not act as it does on the CPU"
    advice = "use the attribute either as a limit or an offset, or as a factor"
    return failure_at(entry.forward, case, wrong, message, got, {"CPU": cpu}, advice)
