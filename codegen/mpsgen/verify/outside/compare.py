"""Whether our outputs equal the CPU's, apart from rounding and declared differences."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mpsgen.arrays import (
    Array,
    Tensors,
    each_array,
    is_float,
    limits,
    size_of,
    summed_to,
    widened,
)
from mpsgen.entries.model import Entry, Kernel
from mpsgen.formula.primitive import Rejected
from mpsgen.verify.case import Case
from mpsgen.verify.failures import shown, wrong_form
from mpsgen.verify.results import Failure
from mpsgen.verify.tensor.expected import Expectations, Expected

# These calls look for wrong formulas. The entry's own cases bound the rounding error.
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Waivers:
    """Where the entry allows a difference. With `dout`, it concerns the gradient."""

    entry: Entry
    case: Case
    outputs: Mapping[str, Tensors] | None = None
    dout: Array | None = None

    @cached_property
    def expected(self) -> dict[str, list[Expected]]:
        """By output; or for a gradient, by input."""
        try:
            expectations = Expectations(self.entry, self.case)
            if self.dout is not None:
                return expectations.gradient(self.outputs or {}, self.dout)
        except Rejected:
            return {}
        found: dict[str, list[Expected]] = {}
        for each in expectations.forward:
            found.setdefault(each.name.partition("[")[0], []).append(each)
        return found

    def where(self, name: str, index: int, ours: Array, theirs: Array) -> Array:
        attrs = self.case.attrs.values()
        has_infinity = any(isinstance(value, float) and math.isinf(value) for value in attrs)
        # With an infinite attribute, whether a result is NaN depends on the order of the steps.
        is_lost = ~np.isfinite(size_of(theirs)) | (
            np.isnan(size_of(ours)) & (self.dout is not None)
        )
        waived = is_lost & has_infinity
        parts = self.expected.get(name, [])
        if index >= len(parts):
            return np.asarray(waived)
        scale, differs = parts[index].scale, parts[index].differs
        if self.dout is not None and self.entry.forward.is_elementwise:
            # This formula gives the terms of a broadcast input's gradient, and not their sum.
            terms = (np.broadcast_to(each, self.dout.shape) for each in (scale, differs))
            scale, differs = (summed_to(ours.shape, each) for each in terms)
        if scale.shape != ours.shape:
            return np.asarray(waived)
        waived = waived | _is_close(ours, theirs, scale)
        if self.dout is None:
            waived = waived | parts[index].unspecified
        # As in the entry's own cases, `differs` cannot cover an ordinary result of the op itself.
        is_ordinary = np.isfinite(size_of(ours)) & np.isfinite(size_of(theirs))
        is_ordinary &= self.case.has_several_elements
        return np.asarray(waived | ((differs > 0) & ~(is_ordinary & (self.dout is None))))


def first_difference(
    kernel: Kernel,
    ours: Mapping[str, Tensors],
    theirs: Mapping[str, Tensors],
    wide: Mapping[str, Tensors] | None = None,
    waivers: Waivers | None = None,
) -> Failure | None:
    """`wide` holds the results of the CPU's float64 kernel. To equal either is right."""
    for name, tensors in theirs.items():
        title = f"d{name}" if kernel.is_gradient else name
        own, float64 = each_array(ours.get(name)), each_array((wide or {}).get(name))
        for index, cpu in enumerate(each_array(tensors)):
            got = own[index] if index < len(own) else None
            if got is None and cpu.size == 0:
                continue
            if failure := wrong_form(kernel, title, got, cpu, "CPU"):
                return failure
            assert got is not None
            is_right = _is_close(got, cpu)
            if index < len(float64) and float64[index].shape == got.shape:
                is_right = is_right | _is_close(got, float64[index])
            if waivers and not is_right.all():
                is_right = is_right | waivers.where(name, index, got, cpu)
            if not is_right.all():
                at = tuple(np.argwhere(~is_right)[0].tolist())
                return Failure(
                    kernel.name,
                    f"{title} differs from the CPU's",
                    inputs={"at": str(list(at))},
                    got=shown(got[at]),
                    expected=f"{shown(cpu[at])} (CPU)",
                )
    return None


def _is_close(ours: Array, theirs: Array, scale: Array | float = 0.0) -> Array:
    """Relative to the CPU's value, its tensor's typical size, or the scale: the largest counts."""
    if not is_float(ours):
        return np.asarray(ours == theirs)
    size = size_of(theirs)
    is_finite = np.isfinite(size)
    typical = size[is_finite].mean() if is_finite.any() else 0.0
    tolerance = max(_TOLERANCE, 2 * float(limits(ours.real.dtype.name).eps))
    with np.errstate(all="ignore"):
        distance = size_of(widened(ours) - widened(theirs))
        bound = tolerance * np.maximum(np.maximum(size, typical), np.nan_to_num(scale, posinf=0))
    both_nan = np.isnan(size_of(ours)) & np.isnan(size)
    return np.asarray((ours == theirs) | both_nan | (is_finite & (distance <= bound)))
