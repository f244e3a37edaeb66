"""The gradient check: a gradient's formula against finite differences of the definition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mpsgen.arrays import Array, each_array, widened
from mpsgen.verify.failures import described, wrong_derivative
from mpsgen.verify.results import Failure
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.verify.tensor.expected import Expectations, Expected

_STEP, _TOLERANCE = 2.0**-24, 1e-5
_DIRECTIONS = 3


class _Slope(NamedTuple):
    """Finite differences of the definition, as all elements of one input move at once."""

    directions: list[Array]
    left: float
    right: float
    noise: float

    @property
    def central(self) -> float:
        return (self.left + self.right) / 2

    def along(self, gradient: Sequence[Array]) -> tuple[float, float]:
        """The slope that a gradient claims, and the error that it may have."""
        with np.errstate(all="ignore"):
            pairs = zip(gradient, self.directions, strict=True)
            products = [(np.conj(each) * direction).real for each, direction in pairs]
            size = sum(np.abs(each).sum() for each in products)
            return sum(each.sum() for each in products), _TOLERANCE * size + self.noise


def _slopes(expectations: Expectations, name: str, dout: Array) -> Iterator[_Slope]:
    root = expectations.roots[expectations.differentiated.name]
    given = expectations.case.inputs[name]
    arrays = [widened(a) for a in each_array(given)]
    random = np.random.default_rng(0)

    def weighted(directions: list[Array], step: float) -> Array:
        moved = [array + step * each for array, each in zip(arrays, directions, strict=True)]
        variables = expectations.variables | {
            name: moved if isinstance(given, list) else np.asarray(moved[0])
        }
        value = TensorEvaluation(variables, expectations.case.dtype, rounds=False).array(root)
        return np.asarray((np.conj(dout) * value).real)

    for _ in range(_DIRECTIONS):
        directions = [
            random.normal(size=a.shape) * (1 + 1j * random.normal() if a.dtype.kind == "c" else 1)
            for a in arrays
        ]
        with np.errstate(all="ignore"):
            below, here, above = (weighted(directions, step) for step in (-_STEP, 0, _STEP))
            left, right = (here - below).sum() / _STEP, (above - here).sum() / _STEP
        yield _Slope(directions, float(left), float(right), 1e-7 * (1 + np.abs(here).sum()))


def check(
    expectations: Expectations, name: str, dout: Array, claimed: Sequence[Expected]
) -> Failure | None:
    kernel = expectations.entry.gradient
    assert kernel
    if any(each.by_convention.any() for each in claimed):
        return None
    for slope in _slopes(expectations, name, dout):
        derivative, allowed = slope.along([each.exact for each in claimed])
        # At a kink the two sides differ, and prove nothing.
        is_smooth = abs(slope.left - slope.right) <= allowed
        if is_smooth and not abs(derivative - slope.central) <= allowed:
            expected = f"{slope.central:.8g} (finite differences, in a random direction)"
            inputs = described(expectations.case)
            return wrong_derivative(kernel, name, inputs, f"{derivative:.8g}", expected)
    return None


def refutes(expectations: Expectations, dout: Array, cpu: Array, ours: Expected) -> bool:
    """Whether finite differences agree with our gradient, and not with the CPU's."""
    name = ours.name.removeprefix("d")
    if cpu.shape != ours.exact.shape or isinstance(expectations.case.inputs[name], list):
        return False
    for slope in _slopes(expectations, name, dout):
        (own, allowed), (theirs, _) = slope.along([ours.exact]), slope.along([widened(cpu)])
        is_smooth = abs(slope.left - slope.right) <= allowed
        if is_smooth and abs(own - slope.central) <= allowed:
            return not abs(theirs - slope.central) <= allowed
    return False
