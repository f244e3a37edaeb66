"""Expression graphs as infix text, in the formula language or in a C-like one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.formula.primitive import (
    PRIMITIVES,
    Host,
    Pointwise,
    Primitive,
    TensorPrimitive,
    pointwise,
)
from mpsgen.lowerings.naming import Namer, describe, digits, float_literal

ATOM = 10
# Past this, a subexpression gets a line of its own.
LONGEST_INLINE = 56

_SIGN = 7
_PRECEDENCE = {
    "?": 1,
    **dict.fromkeys(("||", "&&", "or", "and"), 2),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!=", "&", "|", "^", "<<", ">>"), 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/", "//", "%"), 6),
}


class Expression(NamedTuple):
    text: str
    precedence: int = ATOM

    def above(self, precedence: int) -> str:
        return self.text if self.precedence > precedence else f"({self.text})"


def literal(text: str) -> Expression:
    return Expression(text, _SIGN if text.startswith("-") else ATOM)


def c_literal(node: Node, is_float: bool) -> Expression:
    """A constant in C++ or in Metal."""
    if node.kind == "condition":
        return Expression(str(bool(node.value)).lower())
    return literal(float_literal(node.value) if is_float else str(int(node.value)))


def fill(pattern: str, args: Sequence[Expression]) -> Expression:
    """A pattern such as "{0} + {1}", "-{0}" or "exp({0})", with brackets where they are needed."""
    if pattern[0] in "-!~":
        return Expression(pattern.format(args[0].above(_SIGN)), _SIGN)
    precedence = _PRECEDENCE.get(pattern.split()[1], 0) if pattern.startswith("{0} ") else 0
    if not precedence:
        return Expression(pattern.format(*(arg.text for arg in args)))
    # Only arithmetic chains from the left without brackets.
    first = precedence - 1 if precedence in (5, 6) else precedence
    operands = [args[0].above(first), *(arg.above(precedence) for arg in args[1:])]
    return Expression(pattern.format(*operands), precedence)


def fill_named(pattern: str, primitive: Primitive, args: Sequence[Expression]) -> Expression:
    """A pattern that has the primitive's parameters by name, such as "{x} == {y}"."""
    if primitive.parameters[0].repeats:
        return Expression(
            pattern.format_map({primitive.params[0]: ", ".join(a.text for a in args)})
        )
    is_call = pattern[0].isalpha() and pattern.endswith(")")
    texts = (arg.text if is_call else arg.above(_SIGN - 1) for arg in args)
    text = pattern.format_map(dict(zip(primitive.params, texts, strict=True)))
    return Expression(
        text, ATOM if is_call or " " not in pattern.strip("[]") or pattern[0] == "[" else 1
    )


def in_formula(node: Node, args: Sequence[Expression]) -> Expression:
    primitive = PRIMITIVES[node.op]
    if isinstance(primitive, Host | TensorPrimitive) and primitive.notation:
        return fill_named(primitive.notation, primitive, args)
    symbol = primitive.symbol if isinstance(primitive, Pointwise) else ""
    if symbol == "not":
        return Expression(f"not {args[0].above(ATOM - 1)}", 3)
    if symbol:
        return fill(f"{{0}} {symbol} {{1}}" if len(args) == 2 else f"{symbol}{{0}}", args)
    listed = [
        f"{each.name}={arg.text}" if each.default else arg.text
        for each, arg in zip(primitive.parameters, args, strict=False)
        if arg.text != each.default
    ]
    return Expression(f"{node.op}({', '.join(listed)})")


def use_counts(*roots: Node) -> Counter[Node]:
    return Counter(arg for node in walk(*roots) for arg in node.args)


def formula_lines(formulas: Mapping[str, Formula]) -> list[str]:
    """The steps and then each output, in one standard layout, however the author spaced them."""
    roots = [formula.root for formula in formulas.values()]
    outputs = {formula.root: name for name, formula in reversed(list(formulas.items()))}
    names = {node: name for formula in formulas.values() for node, name in formula.names.items()}
    namer = Namer()
    namer.taken |= {node.name for node in walk(*roots) if node.is_variable}
    uses = use_counts(*roots)
    written: dict[Node, Expression] = {}
    lines = []
    for node in walk(*roots):
        if not node.args and node.op not in PRIMITIVES:
            written[node] = literal(node.name or _constant(node))
            continue
        written[node] = in_formula(node, [written[arg] for arg in node.args])
        length = len(written[node].text)
        is_step = node in names or length > (12 if uses[node] > 1 else LONGEST_INLINE)
        if is_step or node in outputs:
            name = outputs.get(node) or namer.claim(names.get(node) or describe(node))
            lines.append(f"{name} = {written[node].text}")
            written[node] = Expression(name)
    for name, formula in formulas.items():
        if written[formula.root].text != name:
            lines.append(f"{name} = {written[formula.root].text}")
    return lines


def _constant(node: Node) -> str:
    if node.op == "word":
        return f'"{node.word}"' if node.kind == "string" else node.word
    if node.kind == "condition":
        return str(bool(node.value))
    return digits(node.value).removesuffix(".0")


def c_condition(node: Node, variables: Mapping[str, str]) -> Expression:
    """A `requires` formula, which only compares."""
    if node.is_variable:
        return Expression(variables[node.name])
    if node.is_constant:
        text = _constant(node).lower()
        return literal(text.upper().replace("INF", "INFINITY") if "n" in text else text)
    return fill(pointwise(node.op).cpp, [c_condition(arg, variables) for arg in node.args])


def graph_lines(formula: Formula) -> list[str]:
    """One numbered line for each operation."""
    numbers = {node: f"%{index}" for index, node in enumerate(formula.operations(), 1)}

    def name(node: Node) -> str:
        return numbers.get(node) or node.name or _constant(node)

    lines = [
        f"{name(node)} = {node.op.lstrip('_')}({', '.join(map(name, node.args))})"
        + (f"  # {formula.names[node]}" if node in formula.names else "")
        for node in numbers
    ]
    return lines or [name(formula.root)]
