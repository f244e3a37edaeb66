"""Differentiating a formula whose values have shapes of their own.

Every adjoint has the shape of its node, so a broadcast is undone where it was made. It also has
a guard: the host branches under which its node is computed at all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mpsgen.formula import guards
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.expand import Expander, same_shape
from mpsgen.formula.gradient import DOUT, Adjoint, shares, total, varying_with
from mpsgen.formula.nodes import Node, constant
from mpsgen.formula.primitive import NO_ADJOINT, PRIMITIVES, ZERO, TensorPrimitive


class UsedTwice(Exception):
    """A list of tensors is used in two ways, and gradients of lists cannot be added."""


class NoAdjoint(Exception):
    """The gradient would pass through a primitive that has none. The argument is its name."""


class _Contribution(NamedTuple):
    adjoint: Adjoint
    guard: guards.Guard


def differentiate_tensor(expander: Expander, root: Node, wanted: Node, dout: Node) -> Node:
    """The gradient by the input `wanted`. All nodes are expanded, and `dout` has root's shape."""
    pending: dict[Node, list[_Contribution]] = defaultdict(list)
    pending[root].append(_Contribution(Adjoint(dout), guards.ALWAYS))
    varying = varying_with(root, wanted.name)
    for node in reversed(varying):
        if not pending[node]:
            continue
        adjoint, guard = _total(expander, node, pending[node])
        if node in expander.names and not (adjoint.guard or _is_argument(adjoint.value)):
            expander.hints.setdefault(adjoint.value, f"d_{expander.names[node]}")
        if node.is_variable:
            return _or_zeros(expander, node, _Contribution(adjoint, guard))
        for arg, share in _contributions(expander, node, adjoint, guard, varying):
            if share.guard:
                pending[arg].append(share)
    return _zeros(expander, wanted)


def _is_argument(node: Node) -> bool:
    """Whether it is one of the kernel's tensors, and so has a name already."""
    return _is_argument(node.args[0]) if node.op == "_known" else not node.args


def _zeros(expander: Expander, node: Node) -> Node:
    if node.kind == "tensors":
        raise UsedTwice
    return expander.call("broadcast", constant(0), expander.shape(node))


def _or_zeros(expander: Expander, node: Node, share: _Contribution) -> Node:
    value = share.adjoint.masked()
    if share.guard == guards.ALWAYS:
        return value
    return expander.call(CHOOSE, guards.as_flag(share.guard), value, _zeros(expander, node))


def _total(expander: Expander, node: Node, found: list[_Contribution]) -> _Contribution:
    if node.kind == "tensors" and len(found) > 1:
        raise UsedTwice
    by_guard: dict[guards.Guard, list[Adjoint]] = defaultdict(list)
    for share in found:
        by_guard[share.guard].append(share.adjoint)
    parts = [_Contribution(total(adjoints), guard) for guard, adjoints in by_guard.items()]
    if len(parts) == 1:
        return parts[0]
    whole = guards.either(*by_guard)
    first, last = parts[0], parts[-1]
    if len(parts) == 2 and not guards.overlap(first.guard, last.guard):
        arms = (first.adjoint.masked(), last.adjoint.masked())
        return _Contribution(
            Adjoint(expander.call(CHOOSE, guards.as_flag(first.guard), *arms)), whole
        )
    summed = total([Adjoint(_or_zeros(expander, node, part)) for part in parts])
    # The sum is zero outside its guards, so an input's gradient needs no further branch.
    return _Contribution(summed, guards.ALWAYS if node.is_variable else whole)


def _contributions(
    expander: Expander, node: Node, adjoint: Adjoint, guard: guards.Guard, varying: list[Node]
) -> Iterator[tuple[Node, _Contribution]]:
    primitive = PRIMITIVES[node.op]
    if node.op == CHOOSE:
        for arm, holds in zip(node.args[1:], (True, False), strict=True):
            # Where an arm is taken, the result has that arm's shape.
            share = adjoint
            if not same_shape(expander.shape(arm), expander.shape(node)):
                share = Adjoint(expander.call("_known", adjoint.masked(), expander.shape(arm)))
            yield arm, _Contribution(share, guards.within(guard, node.args[0], holds))
    elif isinstance(primitive, TensorPrimitive):
        bound = primitive.bind(node.args) | {"out": node, DOUT: adjoint.masked()}
        for param, rule in primitive.adjoints.items():
            if rule == NO_ADJOINT and bound[param] in varying:
                raise NoAdjoint(primitive.name.lstrip("_"))
            if rule not in (ZERO, NO_ADJOINT) and bound[param].is_tensor:
                yield bound[param], _Contribution(Adjoint(expander.rule(rule, bound)), guard)
    else:
        for arg, share in shares(node, adjoint):
            if not arg.is_tensor:
                continue
            if not same_shape(expander.shape(arg), expander.shape(node)):
                share = Adjoint(expander.call("sum_to", share.masked(), expander.shape(arg)))
            yield arg, _Contribution(share, guard)
