"""The expression graph. Equal nodes are one object, so a subexpression is built once."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal
from weakref import WeakValueDictionary

# "unknown" marks a node whose mistake is already reported. It fits anywhere.
Kind = Literal[
    "number",
    "condition",
    "complex",
    "tensors",
    "ints",
    "reals",
    "scalars",
    "string",
    "dtype",
    "indexing",
    "unknown",
]
# The kinds that a tensor's elements can have.
ELEMENT_KINDS: tuple[Kind, ...] = ("number", "condition", "complex")


class Level(IntEnum):
    """What a value depends on. An operation is at least at the level of its arguments."""

    # Whole numbers and truths that are written in the formula.
    CONSTANT = 0
    # Exact values that C++ computes on each call: integers, flags, lists, strings and dtypes.
    HOST = 1
    # One value for all elements, which the GPU computes: a float attribute, or a fraction.
    UNIFORM = 2
    TENSOR = 3


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    args: tuple[Node, ...]
    kind: Kind
    level: Level
    name: str = ""
    value: float = 0.0
    # A string's or a dtype's text. For an input, its dtype if that is not the kernel's.
    word: str = ""

    @property
    def is_host(self) -> bool:
        return self.level <= Level.HOST

    @property
    def is_tensor(self) -> bool:
        return self.level == Level.TENSOR

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def is_variable(self) -> bool:
        return self.op == "variable"

    def equals(self, value: float) -> bool:
        return self.is_constant and self.value == value

    def __repr__(self) -> str:
        return f"<{self.op} {self.name}>"


_NODES: WeakValueDictionary[object, Node] = WeakValueDictionary()


def _intern(node: Node) -> Node:
    # The hex form tells -0 from 0 and makes NaN equal to itself.
    key = (node.op, node.args, node.kind, node.level, node.name, node.value.hex(), node.word)
    return _NODES.setdefault(key, node)


def constant(value: float) -> Node:
    is_whole = float(value).is_integer() and abs(value) < 2**53
    level = Level.CONSTANT if is_whole else Level.UNIFORM
    return _intern(Node("constant", (), "number", level, value=float(value)))


def truth(value: bool) -> Node:
    return _intern(Node("constant", (), "condition", Level.CONSTANT, value=float(value)))


def word(text: str, kind: Kind) -> Node:
    """A string, or the name of a dtype."""
    return _intern(Node("word", (), kind, Level.HOST, word=text))


def variable(
    name: str, kind: Kind = "number", level: Level = Level.TENSOR, dtype: str = ""
) -> Node:
    return _intern(Node("variable", (), kind, level, name=name, word=dtype))


def operation(op: str, args: tuple[Node, ...], kind: Kind, level: Level, name: str = "") -> Node:
    return _intern(Node(op, args, kind, level, name))


def walk(*roots: Node, skip: Container[Node] = ()) -> Iterator[Node]:
    """Each node once, after its arguments. No recursion: chains of steps can be long."""
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        node, pending = stack[-1]
        for arg in pending:
            if arg not in seen and arg not in skip:
                seen.add(arg)
                stack.append((arg, iter(arg.args)))
                break
        else:
            stack.pop()
            if node:
                yield node


@dataclass(frozen=True)
class Formula:
    root: Node
    # The names of its steps, and the span of text that first gave each node.
    names: Mapping[Node, str] = field(default_factory=dict)
    spans: Mapping[Node, tuple[int, int]] = field(default_factory=dict)
    # Whether the text has a list, or passes a flag such as `keep`.
    is_explicit: bool = False

    def variables(self) -> set[str]:
        return {node.name for node in walk(self.root) if node.is_variable}

    def operations(self) -> list[Node]:
        return [node for node in walk(self.root) if node.args]

    def uses(self, *ops: str) -> bool:
        return any(node.op in ops for node in walk(self.root))
