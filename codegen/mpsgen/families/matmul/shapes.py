"""In Python, the shape rules of mpsgen/matmul/family.h."""

from __future__ import annotations

from mpsgen.families.host.values import Ints, common_shape, require


def last_two_swapped(rank: int) -> Ints:
    return (*range(rank - 2), rank - 1, rank - 2) if rank > 1 else tuple(range(rank))


def product_shape(x: Ints, y: Ints) -> Ints:
    fits = len(x) > 1 and len(y) > 1 and x[-1] == y[-2]
    require(fits, f"shapes {list(x)} and {list(y)} cannot be multiplied")
    return (*common_shape(x[:-2], y[:-2]), x[-2], y[-1])
