"""A lowered formula as the statements of one Metal function."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping

from mpsgen.families import gathered
from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.formula.primitive import pointwise
from mpsgen.lowerings.infix import LONGEST_INLINE, Expression, c_literal, fill
from mpsgen.lowerings.naming import Namer, describe

_EXPRESSIONS = gathered("shader", "EXPRESSIONS")
METAL_TYPES = {"number": "NUMBER", "condition": "bool", "complex": "float2"}

# A branch of a `where` that costs this much, alone, is only computed when it is taken.
_WORTH_A_BRANCH = 8
_DEEPEST_BRANCH = 4

# The branches that enclose a value, outermost first: a `where`, and which of its arguments.
Scope = tuple[tuple[Node, int], ...]


def _cost(node: Node) -> int:
    function = pointwise(node.op)
    return _WORTH_A_BRANCH if function.metal_ulp or function.is_slow else 1


def _scopes(order: list[Node], branching: set[Node]) -> dict[Node, Scope]:
    """For each node, the innermost scope that holds all its uses."""
    scopes: dict[Node, Scope] = dict.fromkeys(order[-1:], ())
    for node in reversed(order):
        for index, arg in enumerate(node.args):
            scope = scopes[node]
            if node in branching and index and len(scope) < _DEEPEST_BRANCH:
                scope = (*scope, (node, index))
            while arg in scopes and scopes[arg][: len(scope)] != scope:
                scope = scope[:-1]
            scopes[arg] = scope
    return scopes


class Body:
    """`given` holds the parameters' text, and that of attributes."""

    def __init__(
        self, formula: Formula, given: Mapping[Node, Expression], namer: Namer, is_float: bool
    ) -> None:
        self.formula = formula
        self.written = dict(given)
        self.namer = namer
        self.is_float = is_float
        order = list(walk(formula.root, skip=given))
        self.uses = Counter(arg for node in order for arg in node.args)
        costs: Counter[tuple[Node, int]] = Counter()
        for node, scope in _scopes(order, {node for node in order if node.op == "where"}).items():
            for branch in scope if node.args and node not in given else ():
                costs[branch] += _cost(node)
        self.branching = {where for (where, _), cost in costs.items() if cost >= _WORTH_A_BRANCH}
        self.members: dict[Scope, list[Node]] = defaultdict(list)
        scopes = _scopes(order, self.branching)
        for node in order:
            self.members[scopes[node]].append(node)

    def lines(self, cast: str = "") -> list[str]:
        lines = self._block(())
        result = self.written[self.formula.root].text
        return _wrapped([*lines, f"return {cast}({result});" if cast else f"return {result};"])

    def _block(self, scope: Scope) -> list[str]:
        lines = []
        for node in self.members[scope]:
            if node.is_constant:
                self.written[node] = c_literal(node, self.is_float)
            elif node in self.branching:
                lines += self._branches(node, scope)
            else:
                args = self._arguments(node)
                text = self.written[node] = fill(_EXPRESSIONS[node.op], args)
                is_step = node in self.formula.names or len(text.text) > LONGEST_INLINE
                if (is_step or self.uses[node] > 1) and node is not self.formula.root:
                    lines.append(
                        f"const {METAL_TYPES[node.kind]} {self._name(node)} = {text.text};"
                    )
        return lines

    def _arguments(self, node: Node) -> list[Expression]:
        """A whole number alone is an int, and an int64 kernel must not compute in that."""
        args = [self.written[arg] for arg in node.args]
        numbers = [index for index, arg in enumerate(node.args) if arg.kind == "number"]
        # The type of a shift is that of its left side alone.
        deciding = numbers[:1] if node.op.startswith("shift_") else numbers
        if not self.is_float and deciding and all(node.args[i].is_constant for i in deciding):
            args[deciding[0]] = Expression(f"NUMBER({args[deciding[0]].text})")
        return args

    def _branches(self, node: Node, scope: Scope) -> list[str]:
        arms = []
        for index in (1, 2):
            arms.append((self._block((*scope, (node, index))), self.written[node.args[index]].text))
        name = self._name(node)
        taken, otherwise = (
            [f"  {line}" for line in (*lines, f"{name} = {value};")] for lines, value in arms
        )
        head = [f"{METAL_TYPES[node.kind]} {name};", f"if ({self.written[node.args[0]].text}) {{"]
        return [*head, *taken, "} else {", *otherwise, "}"]

    def _name(self, node: Node) -> str:
        name = self.namer.claim(self.formula.names.get(node) or describe(node))
        self.written[node] = Expression(name)
        return name


def _wrapped(lines: list[str]) -> list[str]:
    return [
        piece
        for line in lines
        for piece in textwrap.wrap(
            line,
            78,
            subsequent_indent=" " * (len(line) - len(line.lstrip()) + 4),
            break_long_words=False,
            break_on_hyphens=False,
        )
    ]
