"""In Python, the shape rules of mpsgen/movement/family.h."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from mpsgen.families.host.values import Ints, checked_index, common_shape, dimensions, require
from mpsgen.families.view.shapes import with_ones


def with_copied_sizes(shape: Ints, sizes: Ints) -> Ints:
    if 0 in shape:
        return sizes
    return tuple(size or shape[checked_index(d, len(shape))] for d, size in enumerate(sizes))


def unit_axes(shape: Ints, axes: Ints) -> Ints:
    named = {checked_index(axis, max(len(shape), 1), "axis") for axis in axes}
    return tuple(d for d, size in enumerate(shape) if size == 1 and (d in named or not axes))


def with_ones_in_turn(shape: Ints, axes: Ints) -> Ints:
    for axis in axes:
        shape = with_ones(shape, (axis,))
    return shape


def expanded(shape: Ints, sizes: Ints) -> Ints:
    refusal = f"shape {list(shape)} cannot expand to {list(sizes)}"
    lead = len(sizes) - len(shape)
    require(lead >= 0, refusal)
    sizes = tuple(
        shape[d - lead] if size == -1 and d >= lead else size for d, size in enumerate(sizes)
    )
    require(common_shape(shape, sizes) == sizes, refusal)
    return sizes


def slices(shape: Ints, axes: Ints, starts: Ints, stops: Ints, steps: Ints) -> tuple[slice, ...]:
    steps = steps or (1,) * len(axes)
    require(
        len(axes) == len(starts) == len(stops) == len(steps),
        "each axis needs one start, end and step",
    )
    require(0 not in steps and (shape or not axes), "a step is 0, or there is no axis")
    named = dict(zip(dimensions(len(shape), axes), map(slice, starts, stops, steps), strict=True))
    return tuple(named.get(d, slice(None)) for d in range(len(shape)))


def slice_ends(axes: Ints, starts: Ints, ends: Ints, infer_flags: Ints, dropped: Ints) -> Ints:
    require(min(axes + dropped, default=0) >= 0, "an axis is negative")
    require(len(set(dropped)) == len(dropped), "an axis is dropped twice")
    found = list(ends)
    for i, (axis, start, end, flag) in enumerate(
        zip(axes, starts, ends, infer_flags, strict=False)
    ):
        if axis in dropped and (start, end, flag) == (-1, 0, -1):
            found[i] = 2**63 - 1
    return tuple(found)


def strided(shape: Ints, *cuts: Ints) -> Ints:
    return tuple(
        len(range(size)[part]) for size, part in zip(shape, slices(shape, *cuts), strict=True)
    )


def equal_parts(size: int, count: int) -> Ints:
    require(count > 0 and size % count == 0, f"a size of {size} has no {count} equal parts")
    return (size // count,) * count


def tiles(shape: Ints, counts: Ints, is_one_tile: bool) -> Ints:
    require(min(counts, default=0) >= 0, f"a count in {list(counts)} is negative")
    rank = max(len(shape), len(counts))
    sizes, counts = ((1,) * (rank - len(each)) + each for each in (shape, counts))
    pairs = zip((1,) * rank if is_one_tile else counts, sizes, strict=True)
    return tuple(number for pair in pairs for number in pair)


def tiled(shape: Ints, counts: Ints) -> Ints:
    split = tiles(shape, counts, is_one_tile=False)
    return tuple(count * size for count, size in zip(split[::2], split[1::2], strict=True))


def stacked(parts: Sequence[Any], axis: int) -> Ints:
    require(len({part.shape for part in parts}) == 1, "the tensors do not fit together")
    shape = parts[0].shape
    along = checked_index(axis, len(shape) + 1, "axis")
    return (*shape[:along], len(parts), *shape[along:])


def padded(shape: Ints, before: Ints, after: Ints) -> Ints:
    require(
        len(before) == len(after) == len(shape),
        f"shape {list(shape)} needs two paddings for each axis",
    )
    sizes = tuple(map(sum, zip(shape, before, after, strict=True)))
    require(min(sizes, default=0) >= 0, "a padding crops more than its axis holds")
    return sizes


def assigned(sliced: Ints, value: Ints, dropped: Ints, added: Ints) -> Ints:
    refusal = f"a value of shape {list(value)} does not fit {list(sliced)}"
    rank, gone = len(sliced), dimensions(len(sliced), dropped)
    require(all(sliced[d] == 1 for d in gone), refusal)
    # The axes that the index leaves, each by its number in the slice. An added one has none.
    axes: list[int | None] = []
    for d in range(rank + 1):
        axes += [None for axis in added if min(max(axis, 0), rank) == d]
        axes += [d] if d < rank and d not in gone else []
    sizes = dict(zip(reversed(axes), reversed(value), strict=False))
    shape = tuple(sizes.get(d, 1) for d in range(rank))
    lost = [size for axis, size in zip_longest(axes[::-1], value[::-1]) if axis is None]
    require(set(lost) <= {1, None}, refusal)
    return shape


def grid(vectors: Sequence[Any]) -> Ints:
    require(all(each.ndim < 2 for each in vectors), "a grid is made of vectors and numbers")
    return tuple(each.size for each in vectors)
