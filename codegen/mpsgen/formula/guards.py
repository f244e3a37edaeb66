"""Guards: the condition on host flags under which a value is needed."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from functools import partial, reduce
from itertools import product

from mpsgen.formula.calls import CHOOSE, call
from mpsgen.formula.nodes import Node, walk

# One way through the branches: each flag, and whether it holds. Outer flags come first, so that
# an inner one is computed only where it has a meaning.
Path = tuple[tuple[Node, bool], ...]
# Any of these paths.
Guard = tuple[Path, ...]

ALWAYS: Guard = ((),)
# A guard with more paths becomes a single flag. Otherwise each branch could double their number.
_MOST_PATHS = 4
# `always_holds` tries every combination of this many flags at most.
_MOST_FLAGS = 6
LOGICAL = ("logical_not", "logical_and", "logical_or")


def without_not(flag: Node, holds: bool) -> tuple[Node, bool]:
    """The same statement, about a flag that is not a negation."""
    while flag.op == "logical_not":
        flag, holds = flag.args[0], not holds
    return flag, holds


def within(guard: Guard, flag: Node, holds: bool) -> Guard:
    flag, holds = without_not(flag, holds)
    possible = tuple(path for path in guard if (flag, not holds) not in path)
    if all((flag, holds) in path for path in possible):
        return possible
    return ((*_as_one_path(possible), (flag, holds)),)


def either(*guards: Guard) -> Guard:
    paths = list(dict.fromkeys(path for guard in guards for path in guard))
    for path in paths:
        if path and (twin := (*path[:-1], (path[-1][0], not path[-1][1]))) in paths:
            return either(tuple(each for each in paths if each not in (path, twin)), (path[:-1],))
    merged = tuple(path for path in paths if not any(set(each) < set(path) for each in paths))
    return merged if len(merged) <= _MOST_PATHS else (_as_one_path(merged),)


def _as_one_path(guard: Guard) -> Path:
    """The tests that all paths start with, then one flag for the ways in which they go on."""
    start = guard[0]
    while any(path[: len(start)] != start for path in guard):
        start = start[:-1]
    if start in guard:
        return start
    rests: dict[tuple[Node, bool], list[Path]] = {}
    for path in guard:
        rests.setdefault(path[len(start)], []).append(path[len(start) :])
    alternatives = (as_flag(tuple(paths)) for paths in rests.values())
    return (*start, (reduce(partial(call, "logical_or"), alternatives), True))


def overlap(first: Guard, second: Guard) -> bool:
    """Whether both may hold at once."""
    return any(
        all((flag, not holds) not in other for flag, holds in path)
        for path in first
        for other in second
    )


def as_flag(guard: Guard) -> Node:
    """For a guard that holds sometimes, but not always. Guards that start alike share nodes."""
    tests = (flag if holds else call("logical_not", flag) for flag, holds in _as_one_path(guard))
    return reduce(partial(call, "logical_and"), tests)


def arms_of(node: Node) -> dict[bool, Node]:
    """The arguments that are computed only if the first one, a flag, has a certain value."""
    if node.op == CHOOSE or (node.is_host and node.op == "where"):
        return {True: node.args[1], False: node.args[2]}
    if node.is_host and node.op in ("logical_and", "logical_or"):
        return {node.op == "logical_and": node.args[1]}
    return {}


def implied_by(flag: Node, holds: bool) -> dict[Node, bool]:
    """The flags whose values are known inside a branch on this one."""
    decided: dict[Node, bool] = {}
    pending = [(flag, holds)]
    while pending:
        flag, holds = without_not(*pending.pop())
        if flag not in decided and flag.op == ("logical_and" if holds else "logical_or"):
            pending += [(arg, holds) for arg in flag.args]
        decided[flag] = holds
    return decided


def value_of(flag: Node, decided: Mapping[Node, bool]) -> bool | None:
    """The flag's value, if it follows from the decided flags."""
    values: dict[Node, bool | None] = dict(decided)
    for node in walk(flag, skip=decided) if decided else ():
        args = [values[arg] for arg in node.args]
        values[node] = None
        if node.op == "logical_not" and args[0] is not None:
            values[node] = not args[0]
        elif node.op in ("logical_and", "logical_or"):
            deciding = node.op == "logical_or"
            if deciding in args or None not in args:
                values[node] = deciding if deciding in args else not deciding
    return values.get(flag)


def always_holds(guard: Guard) -> bool:
    """Whether its paths are known to cover every case, as `a and b`, `not a` and `not b` do."""
    if len(guard) < 2:
        return guard == ALWAYS
    flag = as_flag(guard)
    simple = {node for node in walk(flag) if node.op not in LOGICAL}
    flags = simple & {arg for node in walk(flag, skip=simple) for arg in node.args}
    cases = product((True, False), repeat=len(flags))
    return len(flags) <= _MOST_FLAGS and all(
        value_of(flag, dict(zip(flags, case, strict=True))) for case in cases
    )


def needed_args(
    node: Node, guard: Guard, decided: Mapping[Node, bool]
) -> Iterator[tuple[Node, Guard]]:
    """Each argument that the node may need, with its guard, given the node's own guard."""
    arms = arms_of(node)
    if not arms:
        yield from ((arg, guard) for arg in node.args)
    elif (holds := value_of(node.args[0], decided)) is None:
        yield node.args[0], guard
        yield from ((arm, within(guard, node.args[0], key)) for key, arm in arms.items())
    elif holds in arms:
        yield arms[holds], guard


def certain(root: Node, known: Container[Node] = ()) -> list[Node]:
    """The nodes that are computed whichever arms are taken, each after its arguments."""
    order = list(walk(root, skip=known))
    needed = {root: ALWAYS}
    for node in reversed(order):
        for arg, guard in needed_args(node, needed.get(node, ()), {}):
            needed[arg] = either(needed.get(arg, ()), guard)
    return [node for node in order if needed[node] == ALWAYS]
