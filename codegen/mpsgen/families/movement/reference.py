"""What the movement primitives mean, in NumPy. Only the sums over a grid round."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.host.values import Ints, checked_index, common_shape, dimensions, require
from mpsgen.families.movement import shapes
from mpsgen.families.reduce.reference import finite_size, summation_error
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


def _unstack(x: Array, axis: int) -> list[Array]:
    return [np.asarray(part) for part in np.moveaxis(x, checked_index(axis, x.ndim, "axis"), 0)]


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


def _set_slice(x: Array, values: Array, *cuts: Ints) -> Array:
    part = shapes.strided(x.shape, *cuts)
    fits = common_shape(part, values.shape) == part
    require(fits, f"shape {list(values.shape)} does not fit {list(part)}")
    whole = x.copy()
    whole[shapes.slices(x.shape, *cuts)] = values
    return whole


def _roll(x: Array, shifts: Ints, axes: Ints) -> Array:
    require(len(shifts) == len(axes), "each axis needs one shift")
    for shift, axis in zip(shifts, axes, strict=True):
        x = np.roll(x, shift, checked_index(axis, x.ndim, "axis"))
    return x


def _meshgrid(vectors: Sequence[Array]) -> list[Array]:
    shapes.grid(vectors)
    return list(np.meshgrid(*vectors, indexing="ij"))


def _grid_sums(grids: Sequence[Array], like: Sequence[Array]) -> list[Array]:
    shape = shapes.grid(like)
    fits = [grid.shape for grid in grids] == [shape] * len(like)
    require(fits, "each vector needs one tensor of the grid's shape")
    return [
        grid.sum((*range(d), *range(d + 1, len(shape))), grid.dtype).reshape(like[d].shape)
        for d, grid in enumerate(grids)
    ]


def _scale_of_grid_sums(
    out: list[Array], scales: list[Array], _: object, grids: list[Array], like: list[Array]
) -> list[Array]:
    sizes = _grid_sums([finite_size(grid) for grid in grids], like)
    return [
        inherited + summation_error(size, grid.size // max(size.size, 1), np.asarray(False))
        for inherited, size, grid in zip(_grid_sums(scales, like), sizes, grids, strict=True)
    ]


ERROR_SCALES = {"grid_sums": _scale_of_grid_sums}

MEANINGS = {
    "set_slice": _set_slice,
    "roll": _roll,
    "meshgrid": _meshgrid,
    "grid_sums": _grid_sums,
    "strided_slice": lambda x, *cuts: np.asarray(x[shapes.slices(x.shape, *cuts)]),
    "flip": lambda x, axes: np.asarray(np.flip(x, dimensions(x.ndim, axes))),
    "concat": _concat,
    "split": _split,
    "stack": _stack,
    "_unslice": _unslice,
    "unstack": _unstack,
    "_unpad": _unpad,
    "tile": _tile,
    "pad": _pad,
}
