"""Comparing a tensor result with the exact value, and that with Paddle's CPU kernel."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mpsgen.arrays import (
    FLOATS,
    Array,
    cast,
    flushed,
    is_float,
    is_same,
    limits,
    size_of,
    stored,
    widened,
)
from mpsgen.catalogue.records import DEFAULT_ULP
from mpsgen.entries.model import Kernel
from mpsgen.verify import never_worse, waivers
from mpsgen.verify.case import ILL_CONDITIONED, ORDINARY, Case
from mpsgen.verify.failures import (
    ACCURACY_ADVICE,
    failure_at,
    wrong_form,
)
from mpsgen.verify.results import Failure
from mpsgen.verify.tensor.evidence import FLOAT32_ERROR
from mpsgen.verify.tensor.expected import Expected
from mpsgen.verify.tensor.references import scipy_result
from mpsgen.verify.ulp import CONTRACT_ULP, TINY, ulp_error


def errors(got: Array, expected: Expected) -> Array:
    """In ULP at the error scale. For integers, 0 or infinity."""
    if not is_float(got):
        found = np.where(got == cast(expected.exact, got.dtype.name), 0, np.inf)
    elif got.dtype.kind == "c":
        scale = np.maximum(expected.scale, np.nan_to_num(size_of(expected.exact)))
        parts = (
            ulp_error(part(got), part(expected.exact), scale, expected.bound)
            for part in (np.real, np.imag)
        )
        is_lost = ~np.isfinite(got) & ~np.isfinite(expected.exact)
        found = np.where(is_lost, 0, np.maximum(*parts))
    else:
        found = ulp_error(
            got, cast(expected.exact, "float64"), np.nan_to_num(expected.scale), expected.bound
        )
    return np.where(expected.is_judged, found, 0)


def against_exact(
    kernel: Kernel, case: Case, got: Array | None, expected: Expected
) -> Failure | None:
    name, op = expected.name, kernel.op
    rounded = stored(expected.exact, expected.dtype)
    failure = wrong_form(kernel, name, got, rounded, "the formula", case)
    if failure or got is None:
        return failure
    if case.is_harsh:
        expected = replace(expected, bound=max(CONTRACT_ULP, op.accuracy.harsh_ulp, expected.bound))
    bound = 1.0 if got.itemsize == 2 else expected.bound
    error = errors(got, expected)
    exact = {"exact": expected.exact}
    if (wrong := error > bound).any():
        message = f"{name} differs from the exact value"
        if is_float(got):
            message = f"{name} is {error[wrong][0]:.3g} ULP from the exact value, above {bound:g}"
        advice = ACCURACY_ADVICE
        if case.values in ILL_CONDITIONED:
            advice = "the formula cancels where the op itself does not; rearrange it"
        return failure_at(kernel, case, wrong, message, got, exact, advice)
    if got.dtype.name not in FLOATS or op.exact or case.is_harsh:
        return None
    ours, nearest = (cast(flushed(each), "float64") for each in (got, rounded))
    is_off = ours != nearest
    if op.match == "bits" and not kernel.is_gradient:
        is_off |= np.signbit(ours) != np.signbit(nearest)
    if (wrong := is_off & (expected.scale == 0) & expected.is_judged & ~np.isnan(nearest)).any():
        message = f"{name} is not exact, though no step rounds"
        return failure_at(
            kernel, case, wrong, message, got, exact, "look for a wrong index or axis"
        )
    return None


def against_paddle(
    kernel: Kernel, case: Case, theirs: Array, expected: Expected, source: str = ""
) -> Failure | None:
    """The definition must be Paddle's, to within the precision of Paddle's result."""
    source = source or f"Paddle's {theirs.dtype.name} result"
    if theirs.size == expected.exact.size == 0:
        # Some kernels return early on an empty input, before they have set the shape.
        return None
    if theirs.shape != expected.exact.shape:
        ours = stored(expected.exact, theirs.dtype.name)
        return wrong_form(kernel, expected.name, ours, theirs, source, case)
    disagrees = _disagreement(theirs, expected, kernel.is_gradient) & expected.is_judged
    # The simplest call on floats has no ties, so a region that covers it is too wide.
    disagrees &= ~expected.unspecified | (case.is_simple and case.domain == "float")
    # A gradient has finite differences as a second reference.
    is_ordinary = case.values in ORDINARY and case.has_several_elements and not kernel.is_gradient
    are_finite = np.isfinite(size_of(theirs)) & np.isfinite(size_of(expected.exact))
    if (wrong := disagrees & expected.wrongly_undefined).any():
        message = f"'undefined' covers a call that Paddle defines, and {source} is not ours"
        advice = "fix the formula, or leave such calls to the CPU with 'declines'"
    elif (wrong := disagrees & ~expected.differs).any():
        message = f"the definition of {expected.name} disagrees with {source}"
        advice = "fix the formula; or, if the CPU's value is an artefact, say so under 'differs'"
    elif (wrong := disagrees & are_finite & is_ordinary).any():
        message, advice = waivers.covers_ordinary_values(source)
    elif disagrees.any() and (wrong := disagrees & _is_worse(kernel, case, theirs, expected)).any():
        message, advice = never_worse.MESSAGE, never_worse.ADVICE
    else:
        return None
    return failure_at(kernel, case, wrong, message, expected.exact, {source: theirs}, advice)


def _is_worse(kernel: Kernel, case: Case, theirs: Array, expected: Expected) -> Array:
    """For most ops, Paddle's widest kernel is the only independent reference."""
    exact, evidence = expected.exact, expected.evidence
    # Any finite value passes for a gradient, which is checked by finite differences, and for a
    # call with one element or none, where the CPU takes shortcuts.
    allowed: Array | float = 0.0
    if kernel.is_gradient or not case.has_several_elements:
        allowed = np.inf
    elif is_float(theirs):
        # Where a rounding of the inputs moves the result as far, neither value is the better.
        allowed = FLOAT32_ERROR * np.fmax(expected.scale, evidence.sensitivity())
    library = scipy_result(kernel.name, expected.name, {**case.inputs, **case.attrs})
    worse = never_worse.is_worse(
        exact, theirs, allowed=allowed, has_nan_input=evidence.has_nan_input(), library=library
    )
    return np.asarray(worse & ~evidence.cpu_rounds_integers(exact, theirs))


