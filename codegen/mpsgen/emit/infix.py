"""Expression graphs as infix text, in the formula language or in a C-like one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mpsgen.emit.naming import Namer, describe, digits
from mpsgen.formula.functions import FUNCTIONS
from mpsgen.formula.nodes import Formula, Node, walk

ATOM = 10
# Past this, a subexpression gets a line of its own.
LONGEST_INLINE = 56

_PRECEDENCE = {
    "where": 1,
    **dict.fromkeys(("logical_or", "logical_and"), 2),
    **dict.fromkeys(("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"), 4),
    **dict.fromkeys(("logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"), 4),
    **dict.fromkeys(("add", "subtract"), 5),
    **dict.fromkeys(("multiply", "divide", "_quotient", "floor_divide", "remainder"), 6),
    **dict.fromkeys(("negative", "logical_not", "bitwise_not"), 7),
}
_FORMULA_SYMBOLS = {
    "logical_or": "or",
    "logical_and": "and",
    "floor_divide": "//",
    "remainder": "%",
}


class Expression(NamedTuple):
    text: str
    precedence: int = ATOM

    def above(self, precedence: int) -> str:
        return self.text if self.precedence > precedence else f"({self.text})"


def literal(text: str) -> Expression:
    return Expression(text, _PRECEDENCE["negative"] if text.startswith("-") else ATOM)


def _operands(op: str, args: Sequence[Expression]) -> list[str]:
    precedence = _PRECEDENCE[op]
    # Only arithmetic chains from the left without brackets.
    first = precedence - 1 if precedence in (5, 6) else precedence
    return [args[0].above(first), *(arg.above(precedence) for arg in args[1:])]


def in_c(op: str, args: Sequence[Expression]) -> Expression:
    spelling = FUNCTIONS[op].shader
    if op in _PRECEDENCE:
        return Expression(spelling.format(*_operands(op, args)), _PRECEDENCE[op])
    return Expression(spelling.format(*(arg.text for arg in args)))


def in_formula(op: str, args: Sequence[Expression]) -> Expression:
    if op == "logical_not":
        return Expression(f"not {args[0].above(ATOM - 1)}", 3)
    if op in _FORMULA_SYMBOLS:
        return Expression(f" {_FORMULA_SYMBOLS[op]} ".join(_operands(op, args)), _PRECEDENCE[op])
    if op in _PRECEDENCE and op != "where" and not op.startswith("bitwise_"):
        return in_c(op, args)
    return Expression(f"{op}({', '.join(arg.text for arg in args)})")


def use_counts(root: Node) -> Counter[Node]:
    return Counter(arg for node in walk(root) for arg in node.args)


def formula_lines(formula: Formula) -> list[str]:
    """The formula in one standard layout, however its author spaced it."""
    namer = Namer()
    namer.taken |= formula.variables()
    uses = use_counts(formula.root)
    written: dict[Node, Expression] = {}
    lines = []
    for node in walk(formula.root):
        if not node.args:
            written[node] = literal(node.name or _constant(node))
            continue
        written[node] = in_formula(node.op, [written[arg] for arg in node.args])
        length = len(written[node].text)
        is_step = node in formula.names or length > (12 if uses[node] > 1 else LONGEST_INLINE)
        if is_step and node is not formula.root:
            name = namer.claim(formula.names.get(node) or describe(node))
            lines.append(f"{name} = {written[node].text}")
            written[node] = Expression(name)
    return [*lines, written[formula.root].text]


def _constant(node: Node) -> str:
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
    return in_c(node.op, [c_condition(arg, variables) for arg in node.args])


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
