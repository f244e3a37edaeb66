"""Which nodes share a stage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mpsgen.dtypes import Domain, domain_of
from mpsgen.formula import guards
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.expand import KERNEL_DTYPE, Expander, fits, parts_of, same_shape
from mpsgen.formula.nodes import Level, Node, walk, word
from mpsgen.formula.primitive import PRIMITIVES, Pointwise, Reduction

BROADCAST = "broadcast"
# A value that more stages would compute is stored instead. Otherwise each stage of a chain would
# repeat all the pointwise work before it, and the kernel would grow quadratically.
_MOST_RECOMPUTATIONS = 8


def reduction_of(node: Node) -> Reduction | None:
    primitive = PRIMITIVES.get(node.op)
    return primitive if isinstance(primitive, Reduction) else None


def arithmetic_for(dtype: Node | None, domains: Sequence[Domain]) -> Node | None:
    """All floats compute in float32, so there a fixed float dtype is as good as the kernel's."""
    if dtype and dtype.op == "word" and domain_of(dtype.word) == "float":
        return KERNEL_DTYPE if list(domains) == ["float"] else word("float32", "dtype")
    return dtype


def _cannot_raise(flag: Node) -> bool:
    tests = (*guards.LOGICAL, "_same", "has_value")
    return all(not node.args or node.op in tests for node in walk(flag))


class Rows(NamedTuple):
    shape: frozenset[Node]
    # The axes, then the config.
    rest: tuple[Node, ...]


@dataclass
class FusedGroup:
    """A stage's nodes. Each value from outside has the guard under which it is needed."""

    inside: list[Node] = field(default_factory=list)
    operands: dict[Node, guards.Guard] = field(default_factory=dict)
    attributes: dict[Node, guards.Guard] = field(default_factory=dict)
    # The shapes that `broadcast` asks for.
    shapes: dict[Node, guards.Guard] = field(default_factory=dict)


