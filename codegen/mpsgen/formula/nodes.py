"""The expression graph. Equal nodes are one object, so a subexpression is built once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal
from weakref import WeakValueDictionary

# "unknown" marks a node whose mistake is already reported. It fits anywhere.
Kind = Literal["number", "condition", "complex", "axis", "unknown"]


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    args: tuple[Node, ...]
    kind: Kind
    name: str = ""
    value: float = 0.0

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
    return _NODES.setdefault((node.op, node.args, node.kind, node.name, node.value.hex()), node)


def constant(value: float) -> Node:
    return _intern(Node("constant", (), "number", value=float(value)))


def truth(value: bool) -> Node:
    return _intern(Node("constant", (), "condition", value=float(value)))


def variable(name: str, kind: Kind = "number") -> Node:
    return _intern(Node("variable", (), kind, name=name))


def operation(op: str, args: tuple[Node, ...], kind: Kind) -> Node:
    return _intern(Node(op, args, kind))


def walk(root: Node) -> Iterator[Node]:
    """Each node once, after its arguments. No recursion: chains of steps can be long."""
    seen = {root}
    stack = [(root, iter(root.args))]
    while stack:
        node, pending = stack[-1]
        if (arg := next((arg for arg in pending if arg not in seen), None)) is None:
            stack.pop()
            yield node
        else:
            seen.add(arg)
            stack.append((arg, iter(arg.args)))


def rebuild(root: Node, change: Callable[[Node, tuple[Node, ...]], Node]) -> dict[Node, Node]:
    """Map every node to `change(node, its changed arguments)`."""
    changed: dict[Node, Node] = {}
    for node in walk(root):
        changed[node] = change(node, tuple(changed[arg] for arg in node.args))
    return changed


def substitute(root: Node, replacements: Mapping[Node, Node]) -> dict[Node, Node]:
    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node in replacements:
            return replacements[node]
        return operation(node.op, args, node.kind) if args else node

    return rebuild(root, change)


@dataclass(frozen=True)
class Formula:
    root: Node
    # The names of its steps, and the span of text that first gave each node.
    names: Mapping[Node, str] = field(default_factory=dict)
    spans: Mapping[Node, tuple[int, int]] = field(default_factory=dict)

    def variables(self) -> set[str]:
        return {node.name for node in walk(self.root) if node.is_variable}

    def operations(self) -> list[Node]:
        return [node for node in walk(self.root) if node.args]

    def uses(self, *ops: str) -> bool:
        return any(node.op in ops for node in walk(self.root))
