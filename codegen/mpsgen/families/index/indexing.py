"""In Python, mpsgen/index/indexing.h: which elements of a tensor an index selects."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from mpsgen.families.host.values import (
    Ints,
    checked_index,
    common_shape,
    dense_strides,
    dimensions,
    require,
)


class Indexing(NamedTuple):
    x_shape: Ints
    shape: Ints
    strides: Ints
    offset: int
    index_shape: Ints
    bounds: Ints
    steps: Ints
    wraps: bool = True


def by_coordinates(x: Ints, index: Ints, axis: int, wraps: bool, value_error: bool) -> Indexing:
    first = checked_index(axis, len(x), "axis")
    require(
        index and first + index[-1] <= len(x),
        f"shape {list(x)} has fewer axes than the index has coordinates",
    )
    end, listed, strides = first + index[-1], index[:-1], dense_strides(x)

    def around(whole: Ints, middle: Ints) -> Ints:
        return (*whole[:first], *middle, *whole[end:])

    return Indexing(
        x,
        around(x, listed),
        around(strides, (0,) * len(listed)),
        0,
        around((1,) * len(x), listed),
        x[first:end],
        strides[first:end],
        wraps,
    )


def along_axis(x: Ints, index: Ints, axis: int, wraps: bool, value_error: bool) -> Indexing:
    along, strides = dimensions(len(x), (axis,)), dense_strides(x)
    fits = len(index) == len(x) and all(d in along or index[d] <= x[d] for d in range(len(x)))
    require(fits, f"an index of shape {list(index)} does not fit {list(x)}")
    others = tuple(0 if d in along else stride for d, stride in enumerate(strides))
    bounds, steps = (tuple(each[d] for d in along) for each in (x, strides))
    return Indexing(x, index, others, 0, index, bounds or (1,), steps or (0,), wraps)


def _is_view_of_x(at: Indexing) -> bool:
    axes = list(zip(at.strides + at.steps, at.shape + at.bounds, strict=True))
    if (least := min(at.shape + at.bounds, default=1)) <= 0:
        return least == 0 and 0 in at.shape
    span = 1
    for stride, size in sorted(axis for axis in axes if axis[0] and axis[1] > 1):
        if stride < span:
            return False
        span += (size - 1) * stride
    return 0 <= at.offset <= math.prod(at.x_shape) - span


def strided(
    x: Ints, bits: int, shape: Ints, strides: Ints, index_dims: Ints, steps: Ints, offset: int
) -> Indexing:
    refusal = f"the strides describe no view of {list(x)}"
    require(-1 in index_dims and len(shape) == len(strides), refusal)
    depth = index_dims.index(-1)
    rest = (*index_dims[depth + 1 :], -1)
    index_shape, width = rest[: rest.index(-1)], bits // 8
    require(len(steps) >= depth and not any(n % width for n in (offset, *steps[:depth])), refusal)
    steps = tuple(step // width for step in steps[:depth])
    at = Indexing(x, shape, strides, offset // width, index_shape, index_dims[:depth], steps)
    require(common_shape(shape, index_shape) == shape and _is_view_of_x(at), refusal)
    moving = [stride for stride in strides if stride]
    require(moving == sorted(moving, reverse=True), "the view's axes are not in the order of x's")
    return at


def coordinates_shape(indices: Sequence[Any]) -> Ints:
    require(indices, "there is no index")
    return (*common_shape(*(index.shape for index in indices)), len(indices))
