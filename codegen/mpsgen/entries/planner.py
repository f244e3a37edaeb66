"""Cutting a tensor kernel into stages, and the host graph that joins them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mpsgen.dtypes import Domain, domain_of
from mpsgen.entries.fusion import BROADCAST, FusedGroup, Fusion, reduction_of
from mpsgen.entries.stages import ABSENT, RESULT, STAGE, KernelPlan, OutputBinding, Stage, StageCall
from mpsgen.formula import guards
from mpsgen.formula.calls import CHOOSE, apply, call
from mpsgen.formula.expand import KERNEL_DTYPE, Expander, fits, parts_of, same_shape
from mpsgen.formula.lower import serves
from mpsgen.formula.nodes import Formula, Level, Node, constant, operation, truth, variable, walk
from mpsgen.formula.primitive import PRIMITIVES, TYPES, ExternKernel, Host, View

_ANY_DOMAIN: tuple[Domain, ...] = ("float", "integer", "bool")
_ABSENT = operation(ABSENT, (), "number", Level.TENSOR)
_KIND_DTYPES = {"condition": "bool", "complex": "complex64"}


class Planner:
    """`stand_ins` says how a gradient's kernel learns a shape that the formula gives otherwise."""

    def __init__(
        self,
        expander: Expander,
        title: str,
        domains: Sequence[Domain],
        stand_ins: Mapping[Node, Node] | None = None,
    ) -> None:
        self.expander = expander
        self.fusion = Fusion(expander, domains)
        self.title = title
        self.domains = tuple(domains)
        self.stand_ins = stand_ins or {}
        self.calls: dict[Node, StageCall] = {}
        self.names: dict[Node, str] = {}
        self.views: dict[Node, Node] = {}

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
        for condition in dict.fromkeys(conditions.values()):
            self.share_stages([values[name] for name in values if conditions[name] == condition])
        bindings = {
            name: OutputBinding(self.view(values[name]), dtype and self.host(dtype))
            for name, (_, dtype) in outputs.items()
        }
        return KernelPlan(self.domains, self.calls, bindings, self.names)

    def share_stages(self, values: list[Node]) -> None:
        """Outputs that walk the same elements are computed together."""
        groups: dict[object, list[Node]] = {}
        for root in dict.fromkeys(map(_beneath_views, values)):
            if self.fusion.is_computed(root) and root not in self.views:
                anchor, is_per_row = self.fusion.chosen_reduction(root)
                walked = self.expander.shape(anchor.args[0] if anchor and is_per_row else root)
                rule = anchor and reduction_of(anchor)
                rows = (
                    self.fusion.rows_of(anchor) if anchor and rule and rule.shares_stage else anchor
                )
                key = self.fusion.arithmetic(root), frozenset(parts_of(walked)), rows
                groups.setdefault(key, []).append(root)
        for roots in groups.values():
            region = self.fusion.region(roots, self.fusion.chosen_reduction(roots[0])[0])
            waits_for_itself = any(node in roots for node in walk(*region.operands))
            if len(roots) > 1 and not waits_for_itself and not self.views.keys() & roots:
                self.add_stage(roots)

    def host(self, node: Node) -> Node:
        """A host value, over the tensors that the kernel has."""
        if node.kind == "ints":
            for shape, stand_in in self.stand_ins.items():
                if same_shape(node, shape):
                    return stand_in
        if node.op in ("shape", "given") or not node.args:
            return node
        args = (self.view(arg) if arg.is_tensor else self.host(arg) for arg in node.args)
        return self.named(apply(node.op, tuple(args)), node)

    def view(self, node: Node) -> Node:
        """A tensor, as something that the host can hold."""
        if node in self.views:
            return self.views[node]
        if self.fusion.is_computed(node):
            self.add_stage([node])
        elif node.is_variable or node.op == "_known":
            self.views[node] = self.view(node.args[0]) if node.args else node
        else:
            takes_tensor = [not TYPES[each.type].is_host for each in PRIMITIVES[node.op].parameters]
            pairs = zip(takes_tensor, node.args, strict=True)
            args = tuple(
                self.view(arg) if is_tensor else self.host(arg) for is_tensor, arg in pairs
            )
            self.views[node] = self.named(apply(node.op, args), node)
        return self.views[node]

    def named(self, planned: Node, node: Node) -> Node:
        if node in self.expander.names:
            self.names.setdefault(planned, self.expander.names[node])
        return planned

    def guarded(self, value: Node, guard: guards.Guard, otherwise: Node) -> Node:
        if guard == guards.ALWAYS or (value.is_variable and not value.is_tensor):
            return value
        if not guard:
            return otherwise
        return apply(CHOOSE, (self.host(guards.as_flag(guard)), value, otherwise))

    def blanks(self, region: FusedGroup) -> list[Node]:
        """Operands for the shapes that no real operand is sure to give."""
        always = (node for node, guard in region.operands.items() if guard == guards.ALWAYS)
        covered = [part for node in always for part in parts_of(self.expander.shape(node))]
        found = [
            self.guarded(call(BROADCAST, _ABSENT, self.host(shape)), guard, _ABSENT)
            for shape, guard in region.shapes.items()
            if not fits(shape, covered)
        ]
        return found if found or region.operands else [_ABSENT]

    def add_stage(self, roots: list[Node]) -> None:
        anchor = self.fusion.chosen_reduction(roots[0])[0]
        region = self.fusion.region(roots, anchor)
        blanks = self.blanks(region)
        operands = (
            *(self.guarded(self.view(n), guard, _ABSENT) for n, guard in region.operands.items()),
            *blanks,
        )
        attributes = tuple(
            self.guarded(self.host(n), guard, truth(True) if n.kind == "condition" else constant(1))
            for n, guard in region.attributes.items()
        )
        rows = (self.expander.shape(anchor.args[0]), *anchor.args[1:]) if anchor else ()
        rows = tuple(map(self.host, rows))
        dtype = self.host(self.fusion.arithmetic(roots[0]) or KERNEL_DTYPE)

        title = f"{self.title}Stage{len(self.calls) + 1}"
        stage, declined = self.stage(title, roots, region, dtype, len(blanks))
        node = operation(
            STAGE, (dtype, *operands, *attributes, *rows), "tensors", Level.TENSOR, title
        )
        results = tuple(
            self.named(operation(RESULT, (node,), root.kind, Level.TENSOR, str(index)), root)
            for index, root in enumerate(roots)
        )
        dtypes = tuple(map(_stored_dtype, roots))
        self.calls[node] = StageCall(
            stage, dtype, operands, attributes, rows, results, dtypes, declined
        )
        self.views.update(zip(roots, results, strict=True))

    def stage(
        self, title: str, roots: list[Node], region: FusedGroup, dtype: Node, blanks: int
    ) -> tuple[Stage, tuple[Domain, ...]]:
        """The region over variables of its own, and the domains that it must decline."""
        inner: dict[Node, Node] = {}
        taken: set[str] = set()

        def stand_in(node: Node, level: Level, otherwise: str) -> Node:
            name = self.name_of(node) or otherwise
            while name in taken:
                name += "_"
            taken.add(name)
            return inner.setdefault(node, variable(name, node.kind, level))

        inputs = [stand_in(node, Level.TENSOR, "operand") for node in region.operands]
        inputs += [variable(f"<blank {index}>", "condition") for index in range(blanks)]
        attributes = tuple(
            stand_in(node, Level.UNIFORM, host_noun(node)) for node in region.attributes
        )
        for node in region.inside:
            if node.op == BROADCAST:
                inner[node] = inner[node.args[0]]
            elif reduction_of(node):
                inner[node] = apply(node.op, (inner[node.args[0]],))
            else:
                args = tuple(inner[arg] for arg in node.args)
                inner[node] = (
                    apply("where" if node.op == CHOOSE else node.op, args) if args else node
                )
        names = {
            inner[n]: self.expander.names[n] for n in region.inside if n in self.expander.names
        }
        formulas = tuple(Formula(inner[root], names) for root in roots)

        possible = self.domains if dtype is KERNEL_DTYPE else _ANY_DOMAIN
        if dtype.op == "word":
            possible = (domain_of(dtype.word),)
        served = [d for d in possible if all(serves(node, d) for node in region.inside)]
        stage = Stage(
            title=title,
            inputs=dict.fromkeys(served, tuple(inputs)),
            attributes=attributes,
            formulas=dict.fromkeys(served, formulas),
            is_per_row=tuple(self.fusion.chosen_reduction(root)[1] for root in roots),
            converts=True,
        )
        return stage, tuple(domain for domain in possible if domain not in served)

    def name_of(self, node: Node) -> str:
        """Its own name, or that of what it is a view of."""
        while node not in self.expander.names and _is_plain_view(node):
            node = node.args[0]
        anchor = reduction_of(node)
        return (
            self.expander.names.get(node)
            or node.name
            or (anchor.noun if anchor else node.op.lstrip("_") if node.is_tensor else "")
        )


def host_noun(node: Node) -> str:
    """A name for a host value that its author left without one."""
    if node.op == "given":
        return f"has_{node.args[0].name}"
    if node.op == "_same" and node.args[1].word:
        return f"is_{node.args[1].word.lower()}"
    primitive = PRIMITIVES.get(node.op)
    if isinstance(primitive, Host) and not primitive.notation:
        return node.op.lstrip("_")
    return "flag" if node.kind == "condition" else "count"


def _is_plain_view(node: Node) -> bool:
    primitive = PRIMITIVES.get(node.op)
    return (
        isinstance(primitive, View)
        and not isinstance(primitive, ExternKernel)
        and node.args[0].is_tensor
    )


def _beneath_views(node: Node) -> Node:
    while _is_plain_view(node) and node.op != BROADCAST:
        node = node.args[0]
    return node


def _stored_dtype(node: Node) -> str:
    anchor = reduction_of(node)
    return anchor.dtype if anchor else _KIND_DTYPES.get(node.kind, "")
