"""Syntax trees to a graph. Only the forms listed here are taken, and nothing is executed."""

from __future__ import annotations

import ast
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from mpsgen.catalogue.source import Text
from mpsgen.dtypes import DTYPES
from mpsgen.errors import CatalogueError, Problem, did_you_mean, quoted
from mpsgen.formula.calls import CHOOSE, POLYNOMIAL, UNKNOWN, apply, checked_call, rewrite, usage
from mpsgen.formula.nodes import (
    ELEMENT_KINDS,
    Formula,
    Kind,
    Level,
    Node,
    constant,
    truth,
    variable,
    word,
)
from mpsgen.formula.primitive import PRIMITIVES
from mpsgen.formula.syntax import MAX_DEPTH, TOO_DEEP, Statement, SyntaxMistake, statements
from mpsgen.formula.tokens import Token

MAX_PROBLEMS = 20

CONSTANTS = {
    "inf": constant(math.inf),
    "nan": constant(math.nan),
    "pi": constant(math.pi),
    "True": truth(True),
    "False": truth(False),
}

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "pow",
    ast.USub: "negative",
    ast.Not: "logical_not",
    # `syntax` writes a `not` that follows a comparison as `~`.
    ast.Invert: "logical_not",
    ast.And: "logical_and",
    ast.Or: "logical_or",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
}
_FAMILIAR_NAMES = {
    "max": "maximum(x, y), or reduce_max(x, axis)",
    "min": "minimum(x, y)",
    "sum": "reduce_sum(x, axis)",
    "mean": "reduce_mean(x, axis)",
    "transpose": "permute(x, order)",
    "ln": "log(x)",
    "clip": "clamp(x, low, high)",
    "round": "rint(x)",
    "select": "where(condition, x, y)",
    "relu": "maximum(x, 0)",
}


class _Term(NamedTuple):
    node: Node
    start: int
    end: int


def parse(text: Text, scope: Mapping[str, Node], *, private: bool = False) -> Formula:
    """Raises CatalogueError with every mistake up to the first in syntax."""
    return _Parser(text, scope, private=private).formulas(())[""]


def parse_named(text: Text, scope: Mapping[str, Node], names: Sequence[str]) -> dict[str, Formula]:
    """A formula for each name, which the text assigns. One name may take a plain result."""
    found = _Parser(text, scope).formulas(names)
    return {names[0]: found[""]} if "" in found else found


def parse_free(text: Text, scope: Mapping[str, Node]) -> dict[str, Node]:
    """What the text assigns. A name that it does not define is an integer, or after * a list."""
    return _Parser(text, scope, has_free_names=True).assignments()


@cache
def _template(text: str, variables: tuple[Node, ...]) -> Formula:
    return parse(Text.of(text), {node.name: node for node in variables}, private=True)


def instantiate(text: str, bound: Mapping[str, Node], make: Callable[..., Node] = apply) -> Formula:
    """A formula from a primitive's record, with these nodes for its parameters."""
    variables = {variable(name, node.kind, node.level): node for name, node in bound.items()}
    return rewrite(_template(text, tuple(variables)), make, variables)


