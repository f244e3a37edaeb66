"""Host values in plain Python: integers, flags, tuples and strings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.nodes import Node
from mpsgen.formula.primitive import PRIMITIVES, Host, Pointwise, Rejected


def host_value(node: Node, value_of: Callable[[Node], Any]) -> Any:
    """One node, given a way to compute its arguments. As in C++, an arm not taken is left alone."""
    if node.op == "word":
        return node.word
    if node.is_constant:
        return bool(node.value) if node.kind == "condition" else int(node.value)
    first = value_of(node.args[0]) if node.args else None
    if node.op in (CHOOSE, "where"):
        return value_of(node.args[1 if first else 2])
    if node.op in ("logical_and", "logical_or") and first == (node.op == "logical_or"):
        return first
    primitive = PRIMITIVES[node.op]
    args = [value_of(arg) for arg in node.args]
    if isinstance(primitive, Host):
        return primitive.value(*args)
    assert isinstance(primitive, Pointwise) and primitive.exact
    if primitive.divides and args[1] == 0:
        raise Rejected("a size or an axis is divided by zero")
    result = primitive.exact(*args)
    return bool(result) if node.kind == "condition" else int(result)


def evaluate_host(root: Node, variables: Mapping[str, Any]) -> Any:
    known: dict[Node, Any] = {}

    def value_of(node: Node) -> Any:
        if node not in known:
            known[node] = variables[node.name] if node.is_variable else host_value(node, value_of)
        return known[node]

    return value_of(root)
