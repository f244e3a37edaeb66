"""Finds the Scalar attributes that a formula uses as sizes, such as top-k's k.

Any other Scalar is data, which only the GPU reads.
"""

from __future__ import annotations

from dataclasses import replace

from mpsgen.catalogue.records import Attribute, Op, Value
from mpsgen.entries.scopes import Reader
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.nodes import Node, walk
from mpsgen.formula.primitive import PRIMITIVES, TYPES


def _is_whole(value: Value) -> bool:
    return isinstance(value, float) and value.is_integer()


def _as_size(attr: Attribute) -> Attribute:
    """The attribute as an integer, if it is a Scalar whose stated values are whole."""
    values = (attr.default, *(attr.samples or ()))
    if attr.type != "Scalar" or not all(map(_is_whole, values)):
        return attr
    default, *samples = (int(each) for each in values if isinstance(each, float))
    return replace(attr, is_size=True, default=default, samples=attr.samples and tuple(samples))


def _takes_fractions(node: Node) -> bool:
    """Whether a Scalar below this node may be a fraction, as in `steps_between`."""
    if node.is_tensor:
        return True
    if not node.args or node.op == "items":
        return False
    return PRIMITIVES[node.op].parameters[0].type in ("Input", "Tensor")


def with_sizes_marked(op: Op) -> Op:
    whole = tuple(map(_as_size, op.attrs))
    if whole == op.attrs:
        return op
    # The entry's mistakes are reported when it is parsed again.
    reader = Reader(replace(op, attrs=whole), problems=[])
    formulas = reader.parse_outputs(op.formula, reader.scope(reader.domains[0])).values()
    host_arguments = [
        arg
        for node in walk(*(formula.root for formula in formulas))
        if node.args and node.op != CHOOSE
        for parameter, arg in PRIMITIVES[node.op].with_parameters(node.args)
        if TYPES[parameter.type].is_host or node.op == "items"
    ]
    others = {node for node in walk(*host_arguments) if _takes_fractions(node)}
    used = {node.name for node in walk(*host_arguments, skip=others) if node.is_variable}
    attrs = (new if new.name in used else old for old, new in zip(op.attrs, whole, strict=True))
    return replace(op, attrs=tuple(attrs))
