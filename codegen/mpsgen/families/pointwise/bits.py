"""Functions of a number's bits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mpsgen.families.pointwise import decompositions
from mpsgen.formula.primitive import SAME, ZERO, Pointwise


def _on_integers(name: str, params: Sequence[str], doc: str, **more: Any) -> Pointwise:
    return Pointwise(
        f"{name}({', '.join(f'{each}: Number' for each in params)}) -> Number",
        doc,
        exact=None,
        derivatives=dict.fromkeys(params, ZERO),
        integer=SAME,
        for_floats=False,
        rounds=False,
        **more,
    )


_X, _X_Y = ("x",), ("x", "y")

PRIMITIVES = (
    _on_integers("bitwise_and", _X_Y, "Bitwise and, for integers."),
    _on_integers("bitwise_or", _X_Y, "Bitwise or, for integers."),
    _on_integers("bitwise_xor", _X_Y, "Bitwise xor, for integers."),
    _on_integers("bitwise_not", _X, "Bitwise not, for integers.", boolean="1 - x"),
    _on_integers(
        "shift_left", _X_Y, "`x << y`, for integers. y must be from 0 to 31, or to 63 in int64."
    ),
    _on_integers(
        "shift_right",
        _X_Y,
        "`x >> y`, which keeps the sign. y is as for shift_left.",
        decomposition=decompositions.SHIFT_RIGHT,
    ),
    _on_integers("_shift_right", _X_Y, "The same, for an x that is not negative."),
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
