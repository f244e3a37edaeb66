"""What the movement primitives mean, in NumPy. None of them rounds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.host.values import Ints, checked_index, dimensions, require
from mpsgen.families.movement import shapes
from mpsgen.families.view.shapes import joined


def _concat(parts: Sequence[Array], axis: int) -> Array:
    joined(parts, axis)
    return np.concatenate(parts, axis)


def _split(x: Array, sizes: Ints, axis: int) -> list[Array]:
    whole = x.shape[checked_index(axis, x.ndim, "axis")]
    filled = [whole - sum(sizes) - 1 if size == -1 else size for size in sizes]
    fits = sum(filled) == whole and min(filled, default=-1) >= 0 and sizes.count(-1) < 2
    require(fits, f"the parts {list(sizes)} do not add up to {whole}")
    return np.split(x, np.cumsum(filled)[:-1], axis)


def _unslice(x: Array, sizes: Ints, *cuts: Ints) -> Array:
    whole = np.zeros(sizes, x.dtype)
    whole[shapes.slices(sizes, *cuts)] = x
    return whole


def _stack(parts: Sequence[Array], axis: int) -> Array:
    shapes.stacked(parts, axis)
    return np.stack(parts, axis)


def _tile(x: Array, counts: Ints) -> Array:
    shape = shapes.tiled(x.shape, counts)
    return np.tile(x, counts).reshape(shape)


def _box(starts: Ints, sizes: Ints) -> tuple[slice, ...]:
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))


def _pad(x: Array, before: Ints, after: Ints, value: Array) -> Array:
    require(value.ndim == 0, "the value to pad with must be a single number")
    sizes = shapes.padded(x.shape, before, after)
    # Pad first and crop second, since one end may crop what the other has added.
    added = [tuple(max(count, 0) for count in counts) for counts in (before, after)]
    whole = np.full(shapes.padded(x.shape, *added), value, x.dtype)
    whole[_box(added[0], x.shape)] = x
    return np.asarray(whole[_box(tuple(max(-count, 0) for count in before), sizes)])


def _unpad(x: Array, before: Ints, after: Ints, sizes: Ints) -> Array:
    negated = [tuple(-count for count in counts) for counts in (before, after)]
    return _pad(x, negated[0], negated[1], np.zeros((), x.dtype))


MEANINGS = {
    "strided_slice": lambda x, *cuts: np.asarray(x[shapes.slices(x.shape, *cuts)]),
    "flip": lambda x, axes: np.asarray(np.flip(x, dimensions(x.ndim, axes))),
    "concat": _concat,
    "split": _split,
    "stack": _stack,
    "_unslice": _unslice,
    "_unstack": lambda x, axis: [np.asarray(part) for part in np.moveaxis(x, axis, 0)],
    "_unpad": _unpad,
    "tile": _tile,
    "pad": _pad,
}
