"""Evaluate a pointwise formula at 400 bits with mpmath: slow, but the same on every machine.

Functions have their mathematical meaning here. No decomposition is used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import mpmath

from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.formula.primitive import pointwise

mp = mpmath.MPContext()
mp.prec = 400


def can_evaluate(formula: Formula) -> bool:
    """False if it works on a dtype's bits, or on the parts of a complex number."""
    return all(pointwise(node.op).exact for node in formula.operations())


def _apply(name: str, args: Sequence[Any]) -> Any:
    meaning = pointwise(name).exact
    assert meaning
    try:
        result = meaning(*args)
    except (ArithmeticError, ValueError):
        return mp.nan
    return mp.nan if isinstance(result, mp.mpc) else result


def evaluate(root: Node, variables: Mapping[str, Sequence[float]], length: int) -> list[float]:
    """The results at some points. A variable has `length` values, or one that serves them all."""
    return [float(value) for value in unrounded(root, variables, length)]


def _number(value: Any) -> Any:
    return value if isinstance(value, mp.mpf) else mp.mpf(float(value))


def unrounded(root: Node, variables: Mapping[str, Sequence[Any]], length: int) -> list[Any]:
    values: dict[Node, list[Any]] = {}
    for node in walk(root):
        if node.args:
            row = [_apply(node.op, args) for args in zip(*map(values.get, node.args), strict=True)]
        else:
            given = variables[node.name] if node.is_variable else [node.value]
            convert = bool if node.kind == "condition" else _number
            row = [convert(value) for value in given]
        values[node] = row * length if len(row) == 1 else row
    return values[root]
