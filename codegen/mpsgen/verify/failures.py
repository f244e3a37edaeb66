"""Describing a wrong result: which element, at which inputs, and what was expected there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mpsgen.arrays import FLOATS, Array, each_array
from mpsgen.entries.model import Kernel
from mpsgen.lowerings.naming import digits
from mpsgen.verify.case import Case
from mpsgen.verify.results import Failure

Index = tuple[int, ...]

ACCURACY_ADVICE = "fix the formula, or state a bound and its reason under 'accuracy'"
# The simplest wrong element is chosen from this many.
_CANDIDATES = 4000


def shown(value: Any) -> str:
    """One value, as a report prints it."""
    array = np.asarray(value)
    if array.dtype.name == "float64":
        return f"{float(array):.10g}"
    return digits(float(array)) if array.dtype.name in FLOATS else str(array)


def _dtype_and_shape(array: Array | None) -> str:
    return "nothing" if array is None else f"{array.dtype.name} {list(array.shape)}"


def described(case: Case, index: Index | None = None, shape: Index = ()) -> dict[str, str]:
    """Each input's shape, with its element at the index if it has the result's shape."""

    def text(array: Array) -> str:
        if index is None or array.shape != shape:
            return f"shape {list(array.shape)}"
        return f"shape {list(array.shape)} with {shown(array[index])} there"

    inputs = {
        name: " and ".join(map(text, each_array(each))) or "absent"
        for name, each in case.inputs.items()
    }
    return inputs | {
        name: str(list(value) if isinstance(value, tuple) else value)
        for name, value in case.attrs.items()
    }


def elements_at(case: Case, shape: Index, index: Index) -> dict[str, Any]:
    """The inputs of one result of an elementwise op. Empty for a gradient that is summed."""
    if case.shape != shape:
        return {}
    pairs = zip(case.inputs, case.arrays, strict=True)
    return {name: np.broadcast_to(array, shape)[index] for name, array in pairs}


def locate(kernel: Kernel, case: Case, wrong: Array) -> tuple[Index, dict[str, str]]:
    """The wrong element to report, and the inputs there.

    For a tensor op it is the first. For an elementwise op it is the one whose inputs are shortest
    to write, and then nearest to 1 in size.
    """

    def complexity(index: Index) -> tuple[int, float]:
        values = elements_at(case, wrong.shape, index).values()
        length = sum(len(shown(v).split("e")[0].strip("-0.").replace(".", "")) for v in values)
        sizes = [abs(complex(value)) for value in values]
        return length, sum(abs(np.log(size)) if 0 < size < np.inf else 0 for size in sizes)

    candidates = [tuple(each) for each in np.argwhere(wrong)[:_CANDIDATES].tolist()]
    if not kernel.is_elementwise:
        index = candidates[0]
        return index, described(case, index or None, wrong.shape) | {"at": str(list(index))}
    index = min(candidates, key=complexity)
    values = elements_at(case, wrong.shape, index)
    inputs = {name: shown(value) for name, value in (values | case.attrs).items()}
    return index, inputs if values else inputs | {"at": str(list(index))}


def failure_at(
    kernel: Kernel,
    case: Case,
    wrong: Array,
    message: str,
    got: Array,
    expected: Mapping[str, Array],
    advice: str,
) -> Failure:
    """A failure at one wrong element, with each expected value and its source."""
    index, inputs = locate(kernel, case, wrong)
    return Failure(
        kernel.name,
        f"{message}, at {wrong.sum()} of {wrong.size} values",
        inputs=inputs,
        got=shown(got[index]),
        expected=", ".join(f"{shown(each[index])} ({source})" for source, each in expected.items()),
        advice=advice,
    )


def wrong_form(
    kernel: Kernel, name: str, got: Array | None, like: Array, source: str, case: Case | None = None
) -> Failure | None:
    """Unless the output has the shape and the dtype of `like`."""
    if got is not None and (got.dtype, got.shape) == (like.dtype, like.shape):
        return None
    return Failure(
        kernel.name,
        f"the shape or the dtype of {name} is wrong",
        inputs=described(case) if case else {},
        got=_dtype_and_shape(got),
        expected=f"{_dtype_and_shape(like)} ({source})",
        kind="shapes",
    )


def wrong_derivative(
    kernel: Kernel, name: str, inputs: dict[str, str], got: str, expected: str
) -> Failure:
    message = f"the derivative by {name} disagrees with finite differences of the definition"
    advice = "fix the gradient's formula, or the derivative of a primitive that it uses"
    return Failure(kernel.name, message, inputs=inputs, got=got, expected=expected, advice=advice)


def wrong_on_cpu(failure: Failure, gradient: str) -> Failure:
    """For a difference from Paddle's gradient, where finite differences side with ours."""
    return replace(
        failure,
        message=f"Paddle's CPU gradient disagrees with finite differences, and our {gradient} "
        "agrees with them",
        advice="keep the formula, and declare the region under 'grad' as 'differs'; or, if Paddle "
        "means it, follow the CPU there and declare a 'convention'",
    )
