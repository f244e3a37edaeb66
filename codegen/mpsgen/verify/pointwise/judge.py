"""Comparing a result with the two references: Paddle's CPU kernel, and the exact value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mpsgen.arrays import (
    FLOATS,
    LARGEST,
    Array,
    cast,
    flushed,
    is_float,
    is_same,
    limits,
    size_of,
    stored,
)
from mpsgen.verify.pointwise.reference import Reference
from mpsgen.verify.ulp import ulp_at, ulp_error

RTOL, ATOL = 1e-5, 1e-6
# The CPU computes some 16-bit kernels in 16 bits, rounding at every step.
NARROW_STEPS = 2
_PARTS = (np.real, np.imag)


@dataclass(frozen=True)
class Verdict:
    off_cpu: Array
    off_exact: Array

    @property
    def wrong(self) -> Array:
        return np.asarray(self.off_cpu | self.off_exact)

    def only(self, mask: Array) -> Verdict:
        return Verdict(self.off_cpu & mask, self.off_exact & mask)


def bound_for(got: Array, reference: Reference) -> float:
    return 1.0 if got.itemsize == 2 else reference.bound


def measured_error(got: Array, reference: Reference) -> Array:
    """The ULP error where the bound applies, and 0 elsewhere."""
    in_range = np.abs(reference.exact) <= float(limits(got.real.dtype.name).max)
    return np.where(reference.finite & ~reference.tied & in_range, error_of(got, reference), 0)


def error_of(got: Array, reference: Reference) -> Array:
    """In ULP. That of a complex number is its worse part's."""
    if got.dtype.kind == "c":
        real, imaginary = (error_of(part(got), _part(reference, part)) for part in _PARTS)
        return np.asarray(np.maximum(real, imaginary))
    exact = cast(reference.exact, "float64")
    return ulp_error(got, exact, reference.scale, reference.bound, reference.weight)


def _cpu_truncates(got: Array, cpu: Array, reference: Reference) -> Array | bool:
    """On ARM, Paddle rounds to float16 towards zero. Ours must then be the nearest value."""
    if got.dtype != np.float16:
        return False
    is_nearest = got == stored(reference.exact, "float16")
    rounds_up = size_of(got) > size_of(reference.exact)
    with np.errstate(all="ignore"):
        return np.asarray(is_nearest & rounds_up & (cpu == np.nextafter(got, np.float16(0))))


def _agrees_with_cpu(got: Array, cpu: Array, reference: Reference, match: str) -> Array:
    ours, theirs = (cast(flushed(array), "float64") for array in (got, cpu))
    same = is_same(ours, theirs) | _cpu_truncates(got, cpu, reference)
    if match == "bits":
        return np.asarray(same & ((np.signbit(ours) == np.signbit(theirs)) | np.isnan(ours)))
    if match == "value":
        return np.asarray(same)
    with np.errstate(all="ignore"):
        is_close = np.abs(ours - theirs) <= allowed_gap(got, theirs, reference)
    return np.asarray(same | (np.isfinite(theirs) & is_close))


def allowed_gap(got: Array, cpu: Array, reference: Reference) -> Array:
    """How far ours may be from the CPU's. Some integer kernels round through float32."""
    with np.errstate(all="ignore"):
        size = size_of(cpu)
        size = np.maximum(np.where(np.isfinite(size), size, size_of(got)), reference.summed)
        if not is_float(got):
            return np.asarray(2.0**-23 * size)
        allowed = RTOL * size
        if got.itemsize == 2:
            allowed = NARROW_STEPS * ulp_at(np.maximum(size, reference.scale), got.dtype.name)
        return np.asarray(allowed + ATOL * reference.weight)


def judge(got: Array, cpu: Array | None, reference: Reference, match: str) -> Verdict:
    if got.dtype.kind == "c":
        return _judge_complex(got, cpu, reference, match)
    cpu_judges = np.zeros(got.shape, bool)
    if cpu is not None:
        cpu_judges = ~(reference.differs | reference.other_out)
    if got.dtype.name not in FLOATS:
        off_exact = (got != cast(reference.exact, got.dtype.name)) & ~reference.tied
        return Verdict(cpu_judges & (got != cpu), off_exact)

    def is_near(target: Array) -> Array:
        error = error_of(got, replace(reference, exact=target))
        return np.asarray(error <= bound_for(got, reference))

    by_convention = True if reference.convention is None else is_near(reference.convention)
    waived = (reference.tied & by_convention) | (~reference.finite & cpu_judges)
    agrees = True if cpu is None else _agrees_with_cpu(got, cpu, reference, match)
    return Verdict(cpu_judges & np.logical_not(agrees), ~is_near(reference.exact) & ~waived)


def _judge_complex(got: Array, cpu: Array | None, reference: Reference, match: str) -> Verdict:
    real, imaginary = (
        judge(
            part(got),
            None if cpu is None else part(cpu),
            _part(reference, part),
            "close" if reference.mixes_parts else match,
        )
        for part in _PARTS
    )
    off_cpu, off_exact = real.off_cpu | imaginary.off_cpu, real.off_exact | imaginary.off_exact
    if not reference.mixes_parts:
        return Verdict(off_cpu, off_exact)
    # Which part of a product is infinite and which is NaN depends on whether multiply-adds are
    # fused. So all such results count as one value, which any modulus past float32 may become.
    is_nonfinite = ~np.isfinite(got)
    overflows = ~(size_of(reference.exact) <= LARGEST)
    if reference.convention is not None:
        overflows |= reference.tied & ~(size_of(reference.convention) <= LARGEST)
    if cpu is not None:
        cpu_is_nonfinite = ~np.isfinite(cpu)
        off_cpu &= ~(is_nonfinite & cpu_is_nonfinite) & ~(overflows & reference.finite)
        overflows |= cpu_is_nonfinite & ~reference.finite & ~reference.differs
    return Verdict(off_cpu, off_exact & ~(is_nonfinite & overflows))


def _part(reference: Reference, part: Callable[[Array], Array]) -> Reference:
    """If the parts mix, each one's error is counted at the size of the whole number."""
    size = np.minimum(np.nan_to_num(size_of(reference.exact)), LARGEST) * reference.mixes_parts
    return replace(
        reference,
        exact=part(reference.exact),
        scale=np.maximum(reference.scale, size),
        convention=None if reference.convention is None else part(reference.convention),
        summed=np.maximum(reference.summed, size),
    )
