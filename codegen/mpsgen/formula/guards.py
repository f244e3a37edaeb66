"""When a value is needed: a condition on host flags, kept simple enough to compare."""

from __future__ import annotations

from collections.abc import Container
from functools import reduce

from mpsgen.formula.calls import CHOOSE, call
from mpsgen.formula.nodes import Node, walk

# One way through the branches: each flag, and whether it holds. Outer flags come first, so that
# an inner one is computed only where it has a meaning.
Path = tuple[tuple[Node, bool], ...]
# Any of these paths.
Guard = tuple[Path, ...]

ALWAYS: Guard = ((),)


def within(guard: Guard, flag: Node, holds: bool) -> Guard:
    possible = (path for path in guard if (flag, not holds) not in path)
    return tuple(path if (flag, holds) in path else (*path, (flag, holds)) for path in possible)


def either(*guards: Guard) -> Guard:
    paths = list(dict.fromkeys(path for guard in guards for path in guard))
    for path in paths:
        if path and (twin := (*path[:-1], (path[-1][0], not path[-1][1]))) in paths:
            return either(tuple(each for each in paths if each not in (path, twin)), (path[:-1],))
    return tuple(path for path in paths if not any(set(each) < set(path) for each in paths))


def overlap(first: Guard, second: Guard) -> bool:
    """Whether both may hold at once."""
    return any(
        all((flag, not holds) not in other for flag, holds in path)
        for path in first
        for other in second
    )


def as_flag(guard: Guard) -> Node:
    """For a guard that holds sometimes, but not always."""

    def all_of(path: Path) -> Node:
        flags = (flag if holds else call("logical_not", flag) for flag, holds in path)
        return reduce(lambda a, b: call("logical_and", a, b), flags)

    return reduce(lambda a, b: call("logical_or", a, b), map(all_of, guard))


def arms_of(node: Node) -> tuple[Node, ...]:
    """The arguments that are computed only if the first one calls for it."""
    is_lazy = node.op == CHOOSE or (
        node.is_host and node.op in ("where", "logical_and", "logical_or")
    )
    return node.args[1:] if is_lazy else ()


def certain(root: Node, known: Container[Node] = ()) -> list[Node]:
    """The nodes that are computed whichever arms are taken, each after its arguments."""
    order = list(walk(root, skip=known))
    below_arms: dict[Node, set[Node]] = {}

    def below(top: Node) -> set[Node]:
        if top not in below_arms:
            found = below_arms[top] = {top}
            for node in reversed(order):
                if node not in found:
                    continue
                arms = arms_of(node)
                found.update(node.args[: len(node.args) - len(arms)])
                if len(arms) == 2:
                    found |= below(arms[0]) & below(arms[1])
        return below_arms[top]

    needed = below(root)
    return [node for node in order if node in needed]
