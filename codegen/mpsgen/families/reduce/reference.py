"""What the reductions mean, in NumPy, and how their error grows with a row's length."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mpsgen.arrays import LARGEST, SMALLEST_NORMAL, Array, fractional
from mpsgen.families.host.values import Ints, broadcast_axes, count_along, dimensions


def _range_of(x: Array) -> tuple[Any, Any]:
    return (
        (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    )


def _along(reduce_rows: Callable[[Array], Any]) -> Callable[..., Array]:
    """From a function that reduces the last axis, one that takes any axes."""

    def reduction(x: Array, axes: Ints, keep: bool = True) -> Array:
        along = sorted(dimensions(x.ndim, axes))
        kept = [size for d, size in enumerate(x.shape) if d not in along]
        rows = np.moveaxis(x, along, range(len(kept), x.ndim)).reshape(
            *kept, count_along(x.shape, axes)
        )
        shape = [1 if d in along else size for d, size in enumerate(x.shape)] if keep else kept
        return np.asarray(reduce_rows(rows)).reshape(shape)

    return reduction


def _mean(rows: Array) -> Any:
    total, count = rows.sum(-1, rows.dtype), rows.shape[-1]
    if rows.dtype.kind == "f":
        return total / np.float64(count)
    return (total - np.fmod(total, max(count, 1))) // max(count, 1)


def _deviations(rows: Array) -> Any:
    return rows - _mean(rows)[..., None]


def _index(rows: Array, find: Callable[..., Any], for_nan: float) -> Any:
    if rows.shape[-1] == 0:
        return np.zeros(rows.shape[:-1], np.int64)
    return find(np.where(np.isnan(rows), for_nan, rows) if rows.dtype.kind == "f" else rows, -1)


_sum = _along(lambda rows: rows.sum(-1, rows.dtype))
_squared_deviations = _along(lambda rows: (_deviations(rows) ** 2).sum(-1))
_prod = _along(lambda rows: rows.prod(-1, rows.dtype))
_max = _along(lambda rows: rows.max(-1, initial=_range_of(rows)[0]))
_min = _along(lambda rows: rows.min(-1, initial=_range_of(rows)[1]))
_argmax = _along(lambda rows: _index(rows, np.argmax, -np.inf))
_argmin = _along(lambda rows: _index(rows, np.argmin, np.inf))

MEANINGS = {
    "reduce_sum": _sum,
    "reduce_mean": _along(_mean),
    "reduce_variance": _along(lambda rows: _mean(_deviations(rows) ** 2)),
    "reduce_prod": _prod,
    "reduce_max": _max,
    "reduce_min": _min,
    "reduce_argmax": lambda x, axes, keep: _argmax(np.atleast_1d(x) if axes else x, axes, keep),
    "reduce_argmin": lambda x, axes, keep: _argmin(np.atleast_1d(x) if axes else x, axes, keep),
    "reduce_all": _along(lambda rows: rows.all(-1)),
    "reduce_any": _along(lambda rows: rows.any(-1)),
    "sum_to": lambda x, sizes: _sum(x, broadcast_axes(x.shape, sizes)).reshape(sizes),
    "_sum": _sum,
    "_squared_deviations": _squared_deviations,
    "_prod": _prod,
    "_max": _max,
    "_min": _min,
    "_argmax": _argmax,
}


def summation_error(total_size: Array, count: int, are_whole: Array) -> Array:
    """The size at which a sum's own error is counted, given the sum of its terms' sizes.

    In any order, the roundings add up as a random walk does. Small whole numbers have none.
    """
    growth = max(1.0, math.sqrt(count) / 4)
    is_exact = (are_whole & (total_size <= 2**24)) | (count < 2)
    return np.where(is_exact, 0, np.where(total_size > LARGEST, np.inf, total_size * growth))


def finite_size(x: Array) -> Array:
    return np.where(np.isfinite(x), np.abs(x), 0)


def scale_of_products(
    operation: Callable[[Array, Array], Array],
    count: int,
    x: Array,
    y: Array,
    x_scale: Array,
    y_scale: Array,
) -> Array:
    """For an operation that adds up at most `count` products of an x and a y."""
    x_is_infinite, y_is_infinite = np.isinf(x), np.isinf(y)
    x, y = finite_size(x), finite_size(y)
    are_whole = np.asarray(not (fractional(x).any() or fractional(y).any()))
    sizes = operation(x, y)
    of_sum = summation_error(sizes, max(count, 2), are_whole)
    # Each product is rounded too, before it is added.
    found = of_sum + np.where(of_sum > 0, sizes, 0)
    # An infinity gives NaN if its factor is flushed or rounded to zero.
    if x_scale.any():
        is_lost = operation(1.0 * (x * 2.0**21 < x_scale), 1.0 * y_is_infinite) > 0
        found = np.where(is_lost, np.inf, found + operation(x_scale, y))
    if y_scale.any():
        is_lost = operation(1.0 * x_is_infinite, 1.0 * (y * 2.0**21 < y_scale)) > 0
        found = np.where(is_lost, np.inf, found + operation(x, y_scale))
    return found


def scale_of_scatter(add_up: Callable[[Array], Array], x: Array, scale: Array) -> Array:
    """For an operation that adds each element of x to some elements of its result."""
    size = finite_size(x)
    count = int(add_up(np.ones(x.shape)).max(initial=0))
    own = summation_error(add_up(size), count, np.asarray(not fractional(size).any()))
    return np.asarray(add_up(scale) + own)


def are_whole_along(x: Array, axes: Ints) -> Array:
    return np.asarray(_sum(fractional(finite_size(x)).astype(float), axes) == 0)


def _scale_of_sum(out: Array, scale: Array, x: Array, axes: Ints) -> Any:
    own = summation_error(
        _sum(finite_size(x), axes), count_along(x.shape, axes), are_whole_along(x, axes)
    )
    return _sum(scale, axes) + own


def _scale_of_squared_deviations(out: Array, scale: Array, x: Array, axes: Ints) -> Any:
    """As for two passes: the mean, and then the sum of the squared distances from it."""
    count = max(count_along(x.shape, axes), 1)
    mean = _sum(x, axes) / count
    of_mean = _scale_of_sum(out, scale, x, axes) / count + finite_size(mean)
    distance = finite_size(x - mean)
    # A subnormal square may be flushed to zero.
    own = np.maximum(distance**2, SMALLEST_NORMAL * 2.0**23)
    of_squares = 2 * distance * (scale + of_mean + distance) + own
    return _scale_of_sum(out, of_squares, distance**2, axes)


def _scale_of_product(out: Array, scale: Array, x: Array, axes: Ints) -> Any:
    size = np.where(finite_size(x) == 0, 1, np.abs(x))
    largest, smallest = _prod(np.maximum(size, 1), axes), _prod(np.minimum(size, 1), axes)
    is_exact = are_whole_along(x, axes) & (largest <= 2**24)
    own = np.where(is_exact, 0, math.sqrt(count_along(x.shape, axes)))
    found = finite_size(out) * (_sum(scale / size, axes) + own)
    # In some order, a part of the product would leave float32's range.
    return np.where((largest > LARGEST) | (smallest < SMALLEST_NORMAL), np.inf, found)


def _scale_of_extreme(out: Array, scale: Array, x: Array, axes: Ints) -> Any:
    return np.maximum(_max(scale, axes), 0)


def _scale_of_index(out: Array, scale: Array, x: Array, axes: Ints) -> Any:
    uncertainty = _scale_of_extreme(out, scale, x, axes)
    rivals = _sum((x >= _max(x, axes) - 2.0**-21 * uncertainty).astype(int), axes)
    return np.where((uncertainty > 0) & (rivals > 1), np.inf, 0)


# For each reduction, its error scale: infinity if any result would be right.
# Each takes the result, the error scale of x, and then the reduction's own arguments.
ERROR_SCALES = {
    "_sum": _scale_of_sum,
    "_squared_deviations": _scale_of_squared_deviations,
    "_prod": _scale_of_product,
    "_max": _scale_of_extreme,
    "_min": _scale_of_extreme,
    "_argmax": _scale_of_index,
}
