"""In Python, the tables of mpsgen/index_tables.h, and the shape after a take."""

from __future__ import annotations

import math

from mpsgen.families.host.values import Ints, Reals, place, require
from mpsgen.formula.parser import to_float32


def taken_shape(x: Ints, index: Ints, axis: int) -> Ints:
    first = place(axis, len(x), "axis")
    require(
        index and first + index[-1] <= len(x),
        f"shape {list(x)} has fewer axes than the index has coordinates",
    )
    return (*x[:first], *index[:-1], *x[first + index[-1] :])


def padded_places(size: int, before: int, after: int, mode: str) -> Ints:
    require(size > 0 and min(before, after) >= 0, "an axis is empty, or a padding is negative")
    require(mode != "reflect" or max(before, after) < size, "a reflection is as long as its axis")
    if mode == "reflect":
        return (*range(before, 0, -1), *range(size), *range(size - 2, size - 2 - after, -1))
    places = range(-before, size + after)
    return tuple(
        each % size if mode == "circular" else min(max(each, 0), size - 1) for each in places
    )


def _factor(factors: Reals, axis: int) -> float:
    factor = to_float32(factors[min(axis, len(factors) - 1)])
    require(factor > 0, "a scale is not positive")
    return factor


def scaled_sizes(sizes: Ints, factors: Reals) -> Ints:
    if not factors:
        return ()
    return tuple(int(to_float32(size * _factor(factors, axis))) for axis, size in enumerate(sizes))


def sample_points(
    sizes: Ints, wanted: Ints, axis: int, factors: Reals, corners: bool, centred: bool
) -> Reals:
    size, count = sizes[place(axis, len(sizes))], wanted[place(axis, len(wanted))]
    require(
        size > 0 and count > 0, f"an image cannot be resized from {list(sizes)} to {list(wanted)}"
    )
    ratio = 1 / _factor(factors, axis) if factors else size / count
    if sizes == wanted or count == 1:
        return tuple(map(float, range(count)))
    ratio = to_float32((size - 1) / (count - 1) if corners else ratio)
    half = 0.5 if centred else 0
    points = (to_float32(to_float32(ratio * (each + half)) - half) for each in range(count))
    return tuple(min(max(point, 0), size - 1) for point in points)


def nearest(points: Reals) -> Ints:
    return tuple(math.floor(point + 0.5) for point in points)
