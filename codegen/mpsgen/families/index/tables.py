"""In Python, the tables of mpsgen/index/tables.h."""

from __future__ import annotations

import math

from mpsgen.families.host.values import Ints, Reals, checked_index, require
from mpsgen.formula.parser import to_float32


def padded_places(size: int, before: int, after: int, mode: str) -> Ints:
    require(size > 0, "an axis is empty")
    require(size + before + after >= 0, "a padding crops more than its axis holds")
    require(mode != "reflect" or max(before, after) < size, "a reflection is as long as its axis")
    indices = range(-before, size + after)
    if mode == "reflect":
        return tuple(min(abs(index), 2 * (size - 1) - index) for index in indices)
    if mode == "circular":
        return tuple(index % size for index in indices)
    return tuple(min(max(index, 0), size - 1) for index in indices)


def _factor(factors: Reals, axis: int) -> float:
    factor = factors[min(axis, len(factors) - 1)]
    require(factor > 0, "a scale is not positive")
    return factor


def scaled_sizes(sizes: Ints, factors: Reals, in_float32: bool) -> Ints:
    if not factors:
        return ()
    rounded = to_float32 if in_float32 else float
    products = [rounded(size * rounded(_factor(factors, d))) for d, size in enumerate(sizes)]
    require(max(products, default=0) < 2**31, "a scale is too large")
    return tuple(map(int, products))


def _centred_point(ratio: float, index: int, is_row: bool) -> float:
    exact = max(ratio * (index + 0.5) - 0.5, 0)
    rounded = to_float32(exact if is_row else to_float32(ratio * (index + 0.5)) - 0.5)
    return min(max(rounded, 0), math.nextafter(math.floor(exact) + 1, 0))


def sample_points(
    sizes: Ints, wanted: Ints, axis: int, factors: Reals, corners: bool, centred: bool
) -> Reals:
    size, count = sizes[checked_index(axis, len(sizes))], wanted[checked_index(axis, len(wanted))]
    require(
        size > 0 and count > 0, f"an image cannot be resized from {list(sizes)} to {list(wanted)}"
    )
    ratio = 1 / _factor(factors, axis) if factors else size / count
    if sizes == wanted or count == 1:
        return tuple(map(float, range(count)))
    ratio = to_float32((size - 1) / (count - 1) if corners else ratio)
    points = tuple(
        _centred_point(ratio, index, is_row=axis == 0) if centred else to_float32(ratio * index)
        for index in range(count)
    )
    require(points[-1] < size, "the size and the scale reach past the end of the image")
    return points


def nearest(points: Reals) -> Ints:
    return tuple(math.floor(point + 0.5) for point in points)


def cubic_points(sizes: Ints, wanted: Ints, axis: int, factors: Reals, corners: bool) -> Reals:
    size, count = sizes[checked_index(axis, len(sizes))], wanted[checked_index(axis, len(wanted))]
    require(
        size > 0 and count > 0, f"an image cannot be resized from {list(sizes)} to {list(wanted)}"
    )
    ratio = 1 / _factor(factors, axis) if factors else size / count
    ratio = (size - 1) / max(count - 1, 1) if corners else ratio
    ratio = to_float32(ratio) if count > 1 else 0
    if corners:
        return tuple(to_float32(ratio * index) for index in range(count))
    return tuple(ratio * (index + 0.5) - 0.5 for index in range(count))


def _steps(cubic: bool) -> range:
    return range(-1, 3) if cubic else range(2)


def tap_indices(points: Reals, size: int, cubic: bool) -> Ints:
    require(size > 0 or not points, "an axis is empty")
    require(all(map(math.isfinite, points)), "a point is not finite")
    indices = (math.floor(point) + step for point in points for step in _steps(cubic))
    return tuple(min(max(index, 0), size - 1) for index in indices)


def _cubic_weight(distance: float) -> float:
    if distance <= 1:
        return 1.25 * distance**3 - 2.25 * distance**2 + 1
    return -0.75 * (distance - 1) * (distance - 2) ** 2


def tap_weights(points: Reals, cubic: bool) -> Reals:
    distances = (abs(point % 1 - step) for point in points for step in _steps(cubic))
    return tuple(_cubic_weight(each) if cubic else 1 - each for each in distances)
