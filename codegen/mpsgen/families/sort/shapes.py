"""In Python, the shape rule of mpsgen/sort/family.h."""

from __future__ import annotations

from mpsgen.families.host.values import Ints, count_along, require
from mpsgen.families.view.shapes import resized


def sorted_shape(shape: Ints, axis: int, count: int) -> Ints:
    length = count_along(shape, (axis,))
    require(0 <= count <= length, f"a row of {length} has no first {count}")
    require(shape or count == 1, "a tensor of rank 0 cannot be cut")
    return shape and resized(shape, axis, count)
