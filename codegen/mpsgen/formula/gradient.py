"""Reverse-mode differentiation.

Each adjoint carries the condition under which it applies, and is masked only after it has been
multiplied. So a branch that `where` does not take cannot leak a NaN through 0 * inf.

Every adjoint has the shape of its node, so a broadcast is undone where it was made. It also has
a guard: the host branches under which its node is computed at all.

As in Paddle, a complex adjoint is multiplied by the conjugate of the derivative.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from mpsgen.formula import guards
from mpsgen.formula.calls import CHOOSE, call
from mpsgen.formula.expand import Expander, same_shape
from mpsgen.formula.nodes import Formula, Node, constant, variable, walk
from mpsgen.formula.parser import instantiate
from mpsgen.formula.primitive import NO_ADJOINT, PRIMITIVES, ZERO, TensorPrimitive, pointwise

DOUT = "dout"

_ZERO = constant(0)


class Adjoint(NamedTuple):
    value: Node
    mask: Node | None = None

    def within(self, condition: Node) -> Adjoint:
        mask = call("logical_and", self.mask, condition) if self.mask else condition
        return Adjoint(self.value, mask)

    def masked(self) -> Node:
        return call("where", self.mask, self.value, _ZERO) if self.mask else self.value


class UsedTwice(Exception):
    """A list of tensors is used in two ways, and gradients of lists cannot be added."""


class NoAdjoint(Exception):
    """The gradient would pass through a primitive that has none. The argument is its name."""


class _Contribution(NamedTuple):
    adjoint: Adjoint
    guard: guards.Guard


class _OneShape(Expander):
    """Takes all shapes for equal, and so leaves broadcasting implicit."""

    def shape(self, root: Node) -> Node:
        return call("_list")


def _varying_with(root: Node, name: str) -> list[Node]:
    """The nodes that depend on one input, each after its arguments."""
    varying: dict[Node, None] = {}
    for node in walk(root):
        moves = node.name == name or any(arg in varying for arg in node.args)
        if moves and node.is_tensor and node.kind != "condition":
            varying[node] = None
    return list(varying)


def differentiate(formula: Formula, name: str) -> Formula:
    """A pointwise formula's gradient by one input, given `dout`, before any broadcast is summed."""
    dout = variable(DOUT, formula.root.kind)
    root = differentiate_tensor(_OneShape(), formula.root, variable(name), dout)
    return Formula(root, formula.names)


def differentiate_tensor(expander: Expander, root: Node, wanted: Node, dout: Node) -> Node:
    """The gradient by the input `wanted`. All nodes are expanded, and `dout` has root's shape."""
    pending: dict[Node, list[_Contribution]] = defaultdict(list)
    pending[root].append(_Contribution(Adjoint(dout), guards.ALWAYS))
    varying = _varying_with(root, wanted.name)
    for node in reversed(varying):
        if not pending[node]:
            continue
        adjoint, guard = _merge(expander, node, pending[node])
        if node in expander.names and not (adjoint.mask or _is_argument(adjoint.value)):
            expander.hints.setdefault(adjoint.value, f"d_{expander.names[node]}")
        if node.is_variable:
            return _or_zeros(expander, node, _Contribution(adjoint, guard))
        for arg, part in _contributions(expander, node, adjoint, guard, varying):
            if part.guard:
                pending[arg].append(part)
    return _zeros(expander, wanted)


def _is_argument(node: Node) -> bool:
    """Whether it is one of the kernel's tensors, and so has a name already."""
    return _is_argument(node.args[0]) if node.op == "_known" else not node.args


def _zeros(expander: Expander, node: Node) -> Node:
    if node.kind == "tensors":
        raise UsedTwice
    return expander.call("broadcast", _ZERO, expander.shape(node))


def _or_zeros(expander: Expander, node: Node, part: _Contribution) -> Node:
    value = part.adjoint.masked()
    if part.guard == guards.ALWAYS:
        return value
    return expander.call(CHOOSE, guards.as_flag(part.guard), value, _zeros(expander, node))


