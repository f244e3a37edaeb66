"""Reverse-mode differentiation.

Each adjoint carries the condition under which it applies, and is masked only after it has been
multiplied. So a branch that `where` does not take cannot leak a NaN through 0 * inf.

As in Paddle, a complex adjoint is multiplied by the conjugate of the derivative.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from mpsgen.formula.calls import call, substitute
from mpsgen.formula.nodes import Formula, Node, constant, variable, walk
from mpsgen.formula.parser import template_for
from mpsgen.formula.primitive import ZERO, pointwise

DOUT = "dout"

_ZERO = constant(0)


class Adjoint(NamedTuple):
    value: Node
    guard: Node | None = None

    def within(self, condition: Node) -> Adjoint:
        guard = call("logical_and", self.guard, condition) if self.guard else condition
        return Adjoint(self.value, guard)

    def masked(self) -> Node:
        return call("where", self.guard, self.value, _ZERO) if self.guard else self.value


def varying_with(root: Node, name: str) -> list[Node]:
    """The nodes that depend on one input, each after its arguments."""
    varying: dict[Node, None] = {}
    for node in walk(root):
        moves = node.name == name or any(arg in varying for arg in node.args)
        if moves and node.is_tensor and node.kind != "condition":
            varying[node] = None
    return list(varying)


def differentiate(formula: Formula, name: str) -> Formula:
    """A pointwise formula's gradient by one input, given `dout`, before any broadcast is summed."""
    pending: dict[Node, list[Adjoint]] = defaultdict(list)
    pending[formula.root].append(Adjoint(variable(DOUT, formula.root.kind)))
    for node in reversed(varying_with(formula.root, name)):
        if pending[node]:
            adjoint = total(pending[node])
            if node.is_variable:
                return Formula(adjoint.masked(), formula.names)
            for arg, share in shares(node, adjoint):
                pending[arg].append(share)
    return Formula(_ZERO)


def total(adjoints: list[Adjoint]) -> Adjoint:
    guards = list(dict.fromkeys(adjoint.guard for adjoint in adjoints))
    terms = [adjoint.value if len(guards) == 1 else adjoint.masked() for adjoint in adjoints]
    value = reduce(lambda a, b: call("add", a, b), terms)
    if None in guards:
        return Adjoint(value)
    return Adjoint(value, reduce(lambda a, b: call("logical_or", a, b), filter(None, guards)))


def shares(node: Node, adjoint: Adjoint) -> Iterator[tuple[Node, Adjoint]]:
    """What a pointwise operation passes to each of its arguments."""
    function = pointwise(node.op)
    for index, (param, arg) in enumerate(function.bind(node.args).items()):
        if arg.kind == "condition" or function.derivatives[param] == ZERO:
            continue
        if is_whole_adjoint(node, index):
            value = _applied(function.derivatives[param], {DOUT: adjoint.value})
            found = [Adjoint(value, adjoint.guard)]
        else:
            found = _scaled(adjoint, partial(node, index))
        for share in found:
            if (arg.kind, share.value.kind) == ("number", "complex"):
                share = share._replace(value=call("real", share.value))
            yield arg, share


def is_whole_adjoint(node: Node, index: int) -> bool:
    function = pointwise(node.op)
    return DOUT in function.derivatives[function.params[index]]


def _applied(text: str, values: dict[str, Node]) -> Node:
    rule = template_for(text, values).root
    arguments = {variable(name, each.kind, each.level): each for name, each in values.items()}
    return substitute(rule, arguments)[rule]


def partial(node: Node, index: int) -> Node:
    """The derivative of one operation by one of its arguments; conjugated, if it is complex."""
    function = pointwise(node.op)
    if node.op == "pow" and index == 0 and node.args[1].is_constant:
        base, power = node.args[0], node.args[1].value
        if not power:
            return _ZERO
        return call("multiply", node.args[1], call("pow", base, constant(power - 1)))
    # The rules have real coefficients, so it is enough to conjugate what goes into them.
    values = {
        name: call("conj", value) if value.kind == "complex" else value
        for name, value in (function.bind(node.args) | {"out": node}).items()
    }
    return _applied(function.derivatives[function.params[index]], values)


def _scaled(adjoint: Adjoint, factor: Node) -> list[Adjoint]:
    if factor.equals(0):
        return []
    if factor.op == "where" and factor.args[2].equals(0):
        return _scaled(adjoint.within(factor.args[0]), factor.args[1])
    if factor.op == "where" and factor.args[1].equals(0):
        return _scaled(adjoint.within(call("logical_not", factor.args[0])), factor.args[2])
    if factor.equals(1):
        value = adjoint.value
    elif factor.equals(-1):
        value = call("negative", adjoint.value)
    elif factor.op == "divide" and factor.args[0].equals(1):
        value = call("divide", adjoint.value, factor.args[1])
    else:
        value = call("multiply", adjoint.value, factor)
    return [Adjoint(value, adjoint.guard)]
