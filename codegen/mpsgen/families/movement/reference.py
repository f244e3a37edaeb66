"""What the movement primitives mean, in NumPy. None of them rounds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.host.values import Ints, dimensions, place, require
from mpsgen.families.movement import shapes
from mpsgen.families.view.shapes import with_ones


def _split(x: Array, sizes: Ints, axis: int) -> list[Array]:
    whole = x.shape[place(axis, x.ndim, "axis")]
    filled = [whole - sum(sizes) - 1 if size == -1 else size for size in sizes]
    fits = sum(filled) == whole and min(filled, default=-1) >= 0 and sizes.count(-1) < 2
    require(fits, f"the parts {list(sizes)} do not add up to {whole}")
    return np.split(x, np.cumsum(filled)[:-1], axis)


def _stack(parts: Sequence[Array], axis: int) -> Array:
    require(len({part.shape for part in parts}) == 1, "the tensors do not fit together")
    return np.stack(parts, place(axis, parts[0].ndim + 1, "axis"))


def _tile(x: Array, counts: Ints) -> Array:
    shape = shapes.tiled(x.shape, counts)
    return np.tile(x, counts).reshape(shape)


def _pad(x: Array, before: Ints, after: Ints, value: Array) -> Array:
    require(value.ndim == 0, "the value to pad with must be a single number")
    whole = np.full(shapes.padded(x.shape, before, after), value, x.dtype)
    whole[
        tuple(slice(start, start + size) for start, size in zip(before, x.shape, strict=True))
    ] = x
    return whole


MEANINGS = {
    "strided_slice": lambda x, *cuts: np.asarray(x[shapes.slices(x.shape, *cuts)]),
    "flip": lambda x, axes: np.asarray(np.flip(x, dimensions(x.ndim, axes))),
    "split": _split,
    "stack": _stack,
    "_unsqueeze_each": lambda parts, axis: [
        part.reshape(with_ones(part.shape, (axis,))) for part in parts
    ],
    "tile": _tile,
    "pad": _pad,
}
