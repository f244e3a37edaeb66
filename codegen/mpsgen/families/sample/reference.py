"""What sampling means, in NumPy, and how far a rounded coordinate moves it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mpsgen.arrays import LARGEST, SMALLEST_NORMAL, Array
from mpsgen.families.host.values import Ints, require
from mpsgen.families.reduce.reference import finite_size, summation_error
from mpsgen.families.sample.shapes import sampled_shape

# How far a float32 kernel may be off, for each unit of error scale.
_DOUBT = 2.0**-21
# A subnormal product may be flushed to zero.
_SMALLEST_SIZE = SMALLEST_NORMAL * 2.0**23


class _Points:
    """Points as indices into x, in the shape [batch, points, coordinates]."""

    def __init__(self, x_shape: Ints, points: Array, corners: bool, nearest: bool) -> None:
        self.x_shape, self.nearest = x_shape, nearest
        self.out_shape = sampled_shape(x_shape, points.shape)
        self.sizes = np.array(x_shape[:1:-1])
        self.scales, self.shift = (self.sizes - corners) / 2, 0 if corners else -0.5
        self.given = points.reshape(len(points), math.prod(points.shape[1:-1]), len(self.sizes))
        self.indices = (self.given + 1) * self.scales + self.shift
        self.low = np.rint(self.indices) if nearest else np.floor(self.indices)

    def offsets(self, cells: Array) -> Array:
        """In a plane, or -1 outside it. They broadcast over the channels."""
        is_inside = ((cells >= 0) & (cells < self.sizes)).all(-1)
        strides = np.cumprod([1, *self.sizes[:-1]])
        return np.where(is_inside, cells @ strides, -1).astype(int)[:, None]

    def corners(self, derived_by: int = -1) -> Iterator[tuple[Array, Array]]:
        """Each corner's offsets and weights."""
        fractions = self.indices - self.low
        for upper in itertools.product(range(1 if self.nearest else 2), repeat=len(self.sizes)):
            factors = np.where(upper, fractions, 1 - fractions)
            if derived_by >= 0:
                factors[..., derived_by] = 1 if upper[derived_by] else -1
            weights = np.ones(factors.shape[:-1]) if self.nearest else factors.prod(-1)
            yield self.offsets(self.low + upper), weights[:, None]

    def planes(self, x: Array) -> Array:
        """With a zero after each plane, for the offset -1."""
        flat = np.broadcast_to(x, self.x_shape).reshape(*self.x_shape[:2], self.sizes.prod())
        return np.pad(flat, [(0, 0), (0, 0), (0, 1)])

    def by_channel(self, out: Array) -> Array:
        return np.broadcast_to(out, self.out_shape).reshape(
            *self.out_shape[:2], self.given.shape[1]
        )

    def read(self, x: Array, derived_by: int = -1) -> Array:
        planes = self.planes(x)
        corners = self.corners(derived_by)
        return np.asarray(sum(np.take_along_axis(planes, at, 2) * weight for at, weight in corners))

    def add_up(self, terms: Iterable[tuple[Array, Array]]) -> Array:
        """Adds each term to x at its offset."""
        total = self.planes(np.zeros(()))
        starts = np.arange(0, total.size, total.shape[2]).reshape(*self.x_shape[:2], 1)
        for offsets, values in terms:
            targets = starts + offsets % total.shape[2]
            total += np.bincount(targets.ravel(), values.ravel(), total.size).reshape(total.shape)
        return total[..., :-1].reshape(self.x_shape)

    def index_scales(self, scale: Array) -> Array:
        """The error scale of each index. It is 0 where float32 holds every step exactly."""
        steps = (self.given + 1, self.indices - self.shift, self.indices)
        is_exact = np.all([step.astype(np.float32) == step for step in steps], axis=0)
        own = np.where(is_exact, 0, finite_size(self.indices) + 1)
        return np.asarray(own + scale.reshape(self.given.shape) * self.scales)

    def closest_offsets(self) -> Array:
        """Of an element that is at most 2 away from any that a kernel may read."""
        return self.offsets(np.clip(np.nan_to_num(self.low), 0, self.sizes - 1))

    def widened(self, x: Array, combine: np.ufunc) -> Array:
        """Each element of x, combined with those that are at most 2 away."""
        for axis in range(2, x.ndim):
            padded = np.pad(np.moveaxis(x, axis, 0), [(2, 2)] + [(0, 0)] * (x.ndim - 1))
            shifted = [padded[start : start + x.shape[axis]] for start in range(5)]
            x = np.moveaxis(combine.reduce(shifted), 0, axis)
        return x

    def may_change_cell(self, scales: Array) -> Array:
        """For each point. One that is surely outside stays so."""
        cell_of = np.rint if self.nearest else np.floor
        low, high = (
            np.clip(cell_of(self.indices + sign * _DOUBT * scales), -2, self.sizes)
            for sign in (-1, 1)
        )
        overflows = np.isfinite(self.given) & (np.abs(self.indices) > LARGEST)
        return np.asarray(((low < high) | np.isinf(scales) | overflows).any(-1)[:, None])

    def may_be_anywhere(self, scales: Array) -> Array:
        """For each point: whether its error may be more than half a cell."""
        return np.asarray(self.may_change_cell(scales) & (_DOUBT * scales.max(-1) > 0.5)[:, None])

    def largest_nearby(self, x: Array, scales: Array) -> Array:
        """Among the elements that a kernel may read, given its rounding."""
        sizes = np.broadcast_to(np.nan_to_num(np.abs(x), nan=np.inf, posinf=np.inf), self.x_shape)
        planes, wider = self.planes(sizes), self.planes(self.widened(sizes, np.maximum))
        own = np.max([np.take_along_axis(planes, at, 2) for at, _ in self.corners()], axis=0)
        around = np.take_along_axis(wider, self.closest_offsets(), 2)
        return np.where(self.may_change_cell(scales), around, own)


