"""Comparisons, logic, and functions that choose or round."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from mpsgen.families.pointwise import decompositions
from mpsgen.formula.precise import mp
from mpsgen.formula.primitive import SAME, ZERO, Pointwise

_Exact = Callable[..., Any]


def _unless_nan(function: _Exact) -> _Exact:
    return lambda *args: mp.nan if any(map(mp.isnan, args)) else function(*args)


def _comparison(name: str, symbol: str, exact: _Exact) -> Pointwise:
    return Pointwise(
        f"{name}(x: Number, y: Number) -> Condition",
        f"`x {symbol} y`",
        exact=exact,
        derivatives={},
        symbol=symbol,
        cpp=f"{{0}} {symbol} {{1}}",
        integer=SAME,
    )


def _connective(name: str, doc: str, symbol: str, cpp: str, exact: _Exact, noun: str) -> Pointwise:
    return Pointwise(
        f"{name}(x: Condition, y: Condition) -> Condition",
        doc,
        exact=exact,
        derivatives={},
        symbol=symbol,
        cpp=f"{{0}} {cpp} {{1}}",
        noun=noun,
        integer=SAME,
    )


def _test(name: str, exact: _Exact, **more: Any) -> Pointwise:
    signature = f"{name}(x: Number) -> Condition"
    return Pointwise(signature, "As in C.", exact=exact, derivatives={}, **more)


def _rounding(name: str, doc: str, exact: _Exact, **more: Any) -> Pointwise:
    signature = f"{name}(x: Number) -> Number"
    return Pointwise(
        signature, doc, exact=exact, derivatives={"x": ZERO}, integer="x", rounds=False, **more
    )


def _truncate(x: Any) -> Any:
    return mp.ceil(x) if x < 0 else mp.floor(x)


PRIMITIVES = (
    _comparison("less", "<", operator.lt),
    _comparison("less_equal", "<=", operator.le),
    _comparison("greater", ">", operator.gt),
    _comparison("greater_equal", ">=", operator.ge),
    _comparison("equal", "==", operator.eq),
    _comparison("not_equal", "!=", operator.ne),
    _connective("logical_and", "`x and y`", "and", "&&", operator.and_, "both"),
    _connective("logical_or", "`x or y`", "or", "||", operator.or_, "either"),
    _connective("logical_xor", "`x != y`, of two conditions.", "!=", "!=", operator.xor, "differ"),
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
    _test("isnan", mp.isnan, integer="False"),
    _test("isinf", mp.isinf, integer="False"),
    _test("isfinite", mp.isfinite, integer="True"),
    _test("signbit", lambda x: x < 0, integer="x < 0", decomposition="_signbit(x) != 0"),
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
    _rounding("floor", "As in C.", mp.floor),
    _rounding("ceil", "As in C.", mp.ceil),
    _rounding("rint", "The nearest whole number; ties go to even.", mp.nint),
    Pointwise(
        "round_to(x: Number, decimals: Number) -> Number",
        "`rint(x * 10**decimals) / 10**decimals`; integers stay.",
        exact=lambda x, decimals: mp.nint(x * 10**decimals) / 10**decimals,
        derivatives={"x": ZERO, "decimals": ZERO},
        decomposition=decompositions.ROUND_TO,
        integer="x",
    ),
    _rounding("trunc", "As in C.", _truncate, decomposition="where(x < 0, ceil(x), floor(x))"),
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
