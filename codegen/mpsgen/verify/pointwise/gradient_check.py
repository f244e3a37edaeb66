"""The gradient check: derivatives against finite differences, which use no rule of ours."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mpsgen.arrays import Array, cast, size_of, widened
from mpsgen.dtypes import DTYPES
from mpsgen.entries.model import Entry, Output
from mpsgen.formula import precise
from mpsgen.formula.gradient import DOUT, differentiate
from mpsgen.formula.nodes import Formula
from mpsgen.verify.case import Case
from mpsgen.verify.failures import shown, wrong_derivative
from mpsgen.verify.pointwise.exact import Evaluation
from mpsgen.verify.pointwise.reference import variables_of
from mpsgen.verify.results import Failure
from mpsgen.verify.samples import Sampler

POINTS = 12
# At 400 bits a tiny step costs no digits, so even a derivative's ninth digit is checked.
_STEP, _TOLERANCE = precise.mp.mpf(2) ** -80, 1e-9
_FLOAT64_STEP, _FLOAT64_TOLERANCE = 2.0**-24, 1e-5
# A 16-bit gradient's own formula must be right to a tenth of a float16 ULP.
_NARROW_TOLERANCE = 1e-4


def finite_differences(
    definition: Formula, name: str, variables: Mapping[str, Any], dtype: str
) -> tuple[Array, float]:
    """The gradient by one input, for the `dout` in `variables`, and how far it can be trusted.

    Tensors are one row. The gradient is NaN where the two one-sided derivatives differ.
    """
    if DTYPES[dtype].domain == "complex" or not precise.can_evaluate(definition):
        return _in_float64(definition, name, variables, dtype), _FLOAT64_TOLERANCE
    rows = {key: np.atleast_1d(cast(value, "float64")).tolist() for key, value in variables.items()}

    def weighted(step: Any) -> list[Any]:
        moved = [precise.mp.mpf(x) + step for x in rows[name]]
        values = precise.unrounded(definition.root, rows | {name: moved}, len(moved))
        return [value * weight for value, weight in zip(values, rows[DOUT], strict=True)]

    numerical = []
    for below, here, above in zip(*map(weighted, (-_STEP, 0, _STEP)), strict=True):
        left, right = float((here - below) / _STEP), float((above - here) / _STEP)
        is_smooth = abs(left - right) <= _TOLERANCE * abs(left) + 1e-18
        numerical.append(float((above - below) / (2 * _STEP)) if is_smooth else np.nan)
    return np.array(numerical), _TOLERANCE


def _in_float64(definition: Formula, name: str, variables: Mapping[str, Any], dtype: str) -> Array:
    is_complex = np.iscomplexobj(variables[name])
    start = widened(variables[name])

    def weighted(step: complex) -> Any:
        moved = Evaluation({**variables, name: start + step}, dtype)
        return (np.conj(variables[DOUT]) * moved.value(definition.root)).real

    gradient = np.zeros_like(start)
    for direction in (1, 1j) if is_complex else (1,):
        step = direction * _FLOAT64_STEP
        below, here, above = weighted(-step), weighted(0), weighted(step)
        left, right = (here - below) / _FLOAT64_STEP, (above - here) / _FLOAT64_STEP
        is_smooth = np.abs(left - right) <= 1e-4 * np.abs(left) + 1e-6
        gradient += direction * np.where(is_smooth, (left + right) / 2, np.nan)
    return gradient


def check(entry: Entry, output: Output, case: Case) -> Failure | None:
    """The derivative that judges the kernel must be the definition's, at the case's attributes."""
    assert entry.gradient and output.of
    definition = entry.exact[case.domain]
    sampler = Sampler(case.dtype, 0)
    inputs = tuple(
        sampler.conditions((POINTS,)) if tensor.is_condition else sampler.ordinary((POINTS,))
        for tensor in entry.op.inputs
    )
    dout = Sampler(entry.forward.result_dtype(case.dtype, case.attrs), 1).ordinary((POINTS,))
    variables = variables_of(case.with_arrays(inputs)) | {DOUT: dout}
    with np.errstate(all="ignore"):
        numerical, tolerance = finite_differences(definition, output.of, variables, case.dtype)
    derivative = differentiate(definition, output.of)
    if case.arrays[-1].itemsize == 2 and "out" in output.variables():
        # Such a kernel is judged by its own formula, since a 16-bit `out` has lost too much.
        variables["out"] = Evaluation(variables, case.dtype).value(definition.root)
        derivative, tolerance = output.formulas[case.domain], _NARROW_TOLERANCE
    evaluation = Evaluation(variables, case.dtype)
    claimed = evaluation.exact(derivative.root)
    size = np.maximum(size_of(numerical), evaluation.error_scale(derivative.root))
    floor = 1e-7 if tolerance == _FLOAT64_TOLERANCE else 1e-18
    is_wrong = np.isfinite(numerical) & ~evaluation.ties(derivative.root, even_exact=True)
    is_wrong &= ~(size_of(claimed - numerical) <= tolerance * size + floor)
    if not is_wrong.any():
        return None
    index = int(is_wrong.argmax())
    names = (*(tensor.name for tensor in entry.op.inputs), DOUT)
    at = {name: shown(variables[name][index]) for name in names}
    expected = f"{shown(numerical[index])} (finite differences)"
    return wrong_derivative(entry.gradient, output.of, at, shown(claimed[index]), expected)
