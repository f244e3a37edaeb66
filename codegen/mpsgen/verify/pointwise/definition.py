"""Checks of the entry itself: that its definition is Paddle's, and that its waivers are narrow."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, cast, is_float
from mpsgen.entries.model import Kernel
from mpsgen.verify.case import Case
from mpsgen.verify.failures import failure_at, tolerance_too_wide
from mpsgen.verify.pointwise import waivers, wide_reference
from mpsgen.verify.pointwise.judge import judge
from mpsgen.verify.pointwise.reference import Reference, declared_undefined, forward_reference
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.requirements import meets_requirement
from mpsgen.verify.results import Failure


def against_paddle(
    runner: PointwiseRunner, case: Case, got: Array, cpu: Array | None, reference: Reference
) -> Failure | None:
    """For a result that is already known to follow the definition."""
    entry = runner.entry
    is_exact_on_cpu = cpu is not None and case.domain in ("integer", "bool")
    wide = None if is_exact_on_cpu else runner.wide_forward(case)
    if wide is not None:
        theirs, disagrees = wide, wide_reference.disagreement(got, wide, reference, case)
        source = f"Paddle's {_kernel_dtype(wide)} kernel"
    elif cpu is not None:
        undeclared = replace(reference, differs=np.zeros(got.shape, bool))
        theirs, disagrees = (
            cpu,
            judge(got, cpu, undeclared, entry.op.match).off_cpu & ~reference.tied,
        )
        source = "Paddle's CPU kernel"
    else:
        return None
    expected = {source: theirs, "the definition": reference.exact}
    if (wrong := disagrees & ~reference.differs).any():
        message = f"the definition disagrees with {source}"
        advice = "fix the formula, or `exact` if there is one: look for a mistyped constant"
    elif (wrong := disagrees & waivers.cannot_be_waived(case, reference.exact, theirs)).any():
        message = (
            f"'differs' covers ordinary values on which {source} disagrees with the definition"
        )
        advice = "fix the definition, and narrow the region to the CPU's artefact"
    else:
        return None
    return failure_at(entry.forward, case, wrong, message, got, expected, advice)


def _kernel_dtype(wide: Array) -> str:
    return "float64" if wide.dtype == bool else wide.dtype.name


def tolerance(kernel: Kernel, case: Case, got: Array, reference: Reference) -> Failure | None:
    is_summed = got.shape != case.shape
    if is_summed or not is_float(got):
        return None
    wrong = waivers.dwarfed(case, got, reference)
    if not wrong.any():
        return None
    expected = {
        "exact": reference.exact,
        "scale": np.broadcast_to(reference.stated_scale, got.shape),
    }
    return tolerance_too_wide(kernel, case, wrong, got, expected)


def coverage(runner: PointwiseRunner, case: Case) -> Failure | None:
    """For a case as it was drawn: what `requires` and `undefined` keep from the kernel."""
    entry = runner.entry
    is_default = case.attrs == entry.op.defaults
    if not meets_requirement(entry.forward, case.attrs):
        if not is_default:
            return None
        return Failure(
            entry.name,
            "nothing was compared: the default attributes break 'requires', so the kernel raises",
            advice="'requires' states what must hold, not what is refused",
        )
    if not entry.undefined:
        return None
    ordinary = waivers.ordinary(case)
    is_integer = case.domain == "integer"
    # An integer result is well defined, however large, if it fits its dtype.
    hidden = declared_undefined(entry, case) & (ordinary | is_integer)
    if not hidden.any():
        return None
    advice = "narrow the region to where C++ defines no result"
    # Unlike an integer kernel, the float64 one can be trusted to return.
    wide = runner.wide_forward(case) if runner.wide_dtype(entry.forward, case.dtype) else None
    if wide is not None:
        reference = forward_reference(entry, case)
        defined = cast(reference.exact, entry.forward.result_dtype(case.dtype, case.attrs))
        wrong = hidden & wide_reference.disagreement(defined, wide, reference, case)
        wrong &= waivers.cannot_be_waived(case, reference.exact, wide) | is_integer
        if wrong.any():
            message = (
                "'undefined' covers values on which Paddle's float64 kernel disagrees "
                "with the definition"
            )
            expected = {"Paddle's float64 kernel": wide}
            return failure_at(entry.forward, case, wrong, message, defined, expected, advice)
    if is_default and ordinary.any() and hidden[ordinary].all():
        message = "nothing was compared: 'undefined' covers every ordinary value"
        return Failure(entry.name, message, advice=advice)
    return None
