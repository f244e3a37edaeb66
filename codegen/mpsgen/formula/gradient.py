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

from mpsgen.formula.calls import call
from mpsgen.formula.functions import FUNCTIONS
from mpsgen.formula.lower import template
from mpsgen.formula.nodes import Formula, Node, constant, substitute, variable, walk

DOUT = "dout"

_ZERO, _ONE = constant(0), constant(1)


class _Adjoint(NamedTuple):
    value: Node
    guard: Node | None = None

    def within(self, condition: Node) -> _Adjoint:
        guard = call("logical_and", self.guard, condition) if self.guard else condition
        return _Adjoint(self.value, guard)

    def masked(self) -> Node:
        return call("where", self.guard, self.value, _ZERO) if self.guard else self.value


def differentiate(formula: Formula, name: str, dout: Node | None = None) -> Formula:
    """The gradient by one input, given `dout`."""
    order = list(walk(formula.root))
    varying: set[Node] = set()
    for node in order:
        if node.kind != "condition" and (node.name == name or varying.intersection(node.args)):
            varying.add(node)
    pending: dict[Node, list[_Adjoint]] = defaultdict(list)
    pending[formula.root].append(_Adjoint(dout or variable(DOUT, formula.root.kind)))
    for node in reversed(order):
        if node in varying and pending[node]:
            adjoint = _total(pending[node])
            if node.is_variable:
                return Formula(adjoint.masked(), formula.names)
            for arg, share in _shares(node, adjoint):
                if (arg.kind, share.value.kind) == ("number", "complex"):
                    share = share._replace(value=call("real", share.value))
                pending[arg].append(share)
    return Formula(_ZERO)


def _total(adjoints: list[_Adjoint]) -> _Adjoint:
    guards = list(dict.fromkeys(adjoint.guard for adjoint in adjoints))
    terms = [adjoint.value if len(guards) == 1 else adjoint.masked() for adjoint in adjoints]
    total = reduce(lambda a, b: call("add", a, b), terms)
    if None in guards:
        return _Adjoint(total)
    return _Adjoint(total, reduce(lambda a, b: call("logical_or", a, b), filter(None, guards)))


def _shares(node: Node, adjoint: _Adjoint) -> Iterator[tuple[Node, _Adjoint]]:
    function = FUNCTIONS[node.op]
    first = node.args[0]
    if node.op == "where":
        yield node.args[1], adjoint.within(first)
        yield node.args[2], adjoint.within(call("logical_not", first))
    elif function.is_reduction:
        axis = node.args[1]
        total = call("reduce_sum", adjoint.masked(), axis)
        if node.op == "reduce_sum":
            yield first, _Adjoint(total)
        else:
            is_largest = call("equal", first, node)
            ties = call("reduce_sum", call("where", is_largest, _ONE, _ZERO), axis)
            yield first, _Adjoint(call("divide", total, ties), is_largest)
    elif node.op == "complex":
        for arg, part in zip(node.args, ("real", "imag"), strict=True):
            yield arg, _Adjoint(call(part, adjoint.value), adjoint.guard)
    elif node.op == "conj" and node.kind == "complex":
        yield first, _Adjoint(call("conj", adjoint.value), adjoint.guard)
    elif node.op in ("real", "imag"):
        parts = (adjoint.value, _ZERO) if node.op == "real" else (_ZERO, adjoint.value)
        yield first, _Adjoint(call("complex", *parts), adjoint.guard)
    else:
        for index, arg in enumerate(node.args[: len(function.partials)]):
            for share in _scaled(adjoint, partial(node, index)):
                yield arg, share


def partial(node: Node, index: int) -> Node:
    """The derivative of one operation by one of its arguments; conjugated, if it is complex."""
    function = FUNCTIONS[node.op]
    if node.op == "pow" and index == 0 and node.args[1].is_constant:
        base, power = node.args[0], node.args[1].value
        return (
            call("multiply", node.args[1], call("pow", base, constant(power - 1)))
            if power
            else _ZERO
        )
    values = dict(zip((*function.params, "out"), (*node.args, node), strict=True))
    rule = template(function.partials[index], tuple((n, v.kind) for n, v in values.items()))
    # The rules have real coefficients, so it is enough to conjugate what goes into them.
    bound = {
        variable(name, value.kind): call("conj", value) if value.kind == "complex" else value
        for name, value in values.items()
    }
    return substitute(rule.root, bound)[rule.root]


def _scaled(adjoint: _Adjoint, factor: Node) -> list[_Adjoint]:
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
    return [_Adjoint(value, adjoint.guard)]
