"""Cutting a tensor kernel into stages, and the host graph that joins them."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from mpsgen.dtypes import Domain, domain_of
from mpsgen.entries.fusion import BROADCAST, FusedGroup, Fusion, reduction_of
from mpsgen.entries.stages import ABSENT, RESULT, KernelPlan, OutputBinding, Stage, StageCall
from mpsgen.formula import guards
from mpsgen.formula.calls import CHOOSE, apply, call, rewrite, without_branch
from mpsgen.formula.expand import KERNEL_DTYPE, Expander, fits, parts_of, same_shape
from mpsgen.formula.lower import serves
from mpsgen.formula.nodes import Formula, Level, Node, constant, operation, truth, variable, walk
from mpsgen.formula.primitive import PRIMITIVES, TYPES, ExternKernel, Host, View

_ANY_DOMAIN: tuple[Domain, ...] = ("float", "integer", "bool")
# Each flag that a kernel is unswitched on may double its stages.
_MOST_UNSWITCHED_FLAGS = 2
_NOUNS = {
    "number": "count",
    "condition": "flag",
    "ints": "sizes",
    "dtype": "type",
    "indexing": "at",
}
_KIND_DTYPES = {"condition": "bool", "complex": "complex64"}


class Planner:
    """`shape_sources` maps each shape that a gradient's kernel lacks to an equal one it has."""

    def __init__(
        self,
        expander: Expander,
        title: str,
        domains: Sequence[Domain],
        shape_sources: Mapping[Node, Node] | None = None,
    ) -> None:
        self.expander = expander
        self.fusion = Fusion(expander, domains)
        self.title = title
        self.domains = tuple(domains)
        self.shape_sources = shape_sources or {}
        self.calls: dict[Node, StageCall] = {}
        self.names: dict[Node, str] = {}
        self.hints: dict[Node, str] = {}
        self.views: dict[Node, Node] = {}
        self.host_values: dict[Node, Node] = {}
        self.stages: dict[object, Stage] = {}

    def plan(
        self, outputs: Mapping[str, tuple[Node, Node | None]], conditions: Mapping[str, object]
    ) -> KernelPlan:
        """Each output comes with its expanded formula and its dtype.

        Only outputs that are wanted under the same condition may share a stage.
        """
        # An output is converted as it is stored, so a last cast needs no stage.
        values = {
            name: root.args[0] if root.op == "cast" and dtype is root.args[1] else root
            for name, (root, dtype) in outputs.items()
        }
        self.add_hints(values)
        views = self.output_views(values, conditions, _MOST_UNSWITCHED_FLAGS)
        bindings = {
            name: OutputBinding(views[name], dtype and self.host(dtype))
            for name, (_, dtype) in outputs.items()
        }
        return KernelPlan(self.domains, self.calls, bindings, self.names, self.hints)

    def output_views(
        self, values: Mapping[str, Node], conditions: Mapping[str, object], flags_left: int
    ) -> dict[str, Node]:
        roots = [beneath_views(value) for value in values.values()]
        if flags_left and (flag := self.fusion.flag_of_reductions(roots)):
            return self.unswitched_views(flag, values, conditions, flags_left - 1)
        self.fusion.limit_recomputation(list(values.values()))
        for condition in dict.fromkeys(conditions[name] for name in values):
            self.share_stages([values[name] for name in values if conditions[name] == condition])
        return {name: self.view(value) for name, value in values.items()}

    def unswitched_views(
        self,
        flag: Node,
        values: Mapping[str, Node],
        conditions: Mapping[str, object],
        flags_left: int,
    ) -> dict[str, Node]:
        """Plans the kernel once for each value of the flag, and lets the host choose.

        A reduction that only one arm of a branch needs can then join the stage that uses it.
        """
        arms: dict[str, list[Node]] = {name: [] for name in values}
        for holds in (True, False):
            decided = {
                name: self.expander.assuming(flag, holds, value)
                for name, value in values.items()
                if _condition_given(conditions[name], flag, holds) is not False
            }
            self.add_hints(decided)
            # A value that both plans need may belong to a different stage in each.
            self.views, self.host_values, self.fusion.materialized = {}, {}, set()
            left = {name: _condition_given(conditions[name], flag, holds) for name in decided}
            for name, view in self.output_views(decided, left, flags_left).items():
                arms[name].append(view)
        chosen = {}
        for name, (first, *other) in arms.items():
            is_same = other in ([], [first])
            chosen[name] = first if is_same else apply(CHOOSE, self.host(flag), first, *other)
            self.hints.setdefault(chosen[name], name)
        return chosen

    def add_hints(self, outputs: Mapping[str, Node]) -> None:
        """Derives names from the entry's: `dx`, `image_shape`, or `sum_for_centre`."""
        names, hints = self.expander.names, self.expander.hints
        for name, root in outputs.items():
            hints.setdefault(beneath_views(root), name)
        for node, name in list(names.items()):
            if node.is_tensor and self.expander.shape(node).op != "shape":
                hints.setdefault(self.expander.shape(node), f"{name}_shape")
        step_of = {node: name for node, name in names.items() if name not in outputs}
        for node in reversed(list(walk(*outputs.values()))):
            if node in step_of:
                if reduction := reduction_of(node):
                    noun = reduction.noun.removeprefix("row_")
                    hints.setdefault(node, f"{noun}_for_{step_of[node]}")
                for arg in node.args:
                    step_of.setdefault(arg, step_of[node])

    def share_stages(self, values: list[Node]) -> None:
        """Outputs with the same iteration shape are computed together."""
        by_shape: dict[object, list[Node]] = {}
        for root in dict.fromkeys(map(beneath_views, values)):
            if self.needs_stage(root) and root not in self.views:
                reduction, is_per_row = self.fusion.chosen_reduction(root)
                shape = self.expander.shape(reduction.args[0] if reduction and is_per_row else root)
                rule = reduction and reduction_of(reduction)
                rows = (
                    self.fusion.rows_of(reduction)
                    if reduction and rule and rule.shares_stage
                    else reduction
                )
                key = self.fusion.arithmetic(root), frozenset(parts_of(shape)), rows
                by_shape.setdefault(key, []).append(root)
        for roots in by_shape.values():
            group = self.fusion.group(roots, self.fusion.chosen_reduction(roots[0])[0])
            has_cycle = any(node in roots for node in walk(*group.operands))
            if len(roots) > 1 and not has_cycle and not self.views.keys() & roots:
                self.add_stage(roots)

    def host(self, node: Node) -> Node:
        """A host value, over the tensors that the kernel has."""
        if node.kind == "ints":
            for shape, source in self.shape_sources.items():
                if same_shape(node, shape):
                    return source
        if node.op in ("shape", "given") or not node.args:
            return node
        if node not in self.host_values:
            args = (self.view(arg) if arg.is_tensor else self.host(arg) for arg in node.args)
            self.host_values[node] = self.named(apply(node.op, *args), node)
        return self.host_values[node]

    def view(self, node: Node) -> Node:
        """A tensor, as something that the host can hold."""
        if node in self.views:
            return self.views[node]
        if self.needs_stage(node):
            self.add_stage([node])
        elif node.is_variable or node.op == "_known":
            self.views[node] = self.view(node.args[0]) if node.args else node
        else:
            args = (
                self.host(arg) if TYPES[each.type].is_host else self.tensor_argument(arg, node)
                for each, arg in PRIMITIVES[node.op].with_parameters(node.args)
            )
            self.views[node] = self.named(apply(node.op, *args), node)
        return self.views[node]

    def tensor_argument(self, arg: Node, user: Node) -> Node:
        """The host makes a tensor of an attribute or a whole number, with no launch."""
        is_known = arg.level == Level.CONSTANT or (arg.is_variable and not arg.is_tensor)
        if not is_known or arg.kind != "number" or user.op in (CHOOSE, "cast"):
            return self.view(arg)
        dtype = self.expander.dtype(user.args[0]) or KERNEL_DTYPE
        return apply("_scalar", arg, self.host(dtype))

    def needs_stage(self, node: Node) -> bool:
        """The host can choose between existing tensors of one dtype, with no launch."""
        if not self.fusion.is_computed(node):
            return False
        if node.op != CHOOSE or not node.is_tensor:
            return True
        arms = self.fusion.arms_of(node)
        if len({(arm.kind, self.expander.dtype(arm)) for arm in arms}) > 1:
            return True
        computed = sum(map(self.fusion.is_computed, arms))
        # One stage for all the arms would only copy an extern kernel's result.
        has_extern = any(_is_extern(beneath_views(arm)) for arm in arms)
        return computed > (1 if has_extern else 0)

    def named(self, planned: Node, node: Node) -> Node:
        if node in self.expander.names:
            self.names.setdefault(planned, self.expander.names[node])
        self.hints.setdefault(planned, self.name_of(node))
        return planned

    def guarded(self, value: Node, guard: guards.Guard, otherwise: Node) -> Node:
        if guard == guards.ALWAYS or (value.is_variable and not value.is_tensor):
            return value
        if not guard:
            return otherwise
        choice = apply(CHOOSE, self.host(guards.as_flag(guard)), value, otherwise)
        self.hints.setdefault(choice, self.names.get(value) or self.hints.get(value) or value.name)
        return choice

    def shape_operands(self, group: FusedGroup) -> list[Node]:
        """Stride-0 operands that widen the iteration shape where no real operand does."""
        always = (node for node, guard in group.operands.items() if guard == guards.ALWAYS)
        covered = [part for node in always for part in parts_of(self.expander.shape(node))]
        found = [
            self.guarded(call(BROADCAST, ABSENT, self.host(shape)), guard, ABSENT)
            for shape, guard in group.shapes.items()
            if not fits(shape, covered)
        ]
        return found if found or group.operands else [ABSENT]

    def add_stage(self, roots: list[Node]) -> None:
        reduction = self.fusion.chosen_reduction(roots[0])[0]
        group = self.fusion.group(roots, reduction)
        shapes = self.shape_operands(group)
        operands = (
            *(self.guarded(self.view(n), guard, ABSENT) for n, guard in group.operands.items()),
            *shapes,
        )
        attributes = tuple(
            self.guarded(self.host(n), guard, truth(True) if n.kind == "condition" else constant(1))
            for n, guard in group.attributes.items()
        )
        rows = (self.expander.shape(reduction.args[0]), *reduction.args[1:]) if reduction else ()
        rows = tuple(map(self.host, rows))
        dtype = self.host(self.fusion.arithmetic(roots[0]) or KERNEL_DTYPE)

        stage, inputs, declined = self.stage(roots, group, dtype, len(shapes))
        late = self.fusion.for_row_outputs(roots, group)
        stage_call = StageCall(
            stage, dtype, operands, inputs, attributes, rows, late, declined=declined
        )
        node = stage_call.node
        results = tuple(
            self.named(operation(RESULT, (node,), root.kind, Level.TENSOR, str(index)), root)
            for index, root in enumerate(roots)
        )
        dtypes = tuple(map(_stored_dtype, roots))
        self.calls[node] = replace(stage_call, results=results, result_dtypes=dtypes)
        self.views.update(zip(roots, results, strict=True))

    def stage(
        self, roots: list[Node], group: FusedGroup, dtype: Node, shapes: int
    ) -> tuple[Stage, tuple[str, ...], tuple[Domain, ...]]:
        """The group as a stage, its operands' names, and the domains that it must decline."""
        inner: dict[Node, Node] = {}
        taken: set[str] = set()

        def parameter(node: Node, level: Level, otherwise: str) -> Node:
            name = _unused(self.name_of(node) or otherwise, taken)
            taken.add(name)
            return inner.setdefault(node, variable(name, node.kind, level))

        inputs = [parameter(node, Level.TENSOR, "operand") for node in group.operands]
        inputs += [variable(f"<shape {index}>", "condition") for index in range(shapes)]
        attributes = tuple(
            parameter(node, Level.UNIFORM, host_noun(node)) for node in group.attributes
        )
        for node in group.inside:
            if node.op == BROADCAST:
                inner[node] = inner[node.args[0]]
            elif reduction_of(node):
                inner[node] = apply(node.op, inner[node.args[0]])
            else:
                args = [inner[arg] for arg in node.args]
                inner[node] = without_branch(node.op, *args) if args else node
        names = {inner[n]: self.expander.names[n] for n in group.inside if n in self.expander.names}
        formulas = tuple(Formula(inner[root], names) for root in roots)

        possible = self.domains if dtype is KERNEL_DTYPE else _ANY_DOMAIN
        if dtype.op == "word":
            possible = (domain_of(dtype.word),)
        served = [d for d in possible if all(serves(node, d) for node in group.inside)]
        stage = Stage(
            title=self.stage_title(roots[0], group),
            inputs=dict.fromkeys(served, tuple(inputs)),
            attributes=attributes,
            formulas=dict.fromkeys(served, formulas),
            is_per_row=tuple(self.fusion.chosen_reduction(root)[1] for root in roots),
            converts=True,
        )
        declined = tuple(domain for domain in possible if domain not in served)
        # Two stages are equal if they differ only in the names of their parameters.
        parameters = [*inputs, *attributes]
        numbered = {n: variable(str(i), n.kind, n.level) for i, n in enumerate(parameters)}
        bodies = tuple(rewrite(each, replacements=numbered).root for each in formulas)
        key = bodies, tuple(numbered.values()), stage.is_per_row, tuple(served), declined
        stage = self.stages.setdefault(key, stage)
        shared_inputs = next(iter(stage.inputs.values()), inputs)
        return stage, tuple(node.name for node in shared_inputs), declined

    def stage_title(self, result: Node, group: FusedGroup) -> str:
        """Such as BatchNormGradDxStage, after the stage's first result."""
        reduction = reduction_of(result)
        # A stage that only reduces its operand often serves several steps.
        name = reduction.noun if reduction and group.inside == [result] else self.name_of(result)
        words = re.findall("[A-Za-z0-9]+", name)
        stem = f"{self.title}{''.join(map(str.capitalize, words))}Stage"
        return _unused(stem, {stage.title for stage in self.stages.values()}, separator="")

    def name_of(self, node: Node) -> str:
        """Its own name, or that of what it is a view of. Empty for an unnamed host value."""
        names, hints = self.expander.names, self.expander.hints
        while node not in names and node not in hints and _is_plain_view(node):
            node = node.args[0]
        if name := names.get(node) or node.name or hints.get(node):
            return name
        if node.op == "logical_not" and (negated := self.name_of(node.args[0])):
            return f"not_{negated}"
        if not node.is_tensor:
            return ""
        if node.op == CHOOSE:
            first, second = map(self.name_of, node.args[1:])
            # Stored, since both arms may lead to the same earlier choice.
            return hints.setdefault(node, first if first == second else "chosen")
        reduction = reduction_of(node)
        return reduction.noun if reduction else node.op.lstrip("_")


