"""A plan's host graph as C++ statements. Only the arm that a branch takes is computed."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mpsgen.catalogue.arguments import ATTRIBUTE_TYPES
from mpsgen.entries.model import Kernel
from mpsgen.entries.stages import ABSENT, RESULT, STAGE, KernelPlan, StageCall
from mpsgen.families import FAMILY_OF
from mpsgen.formula.expand import KERNEL_DTYPE
from mpsgen.formula.guards import arms_of, certain
from mpsgen.formula.nodes import Node
from mpsgen.formula.primitive import PRIMITIVES, Host, Pointwise, View, pointwise
from mpsgen.lowerings.infix import ATOM, Expression, c_condition, filled, literal, spelt, use_counts
from mpsgen.lowerings.naming import CPP_RESERVED, Namer

_TYPES = {
    "number": "int64_t",
    "condition": "bool",
    "ints": "mpsgen::Extents",
    "reals": "mpsgen::Reals",
    "string": "std::string",
    "dtype": "DataType",
    "tensors": "mpsgen::Views",
}
_NOUNS = {
    "number": "count",
    "condition": "flag",
    "ints": "sizes",
    "reals": "numbers",
    "string": "text",
    "dtype": "type",
}
# A value that is used twice gets a name once its text is longer than this.
_LONGEST_REPEATED = 30


def _type_of(node: Node) -> str:
    return "mpsgen::View" if node.is_tensor and node.kind != "tensors" else _TYPES[node.kind]


def _unnamed(value: Expression, block: list[str]) -> Expression:
    """A value that a block names only in its last line needs no name."""
    declared = block and re.fullmatch(rf"const \S+ {re.escape(value.text)} = (.*);", block[-1])
    if not declared:
        return value
    block.pop()
    return Expression(declared[1], ATOM if re.fullmatch(r"[\w:.]+\([^?]*\)", declared[1]) else 1)


class HostWriter:
    def __init__(
        self, kernel: Kernel, plan: KernelPlan, names: Mapping[str, str], runners: Mapping[str, str]
    ) -> None:
        self.plan = plan
        self.runners = runners
        self.names = names
        self.inputs = {tensor.name: tensor for tensor in kernel.inputs}
        self.declared = kernel.op.inputs
        self.attributes = {attr.name: attr for attr in kernel.attrs}
        self.namer = Namer(CPP_RESERVED | {"plan"})
        self.namer.taken |= set(names.values())
        self.uses = use_counts(*(node for each in plan.bindings.values() for node in each if node))
        self.written: ChainMap[Node, Expression] = ChainMap()
        self.headers: set[str] = set()

    @contextmanager
    def block(self) -> Iterator[None]:
        """What is named inside a block is unknown after it."""
        self.written = self.written.new_child()
        yield
        self.written = self.written.parents

    def write(self, root: Node, lines: list[str]) -> Expression:
        """An expression for the value. The statements that it needs are added to `lines`."""
        order = certain(root, self.written)
        read = {root}
        for node in order:
            # A shape is read from Paddle's tensor, whose memory may have been freed.
            if node.op not in ("shape", "given"):
                read.update(node.args[: len(node.args) - len(arms_of(node))])
        for node in order:
            if node.op == STAGE:
                self.add_stage(node, self.plan.calls[node], lines)
            elif node not in self.written and (node in read or not node.is_variable):
                self.written[node] = self.named(node, self.expression(node, lines), lines)
        return self.written[root]

    def named(self, node: Node, value: Expression, lines: list[str]) -> Expression:
        is_long = len(value.text) > _LONGEST_REPEATED
        # A view may add a stage, and so must be made only once.
        is_shared = self.uses[node] > 1 and (is_long or node.is_tensor) and node.op != ABSENT
        if value.text.isidentifier() or not (node in self.plan.names or is_shared):
            return value
        name = self.claim(node)
        lines.append(f"const {_type_of(node)} {name} = {value.text};")
        return Expression(name)

    def claim(self, node: Node) -> str:
        otherwise = f"{self.source_of(node)}_view" if node.is_tensor else _NOUNS[node.kind]
        wanted = self.plan.names.get(node, otherwise)
        return self.namer.claim(f"{wanted}_view" if wanted in self.names.values() else wanted)

    def source_of(self, node: Node) -> str:
        """The name of the first tensor that a view is made of."""
        while node.args and node.op != RESULT:
            node = next((arg for arg in node.args if arg.is_tensor), node.args[0])
        return "result" if node.op == RESULT else node.name

    def expression(self, node: Node, lines: list[str]) -> Expression:
        if node.is_variable:
            return self.variable(node)
        if node.op == ABSENT:
            return Expression("mpsgen::Absent()")
        if node.op == "word":
            return Expression(
                f"DataType::{node.word.upper()}"
                if node.kind == "dtype"
                else f'std::string("{node.word}")'
            )
        if node.is_constant:
            return literal(
                str(bool(node.value)).lower() if node.kind == "condition" else str(int(node.value))
            )
        if arms_of(node):
            return self.branches(node, lines)
        primitive = PRIMITIVES[node.op]
        if node.op in ("shape", "given"):
            args = [Expression(self.tensor(node.args[0], is_checked=node.op == "shape"))]
        else:
            args = [self.written[arg] for arg in node.args]
        if isinstance(primitive, Pointwise):
            return spelt(primitive.cpp, args)
        assert isinstance(primitive, Host | View)
        self.headers.add(f"{FAMILY_OF[node.op]}/family.h")
        return filled(primitive.cpp, primitive, args)

    def variable(self, node: Node) -> Expression:
        if node is KERNEL_DTYPE:
            return Expression("mpsgen::DataTypeOf<T>()")
        if node.is_tensor:
            tensor = self.tensor(node, is_checked=True)
            if node.name in self.inputs and self.inputs[node.name].accepts_float64:
                self.headers.add("runtime/float64_input.h")
                return Expression(f"mpsgen::InputWithoutFloat64({tensor}, &plan)")
            return Expression(f"plan.Input({tensor})")
        form = ATTRIBUTE_TYPES[self.attributes[node.name].type].host_cpp if node.is_host else "{}"
        return Expression(form.format(self.names[node.name]))

    def condition(self, root: Node, lines: list[str]) -> Expression:
        """As `write`, for a flag that may compare float attributes, as the GPU has them."""
        if root.is_host:
            return self.write(root, lines)
        if root.is_variable:
            is_scalar = self.attributes[root.name].type == "Scalar"
            name = self.names[root.name]
            return Expression(f"{name}.to<float>()" if is_scalar else f"static_cast<float>({name})")
        if root.is_constant:
            return Expression(f"static_cast<float>({c_condition(root, {}).text})")
        return spelt(pointwise(root.op).cpp, [self.condition(arg, lines) for arg in root.args])

    def tensor(self, node: Node, *, is_checked: bool) -> str:
        """Paddle's own tensor: an input, or after * an output."""
        name = self.names[node.name]
        if node.name not in self.inputs:
            return f"*{name}"
        is_optional = self.inputs[node.name].is_optional
        return f'mpsgen::Given({name}, "{node.name}")' if is_optional and is_checked else name

    def dtype_of_input(self, name: str) -> str:
        """The dtype of the caller's tensor, which its gradient or its updated value must have.

        It may differ from the kernel's dtype, and from the one that the entry states.
        """
        stated = next(each.dtype for each in self.declared if each.name == name)
        otherwise = f"DataType::{stated.upper()}" if stated else "mpsgen::DataTypeOf<T>()"
        if name not in self.inputs or self.inputs[name].is_list:
            return otherwise
        tensor = self.names[name]
        if self.inputs[name].is_optional:
            return f"{tensor} ? {tensor}->dtype() : {otherwise}"
        return f"{tensor}.dtype()"

    def branches(self, node: Node, lines: list[str]) -> Expression:
        flag = self.written[node.args[0]]
        blocks: list[list[str]] = []
        values = []
        for arm in arms_of(node):
            blocks.append([])
            with self.block():
                values.append(_unnamed(self.write(arm, blocks[-1]), blocks[-1]))
        if not any(blocks):
            operator = {"logical_and": "{0} && {1}", "logical_or": "{0} || {1}"}
            return spelt(operator.get(node.op, "{0} ? {1} : {2}"), [flag, *values])
        name = self.claim(node)
        taken, *other = (
            [*block, f"{name} = {value.text};"] for block, value in zip(blocks, values, strict=True)
        )
        if other:
            lines += [
                f"{_type_of(node)} {name};",
                f"if ({flag.text}) {{",
                *taken,
                "} else {",
                *other[0],
                "}",
            ]
        else:
            goes_on = name if node.op == "logical_and" else f"!{name}"
            lines += [f"bool {name} = {flag.text};", f"if ({goes_on}) {{", *taken, "}"]
        return Expression(name)

    def add_stage(self, node: Node, call: StageCall, lines: list[str]) -> None:
        def listed(nodes: tuple[Node, ...]) -> str:
            return "{" + ", ".join(self.written[each].text for each in nodes) + "}"

        stage = self.namer.claim("stage")
        arguments = [
            self.runners[call.stage.title],
            self.written[call.dtype].text,
            listed(call.operands),
        ]
        if call.attributes:
            arguments.append(listed(call.attributes))
        lines.append(f"mpsgen::Stage& {stage} = plan.Add({', '.join(arguments)});")
        if call.rows:
            along = [self.written[each].text for each in call.rows[:2]]
            if call.rows[2:]:
                along.append(listed(call.rows[2:]))
            lines.append(f"{stage}.Along({', '.join(along)});")
        self.written[node] = Expression(stage)
        if not call.results:
            return
        for result, dtype, is_per_row in zip(
            call.results, call.result_dtypes, call.stage.is_per_row, strict=True
        ):
            stored = f"DataType::{dtype.upper()}" if dtype else f"{stage}.number()"
            wanted = self.plan.names.get(result, "result")
            name = self.namer.claim(f"{wanted}_view" if wanted in self.names.values() else wanted)
            method = "RowResult" if is_per_row else "Result"
            lines.append(f"const mpsgen::View {name} = {stage}.{method}({stored});")
            self.written[result] = Expression(name)
