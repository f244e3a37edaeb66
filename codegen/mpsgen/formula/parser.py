"""Python's expression syntax to a graph. Nothing here is executed.

Python's own parser would refuse an attribute called `lambda`, and stop at the first mistake.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from mpsgen.catalogue.source import Text
from mpsgen.errors import CatalogueError, Problem, did_you_mean, quoted
from mpsgen.formula.calls import UNKNOWN, call, checked_call
from mpsgen.formula.functions import FUNCTIONS, POLYNOMIAL, PUBLIC
from mpsgen.formula.nodes import Formula, Node, constant, truth, variable
from mpsgen.formula.tokens import Token, tokenize

MAX_DEPTH = 100
MAX_TERMS = 2_000
MAX_PROBLEMS = 20

CONSTANTS = {
    "inf": constant(math.inf),
    "nan": constant(math.nan),
    "pi": constant(math.pi),
    "True": truth(True),
    "False": truth(False),
}

_IF, _OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 10)
OPERATORS = {
    "or": ("logical_or", _OR),
    "and": ("logical_and", _AND),
    "<": ("less", _COMPARE),
    "<=": ("less_equal", _COMPARE),
    ">": ("greater", _COMPARE),
    ">=": ("greater_equal", _COMPARE),
    "==": ("equal", _COMPARE),
    "!=": ("not_equal", _COMPARE),
    "+": ("add", _SUM),
    "-": ("subtract", _SUM),
    "*": ("multiply", _PRODUCT),
    "/": ("divide", _PRODUCT),
    "//": ("floor_divide", _PRODUCT),
    "%": ("remainder", _PRODUCT),
    "**": ("pow", _POWER),
}

_SYMBOL_REMEDIES = {
    "^": "write ** for a power, or bitwise_xor(a, b)",
    "&": "write 'and', or bitwise_and(a, b)",
    "&&": "write 'and'",
    "|": "write 'or', or bitwise_or(a, b)",
    "||": "write 'or'",
    "~": "write 'not', or bitwise_not(a)",
    "!": "write 'not'",
    "?": "write where(condition, a, b)",
    "=": "write == to compare; give each step a line of its own, under 'formula: |'",
    ".": "call functions by their plain names, as in exp(x)",
    "\u2212": "write a plain hyphen for minus",
    "\u00d7": "write * to multiply",
}
_FAMILIAR_NAMES = {
    "max": "maximum(x, y), or reduce_max(x, axis)",
    "min": "minimum(x, y)",
    "sum": "reduce_sum(x, axis)",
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
    return _Parser(text, scope, private).formula()


def to_float32(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


class _Parser:
    def __init__(self, text: Text, scope: Mapping[str, Node], private: bool) -> None:
        self.text = text
        self.scope = {**CONSTANTS, **scope}
        self.functions = [*(FUNCTIONS if private else PUBLIC), POLYNOMIAL]
        self.tokens = tokenize(text.value)
        self.token, self.ahead = next(self.tokens), next(self.tokens)
        self.problems: list[Problem] = []
        self.names: dict[Node, str] = {}
        self.spans: dict[Node, tuple[int, int]] = {}
        self.depth = self.brackets = self.terms = 0
        # While in a step, its indentation: a line indented no further starts the next statement.
        self.step_indent: int | None = None

    def formula(self) -> Formula:
        while self.token.kind == "name" and self.ahead.text == "=":
            self.step()
        if self.token.kind == "end":
            self.stop(self.token, "the formula has no result", "end it with a line that has no '='")
        result = self.expression(0)
        if self.token.kind != "end":
            self.unexpected("an operator")
        if self.problems:
            raise CatalogueError(self.problems)
        return Formula(result.node, self.names, self.spans)

    def step(self) -> None:
        name = self.advance()
        self.advance()
        self.step_indent = name.indent or 0
        value = self.expression(0).node
        if self.token.text == ";":
            self.advance()
        elif self.token.indent is None:
            self.unexpected("an operator or a new line")
        self.step_indent = None
        if name.text in self.scope:
            self.complain(name, f"{quoted(name.text)} is already defined", "rename this step")
        self.scope[name.text] = value
        if value.args:
            self.names.setdefault(value, name.text)

    def advance(self) -> Token:
        token, self.token, self.ahead = self.token, self.ahead, next(self.tokens)
        return token

    def at_next_statement(self) -> bool:
        if self.brackets or self.step_indent is None or self.token.indent is None:
            return False
        return self.token.indent <= self.step_indent and self.token.text in ("+", "-", "(")

    def expression(self, level: int) -> _Term:
        self.depth += 1
        self.terms += 1
        if self.depth > MAX_DEPTH:
            message = f"the formula is nested over the limit of {MAX_DEPTH} levels"
            self.stop(self.token, message, "split it into named steps")
        if self.terms > MAX_TERMS:
            message = f"the formula is over the limit of {MAX_TERMS:,} terms"
            self.stop(self.token, message, "name what repeats as a step")
        left = self.operand()
        while not self.at_next_statement():
            name, strength = OPERATORS.get(self.token.text, ("", 0))
            if self.token.text == "if" and level < _IF:
                left = self.conditional(left)
            elif strength <= level:
                break
            elif strength == _COMPARE:
                left = self.comparison(left)
            else:
                self.advance()
                right = self.expression(_SIGN if strength == _POWER else strength)
                left = self.apply(name, [left, right], left.start, right.end)
        self.depth -= 1
        return left

    def conditional(self, chosen: _Term) -> _Term:
        self.advance()
        condition = self.expression(_IF)
        self.expect("else")
        other = self.expression(0)
        return self.apply("where", [condition, chosen, other], chosen.start, other.end)

    def comparison(self, left: _Term) -> _Term:
        """One comparison, or a chain such as a < x <= b."""
        whole = None
        while OPERATORS.get(self.token.text, ("", 0))[1] == _COMPARE:
            name = OPERATORS[self.advance().text][0]
            right = self.expression(_COMPARE)
            link = self.compare(name, left, right)
            whole = self.apply("logical_and", [whole, link], whole[1], link.end) if whole else link
            left = right
        return whole or left

    def compare(self, name: str, left: _Term, right: _Term) -> _Term:
        if name in ("equal", "not_equal") and left.node.kind == right.node.kind == "condition":
            differ = self.apply("logical_xor", [left, right], left.start, right.end)
            same = differ._replace(node=call("logical_not", differ.node))
            return same if name == "equal" else differ
        # A threshold is a float32 for the exact value too, so both take the same branch.
        sides = [
            side._replace(node=constant(to_float32(side.node.value)))
            if side.node.is_constant and side.node.value % 1
            else side
            for side in (left, right)
        ]
        return self.apply(name, sides, left.start, right.end)

    def operand(self) -> _Term:
        token = self.token
        if token.kind == "number":
            number = constant(float(self.advance().text))
            self.spans.setdefault(number, (token.start, token.end))
            return _Term(number, token.start, token.end)
        if token.kind == "name":
            return self.named(self.advance())
        if token.text in ("-", "+", "not"):
            self.advance()
            inner = self.expression(_NOT if token.text == "not" else _SIGN)
            if token.text == "+":
                return inner
            name = "negative" if token.text == "-" else "logical_not"
            return self.apply(name, [inner], token.start, inner.end)
        if token.text != "(":
            self.unexpected("a number, a name or '('")
        self.advance()
        self.brackets += 1
        inner = self.expression(0)
        self.brackets -= 1
        return _Term(inner.node, token.start, self.expect(")").end)

    def named(self, name: Token) -> _Term:
        if self.token.text == "(" and not self.at_next_statement():
            return self.function_call(name)
        if self.token.text == "." and name.text not in self.scope:
            self.unexpected("an operator")
        if name.text not in self.scope:
            known = [word for word in self.scope if word not in CONSTANTS and word != "is_0d"]
            remedy = did_you_mean(name.text, self.scope, f"use one of {', '.join(known[:20])}")
            if name.text in self.functions:
                remedy = f"call it, as in {name.text}(...)"
            elif name.text == "TODO":
                remedy = "replace TODO with the op's formula"
            self.complain(name, f"unknown name {quoted(name.text)}", remedy)
        return _Term(self.scope.get(name.text, UNKNOWN), name.start, name.end)

    def function_call(self, name: Token) -> _Term:
        known = name.text in self.functions
        if not known:
            remedy = did_you_mean(name.text, self.functions, "see docs/reference.md for the list")
            if name.text in _FAMILIAR_NAMES:
                remedy = f"did you mean {_FAMILIAR_NAMES[name.text]}?"
            self.complain(name, f"unknown function {quoted(name.text)}", remedy)
        self.advance()
        self.brackets += 1
        args = []
        while self.token.text != ")":
            args.append(self.expression(0))
            if self.token.text != ",":
                break
            self.advance()
        self.brackets -= 1
        end = self.expect(")").end
        if not known:
            return _Term(UNKNOWN, name.start, end)
        if name.text in PUBLIC and PUBLIC[name.text].is_reduction and len(args) == 2:
            axis = args[1]
            if axis.node.is_variable and axis.node.kind == "number":
                args[1] = axis._replace(node=variable(axis.node.name, "axis"))
        return self.apply(name.text, args, name.start, end)

    def apply(self, name: str, args: list[_Term], start: int, end: int) -> _Term:
        def complain(index: int | None, message: str, remedy: str) -> None:
            self.complain(
                _Term(UNKNOWN, start, end) if index is None else args[index], message, remedy
            )

        node = checked_call(name, [arg.node for arg in args], complain)
        self.spans.setdefault(node, (start, end))
        return _Term(node, start, end)

    def expect(self, text: str) -> Token:
        if self.token.text != text:
            self.unexpected(quoted(text))
        return self.advance()

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.token
        if token.kind == "end":
            self.stop(token, "the formula ends too soon", f"add {wanted}")
        remedy = _SYMBOL_REMEDIES.get(token.text, f"write {wanted} here")
        if token.kind in ("name", "number") and wanted.startswith("an operator"):
            remedy = "add an operator such as *; give each step its own line, under 'formula: |'"
        self.stop(token, f"{quoted(token.text)} cannot stand here", remedy)

    def complain(self, span: Token | _Term, message: str, remedy: str) -> None:
        location = self.text.locate(span.start)
        self.problems.append(Problem(location, message, remedy, span.end - span.start))
        if len(self.problems) >= MAX_PROBLEMS:
            raise CatalogueError(self.problems)

    def stop(self, token: Token, message: str, remedy: str) -> NoReturn:
        self.complain(token, message, remedy)
        raise CatalogueError(self.problems)
