"""What the index primitives mean, in NumPy."""

from __future__ import annotations

import math

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.host.values import Ints, Reals, checked_index, reduced_shape, require
from mpsgen.families.index.tables import taken_shape
from mpsgen.families.reduce.reference import scale_of_scatter
from mpsgen.families.view.shapes import reshaped


def _take_nd(x: Array, index: Array, axis: int, wraps: bool, value_error: bool = False) -> Array:
    shape = taken_shape(x.shape, index.shape, axis)
    require(index.dtype.kind == "i", "an index must be int32 or int64")
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    first, depth = checked_index(axis, x.ndim), index.shape[-1]
    sizes = np.array(x.shape[first : first + depth], int)
    require(
        ((index >= (-sizes if wraps else 0)) & (index < sizes)).all(), "an index is out of range"
    )
    merged = x.reshape(*x.shape[:first], -1, *x.shape[first + depth :])
    steps = [np.prod(sizes[d + 1 :], dtype=int) for d in range(depth)]
    return np.asarray(merged.take((index % sizes * np.array(steps, int)).sum(-1), first))


def _pick(x: Array, index: Array, axis: int) -> Array:
    size = x.shape[checked_index(axis, x.ndim, "axis")]
    shape = reduced_shape(x.shape, (axis,))
    index = index.reshape(reshaped(index.shape, shape)).astype(int)
    require(((index >= 0) & (index < size)).all(), "an index is out of range")
    return np.take_along_axis(x, index, axis) if index.size else np.zeros(shape, x.dtype)


def _take_grid(x: Array, rows: Ints, columns: Ints) -> Array:
    for axis, indices in ((-2, rows), (-1, columns)):
        x = _take_nd(x, np.array(indices, int)[:, None], axis, False)
    return x


def _scatter_add(x: Array, index: Array, sizes: Ints, axis: int, wraps: bool) -> Array:
    total = np.zeros(math.prod(sizes), x.dtype)
    np.add.at(total, _take_nd(np.arange(total.size).reshape(sizes), index, axis, wraps), x)
    return total.reshape(sizes)


def _weights(values: Reals) -> Array:
    return np.array(values, np.float32).astype(np.float64)


def _interpolate(x: Array, points: Reals, axis: int) -> Array:
    rows = np.moveaxis(x, checked_index(axis, x.ndim, "axis"), -1)
    low, weight = np.array(points, int), _weights(tuple(point % 1 for point in points))
    high = np.minimum(low + 1, rows.shape[-1] - 1)
    blended: Array = rows[..., low] * (1 - weight) + rows[..., high] * weight
    return np.moveaxis(blended, -1, axis)


def _iota(count: int) -> Array:
    require(count >= 0, "a count is negative")
    return np.arange(count)


MEANINGS = {
    "take": lambda x, index, *options: _take_nd(x, index[..., None], *options),
    "take_nd": _take_nd,
    "pick": _pick,
    "take_grid": _take_grid,
    "_scatter_add": _scatter_add,
    "interpolate": _interpolate,
    "iota": _iota,
    "table": lambda values: np.array(values, np.int64),
    "_weights": _weights,
}

ERROR_SCALES = {
    "take_nd": lambda out, scale, index_scale, x, *rest: _take_nd(scale, *rest),
    "take_grid": lambda out, scale, x, *rest: _take_grid(scale, *rest),
    "_scatter_add": lambda out, scale, index_scale, x, *rest: scale_of_scatter(
        lambda each: _scatter_add(each, *rest), x, scale
    ),
}
