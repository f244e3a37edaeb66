"""Comparing an entry's definition with an independent reference: a wider CPU kernel."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, cast, is_float, limits, size_of
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.comparison import ComparedResult
from mpsgen.verify.pointwise.judge import bound_for, error_of, judge
from mpsgen.verify.pointwise.reference import Reference
from mpsgen.verify.results import Failure
from mpsgen.verify.waivers import covers_ordinary_values

# An ordinary value is zero, or has a size between these.
SMALLEST_ORDINARY, LARGEST_ORDINARY = 1e-6, 1e6
# Paddle's float64 softmax stops at exp(-64), so differences this small prove nothing.
_SMALLEST_GAP = 1e-27
# A float64 kernel that subtracts is left with a few multiples of 2^-53, times its terms.
_NOISE, _FINEST_NOISE = 2.0**-48, 2.0**-60


def has_ordinary_size(array: Array, largest: float = LARGEST_ORDINARY) -> Array:
    size = size_of(array)
    return np.asarray((size >= SMALLEST_ORDINARY) & (size <= largest))


def ordinary(case: Case, largest: float = LARGEST_ORDINARY) -> Array:
    """The results whose inputs are all ordinary."""
    found = np.ones(case.shape, bool)
    for array in case.arrays:
        found &= (size_of(array) == 0) | has_ordinary_size(array, largest)
    return found


def cannot_be_waived(case: Case, exact: Array, theirs: Array) -> Array:
    """Where no region may cover a difference: the inputs and one of the results are ordinary."""
    is_moderate = np.fmin(size_of(exact), size_of(theirs)) <= LARGEST_ORDINARY
    return np.asarray(ordinary(case) & is_moderate)


def against_paddle(comparison: ComparedResult) -> Failure | None:
    """For a result that is already known to follow the definition."""
    case, got, cpu = comparison.case, comparison.got, comparison.cpu
    entry, reference = comparison.entry, comparison.reference
    is_exact_on_cpu = cpu is not None and not case.is_float
    wide = None if is_exact_on_cpu else comparison.wide
    if wide is not None:
        theirs, disagrees = wide, disagreement(got, wide, reference, case)
        source = f"Paddle's {'float64' if wide.dtype == bool else wide.dtype.name} kernel"
    elif cpu is not None:
        undeclared = replace(reference, differs=np.zeros(got.shape, bool))
        theirs = cpu
        disagrees = judge(got, cpu, undeclared, entry.op.match).off_cpu & ~reference.tied
        source = "Paddle's CPU kernel"
    else:
        return None
    expected = {source: theirs, "the definition": reference.exact}
    if (wrong := disagrees & ~reference.differs).any():
        message = f"the definition disagrees with {source}"
        advice = "fix the formula, or `exact` if there is one: look for a mistyped constant"
    elif (wrong := disagrees & cannot_be_waived(case, reference.exact, theirs)).any():
        message, advice = covers_ordinary_values(source)
    else:
        return None
    return comparison.failure(wrong, message, expected, advice)


def disagreement(got: Array, wide: Array, reference: Reference, case: Case) -> Array:
    """Where a result is further from the wide kernel's than its bound allows."""
    if not is_float(got):
        return _whole_numbers_differ(got, wide, case) & ~reference.tied
    is_off = error_of(got, replace(reference, exact=wide)) > bound_for(got, reference) + 0.01
    if got.dtype.kind == "c":
        # Overflow in a complex number is judged apart.
        is_off &= np.isfinite(got) & (size_of(wide) <= limits("float32").max)
    return np.asarray(
        is_off & reference.finite & ~reference.tied & ~_is_noise(reference, wide, case)
    )


def _is_noise(reference: Reference, wide: Array, case: Case) -> Array:
    """Where cancellation explains the gap, as in exp(x) - 1 near 0.

    Cancellation leaves zero or a coarse number. A finer result, such as expm1's, is believed.
    """
    with np.errstate(all="ignore"):
        gap, result = size_of(reference.exact - wide), size_of(wide)
        noise = gap < _SMALLEST_GAP
        for term in (np.ones(()), *map(size_of, case.arrays)):
            is_coarse = (result == 0) | (result >= _FINEST_NOISE * term)
            noise |= (gap <= _NOISE * term) & is_coarse
    return np.asarray(noise)


def _whole_numbers_differ(got: Array, wide: Array, case: Case) -> Array:
    """Only where the wide kernel's inputs were exact, and its result fits our dtype."""
    is_exact = np.ones(got.shape, bool)
    largest = 2.0**24 if wide.dtype == np.float32 else 2.0**53
    for array in case.arrays:
        if array.dtype.kind == "i":
            is_exact &= size_of(array) < largest
    if wide.dtype == bool:
        return np.asarray(is_exact & (got != wide))
    whole = np.trunc(cast(wide, "float64"))
    low, high = (0, 1) if got.dtype == bool else (np.iinfo(got.dtype).min, np.iinfo(got.dtype).max)
    fits = (whole >= low) & (whole <= high) & (np.abs(whole) < largest)
    return np.asarray(is_exact & fits & (got != whole))
