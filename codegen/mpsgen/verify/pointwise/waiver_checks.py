"""Checks that an elementwise entry's regions, `requires` and `accuracy` hide no fault."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, cast, is_float, is_subnormal, size_of, summed_to, widened
from mpsgen.catalogue.records import DEFAULT_ULP
from mpsgen.verify import never_worse
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import Case
from mpsgen.verify.failures import failure_at
from mpsgen.verify.never_worse import is_close
from mpsgen.verify.pointwise.comparison import ComparedResult
from mpsgen.verify.pointwise.definition import cannot_be_waived, disagreement, ordinary
from mpsgen.verify.pointwise.judge import allowed_gap, error_of
from mpsgen.verify.pointwise.reference import declared_undefined, forward_reference
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.results import Failure
from mpsgen.verify.sides import CpuRefuses
from mpsgen.verify.waivers import MOST_SLACK, tolerance_too_wide

# When Paddle refuses an `undefined` region as a whole, this many of its elements are tried alone.
_ELEMENTS_TRIED_ALONE = 16
# An exponential spans float32 soon after this size, so tolerances are judged below it.
_LARGEST_MODERATE = 32


def check_differs(comparison: ComparedResult, differs: Array) -> Failure | None:
    """Where the entry declares a difference, ours must not be the worse value."""
    kernel, case, got, cpu = comparison.kernel, comparison.case, comparison.got, comparison.cpu
    if cpu is None or not differs.any():
        return None
    has_nan_input = comparison.reads(lambda array: np.isnan(widened(array)))
    if kernel.is_gradient:
        # Where the op's result is NaN it has no derivative, so its gradient may be NaN too.
        has_nan_input |= summed_to(got.shape, np.isnan(widened(comparison.saved["out"]))) > 0
    float64 = comparison.wide if is_float(case.arrays[-1]) else None
    library = None
    if not kernel.is_gradient:
        library = never_worse.library_result(kernel.op, case.arrays, case.attrs.values())
    wrong = differs & never_worse.is_worse(
        got,
        cpu,
        allowed=allowed_gap(got, cpu, comparison.reference),
        has_nan_input=has_nan_input,
        float64=float64,
        library=library,
    )
    are_finite = np.isfinite(widened(got)) & np.isfinite(widened(cpu))
    if kernel.is_gradient:
        # A finite gradient has another reference: finite differences of the forward result.
        wrong &= ~np.isfinite(widened(got))
    else:
        wrong &= ~(comparison.reference.tied & are_finite)
    if not wrong.any():
        return None
    sources = {"CPU": cpu, "Paddle's float64 kernel": float64, "NumPy or SciPy": library}
    return comparison.failure(wrong, never_worse.MESSAGE, sources, never_worse.ADVICE)


def check_coverage(runner: PointwiseRunner, case: Case) -> Failure | None:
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
    is_ordinary = ordinary(case)
    is_integer = case.domain == "integer"
    # An integer result is well defined, however large, if it fits its dtype.
    hidden = declared_undefined(entry, case) & (is_ordinary | is_integer)
    if not hidden.any():
        return None
    advice = "narrow the region to where C++ defines no result"
    # Unlike an integer kernel, the float64 one can be trusted to return.
    wide = runner.wide_forward(case) if runner.wide_dtype(entry.forward, case.dtype) else None
    if wide is not None:
        reference = forward_reference(entry, case)
        defined = cast(reference.exact, entry.forward.result_dtype(case.dtype, case.attrs))
        wrong = hidden & disagreement(defined, wide, reference, case)
        wrong &= cannot_be_waived(case, reference.exact, wide) | is_integer
        if wrong.any():
            source = "Paddle's float64 kernel"
            message = f"'undefined' covers values on which {source} disagrees with the definition"
            return failure_at(entry.forward, case, wrong, message, defined, {source: wide}, advice)
    if is_default and is_ordinary.any() and hidden[is_ordinary].all():
        message = "nothing was compared: 'undefined' covers every ordinary value"
        return Failure(entry.name, message, advice=advice)
    return None


def check_undefined(runner: PointwiseRunner, case: Case) -> Failure | None:
    """C++ defines every float result. So wherever Paddle returns one, ours must be the same."""
    entry = runner.entry
    masks = (declared_undefined(entry, case, [region]) for region in entry.undefined)
    parts = (each for mask in masks for each in _accepted_parts(runner, case, mask))
    for covered, part, cpu in parts:
        got = runner.forward(part)
        if not is_float(got) and got.dtype != bool:
            # A conversion to an integer is undefined outside the integer's range.
            covered = covered & (size_of(part.arrays[-1]) <= np.iinfo(got.dtype).max)
        for array in part.arrays:
            # The GPU may take a subnormal input for a zero.
            covered = covered & ~is_subnormal(array)
        reference = forward_reference(entry, part)
        allowed = allowed_gap(got, cpu, replace(reference, summed=reference.error_scale))
        if (wrong := covered & ~is_close(got, cpu, allowed)).any():
            message = "'undefined' covers values for which Paddle returns a result, and not ours"
            advice = "follow the CPU there, and keep 'undefined' for what C++ does not define"
            return failure_at(entry.forward, part, wrong, message, got, {"CPU": cpu}, advice)
    return None


def _accepted_parts(
    runner: PointwiseRunner, case: Case, hidden: Array
) -> Iterator[tuple[Array, Case, Array]]:
    """Masks that Paddle does not refuse, each with the case that has 1 elsewhere and its result."""

    def attempt(mask: Array) -> Iterator[tuple[Array, Case, Array]]:
        part = case.map_inputs(lambda array: np.where(mask, array, np.ones((), array.dtype)))
        try:
            cpu = runner.cpu_forward(part)
        except CpuRefuses:
            return
        if cpu is not None:
            yield mask, part, cpu

    indices = np.flatnonzero(hidden)
    if not indices.size:
        return
    if whole := list(attempt(hidden)):
        yield from whole
        return
    for index in indices[:: indices.size // _ELEMENTS_TRIED_ALONE + 1]:
        yield from attempt(np.arange(hidden.size).reshape(hidden.shape) == index)


def check_tolerance(comparison: ComparedResult) -> Failure | None:
    """The entry's `accuracy` must not let an ordinary result be plainly wrong."""
    case, got, reference = comparison.case, comparison.got, comparison.reference
    is_summed = got.shape != case.shape
    if is_summed or not is_float(got):
        return None
    size = size_of(reference.exact)
    judged = ordinary(case) & np.isfinite(size) & ~reference.tied
    needed = np.maximum(size, reference.error_scale)
    nonzero = needed[judged & (needed > 0)]
    # A result that is 0, or near it, may be judged at the size of the op's other results.
    needed = np.maximum(needed, np.median(nonzero) if nonzero.size else 1)
    granted = np.maximum(size, reference.stated_scale)
    # A scale may outgrow the result at large inputs, so long as the result does not need it.
    needs_scale = error_of(got, replace(reference, scale=needed)) > MOST_SLACK * DEFAULT_ULP
    matters = ordinary(case, _LARGEST_MODERATE) | needs_scale
    with np.errstate(over="ignore"):
        is_too_wide = granted * reference.bound / DEFAULT_ULP > MOST_SLACK * needed
    if not (wrong := judged & matters & is_too_wide).any():
        return None
    scale = np.broadcast_to(reference.stated_scale, got.shape)
    expected = {"exact": reference.exact, "scale": scale}
    return tolerance_too_wide(comparison.kernel, case, wrong, got, expected)