def to_float32(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


@cache
def _keywords() -> frozenset[str]:
    parameters = (each for primitive in PRIMITIVES.values() for each in primitive.parameters)
    return frozenset(each.name for each in parameters if each.default)


class _Parser:
    def __init__(
        self,
        text: Text,
        scope: Mapping[str, Node],
        *,
        private: bool = False,
        has_free_names: bool = False,
    ) -> None:
        self.text = text
        self.scope = {**CONSTANTS, **scope}
        self.private = private
        self.has_free_names = has_free_names
        self.problems: list[Problem] = []
        self.names: dict[Node, str] = {}
        self.spans: dict[Node, tuple[int, int]] = {}
        self.is_explicit = False
        self.depth = 0
        # Where the statement that is being read starts in the text.
        self.offset = 0
        self.readers: dict[type[ast.AST], Callable[[Any], Node]] = {
            ast.Constant: self.literal,
            ast.Name: self.name,
            ast.UnaryOp: self.unary,
            ast.BinOp: self.arithmetic,
            ast.BoolOp: self.logic,
            ast.Compare: self.comparison,
            ast.IfExp: self.conditional,
            ast.Call: self.function_call,
            ast.List: self.listing,
            ast.Subscript: self.subscript,
        }

    def formulas(self, wanted: Sequence[str]) -> dict[str, Formula]:
        assigned = self.assignments()
        roots = {name: assigned[name] for name in wanted if name in assigned}
        end = _Term(UNKNOWN, len(self.text.value.rstrip()) - 1, 0)
        if "" in assigned and len(wanted) < 2:
            roots = {"": assigned[""]}
        elif not wanted:
            self.complain(end, "the formula has no result", "end it with a line that has no '='")
        elif missing := [name for name in wanted if name not in roots]:
            remedy = f"assign each output by name, as in '{missing[0]} = ...'"
            self.complain(end, f"the formula does not give {quoted(missing[0])}", remedy)
        elif "" in assigned:
            self.complain(end, "this result belongs to no output", "name it, or remove it")
        if self.problems:
            raise CatalogueError(self.problems)
        return {
            name: Formula(root, self.names, self.spans, self.is_explicit)
            for name, root in roots.items()
        }

    def assignments(self) -> dict[str, Node]:
        """By name. A result with no name is under the empty one."""
        assigned: dict[str, Node] = {}
        try:
            for statement in statements(self.text.value, _keywords()):
                self.offset = statement.tokens[0].start
                value = self.term(statement.tree).node
                for name in self.define(statement, value) or [""]:
                    assigned[name] = value
        except SyntaxMistake as mistake:
            self.complain(mistake, mistake.message, mistake.remedy)
        if self.problems:
            raise CatalogueError(self.problems)
        return assigned

    def define(self, statement: Statement, value: Node) -> list[str]:
        for target in statement.targets:
            # A step could always take the name of a dtype attribute.
            is_taken = target.text in self.scope and self.scope[target.text].kind != "dtype"
            if is_taken and not self.has_free_names:
                self.complain(
                    target, f"{quoted(target.text)} is already defined", "rename this step"
                )
            self.scope[target.text] = value
            if value.args:
                self.names.setdefault(value, target.text)
        return [target.text for target in statement.targets]

    def span(self, tree: ast.expr | ast.keyword) -> tuple[int, int]:
        return self.offset + tree.col_offset, self.offset + (tree.end_col_offset or 0)

    def source(self, tree: ast.expr | ast.keyword) -> str:
        return self.text.value[slice(*self.span(tree))]

    def term(self, tree: ast.expr) -> _Term:
        start, end = self.span(tree)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise SyntaxMistake(start, end, *TOO_DEEP)
        if type(tree) not in self.readers:
            remedy = "see docs/reference.md for the forms that a formula may take"
            raise SyntaxMistake(
                start, end, f"{quoted(self.source(tree))} cannot stand here", remedy
            )
        node = self.readers[type(tree)](tree)
        self.depth -= 1
        self.spans.setdefault(node, (start, end))
        return _Term(node, start, end)

    def operand(self, tree: ast.expr) -> _Term:
        """A term, with the brackets that stand round it."""
        node, start, end = self.term(tree)
        text = self.text.value
        if text[start - 1 : start] == "(" and text[end : end + 1] == ")":
            return _Term(node, start - 1, end + 1)
        return _Term(node, start, end)

    def literal(self, tree: ast.Constant) -> Node:
        text = self.source(tree)
        return word(text[1:-1], "string") if isinstance(tree.value, str) else constant(float(text))

    def name(self, tree: ast.Name, free_kind: Kind = "number") -> Node:
        name = self.source(tree)
        if name in self.scope:
            return self.scope[name]
        if name in DTYPES:
            return word(name, "dtype")
        if self.has_free_names:
            return self.scope.setdefault(name, variable(name, free_kind, Level.HOST))
        known = [each for each in self.scope if each not in CONSTANTS and each != "is_0d"]
        remedy = did_you_mean(name, self.scope, f"use one of {', '.join(known[:20])}")
        if name in self.functions():
            remedy = f"call it, as in {name}(...)"
        elif name == "TODO":
            remedy = "replace TODO with the op's formula"
        self.complain(_Term(UNKNOWN, *self.span(tree)), f"unknown name {quoted(name)}", remedy)
        return UNKNOWN

    def functions(self) -> list[str]:
        usable = (name for name, each in PRIMITIVES.items() if each.is_public or self.private)
        return [*usable, POLYNOMIAL]

    def unary(self, tree: ast.UnaryOp) -> Node:
        inner = self.operand(tree.operand)
        if isinstance(tree.op, ast.UAdd):
            return inner.node
        return self.apply(_OPERATORS[type(tree.op)], [inner], tree).node

    def arithmetic(self, tree: ast.BinOp) -> Node:
        # A long sum nests to the left, deeper than Python recurses.
        chain = [tree]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        left = self.operand(chain[-1].left)
        for link in reversed(chain):
            name = _OPERATORS[type(link.op)]
            joins_lists = name == "add" and left.node.kind == "ints"
            left = self.apply(
                "_join" if joins_lists else name, [left, self.operand(link.right)], link
            )
        return left.node

    def logic(self, tree: ast.BoolOp) -> Node:
        left = self.operand(tree.values[0])
        for value in tree.values[1:]:
            right = self.operand(value)
            test = {"ints": "_has_items", "reals": "_has_items", "dtype": "_is_defined"}.get(
                left.node.kind
            )
            if test and isinstance(tree.op, ast.Or):
                left = self.apply(CHOOSE, [self.apply(test, [left], tree), left, right], tree)
            else:
                left = self.apply(_OPERATORS[type(tree.op)], [left, right], tree)
        return left.node

    def comparison(self, tree: ast.Compare) -> Node:
        """One comparison, or a chain such as a < x <= b."""
        sides = [self.operand(each) for each in (tree.left, *tree.comparators)]
        links = [
            self.compare(_OPERATORS[type(op)], left, right, tree)
            for op, left, right in zip(tree.ops, sides, sides[1:], strict=False)
        ]
        whole = links[0]
        for link in links[1:]:
            whole = self.apply("logical_and", [whole, link], tree)
        return whole.node

    def compare(self, name: str, left: _Term, right: _Term, tree: ast.expr) -> _Term:
        kind = left.node.kind
        are_conditions = kind == right.node.kind == "condition"
        if name in ("equal", "not_equal") and (
            are_conditions or kind in ("string", "dtype", "ints")
        ):
            test = "logical_xor" if are_conditions else "_same"
            result = self.apply(test, [left, right], tree)
            is_negated = (name == "equal") == are_conditions
            return self.apply("logical_not", [result], tree) if is_negated else result
        # A threshold is a float32 for the exact value too, so both take the same branch.
        sides = [
            side._replace(node=constant(to_float32(side.node.value)))
            if side.node.is_constant and side.node.value % 1
            else side
            for side in (left, right)
        ]
        return self.apply(name, sides, tree)

    def conditional(self, tree: ast.IfExp) -> Node:
        chosen, condition, other = map(self.operand, (tree.body, tree.test, tree.orelse))
        on_host = condition.node.is_host or chosen.node.kind not in (*ELEMENT_KINDS, "unknown")
        return self.apply(CHOOSE if on_host else "where", [condition, chosen, other], tree).node

    def function_call(self, tree: ast.Call) -> Node:
        callee = _Term(UNKNOWN, *self.span(tree.func))
        name = self.source(tree.func)
        if not isinstance(tree.func, ast.Name):
            remedy = "add an operator such as *"
            raise SyntaxMistake(callee.start, callee.end, "only a function can be called", remedy)
        primitive = PRIMITIVES.get(name)
        is_known = name == POLYNOMIAL or (primitive and (primitive.is_public or self.private))
        if not is_known:
            remedy = did_you_mean(name, self.functions(), "see docs/reference.md for the list")
            if name in _FAMILIAR_NAMES:
                remedy = f"did you mean {_FAMILIAR_NAMES[name]}?"
            self.complain(callee, f"unknown function {quoted(name)}", remedy)
        args = [self.term(arg) for arg in tree.args]
        named = {self.source(each).partition("=")[0].strip(): each.value for each in tree.keywords}
        if not is_known:
            return UNKNOWN
        parameters = primitive.parameters if primitive else ()
        required = sum(not each.default for each in parameters)
        self.is_explicit |= bool(named) or required < len(args) <= len(parameters)
        if len(args) >= required:
            for parameter in parameters[len(args) :]:
                default = callee._replace(node=CONSTANTS[parameter.default])
                given = named.pop(parameter.name, None)
                args.append(self.term(given) if given else default)
        for keyword, value in named.items():
            remedy = f"write {usage(primitive)}" if primitive else "remove it"
            self.complain(self.term(value), f"{name} cannot take {quoted(keyword)} here", remedy)
        return self.apply(name, args, tree).node

    def listing(self, tree: ast.List) -> Node:
        self.is_explicit = True
        parts: list[_Term] = []
        items: list[_Term] = []
        for element in tree.elts:
            if not isinstance(element, ast.Starred):
                items.append(self.term(element))
                continue
            if isinstance(element.value, ast.Name):
                self.name(element.value, free_kind="ints")
            if items:
                parts.append(self.apply("_list", items, tree))
                items = []
            parts.append(self.term(element.value))
        if not parts and any(item.node.is_tensor for item in items):
            return self.apply("_tensors", items, tree).node
        if items or len(parts) < 2:
            parts.append(self.apply("_list", items, tree))
        whole = parts[0]
        for part in parts[1:]:
            whole = self.apply("_join", [whole, part], tree)
        return whole.node

    def subscript(self, tree: ast.Subscript) -> Node:
        values, part = self.operand(tree.value), tree.slice
        if not isinstance(part, ast.Slice):
            return self.apply("_item", [values, self.term(part)], tree).node
        start = self.term(part.lower) if part.lower else values._replace(node=constant(0))
        if part.upper:
            sliced = self.apply("_between", [values, start, self.term(part.upper)], tree)
        else:
            sliced = self.apply("_from", [values, start], tree)
        if part.step:
            return self.apply("_every", [sliced, self.term(part.step)], tree).node
        return sliced.node

    def apply(self, name: str, args: list[_Term], tree: ast.expr) -> _Term:
        whole = _Term(UNKNOWN, *self.span(tree))

        def complain(index: int | None, message: str, remedy: str) -> None:
            self.complain(whole if index is None else args[index], message, remedy)

        node = checked_call(name, [arg.node for arg in args], complain)
        self.spans.setdefault(node, (whole.start, whole.end))
        return whole._replace(node=node)

    def complain(self, span: _Term | Token | SyntaxMistake, message: str, remedy: str) -> None:
        location = self.text.locate(span.start)
        self.problems.append(Problem(location, message, remedy, span.end - span.start))
        if len(self.problems) >= MAX_PROBLEMS:
            raise CatalogueError(self.problems)