def _disagreement(theirs: Array, expected: Expected, is_gradient: bool) -> Array:
    if not is_float(theirs):
        return np.asarray(cast(theirs, expected.dtype) != cast(expected.exact, expected.dtype))
    precision = theirs.real.dtype.name
    # Half of a float32 ULP for a float64 kernel. A narrower one has errors like our own.
    share = (
        2.0**-24 if precision == "float64" else 2 * expected.bound * float(limits(precision).eps)
    )
    with np.errstate(all="ignore"):
        size = np.maximum(size_of(expected.exact), expected.scale)
        # Paddle may take another way to a gradient, on which its terms cancel.
        noise = 2.0**-20 * np.nan_to_num(size, posinf=0).max(initial=1) if is_gradient else 0
        floor = max(TINY, float(limits(precision).smallest_normal))
        is_close = size_of(widened(theirs) - expected.exact) <= share * (size + noise) + floor
        rounded = stored(expected.exact, theirs.dtype.name)
    return np.asarray(~(is_same(theirs, rounded) | (is_close & np.isfinite(size))))


def check_tolerance(kernel: Kernel, case: Case, expected: Expected) -> Failure | None:
    """Whether the entry's `accuracy` would let an ordinary result be plainly wrong."""
    size = size_of(expected.exact)
    judged = expected.is_judged & np.isfinite(size)
    if case.values != "real" or expected.exact.dtype.kind not in "fc" or not judged.any():
        return None
    needed = np.maximum(size, expected.error_scale)
    # A result that is 0, or near it, may be judged at the size of the op's other results.
    typical = float(np.median(needed[judged]))
    needed = np.maximum(needed, typical if typical > TINY else 1)
    granted = np.maximum(size, expected.stated_scale) * expected.bound / DEFAULT_ULP
    if not (wrong := judged & (granted > waivers.MOST_SLACK * needed)).any():
        return None
    return waivers.tolerance_too_wide(
        kernel, case, wrong, expected.exact, {"scale": expected.stated_scale}
    )
