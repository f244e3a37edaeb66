"""In Python, what mpsgen/shapes.h and mpsgen/host_family.h compute in C++."""

from __future__ import annotations

import math
from typing import Any

from mpsgen.dtypes import domain_of
from mpsgen.formula.parser import to_float32
from mpsgen.formula.primitive import Rejected

Ints = tuple[int, ...]
Reals = tuple[float, ...]


class Varying(tuple[int, ...]):
    """In `shapes`: the shape of a list's tensors, which differ along one axis."""

    axis: int


def varying(shape: Ints, axis: int) -> Varying:
    found = Varying(shape)
    found.axis = place(axis, len(shape), "axis")
    return found


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Rejected(otherwise)


def place(index: int, count: int, noun: str = "index") -> int:
    if not -count <= index < count:
        raise Rejected(f"{noun} {index} is outside [{-count}, {count - 1}]")
    return index % count


def between(values: Ints, start: int, stop: int) -> Ints:
    count = len(values)
    first, end = (count if bound == count else place(bound, count) for bound in (start, stop))
    return values[first:end]


def dimensions(rank: int, axes: Ints) -> Ints:
    """The axes as places from 0. As in Paddle, a tensor of rank 0 takes axis 0 or -1."""
    found = [place(axis, max(rank, 1), "axis") for axis in axes]
    if len(set(found)) < len(found):
        raise Rejected(f"the axes {list(axes)} name one axis twice")
    return tuple(found) if rank else ()


def reduced_shape(shape: Ints, axes: Ints) -> Ints:
    along = dimensions(len(shape), axes)
    return tuple(1 if d in along else size for d, size in enumerate(shape))


def count_along(shape: Ints, axes: Ints) -> int:
    return math.prod(shape[d] for d in dimensions(len(shape), axes))


def common_shape(*shapes: Ints) -> Ints:
    rank = max(map(len, shapes), default=0)
    common = []
    for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        others = set(sizes) - {1}
        if len(others) > 1 or min(sizes) < 0:
            raise Rejected(f"the shapes {[list(shape) for shape in shapes]} do not broadcast")
        common.append(max(others, default=1))
    return tuple(common)


def broadcast_axes(whole: Ints, part: Ints) -> Ints:
    if common_shape(whole, part) != whole:
        raise Rejected(f"shape {list(whole)} cannot be summed to {list(part)}")
    lead = len(whole) - len(part)
    return tuple(d for d, size in enumerate(whole) if d < lead or part[d - lead] != size)


def sum_dtype(dtype: str) -> str:
    return "int64" if dtype in ("int32", "bool") else dtype


def bit_width(dtype: str) -> int:
    return int("".join(filter(str.isdigit, dtype)) or 8)


def reals(x: Any) -> Reals:
    """Of a NumPy array, or of each in a list."""
    return tuple(
        float(value) for array in (x if isinstance(x, list) else [x]) for value in array.flat
    )


def steps_between(start: Reals, end: Reals, step: Reals, dtype: str) -> int:
    if not len(start) == len(end) == len(step) == 1 or not math.isfinite(
        end[0] - start[0] + step[0]
    ):
        raise Rejected("start, end and step must be single finite numbers")
    rounded = to_float32 if domain_of(dtype) == "float" else math.trunc
    if rounded(step[0]) == 0:
        raise Rejected("the step is 0")
    length = rounded(rounded(end[0]) - rounded(start[0]))
    steps = length / rounded(step[0])
    return math.ceil(max(to_float32(steps) if domain_of(dtype) == "float" else steps, 0))
