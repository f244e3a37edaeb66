"""In Python, the shape rule of mpsgen/sample/family.h."""

from __future__ import annotations

from mpsgen.families.host.values import Ints, require


def sampled_shape(x: Ints, points: Ints) -> Ints:
    rank = len(x) - 2
    fits = 1 <= rank <= 3 and len(points) == len(x) and (points[0], points[-1]) == (x[0], rank)
    require(fits, f"points of shape {list(points)} do not fit {list(x)}")
    return (*x[:2], *points[1:-1])
