"""Which host values are computed in the current C++ block, and which in the blocks inside it.

A value that several inner blocks need is computed once, before them. That keeps the generated
code linear in the size of the formula.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from mpsgen.entries.stages import ABSENT, RESULT, STAGE
from mpsgen.formula import guards
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.nodes import Node, walk
from mpsgen.formula.primitive import PRIMITIVES, ExternKernel, Pointwise

# The current block. An inner block is identified by any other value.
HERE = None
# A value with so few branches is easier to read twice than under a compound condition.
_MOST_REPEATED_BRANCHES = 3


class Use(NamedTuple):
    """A block needs a value whenever the guard holds."""

    node: Node
    guard: guards.Guard = guards.ALWAYS
    block: object = HERE


def placed_here(
    uses: Sequence[Use],
    written: Container[Node],
    decided: Mapping[Node, bool],
    named: Container[Node],
    safe_flags: Container[Node],
) -> dict[Node, guards.Guard]:
    """The values to compute in the current block, in order, each with its guard."""
    # For each value, the blocks that need it, and under which guard each does.
    needed: dict[Node, dict[object, guards.Guard]] = defaultdict(dict)

    def need(node: Node, guard: guards.Guard, block: object) -> None:
        if guard:
            needed[node][block] = guards.either(needed[node].get(block, ()), guard)

    for use in uses:
        need(*use)
    placed = {}
    for node in reversed(list(walk(*(use.node for use in uses), skip=written))):
        blocks = needed[node]
        overall = guards.either(*blocks.values())
        is_shared = len(blocks) > 1
        if HERE in blocks or (is_shared and (node in safe_flags or guards.always_holds(overall))):
            placed[node], blocks = guards.ALWAYS, {HERE: guards.ALWAYS}
        elif is_shared and _is_worth_a_block(node, overall, named):
            placed[node], blocks = overall, {node: overall}
        for block, guard in blocks.items():
            for arg, arg_guard in guards.needed_args(node, guard, decided):
                is_in_arm = block is HERE and arg_guard != guard
                need(arg, arg_guard, (node, arg_guard) if is_in_arm else block)
    return dict(reversed(placed.items()))


class SafeFlags:
    """The flags that cannot raise, and so need no guard: tests of attributes and of ranks."""

    def __init__(self, required_inputs: Container[str]) -> None:
        self.required_inputs = required_inputs
        self.is_safe: dict[Node, bool] = {}

    def __contains__(self, root: object) -> bool:
        if not isinstance(root, Node) or root.kind != "condition" or not root.is_host:
            return False
        for node in walk(root, skip=self.is_safe):
            primitive = PRIMITIVES.get(node.op)
            if node.op == "shape":
                self.is_safe[node] = node.args[0].name in self.required_inputs
            elif isinstance(primitive, Pointwise) or node.op in ("_same", "given", "len"):
                divides = isinstance(primitive, Pointwise) and primitive.divides
                self.is_safe[node] = not divides and all(self.is_safe[arg] for arg in node.args)
            else:
                self.is_safe[node] = not node.args
        return self.is_safe[root]


def _is_worth_a_block(node: Node, guard: guards.Guard, named: Container[Node]) -> bool:
    """Whether to compute a value once, in an `if` of its own, or to repeat it in each block."""
    # A result is placed with its stage, and a guarded operand with its value.
    if not node.args or node.op == RESULT or (node.op == CHOOSE and node.args[2] is ABSENT):
        return False
    if not (node.is_tensor or node in named or guards.arms_of(node)):
        return False
    is_simple = all(len(path) == 1 and path[0][0].op not in guards.LOGICAL for path in guard)
    return len(guard) == 1 or is_simple or not _is_cheap(node)


def _is_cheap(root: Node) -> bool:
    """Whether it computes nothing on the GPU, and has few branches."""
    nodes = list(walk(root))
    if any(n.op == STAGE or isinstance(PRIMITIVES.get(n.op), ExternKernel) for n in nodes):
        return False
    return sum(bool(guards.arms_of(node)) for node in nodes) <= _MOST_REPEATED_BRANCHES
