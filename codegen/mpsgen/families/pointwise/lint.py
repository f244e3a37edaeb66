"""Warnings for formulas that are known to lose digits or overflow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from mpsgen.catalogue.source import Text
from mpsgen.errors import Problem
from mpsgen.formula.nodes import Formula, Node, variable
from mpsgen.formula.parser import instantiate

_ANY = {name: variable(name) for name in "ab"}
_RULES = (
    ("exp(a) - 1", "loses every digit near 0", "expm1(x)"),
    ("1 - exp(a)", "loses every digit near 0", "-expm1(x)"),
    ("log(1 + a)", "loses every digit near 0", "log1p(x)"),
    ("log(1 - a)", "loses every digit near 0", "log1p(-x)"),
    ("sqrt(a * a + b * b)", "overflows above 1.8e19", "hypot(x, y)"),
    ("sqrt(a ** 2 + b ** 2)", "overflows above 1.8e19", "hypot(x, y)"),
    ("sqrt(a * a + 1)", "overflows above 1.8e19", "hypot(x, 1)"),
    ("a - floor(a / b) * b", "is wrong for large quotients", "remainder(x, y), or x % y"),
    ("1 + erf(a)", "loses every digit in the left tail", "2 * normal_cdf(x * sqrt(2))"),
)


@cache
def _parsed_rules() -> list[tuple[Node, str, str]]:
    return [(instantiate(text, _ANY).root, fault, better) for text, fault, better in _RULES]


def warnings(formula: Formula, text: Text) -> Iterator[Problem]:
    for node in formula.operations():
        for pattern, fault, better in _parsed_rules():
            if node in formula.spans and _matches(pattern, node, {}):
                start, end = formula.spans[node]
                message = f"this form {fault} in float32"
                yield Problem(text.locate(start), message, f"use {better}", end - start, "warning")


def _matches(pattern: Node, node: Node, bound: dict[Node, Node]) -> bool:
    if pattern.is_variable:
        return bound.setdefault(pattern, node) is node
    if not pattern.args or pattern.op != node.op:
        return pattern is node
    for args in (node.args, node.args[::-1]) if node.op in ("add", "multiply") else (node.args,):
        attempt = dict(bound)
        if all(_matches(part, arg, attempt) for part, arg in zip(pattern.args, args, strict=True)):
            bound.update(attempt)
            return True
    return False
