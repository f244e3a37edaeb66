"""An entry may waive a check for extreme values. These checks see that it waives no more."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, size_of
from mpsgen.catalogue.records import DEFAULT_ULP
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.judge import error_of
from mpsgen.verify.pointwise.reference import Reference
from mpsgen.verify.ulp import DWARFING

# An ordinary value is zero, or has a size between these.
SMALLEST_ORDINARY, LARGEST_ORDINARY = 1e-6, 1e6
# An exponential spans float32 soon after this size, so tolerances are judged below it.
LARGEST_EVERYDAY = 32


def ordinary(case: Case, largest: float = LARGEST_ORDINARY) -> Array:
    """The results whose inputs are all ordinary."""
    found = np.ones(case.shape, bool)
    for size in map(size_of, case.arrays):
        found &= (size == 0) | ((size >= SMALLEST_ORDINARY) & (size <= largest))
    return found


def cannot_be_waived(case: Case, exact: Array, theirs: Array) -> Array:
    """Where no region may cover a difference: the inputs and one of the results are ordinary."""
    is_moderate = np.fmin(size_of(exact), size_of(theirs)) <= LARGEST_ORDINARY
    return np.asarray(ordinary(case) & is_moderate)


def dwarfed(case: Case, got: Array, reference: Reference) -> Array:
    """Where the entry's `accuracy` would let an ordinary result be plainly wrong."""
    size = size_of(reference.exact)
    judged = ordinary(case) & np.isfinite(size) & ~reference.tied
    needed = np.maximum(size, reference.error_scale)
    nonzero = needed[judged & (needed > 0)]
    # A result that is 0, or near it, may be judged at the size of the op's other results.
    needed = np.maximum(needed, np.median(nonzero) if nonzero.size else 1)
    granted = np.maximum(size, reference.stated_scale)
    # A scale may outgrow the result at large inputs, so long as the result does not need it.
    needs_scale = error_of(got, replace(reference, scale=needed)) > DWARFING * DEFAULT_ULP
    matters = ordinary(case, LARGEST_EVERYDAY) | needs_scale
    with np.errstate(over="ignore"):
        is_too_wide = granted * reference.bound / DEFAULT_ULP > DWARFING * needed
    return np.asarray(judged & matters & is_too_wide)
