"""The gradient check: a gradient's formula against finite differences of the definition."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array, each_array, widened
from mpsgen.verify.failures import described, wrong_derivative
from mpsgen.verify.results import Failure
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.verify.tensor.expected import Expectations, Expected

_STEP, _TOLERANCE = 2.0**-24, 1e-5
_DIRECTIONS = 3


def check(
    expectations: Expectations, name: str, dout: Array, claimed: Sequence[Expected]
) -> Failure | None:
    """Moves all elements of one input at once, in a few random directions."""
    case, kernel = expectations.case, expectations.entry.gradient
    assert kernel
    if any(each.by_convention.any() for each in claimed):
        return None
    root = expectations.roots[expectations.differentiated.name]
    given = case.inputs[name]
    arrays = [widened(a) for a in each_array(given)]
    random = np.random.default_rng(0)

    def weighted(directions: list[Array], step: float) -> Array:
        moved = [array + step * each for array, each in zip(arrays, directions, strict=True)]
        variables = expectations.variables | {
            name: moved if isinstance(given, list) else np.asarray(moved[0])
        }
        value = TensorEvaluation(variables, case.dtype, rounds=False).array(root)
        return np.asarray((np.conj(dout) * value).real)

    for _ in range(_DIRECTIONS):
        directions = [
            random.normal(size=a.shape) * (1 + 1j * random.normal() if a.dtype.kind == "c" else 1)
            for a in arrays
        ]
        with np.errstate(all="ignore"):
            below, here, above = (weighted(directions, step) for step in (-_STEP, 0, _STEP))
            left, right = (here - below).sum() / _STEP, (above - here).sum() / _STEP
            products = [
                (np.conj(each.exact) * d).real for each, d in zip(claimed, directions, strict=True)
            ]
            derivative = sum(each.sum() for each in products)
            noise = 1e-7 * (1 + np.abs(here).sum())
            allowed = _TOLERANCE * sum(np.abs(each).sum() for each in products) + noise
        # At a kink the two sides differ, and prove nothing.
        if abs(left - right) <= allowed and not abs(derivative - (left + right) / 2) <= allowed:
            expected = f"{(left + right) / 2:.8g} (finite differences, in a random direction)"
            return wrong_derivative(kernel, name, described(case), f"{derivative:.8g}", expected)
    return None