def _merge(expander: Expander, node: Node, found: list[_Contribution]) -> _Contribution:
    if node.kind == "tensors" and len(found) > 1:
        raise UsedTwice
    by_guard: dict[guards.Guard, list[Adjoint]] = defaultdict(list)
    for part in found:
        by_guard[part.guard].append(part.adjoint)
    parts = [_Contribution(_sum(adjoints), guard) for guard, adjoints in by_guard.items()]
    if len(parts) == 1:
        return parts[0]
    whole = guards.either(*by_guard)
    if not any(guards.overlap(*pair) for pair in combinations(by_guard, 2)):
        chosen = parts[-1].adjoint.masked()
        for part in reversed(parts[:-1]):
            flag = guards.as_flag(part.guard)
            chosen = expander.call(CHOOSE, flag, part.adjoint.masked(), chosen)
        return _Contribution(Adjoint(chosen), whole)
    summed = _sum([Adjoint(_or_zeros(expander, node, part)) for part in parts])
    # The sum is zero outside its guards, so an input's gradient needs no further branch.
    return _Contribution(summed, guards.ALWAYS if node.is_variable else whole)


def _contributions(
    expander: Expander, node: Node, adjoint: Adjoint, guard: guards.Guard, varying: list[Node]
) -> Iterator[tuple[Node, _Contribution]]:
    primitive = PRIMITIVES[node.op]
    if node.op == CHOOSE:
        for arm, holds in zip(node.args[1:], (True, False), strict=True):
            # Where an arm is taken, the result has that arm's shape.
            part = adjoint
            if not same_shape(expander.shape(arm), expander.shape(node)):
                part = Adjoint(expander.call("_known", adjoint.masked(), expander.shape(arm)))
            yield arm, _Contribution(part, guards.within(guard, node.args[0], holds))
    elif isinstance(primitive, TensorPrimitive):
        repeats = primitive.parameters[0].repeats
        for position, (parameter, arg) in enumerate(primitive.with_parameters(node.args)):
            rule = primitive.adjoints.get(parameter.name, ZERO)
            if rule == ZERO or arg not in varying:
                continue
            if rule == NO_ADJOINT:
                raise NoAdjoint(primitive.name.lstrip("_"))
            own = {parameter.name: arg, "position": constant(position)}
            bound = (own if repeats else primitive.bind(node.args)) | {"out": node}
            value = expander.rule(rule, bound | {DOUT: adjoint.masked()})
            yield arg, _Contribution(Adjoint(value), guard)
    else:
        for arg, part in _pointwise_adjoints(node, adjoint):
            if not arg.is_tensor:
                continue
            if not same_shape(expander.shape(arg), expander.shape(node)):
                part = Adjoint(expander.call("sum_to", part.masked(), expander.shape(arg)))
            yield arg, _Contribution(part, guard)


def _sum(adjoints: list[Adjoint]) -> Adjoint:
    masks = list(dict.fromkeys(adjoint.mask for adjoint in adjoints))
    terms = [adjoint.value if len(masks) == 1 else adjoint.masked() for adjoint in adjoints]
    value = reduce(lambda a, b: call("add", a, b), terms)
    if None in masks:
        return Adjoint(value)
    return Adjoint(value, reduce(lambda a, b: call("logical_or", a, b), filter(None, masks)))


def _pointwise_adjoints(node: Node, adjoint: Adjoint) -> Iterator[tuple[Node, Adjoint]]:
    """What a pointwise operation passes to each of its arguments."""
    function = pointwise(node.op)
    for index, (param, arg) in enumerate(function.bind(node.args).items()):
        if arg.kind == "condition" or function.derivatives[param] == ZERO:
            continue
        if is_whole_adjoint(node, index):
            value = instantiate(function.derivatives[param], {DOUT: adjoint.value}).root
            found = [Adjoint(value, adjoint.mask)]
        else:
            found = _scaled(adjoint, partial(node, index))
        for part in found:
            if (arg.kind, part.value.kind) == ("number", "complex"):
                part = part._replace(value=call("real", part.value))
            yield arg, part


def is_whole_adjoint(node: Node, index: int) -> bool:
    function = pointwise(node.op)
    return DOUT in function.derivatives[function.params[index]]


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
    return instantiate(function.derivatives[function.params[index]], values).root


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
    return [Adjoint(value, adjoint.mask)]
