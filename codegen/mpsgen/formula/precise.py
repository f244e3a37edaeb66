"""Evaluate a formula at 400 bits with mpmath: slow, but the same on every machine.

Functions have their mathematical meaning here. No recipe is used.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mpmath

from mpsgen.formula.functions import FUNCTIONS
from mpsgen.formula.nodes import Node, walk

mp = mpmath.MPContext()
mp.prec = 400


def _unless_nan(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: mp.nan if any(map(mp.isnan, args)) else function(*args)


def _divide(x: Any, y: Any) -> Any:
    return x / y if y else x * mp.inf


def _remainder(x: Any, y: Any) -> Any:
    return x - mp.floor(x / y) * y


def _exp(x: Any) -> Any:
    # Far past any float, and a tower of exponentials would otherwise never finish.
    return mp.exp(x) if mp.isnan(x) or abs(x) < 1e40 else mp.inf if x > 0 else mp.zero


_SPECIAL: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _divide,
    "floor_divide": lambda x, y: mp.floor(_divide(x, y)),
    "remainder": _remainder,
    "fmod": lambda x, y: mp.sign(x) * _remainder(abs(x), abs(y)),
    "pow": lambda x, y: mp.inf if x == 0 and y < 0 else mp.power(x, y),
    "negative": operator.neg,
    "fma": lambda x, y, z: x * y + z,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": operator.xor,
    "logical_not": operator.not_,
    "where": lambda condition, x, y: x if condition else y,
    "signbit": lambda x: x < 0,
    "abs": abs,
    "copysign": lambda x, y: -abs(x) if y < 0 else abs(x),
    "maximum": _unless_nan(max),
    "minimum": _unless_nan(min),
    "fmax": lambda x, y: x if x > y or mp.isnan(y) else y,
    "fmin": lambda x, y: x if x < y or mp.isnan(y) else y,
    "clamp": _unless_nan(lambda x, low, high: min(max(x, low), high)),
    "rint": mp.nint,
    "round_to": lambda x, decimals: mp.nint(x * 10**decimals) / 10**decimals,
    "trunc": lambda x: mp.ceil(x) if x < 0 else mp.floor(x),
    "rsqrt": lambda x: _divide(mp.one, mp.sqrt(x)),
    "exp": _exp,
    "log2": lambda x: mp.log(x, 2),
    "sigmoid": lambda x: 1 / (1 + _exp(-x)),
    "gaussian": lambda x: _exp(-x * x / 2),
    "normal_cdf": lambda x: mp.ncdf(x) if abs(x) < 1e4 else (mp.sign(x) + 1) / 2,
    "lgamma": lambda x: mp.inf if x <= 0 and mp.isint(x) else mp.re(mp.loggamma(x)),
    "_trigamma": lambda x: mp.psi(1, x) if x > 0 else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - x),
    "i0": lambda x: mp.besseli(0, x),
    "i1": lambda x: mp.besseli(1, x),
    "erfc": lambda x: mp.erfc(x) if abs(x) < 1e4 else 1 - mp.sign(x),
    "conj": lambda z: z,
    "reduce_sum": mp.fsum,
    "reduce_max": lambda row: _unless_nan(max)(*row, -mp.inf),
}

# These depend on a dtype's bits, or on complex numbers. They do not round.
UNSUPPORTED = frozenset(
    {"nextafter", "complex", "real", "imag", *(name for name in FUNCTIONS if "bitwise" in name)}
)


def _apply(name: str, args: Sequence[Any]) -> Any:
    try:
        result = (_SPECIAL.get(name) or getattr(mp, name))(*args)
    except (ArithmeticError, ValueError):
        return mp.nan
    return mp.nan if isinstance(result, mp.mpc) else result


def evaluate_row(root: Node, variables: Mapping[str, Sequence[float]], length: int) -> list[float]:
    """The results for one row. A variable has `length` values, or one that serves them all."""
    return [float(value) for value in unrounded_row(root, variables, length)]


def _number(value: Any) -> Any:
    return value if isinstance(value, mp.mpf) else mp.mpf(float(value))


def unrounded_row(root: Node, variables: Mapping[str, Sequence[Any]], length: int) -> list[Any]:
    values: dict[Node, list[Any]] = {}
    for node in walk(root):
        if not node.args:
            given = variables[node.name] if node.is_variable else [node.value]
            convert = bool if node.kind == "condition" else _number
            row = [convert(value) for value in given]
        elif FUNCTIONS[node.op].is_reduction:
            row = [_apply(node.op, [values[node.args[0]]])]
        else:
            row = [_apply(node.op, args) for args in zip(*map(values.get, node.args), strict=True)]
        values[node] = row * length if len(row) == 1 else row
    return values[root]
