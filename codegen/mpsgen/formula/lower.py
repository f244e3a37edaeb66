"""Rewrite a formula into the primitives that one lowering has for one domain."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from mpsgen.dtypes import FLOAT_DOMAINS, Domain
from mpsgen.formula.calls import as_complex, call, rewrite
from mpsgen.formula.nodes import Formula, Node, constant, truth
from mpsgen.formula.parser import instantiate
from mpsgen.formula.primitive import PRIMITIVES, SAME, Pointwise, pointwise

_FOLDS: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "pow": math.pow,
}
_PARTS = ("real", "imag")


class Target(NamedTuple):
    """The primitives that a lowering has, and decompositions of its own for some others."""

    natives: Collection[str]
    decompositions: Mapping[str, str]


def lower(formula: Formula, domain: Domain, target: Target) -> Formula:
    lowerer = _Lowerer(domain, target)
    lowered = rewrite(formula, lowerer.apply)
    names = lowerer.names
    if len(operations := formula.operations()) == 1:
        # The formula is one function, so its steps need not say which function they are part of.
        names = {node: name.removeprefix(f"{operations[0].op}_") for node, name in names.items()}
    # The formula's own steps come first, and their names win.
    return Formula(lowered.root, {**lowered.names, **names, **lowered.names})


def serves(node: Node, domain: Domain) -> bool:
    """Whether a node can be computed in a domain's arithmetic."""
    is_integer = domain not in FLOAT_DOMAINS
    if node.is_constant:
        return not is_integer or (node.value.is_integer() and abs(node.value) < 2**31)
    function = PRIMITIVES.get(node.op)
    if not isinstance(function, Pointwise):
        return not (is_integer and function and function.needs_floats)
    return bool(function.integer) if is_integer else function.for_floats


def _is_decay(node: Node) -> bool:
    """Whether it is exp(-abs(z))."""
    for op in ("exp", "negative", "abs"):
        if node.op != op:
            return False
        node = node.args[0]
    return True


class _Lowerer:
    def __init__(self, domain: Domain, target: Target) -> None:
        self.domain = domain
        self.is_float = domain in FLOAT_DOMAINS
        self.target = target
        self.names: dict[Node, str] = {}

    def apply(self, name: str, *args: Node) -> Node:
        function = PRIMITIVES[name]
        if not isinstance(function, Pointwise):
            return call(name, *args)
        if function.complex and any(arg.kind == "complex" for arg in args):
            return self.in_parts(function, args)
        if simpler := self.simplify(name, args):
            return simpler
        text = self.decomposition(function, args)
        return self.expand(function, text, args) if text else call(name, *args)

    def in_parts(self, function: Pointwise, args: tuple[Node, ...]) -> Node:
        """Complex arithmetic as real arithmetic, whose rounding and overflow we know."""
        name = function.name
        if name == "multiply" and args[0].kind == "number":
            args = args[::-1]
        if name in ("multiply", "divide") and args[1].kind == "number":
            parts = (self.apply(part, args[0]) for part in _PARTS)
            return call("complex", *(self.apply(name, part, args[1]) for part in parts))
        return self.expand(function, function.complex, tuple(map(as_complex, args)))

    def expand(self, function: Pointwise, text: str, args: tuple[Node, ...]) -> Node:
        name = function.name
        expanded = instantiate(text, function.bind(args), self.apply)
        self.names |= {node: f"{name}_{step}" for node, step in expanded.names.items()}
        if name != "fma":
            self.names.setdefault(expanded.root, f"{name}_result")
        return expanded.root

    def decomposition(self, function: Pointwise, args: tuple[Node, ...]) -> str:
        if self.domain == "bool" and function.boolean:
            return function.boolean
        if self.domain in ("integer", "bool") and function.integer != SAME:
            return function.integer
        if function.name == "log1p" and _is_decay(args[0]):
            function = pointwise("_log1p_of_fraction")
        if function.name in self.target.natives:
            return ""
        return self.target.decompositions.get(function.name, function.decomposition)

    def simplify(self, name: str, args: tuple[Node, ...]) -> Node | None:
        """Only rewrites that hold for every float, NaN and signed zeros included."""
        first, last = args[0], args[-1]
        if name == "where" and first.is_constant:
            return args[1] if first.value else args[2]
        if name in _PARTS and first.op == "complex":
            return first.args[_PARTS.index(name)]
        if name == "logical_not" and first.is_constant:
            return truth(not first.value)
        if name in ("logical_and", "logical_or"):
            for known, other in (args, args[::-1]):
                if known.is_constant:
                    return other if bool(known.value) == (name == "logical_and") else known
        if name == "isnan" and first.is_constant:
            return truth(math.isnan(first.value))
        if name == "abs" and first.is_constant:
            return constant(abs(first.value))
        if name == "abs" and first.op == "negative" and self.is_float:
            # So sigmoid(x) and sigmoid(-x) share their exp.
            return self.apply("abs", first.args[0])
        if name == "negative" and first.is_constant:
            return constant(-first.value if self.is_float else 0 - first.value)
        if name in _FOLDS and first.is_constant and last.is_constant and self.is_float:
            try:
                return constant(_FOLDS[name](first.value, last.value))
            except (ArithmeticError, ValueError):
                return None
        if name == "pow" and last.is_constant and last.value in (1, 2, 3):
            product = first
            for _ in range(int(last.value) - 1):
                product = call("multiply", product, first)
            return product
        return None


def integer_divisors(formula: Formula) -> list[Node]:
    """The divisors in a formula that is not yet lowered."""
    pairs = ((node, PRIMITIVES[node.op]) for node in formula.operations())
    found = (node.args[1] for node, each in pairs if isinstance(each, Pointwise) and each.divides)
    return list(dict.fromkeys(found))