class Fusion:
    def __init__(self, expander: Expander, domains: Sequence[Domain]) -> None:
        self.expander = expander
        self.domains = domains
        self._arithmetic: dict[Node, Node | None] = {}
        # The values that get a stage of their own, and that other stages read from memory.
        self.materialized: set[Node] = set()

    def limit_recomputation(self, outputs: Sequence[Node]) -> None:
        """Chooses the values to materialize. Any reduction counts as a stage, joined or not."""
        stages: dict[Node, set[Node | None]] = defaultdict(set)
        for output in outputs:
            stages[output].add(None)
        for node in reversed(list(walk(*outputs))):
            if not node.is_tensor or not stages[node]:
                continue
            users, reduction = stages[node], reduction_of(node)
            if reduction:
                users = {node, *users} if reduction.shares_stage else {node}
            elif not self.is_computed(node):
                users = {node}
            elif len(users) > _MOST_RECOMPUTATIONS and node.op != BROADCAST:
                self.materialized.add(node)
                users = {node}
            for arg in node.args:
                stages[arg] |= users

    def flag_of_reductions(self, outputs: Sequence[Node]) -> Node | None:
        """A test of attributes that keeps a reduction out of an output's stage, if there is one."""
        for output in filter(self.is_computed, outputs):
            dtype = self.arithmetic(output) or KERNEL_DTYPE
            for node, guard in self.group([output], None).operands.items():
                is_one_test = len(guard) == 1 and len(guard[0]) == 1
                if is_one_test and self._may_join(node, guards.ALWAYS, dtype):
                    flag = guard[0][0][0]
                    if _cannot_raise(flag):
                        return flag
        return None

    def arms_of(self, choice: Node) -> list[Node]:
        """The values that a choice, and the choices directly beneath it, choose from."""
        arms = dict.fromkeys(choice.args[1:])
        for node in reversed(list(walk(*arms))):
            is_choice = node.op == CHOOSE and self.is_computed(node)
            if node in arms and is_choice and node not in self.materialized:
                del arms[node]
                arms |= dict.fromkeys(node.args[1:])
        return list(arms)

    def is_computed(self, node: Node) -> bool:
        """Whether a stage computes it. If not, it is an input, a view or a choice of views."""
        if node.op == CHOOSE and node.kind != "tensors":
            return same_shape(*(self.expander.shape(arm) for arm in node.args[1:]))
        is_pointwise = isinstance(PRIMITIVES.get(node.op), Pointwise) or node.op == BROADCAST
        return is_pointwise or bool(reduction_of(node)) or not node.is_tensor

    def arithmetic(self, root: Node) -> Node | None:
        """The dtype that a node is computed in. None if any will do."""
        for node in walk(root, skip=self._arithmetic):
            if node.kind == "condition" or reduction_of(node):
                found = (self._arithmetic[arg] for arg in node.args if self.is_computed(node))
                self._arithmetic[node] = next(filter(None, found), None)
            else:
                self._arithmetic[node] = arithmetic_for(self.expander.dtype(node), self.domains)
        return self._arithmetic[root]

    def rows_of(self, reduction: Node) -> Rows:
        return Rows(frozenset(parts_of(self.expander.shape(reduction.args[0]))), reduction.args[1:])

    def chosen_reduction(self, root: Node) -> tuple[Node | None, bool]:
        """The reduction that the root's stage is built around, and whether the root is per row."""
        if reduction := reduction_of(root):
            return root, reduction.reduces
        above = self.group([root], None)
        reductions = [
            node
            for node, guard in above.operands.items()
            if self._may_join(node, guard, self.arithmetic(root) or KERNEL_DTYPE)
        ]
        whole = parts_of(self.expander.shape(root))
        for node in reductions:
            if fits(self.expander.shape(node.args[0]), whole):
                return node, False
        if above.shapes or len({self.rows_of(node) for node in reductions}) != 1:
            return None, False
        # Any other operand must have one value for each row too.
        per_row = parts_of(self.expander.shape(reductions[0]))
        others = (node for node in above.operands if node not in reductions)
        if all(not reduction_of(n) and fits(self.expander.shape(n), per_row) for n in others):
            return reductions[0], True
        return None, False

    def for_row_outputs(self, roots: Sequence[Node], group: FusedGroup) -> tuple[int, ...]:
        """The indices of the operands that neither a reduction nor a full-size output reads."""
        readers = [root for root in roots if not self.chosen_reduction(root)[1]]
        readers += filter(reduction_of, group.inside)
        inside = walk(*readers, skip=group.operands)
        read = {arg for node in inside for arg in node.args}
        return tuple(index for index, node in enumerate(group.operands) if node not in read)

    def _may_join(self, node: Node, guard: guards.Guard, dtype: Node) -> bool:
        reduction = reduction_of(node)
        is_alike = self.arithmetic(node) in (None, dtype)
        return bool(reduction and reduction.shares_stage and guard == guards.ALWAYS and is_alike)

    def group(self, roots: Sequence[Node], chosen: Node | None) -> FusedGroup:
        """All that a stage with these outputs can take in, along the chosen reduction's rows."""
        dtype = self.arithmetic(roots[0]) or KERNEL_DTYPE
        rows = (
            self.rows_of(chosen)
            if chosen and self._may_join(chosen, guards.ALWAYS, dtype)
            else None
        )
        group = FusedGroup()
        needed = dict.fromkeys(roots, guards.ALWAYS)

        def need(table: dict[Node, guards.Guard], node: Node, guard: guards.Guard) -> None:
            table[node] = guards.either(table.get(node, ()), guard)

        order = list(walk(*roots))
        for node in reversed(order):
            if node not in needed:
                continue
            guard = needed[node]
            if reduction_of(node):
                joins = self._may_join(node, guard, dtype) and self.rows_of(node) == rows
                is_inside = joins or node is chosen
            elif node in self.materialized and node not in roots:
                is_inside = False
            else:
                is_inside = self.is_computed(node) and self.arithmetic(node) in (None, dtype)
            if node.level == Level.HOST or (node.is_variable and not node.is_tensor):
                group.attributes[node] = guard
            elif not is_inside:
                group.operands[node] = guard
            elif node.op == CHOOSE:
                flag = node.args[0]
                need(needed, flag, guard)
                need(needed, node.args[1], guards.within(guard, flag, True))
                need(needed, node.args[2], guards.within(guard, flag, False))
            elif node.op == BROADCAST or reduction_of(node):
                need(needed, node.args[0], guard)
                if node.op == BROADCAST:
                    need(group.shapes, node.args[1], guard)
            else:
                for arg in node.args:
                    need(needed, arg, guard)
        for table in (group.operands, group.attributes):
            # In the order of the formula.
            table.update({node: table.pop(node) for node in order if node in table})
        outside = group.operands.keys() | group.attributes.keys()
        group.inside = [node for node in order if node in needed and node not in outside]
        return group
