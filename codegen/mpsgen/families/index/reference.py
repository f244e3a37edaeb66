"""What the index primitives mean, in NumPy."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import LARGEST, SMALLEST_NORMAL, Array
from mpsgen.families.host.values import Ints, Reals, checked_index, reduced_shape, require
from mpsgen.families.index import indexing, tables
from mpsgen.families.index.indexing import Indexing
from mpsgen.families.reduce.reference import finite_size
from mpsgen.families.view.shapes import reshaped


def _checked(index: Array, sizes: Array | int, wraps: bool) -> Array:
    """The index, counted from the start."""
    require(index.dtype.kind == "i", "an index must be int32 or int64")
    is_inside = (index >= (-sizes if wraps else 0)) & (index < sizes)
    require(is_inside.all(), "an index is out of range")
    return np.where(index < 0, index + sizes, index).astype(np.int64)


def offsets_of(x: Array, index: Array, at: Indexing) -> Array:
    """For each element that the indexing selects, its offset in x."""
    require(index.dtype.kind == "i", "an index must be int32 or int64")
    fits = x.shape == at.x_shape and index.size == math.prod(at.index_shape) * len(at.bounds)
    require(fits, "the shapes do not fit the indexing")
    if 0 in at.shape:
        return np.zeros(at.shape, np.int64)
    require(x.size, "an index is outside an empty axis")
    coordinates = index.reshape(*at.index_shape, len(at.bounds))
    moves = _checked(coordinates, np.array(at.bounds, int), at.wraps) @ np.array(at.steps, int)
    positions = np.indices(at.shape, sparse=True)
    starts = sum(stride * each for stride, each in zip(at.strides, positions, strict=True))
    return np.asarray(at.offset + starts + moves)


def _take_at(x: Array, index: Array, at: Indexing) -> Array:
    return np.asarray(x.ravel()[offsets_of(x, index, at)])


def take_nd(x: Array, index: Array, axis: int, wraps: bool, value_error: bool = False) -> Array:
    shape = indexing.by_coordinates(x.shape, index.shape, axis, wraps, value_error).shape
    require(index.dtype.kind == "i", "an index must be int32 or int64")
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    first, depth = checked_index(axis, x.ndim), index.shape[-1]
    sizes = np.array(x.shape[first : first + depth], int)
    index = _checked(index, sizes, wraps)
    merged = x.reshape(*x.shape[:first], -1, *x.shape[first + depth :])
    steps = [np.prod(sizes[d + 1 :], dtype=int) for d in range(depth)]
    return np.asarray(merged.take((index * np.array(steps, int)).sum(-1), first))


def take_along(x: Array, index: Array, axis: int, wraps: bool, value_error: bool = False) -> Array:
    [size] = indexing.along_axis(x.shape, index.shape, axis, wraps, value_error).bounds
    index = _checked(index, size, wraps)
    if x.ndim == 0 or index.size == 0:
        return np.broadcast_to(x if index.size else np.zeros((), x.dtype), index.shape)
    part = [slice(length) for length in index.shape]
    part[axis] = slice(None)
    return np.take_along_axis(x[tuple(part)], index, axis)


def _pick(x: Array, index: Array, axis: int) -> Array:
    shape = reduced_shape(x.shape, (axis,))
    return take_along(x, index.reshape(reshaped(index.shape, shape)), axis, wraps=False)


def _coordinates(indices: Sequence[Array]) -> Array:
    indexing.coordinates_shape(indices)
    require(all(each.dtype.kind == "i" for each in indices), "an index must be int32 or int64")
    return np.stack(np.broadcast_arrays(*indices), -1)


def _take_grid(x: Array, rows: Ints, columns: Ints) -> Array:
    for axis, indices in ((-2, rows), (-1, columns)):
        x = take_nd(x, np.array(indices, int)[:, None], axis, False)
    return x


def _weights(values: Reals) -> Array:
    return np.array(values, np.float32).astype(np.float64)


def _blend(x: Array, points: Reals, axis: int, cubic: bool, *, in_size: bool = False) -> Array:
    rows = np.moveaxis(x, checked_index(axis, x.ndim, "axis"), -1)
    taps = (len(points), 4 if cubic else 2)
    indices = np.array(tables.tap_indices(points, rows.shape[-1], cubic), int).reshape(taps)
    weights = np.reshape(tables.tap_weights(points, cubic), taps)
    terms = rows[..., indices] * (np.abs(weights) if in_size else weights)
    return np.moveaxis(np.asarray(terms.sum(-1)), -1, axis)


def _interpolate_grid(x: Array, rows: Reals, columns: Reals, cubic: bool) -> Array:
    require(x.ndim >= 2, "an image has two axes")
    if 0 in x.shape[:-2]:
        return np.zeros((*x.shape[:-2], len(rows), len(columns)))
    return _blend(_blend(x, columns, -1, cubic), rows, -2, cubic)


def _iota(count: int) -> Array:
    require(count >= 0, "a count is negative")
    return np.arange(count)


MEANINGS = {
    "take": lambda x, index, *options: take_nd(x, index[..., None], *options),
    "take_nd": take_nd,
    "take_along": take_along,
    "take_at": _take_at,
    "pick": _pick,
    "coordinates": _coordinates,
    "take_grid": _take_grid,
    "interpolate": lambda x, points, axis: _blend(x, points, axis, cubic=False),
    "interpolate_grid": _interpolate_grid,
    "iota": _iota,
    "table": lambda values: np.array(values, np.int64),
    "_weights": _weights,
}


def _scale_of_take(
    out: Array, scale: Array, index_scale: Array, x: Array, index: Array, at: Indexing
) -> Array:
    coordinates = np.broadcast_to(index_scale, index.shape).reshape(*at.index_shape, len(at.bounds))
    in_doubt = np.isinf(coordinates).any(-1)
    return np.where(in_doubt, np.inf, _take_at(np.broadcast_to(scale, x.shape), index, at))


def _scale_of_interpolation(
    out: Array, scale: Array, x: Array, rows: Reals, columns: Reals, cubic: bool
) -> Array:
    """Along each axis, the weights and the sums round. A subnormal product may be flushed."""
    sizes = 2 * np.maximum(finite_size(x), SMALLEST_NORMAL * 2.0**23)
    total: Array = scale + sizes
    if 0 in x.shape[:-2]:
        return np.zeros(out.shape)
    for axis, points in ((-1, columns), (-2, rows)):
        total = _blend(total, points, axis, cubic, in_size=True)
        # Cubic weights add up to more than 1, so a partial sum may overflow.
        total = np.where(total <= 2 * LARGEST, total, np.inf)
    return total


ERROR_SCALES = {
    "take_at": _scale_of_take,
    "coordinates": lambda out, scales, indices: np.stack(np.broadcast_arrays(*scales), -1),
    "take_grid": lambda out, scale, x, *rest: _take_grid(scale, *rest),
    "interpolate_grid": _scale_of_interpolation,
}
