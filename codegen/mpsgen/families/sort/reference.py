"""What the sorts mean, in NumPy, and where a rounding could change their order."""

from __future__ import annotations

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.sort.shapes import sorted_shape


def _sorted_indices(x: Array, axis: int, count: int, descending: bool) -> Array:
    shape = sorted_shape(x.shape, axis, count)
    rows = np.moveaxis(np.atleast_1d(x), axis, -1)
    # Sorted backwards and then turned round, equal elements keep their order.
    order = np.argsort(rows[..., ::-1] if descending else rows, kind="stable")
    order = (rows.shape[-1] - 1 - order)[..., ::-1] if descending else order
    return np.moveaxis(order[..., :count], -1, axis).reshape(shape)


def _sorted_values(x: Array, axis: int, count: int, descending: bool) -> Array:
    indices = _sorted_indices(x, axis, count, descending)
    return np.take_along_axis(x, indices, axis) if x.ndim else x


MEANINGS = {"sorted_indices": _sorted_indices, "sorted_values": _sorted_values}


def _scale_of_indices(
    out: Array, scale: Array, x: Array, axis: int, count: int, descending: bool
) -> Array:
    """Infinite for an element that may change places with a neighbour."""
    if x.ndim == 0 or not scale.any():
        return np.zeros(out.shape)
    rows = np.moveaxis(_sorted_values(x, axis, x.shape[axis], descending), axis, -1)
    doubt = 2.0**-20 * np.moveaxis(np.broadcast_to(scale, x.shape), axis, -1).max(-1, keepdims=True)
    is_near = (doubt > 0) & ~(np.abs(np.diff(rows)) > doubt)
    edge = np.zeros_like(doubt, bool)
    in_doubt = np.concatenate([edge, is_near], -1) | np.concatenate([is_near, edge], -1)
    return np.moveaxis(np.where(in_doubt[..., :count], np.inf, 0), -1, axis)


ERROR_SCALES = {"sorted_indices": _scale_of_indices}