def _condition_given(condition: object, flag: Node, holds: bool) -> object:
    """What is left of an output's condition: None if it is met, and False if it cannot be."""
    value = guards.value_of(condition, {flag: holds}) if isinstance(condition, Node) else None
    return condition if value is None else None if value else False


def _unused(stem: str, taken: Container[str], separator: str = "_") -> str:
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}{separator}{number}"
    return name


def host_noun(node: Node) -> str:
    """A name for a host value that its author left without one."""
    while node.op == CHOOSE:
        node = next((arm for arm in node.args[1:] if arm.op == "shape"), node.args[1])
    if node.op == "logical_not":
        return f"not_{node.args[0].name or host_noun(node.args[0])}"
    if node.op == "given":
        return f"has_{node.args[0].name}"
    if node.op == "shape":
        return f"{node.args[0].name}_shape"
    if node.op == "_same" and node.args[1].word:
        return f"is_{node.args[1].word.lower()}"
    primitive = PRIMITIVES.get(node.op)
    if isinstance(primitive, Host) and not primitive.notation and node.kind != "indexing":
        return node.op.lstrip("_")
    return _NOUNS.get(node.kind, "value")


def _is_extern(node: Node) -> bool:
    return isinstance(PRIMITIVES.get(node.op), ExternKernel)


def _is_plain_view(node: Node) -> bool:
    is_view = isinstance(PRIMITIVES.get(node.op), View)
    return is_view and not _is_extern(node) and node.args[0].is_tensor


def beneath_views(node: Node) -> Node:
    while _is_plain_view(node) and node.op != BROADCAST:
        node = node.args[0]
    return node


def _stored_dtype(node: Node) -> str:
    reduction = reduction_of(node)
    return reduction.dtype if reduction else _KIND_DTYPES.get(node.kind, "")
