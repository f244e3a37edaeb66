"""Functions of a number's bits."""

from __future__ import annotations

from mpsgen.families.pointwise import decompositions
from mpsgen.formula.primitive import SAME, ZERO, Pointwise

PRIMITIVES = (
    Pointwise(
        "bitwise_and(x: Number, y: Number) -> Number",
        "Bitwise and, for integers.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        integer=SAME,
        for_floats=False,
        rounds=False,
    ),
    Pointwise(
        "bitwise_or(x: Number, y: Number) -> Number",
        "Bitwise or, for integers.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        integer=SAME,
        for_floats=False,
        rounds=False,
    ),
    Pointwise(
        "bitwise_xor(x: Number, y: Number) -> Number",
        "Bitwise xor, for integers.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        integer=SAME,
        for_floats=False,
        rounds=False,
    ),
    Pointwise(
        "bitwise_not(x: Number) -> Number",
        "Bitwise not, for integers.",
        exact=None,
        derivatives={"x": ZERO},
        boolean="1 - x",
        integer=SAME,
        for_floats=False,
        rounds=False,
    ),
    Pointwise(
        "shift_left(x: Number, y: Number) -> Number",
        "`x << y`, for integers. y must be from 0 to 31, or to 63 in int64.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        integer=SAME,
        for_floats=False,
        rounds=False,
    ),
    Pointwise(
        "shift_right(x: Number, y: Number) -> Number",
        "`x >> y`, which keeps the sign. y is as for shift_left.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        decomposition=decompositions.SHIFT_RIGHT,
        integer=SAME,
        for_floats=False,
        rounds=False,
    ),
    Pointwise(
        "_shift_right(x: Number, y: Number) -> Number",
        "The same, for an x that is not negative.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        integer=SAME,
        for_floats=False,
        rounds=False,
    ),
    Pointwise(
        "nextafter(x: Number, y: Number) -> Number",
        "The next value after x towards y, in the tensor's own dtype.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        decomposition=decompositions.NEXTAFTER,
        rounds=False,
    ),
    Pointwise(
        "_neighbour(x: Number, outward: Condition) -> Number",
        "The next value, away from 0 or towards it.",
        exact=None,
        derivatives={"x": ZERO},
        rounds=False,
    ),
)
