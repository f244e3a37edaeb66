"""In Python, what mpsgen/runtime/shapes.h and mpsgen/host/family.h compute in C++."""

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
    found.axis = checked_index(axis, len(shape), "axis")
    return found


class Several(tuple[int, ...]):
    """In `shapes`: the shape of a list's tensors, and how many there are."""

    length: int


def several(shape: Ints, count: int) -> Several:
    found = Several(shape)
    found.length = count
    return found


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Rejected(otherwise)


def checked_index(index: int, count: int, noun: str = "index") -> int:
    if not -count <= index < count:
        raise Rejected(f"{noun} {index} is outside [{-count}, {count - 1}]")
    return index % count


def between(values: Ints, start: int, stop: int) -> Ints:
    count = len(values)
    first, end = (
        count if bound == count else checked_index(bound, count) for bound in (start, stop)
    )
    return values[first:end]


def every(values: Ints, step: int) -> Ints:
    require(step > 0, "the step of a slice is not positive")
    return values[::step]


def dense_strides(shape: Ints) -> Ints:
    return tuple(math.prod(shape[d + 1 :]) for d in range(len(shape)))


def dimensions(rank: int, axes: Ints) -> Ints:
    """The axes counted from 0. As in Paddle, a tensor of rank 0 takes axis 0 or -1."""
    found = [checked_index(axis, max(rank, 1), "axis") for axis in axes]
    require(len(set(found)) == len(found), f"the axes {list(axes)} name one axis twice")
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


def scalars(x: Any) -> tuple[float, ...]:
    """The numbers in a NumPy array, in each of a list, or in a tuple. Integers stay exact."""
    if isinstance(x, tuple | int):
        return x if isinstance(x, tuple) else (x,)
    arrays = x if isinstance(x, list) else [x]
    return tuple(value for array in arrays for value in array.ravel().tolist())


def reals(x: Any) -> Reals:
    # The host reads a float tensor as float32. An attribute comes as an array of rank 0.
    is_float_tensor = getattr(x, "ndim", 0) > 0 and x.dtype.kind == "f"
    return tuple(map(to_float32 if is_float_tensor else float, scalars(x)))


def only_real(x: Any) -> float:
    values = reals(x)
    require(len(values) == 1, "it needs a single number")
    return values[0]


def steps_between(start: Any, end: Any, step: Any, dtype: str) -> int:
    numbers = [scalars(each) for each in (start, end, step)]
    require(all(len(each) == 1 for each in numbers), "start, end and step must be single numbers")
    [first], [last], [stride] = numbers
    require(math.isfinite(first + last + stride), "start, end and step must be finite")
    if domain_of(dtype) == "float":
        require(to_float32(stride) != 0, "the step is 0")
        distance = to_float32(to_float32(last) - to_float32(first))
        steps = to_float32(distance / to_float32(stride))
    else:
        require(int(stride) != 0, "the step is 0")
        steps = max(-((int(first) - int(last)) // int(stride)), 0)
    require(abs(steps) < 2**53, "there are too many steps")
    return math.ceil(max(steps, 0))