def _sample(x: Array, points: Array, corners: bool, nearest: bool) -> Array:
    at = _Points(x.shape, points, corners, nearest)
    return at.read(x).reshape(at.out_shape) if x.size else np.zeros(at.out_shape)


def _transposed(dout: Array, points: Array, sizes: Ints, corners: bool, nearest: bool) -> Array:
    at = _Points(sizes, points, corners, nearest)
    require(dout.shape == at.out_shape, f"shape {list(dout.shape)} does not fit the points")
    return at.add_up((offsets, at.by_channel(dout) * w) for offsets, w in at.corners())


def _slopes(x: Array, points: Array, dout: Array, corners: bool) -> Array:
    at = _Points(x.shape, points, corners, nearest=False)
    require(dout.shape == at.out_shape, f"shape {list(dout.shape)} does not fit the points")
    slopes = [(at.read(x, d) * at.by_channel(dout)).sum(1) for d in range(len(at.sizes))]
    found = (np.stack(slopes, -1) * at.scales).reshape(points.shape)
    return np.asarray(found) if x.size else np.zeros(points.shape)


MEANINGS = {"sample": _sample, "_sample_transposed": _transposed, "_sample_slopes": _slopes}


def _scale_of_sample(
    out: Array, x_scale: Array, point_scale: Array, x: Array, points: Array, *flags: bool
) -> Array:
    at = _Points(x.shape, points, *flags)
    scales = at.index_scales(np.broadcast_to(point_scale, points.shape))
    inherited = at.largest_nearby(x_scale, scales)
    if at.nearest:
        return np.where(at.may_change_cell(scales), np.inf, inherited).reshape(out.shape)
    # A slope is at most twice the largest element, and an infinity times a weight of 0 is NaN.
    largest = np.maximum(at.largest_nearby(x, scales), _SMALLEST_SIZE)
    moved = np.where(np.isinf(largest), 0, largest * (2 + 2 * scales.sum(-1)[:, None]))
    in_doubt = (at.may_change_cell(scales) & np.isinf(largest)) | at.may_be_anywhere(scales)
    return np.where(in_doubt, np.inf, inherited + moved).reshape(out.shape)


def _scale_of_transposed(
    out: Array, scale: Array, point_scale: Array, dout: Array, points: Array, *rest: Any
) -> Array:
    at = _Points(rest[0], points, *rest[1:])
    scales = at.index_scales(np.broadcast_to(point_scale, points.shape))
    sizes = np.maximum(at.by_channel(finite_size(dout)), _SMALLEST_SIZE)
    is_lost = at.nearest | ~np.isfinite(at.by_channel(dout))
    moved = 0 if at.nearest else sizes * (2 + scales.sum(-1)[:, None])
    terms = np.where(at.may_change_cell(scales) & is_lost, np.inf, at.by_channel(scale) + moved)
    corners = [offsets for offsets, _ in at.corners()]

    def total(values: Array) -> Array:
        return at.add_up((offsets, values) for offsets in corners)

    strays = at.add_up([(at.closest_offsets(), np.where(at.may_change_cell(scales), terms, 0))])
    count = int(total(np.ones(sizes.shape)).max(initial=0))
    found = total(terms) + at.widened(strays, np.add)
    found += summation_error(total(sizes), count, np.asarray(False))
    found[at.may_be_anywhere(scales).any((1, 2))] = np.inf
    return np.asarray(found)


def _scale_of_slopes(
    out: Array,
    x_scale: Array,
    point_scale: Array,
    dout_scale: Array,
    x: Array,
    points: Array,
    dout: Array,
    corners: bool,
) -> Array:
    at = _Points(x.shape, points, corners, nearest=False)
    scales = at.index_scales(np.broadcast_to(point_scale, points.shape))
    largest = np.maximum(at.largest_nearby(finite_size(x), scales), _SMALLEST_SIZE)
    weights = np.maximum(at.by_channel(finite_size(dout)), _SMALLEST_SIZE)
    own = largest * weights * (2 + 2 * scales.sum(-1)[:, None]) + _SMALLEST_SIZE
    inherited = at.largest_nearby(x_scale, scales) * weights + largest * at.by_channel(dout_scale)
    sizes = 2 * (largest * weights).sum(1)
    total = 2 * (own + inherited).sum(1) + summation_error(sizes, x.shape[1], np.asarray(False))
    # The slope changes from one cell to the next.
    in_doubt = at.may_change_cell(scales)[:, 0] | (sizes * at.scales.max() > LARGEST)
    return np.where(in_doubt[..., None], np.inf, total[..., None] * at.scales).reshape(out.shape)


ERROR_SCALES = {
    "sample": _scale_of_sample,
    "_sample_transposed": _scale_of_transposed,
    "_sample_slopes": _scale_of_slopes,
}
