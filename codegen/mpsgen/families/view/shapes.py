"""In Python, the shape rules of mpsgen/view/family.h."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from mpsgen.families.host.values import Ints, checked_index, dimensions, require
from mpsgen.formula.primitive import Rejected


def reshaped(shape: Ints, wanted: Ints) -> Ints:
    known = -math.prod(wanted)
    if wanted.count(-1) == 1 and known > 0:
        wanted = tuple(math.prod(shape) // known if size == -1 else size for size in wanted)
    if min(wanted, default=0) < 0 or math.prod(wanted) != math.prod(shape):
        raise Rejected(f"shape {list(shape)} cannot become {list(wanted)}")
    return wanted


def without(shape: Ints, axes: Ints, keep: bool) -> Ints:
    along = dimensions(len(shape), axes)
    if not keep and any(shape[d] != 1 for d in along):
        raise Rejected(f"shape {list(shape)} has no size 1 along {list(axes)}")
    return tuple(size for d, size in enumerate(shape) if keep or d not in along)


def with_ones(shape: Ints, axes: Ints) -> Ints:
    longer = list(shape)
    for d in sorted(dimensions(len(shape) + len(axes), axes)):
        longer.insert(d, 1)
    return tuple(longer)


def permuted(shape: Ints, order: Ints) -> Ints:
    require(len(order) == len(shape), f"{list(order)} does not name each of {len(shape)} axes")
    return tuple(shape[d] for d in dimensions(len(shape), order))


def inverse_order(order: Ints) -> Ints:
    return tuple(map(dimensions(len(order), order).index, range(len(order))))


def resized(shape: Ints, axis: int, size: int) -> Ints:
    d = checked_index(axis, len(shape), "axis")
    return (*shape[:d], size, *shape[d + 1 :])


def sliced(shape: Ints, axis: int, start: int, stop: int) -> Ints:
    size = shape[checked_index(axis, len(shape), "axis")]
    require(0 <= start <= stop <= size, f"[{start}, {stop}] is no part of an axis of size {size}")
    return resized(shape, axis, stop - start)


def joined(parts: Sequence[Any], axis: int) -> Ints:
    if len({resized(part.shape, axis, 0) for part in parts}) != 1:
        raise Rejected("the tensors do not fit together")
    return resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts))


def tensor_at(parts: Sequence[Any], index: int) -> Any:
    return parts[checked_index(index, len(parts))]


def beside_channels(shape: Ints, format: str) -> Ints:
    channels = checked_index(-1 if format == "NHWC" else 1, len(shape), "axis")
    return tuple(d for d in range(len(shape)) if d != channels)
