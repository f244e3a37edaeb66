"""Comparisons, logic, and functions that choose or round."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from mpsgen.families.pointwise import decompositions
from mpsgen.formula.precise import mp
from mpsgen.formula.primitive import SAME, ZERO, Pointwise


def _unless_nan(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: mp.nan if any(map(mp.isnan, args)) else function(*args)


def _comparison(name: str, symbol: str, exact: Callable[..., Any]) -> Pointwise:
    return Pointwise(
        f"{name}(x: Number, y: Number) -> Condition",
        f"`x {symbol} y`",
        exact=exact,
        derivatives={},
        symbol=symbol,
        cpp=f"{{0}} {symbol} {{1}}",
        integer=SAME,
    )


PRIMITIVES = (
    _comparison("less", "<", operator.lt),
    _comparison("less_equal", "<=", operator.le),
    _comparison("greater", ">", operator.gt),
    _comparison("greater_equal", ">=", operator.ge),
    _comparison("equal", "==", operator.eq),
    _comparison("not_equal", "!=", operator.ne),
    Pointwise(
        "logical_and(x: Condition, y: Condition) -> Condition",
        "`x and y`",
        exact=operator.and_,
        derivatives={},
        symbol="and",
        cpp="{0} && {1}",
        noun="both",
        integer=SAME,
    ),
    Pointwise(
        "logical_or(x: Condition, y: Condition) -> Condition",
        "`x or y`",
        exact=operator.or_,
        derivatives={},
        symbol="or",
        cpp="{0} || {1}",
        noun="either",
        integer=SAME,
    ),
    Pointwise(
        "logical_xor(x: Condition, y: Condition) -> Condition",
        "`x != y`, of two conditions.",
        exact=operator.xor,
        derivatives={},
        symbol="!=",
        cpp="{0} != {1}",
        noun="differ",
        integer=SAME,
    ),
    Pointwise(
        "logical_not(x: Condition) -> Condition",
        "`not x`",
        exact=operator.not_,
        derivatives={},
        symbol="not",
        cpp="!{0}",
        noun="otherwise",
        integer=SAME,
    ),
    Pointwise(
        "where(condition: Condition, x: Tensor, y: Tensor) -> Tensor",
        "x where the condition holds, else y. They may be conditions too.",
        exact=lambda condition, x, y: x if condition else y,
        derivatives={"x": "where(condition, 1, 0)", "y": "where(condition, 0, 1)"},
        noun="chosen",
        integer=SAME,
        complex=decompositions.COMPLEX_WHERE,
        rounds=False,
    ),
    Pointwise(
        "isnan(x: Number) -> Condition", "As in C.", exact=mp.isnan, derivatives={}, integer="False"
    ),
    Pointwise(
        "isinf(x: Number) -> Condition", "As in C.", exact=mp.isinf, derivatives={}, integer="False"
    ),
    Pointwise(
        "isfinite(x: Number) -> Condition",
        "As in C.",
        exact=mp.isfinite,
        derivatives={},
        integer="True",
    ),
    Pointwise(
        "signbit(x: Number) -> Condition",
        "As in C.",
        exact=lambda x: x < 0,
        derivatives={},
        decomposition="_signbit(x) != 0",
        integer="x < 0",
    ),
    Pointwise(
        "_signbit(x: Number) -> Number",
        "MPSGraph's own, which gives 0 or 1 in its operand's type.",
        exact=None,
        derivatives={"x": ZERO},
        rounds=False,
    ),
    Pointwise(
        "abs(x: Number) -> Number",
        "The size of x.",
        exact=abs,
        derivatives={"x": "where(x == 0, 0, sign(x))"},
        integer="where(x < 0, -x, x)",
        rounds=False,
    ),
    Pointwise(
        "sign(x: Number) -> Number",
        "-1, 0 or 1; NaN stays NaN.",
        exact=mp.sign,
        derivatives={"x": ZERO},
        decomposition="where(x > 0, 1, where(x < 0, -1, where(x == 0, 0, x)))",
        integer=SAME,
        rounds=False,
    ),
    Pointwise(
        "copysign(x: Number, y: Number) -> Number",
        "The size of x with the sign of y.",
        exact=lambda x, y: -abs(x) if y < 0 else abs(x),
        derivatives={"x": "where(x == 0, 0, sign(x) * copysign(1, y))", "y": ZERO},
        decomposition="where(signbit(y), -abs(x), abs(x))",
        integer="where(y < 0, -abs(x), abs(x))",
        rounds=False,
    ),
    Pointwise(
        "maximum(x: Number, y: Number) -> Number",
        "The larger; NaN if either is NaN.",
        exact=_unless_nan(max),
        derivatives={
            "x": "where(y > x, 0, where(x == y, 0.5, 1))",
            "y": "where(x > y, 0, where(x == y, 0.5, 1))",
        },
        noun="larger",
        decomposition="where(x > y or isnan(x), x, y)",
        integer="where(x > y, x, y)",
        rounds=False,
    ),
    Pointwise(
        "minimum(x: Number, y: Number) -> Number",
        "The smaller; NaN if either is NaN.",
        exact=_unless_nan(min),
        derivatives={
            "x": "where(y < x, 0, where(x == y, 0.5, 1))",
            "y": "where(x < y, 0, where(x == y, 0.5, 1))",
        },
        noun="smaller",
        decomposition="where(x < y or isnan(x), x, y)",
        integer="where(x < y, x, y)",
        rounds=False,
    ),
    Pointwise(
        "fmax(x: Number, y: Number) -> Number",
        "The larger, skipping a NaN.",
        exact=lambda x, y: x if x > y or mp.isnan(y) else y,
        derivatives={
            "x": "where(x >= y or isnan(y), 1, 0)",
            "y": "where(x >= y or isnan(y), 0, 1)",
        },
        decomposition="where(x > y or isnan(y), x, y)",
        integer=SAME,
        rounds=False,
    ),
    Pointwise(
        "fmin(x: Number, y: Number) -> Number",
        "The smaller, skipping a NaN.",
        exact=lambda x, y: x if x < y or mp.isnan(y) else y,
        derivatives={
            "x": "where(x <= y or isnan(y), 1, 0)",
            "y": "where(x <= y or isnan(y), 0, 1)",
        },
        decomposition="where(x < y or isnan(y), x, y)",
        integer=SAME,
        rounds=False,
    ),
    Pointwise(
        "clamp(x: Number, low: Number, high: Number) -> Number",
        "x within the bounds; NaN stays NaN.",
        exact=_unless_nan(lambda x, low, high: min(max(x, low), high)),
        derivatives={
            "x": "where(x > low and x < high, 1, 0)",
            "low": "where(x <= low <= high, 1, 0)",
            "high": "where(x >= high or low > high, 1, 0)",
        },
        decomposition="minimum(maximum(x, low), high)",
        integer=SAME,
        rounds=False,
    ),
    Pointwise(
        "floor(x: Number) -> Number",
        "As in C.",
        exact=mp.floor,
        derivatives={"x": ZERO},
        integer="x",
        rounds=False,
    ),
    Pointwise(
        "ceil(x: Number) -> Number",
        "As in C.",
        exact=mp.ceil,
        derivatives={"x": ZERO},
        integer="x",
        rounds=False,
    ),
    Pointwise(
        "rint(x: Number) -> Number",
        "The nearest whole number; ties go to even.",
        exact=mp.nint,
        derivatives={"x": ZERO},
        integer="x",
        rounds=False,
    ),
    Pointwise(
        "round_to(x: Number, decimals: Number) -> Number",
        "`rint(x * 10**decimals) / 10**decimals`; integers stay.",
        exact=lambda x, decimals: mp.nint(x * 10**decimals) / 10**decimals,
        derivatives={"x": ZERO, "decimals": ZERO},
        decomposition=decompositions.ROUND_TO,
        integer="x",
    ),
    Pointwise(
        "trunc(x: Number) -> Number",
        "As in C.",
        exact=lambda x: mp.ceil(x) if x < 0 else mp.floor(x),
        derivatives={"x": ZERO},
        decomposition="where(x < 0, ceil(x), floor(x))",
        integer="x",
        rounds=False,
    ),
    Pointwise(
        "_nan_as_least(x: Number) -> Number",
        "x, with -inf for a NaN.",
        exact=lambda x: -mp.inf if mp.isnan(x) else x,
        derivatives={"x": "where(isnan(x), 0, 1)"},
        decomposition="where(isnan(x), -inf, x)",
        integer="x",
        rounds=False,
    ),
    Pointwise(
        "_reversed(x: Number) -> Number",
        "Turns the order of values round, with no overflow.",
        exact=operator.neg,
        derivatives={"x": "-1"},
        decomposition="-x",
        integer="-1 - x",
        rounds=False,
    ),
)
