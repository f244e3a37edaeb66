"""What the scans mean, in NumPy, and how their error grows along a row."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import LARGEST, SMALLEST_NORMAL, Array, fractional
from mpsgen.families.host.values import Ints, count_along, dimensions
from mpsgen.families.reduce.reference import are_whole_along, finite_size, summation_error


def _scan(combine: np.ufunc, x: Array, axes: Ints, exclusive: bool, reverse: bool) -> Array:
    [axis] = dimensions(x.ndim, axes) or [0]
    rows = np.moveaxis(np.atleast_1d(x), axis, 0)
    rows = rows[::-1] if reverse else rows
    if exclusive:
        rows = np.concatenate([np.full_like(rows[:1], combine.identity), rows[:-1]])
    results: Array = combine.accumulate(rows, 0, rows.dtype)
    return np.moveaxis(results[::-1] if reverse else results, 0, axis).reshape(x.shape)


_running_sum, _running_product = partial(_scan, np.add), partial(_scan, np.multiply)

MEANINGS = {
    "cumsum": lambda x, axis, *flags: _running_sum(x, (axis,), *flags),
    "cumprod": lambda x, axis, *flags: _running_product(x, (axis,), *flags),
    "_running_sum": _running_sum,
    "_running_product": _running_product,
}


def _scale_of_sum(out: Array, scale: Array, x: Array, axes: Ints, *flags: bool) -> Any:
    sizes = _running_sum(finite_size(x), axes, *flags)
    own = summation_error(sizes, count_along(x.shape, axes), are_whole_along(x, axes))
    return _running_sum(scale, axes, *flags) + own


def _scale_of_product(out: Array, scale: Array, x: Array, axes: Ints, *flags: bool) -> Any:
    size = np.where(finite_size(x) == 0, 1, np.abs(x))
    largest = _running_product(np.maximum(size, 1), axes, *flags)
    smallest = _running_product(np.minimum(size, 1), axes, *flags)
    is_exact = (_running_sum(1.0 * fractional(size), axes, *flags) == 0) & (largest <= 2**24)
    own = np.where(is_exact, 0, np.sqrt(_running_sum(np.ones(x.shape), axes, *flags)))
    found = finite_size(out) * (_running_sum(scale / size, axes, *flags) + own)
    # In some order, a part of the product would leave float32's range.
    return np.where((largest > LARGEST) | (smallest < SMALLEST_NORMAL), np.inf, found)


ERROR_SCALES = {"_running_sum": _scale_of_sum, "_running_product": _scale_of_product}
