"""A plan's host graph as C++ statements. Only the arm that a branch takes is computed."""

from __future__ import annotations

import re
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from mpsgen.catalogue.arguments import ATTRIBUTE_TYPES
from mpsgen.emit.placement import SafeFlags, Use, placed_here
from mpsgen.entries.model import Kernel, Output
from mpsgen.entries.planner import host_noun
from mpsgen.entries.stages import ABSENT, STAGE, KernelPlan, StageCall
from mpsgen.families import FAMILY_OF
from mpsgen.formula import guards
from mpsgen.formula.calls import CHOOSE, apply
from mpsgen.formula.expand import KERNEL_DTYPE
from mpsgen.formula.nodes import Formula, Level, Node, truth, variable, walk
from mpsgen.formula.primitive import PRIMITIVES, Host, Pointwise, View, pointwise
from mpsgen.lowerings import infix
from mpsgen.lowerings.infix import ATOM, Expression, use_counts
from mpsgen.lowerings.naming import CPP_RESERVED, Namer

_TYPES = {
    "number": "int64_t",
    "condition": "bool",
    "ints": "mpsgen::Extents",
    "reals": "mpsgen::Reals",
    "scalars": "mpsgen::Scalars",
    "indexing": "mpsgen::Indexing",
    "string": "std::string",
    "dtype": "DataType",
    "tensors": "mpsgen::Views",
}
# A value that is used twice gets a name once its text is longer than this.
_LONGEST_REPEATED = 30
# A longer condition gets a name too: it is hard to read, and clang-format is slow to wrap it.
_LONGEST_CONDITION = 200


def dtype_cpp(name: str) -> str:
    """An empty name stands for the kernel's own dtype."""
    return f"DataType::{name.upper()}" if name else "mpsgen::DataTypeOf<T>()"


def _type_of(node: Node) -> str:
    return "mpsgen::View" if node.is_tensor and node.kind != "tensors" else _TYPES[node.kind]


def _unnamed(value: Expression, block: list[str]) -> Expression:
    """A value that a block names only in its last line needs no name."""
    declared = block and re.fullmatch(rf"const \S+ {re.escape(value.text)} = (.*);", block[-1])
    if not declared:
        return value
    block.pop()
    return Expression(declared[1], ATOM if re.fullmatch(r"[\w:.]+\([^?]*\)", declared[1]) else 1)


def _as_test(flag: Expression) -> Expression:
    """A flag for a position where C++ converts to bool by itself."""
    cast = re.fullmatch(r"static_cast<bool>\((\w+)\)", flag.text)
    return Expression(cast[1]) if cast else flag


def _negated(flag: Expression) -> Expression:
    """In a block that decides part of a flag, what is left of it may be a negation already."""
    negation = re.fullmatch(r"!(\w+)", flag.text)
    return Expression(negation[1]) if negation else infix.fill("!{0}", [flag])


def _labelled(name: str, value: Expression) -> str:
    """An argument, with its parameter's name in a comment unless the text shows that already."""
    name = Namer().claim(name)
    is_evident = re.fullmatch(rf"{name}(_view)?|[\w:.<>]+\({name}\)", value.text)
    return value.text if is_evident else f"/*{name}=*/{value.text}"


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
        roots = [node for each in plan.bindings.values() for node in each if node]
        roots += [output.when for output in kernel.outputs if output.when]
        self.uses = use_counts(*roots)
        self.uses.update(roots)
        self.written: ChainMap[Node, Expression] = ChainMap()
        # The flags whose values are known in the current block.
        self.decided: dict[Node, bool] = {}
        self.safe_flags = SafeFlags({each.name for each in kernel.inputs if not each.is_optional})
        self.lazy_flags: set[Node] = set()
        self.headers: set[str] = set()

    @contextmanager
    def block(
        self, flag: Node | None = None, holds: bool = True, roots: Sequence[Node] = ()
    ) -> Iterator[None]:
        """A C++ block, entered if the flag has that value. Its variables and names end with it.

        If `roots` says what the block computes, only the uses inside it count.
        """
        outer = self.written, self.decided, self.namer, self.uses
        if roots:
            inside = walk(*roots, skip=self.written)
            self.uses = Counter([*roots, *(arg for node in inside for arg in node.args)])
        self.written = self.written.new_child()
        self.decided = self.decided | (guards.implied_by(flag, holds) if flag else {})
        self.namer = self.namer.copy()
        yield
        self.written, self.decided, self.namer, self.uses = outer

    def write(self, root: Node, lines: list[str]) -> Expression:
        """An expression for the value. The statements that it needs are added to `lines`."""
        if root in self.written:
            return self.written[root]
        placed = placed_here(
            [Use(root)], self.written, self.decided, self.plan.names, self.safe_flags
        )
        self.write_placed(placed, lines)
        self.forget({n for n, guard in placed.items() if guard != guards.ALWAYS} - self.lazy_flags)
        if root.is_tensor and self.uses[root] == 1:
            text = self.written.pop(root)
            return text if text in self.written.values() else _unnamed(text, lines)
        return self.written[root]

    def forget(self, guarded: set[Node]) -> None:
        """A later root may need these values, or flags that read them, where they are not set."""
        readers = [flag for flag in self.lazy_flags if guarded and guarded & set(walk(flag))]
        for node in (*guarded, *readers):
            for value in self.values_of(node):
                self.written.pop(value, None)

    def test(self, flag: Node, lines: list[str]) -> Expression:
        """As `write`, for the condition of an `if`."""
        return _as_test(self.write(flag, lines))

    def write_shared(self, groups: Sequence[Sequence[Output]], lines: list[str]) -> None:
        """Writes what the first group of outputs shares with later ones. Each group is a block."""
        uses = []
        for index, group in enumerate(groups):
            for output in group:
                roots = [node for node in self.plan.bindings[output.name] if node]
                uses += [Use(root, self.guard_of(output), index) for root in roots]
                if output.when:
                    uses.append(Use(output.when, guards.ALWAYS, output.when))
        placed = placed_here(uses, self.written, self.decided, self.plan.names, self.safe_flags)
        first = set(walk(*(use.node for use in uses if use.block == 0)))
        self.write_placed({node: placed[node] for node in placed if node in first}, lines)

    def guard_of(self, output: Output) -> guards.Guard:
        """The condition under which it is safe to plan the output."""
        if output.when:
            return guards.within(guards.ALWAYS, output.when, True)
        pointer = f"*{output.name}"
        is_optional = any(each.name == output.of and each.is_optional for each in self.declared)
        if is_optional or pointer in Formula(self.plan.bindings[output.name].view).variables():
            return guards.within(guards.ALWAYS, variable(pointer, "condition", Level.HOST), True)
        # Any other gradient can always be planned. LaunchPlan skips stages that no output needs.
        return guards.ALWAYS

    def values_of(self, node: Node) -> tuple[Node, ...]:
        """The node, or a stage and its results."""
        return (node, *self.plan.calls[node].results) if node.op == STAGE else (node,)

    def write_placed(self, placed: Mapping[Node, guards.Guard], lines: list[str]) -> None:
        tests = {
            node: guards.as_flag(guard)
            for node, guard in placed.items()
            if guard != guards.ALWAYS and not (node.is_host and node.kind == "condition")
        }
        test_uses = use_counts(*tests.values()) + Counter(tests.values())
        for node, guard in placed.items():
            if node in self.written:
                continue
            if node in tests:
                self.write_shared_flags(tests[node], test_uses, lines)
                self.write_guarded(node, tests[node], lines)
            elif guard != guards.ALWAYS:
                self.write_lazy_flag(node, lines)
            elif node.op == STAGE:
                self.add_stage(node, self.plan.calls[node], lines)
            else:
                self.written[node] = self.named(node, self.expression(node, lines), lines)

    def write_shared_flags(self, test: Node, uses: Counter[Node], lines: list[str]) -> None:
        """Guards are built from one another, so their common parts stay in scope for later ones."""
        for part in walk(test, skip=self.written):
            if part.op in ("logical_and", "logical_or") and uses[part] > 1:
                self.uses[part] += uses[part]
                (self.write if part in self.safe_flags else self.write_lazy_flag)(part, lines)

    def write_lazy_flag(self, flag: Node, lines: list[str]) -> None:
        """A lambda, since a guard for this flag would be one more flag that needs a guard."""
        name = self.claim(flag)
        block: list[str] = []
        with self.block(roots=[flag]):
            value = _unnamed(self.write(flag, block), block)
        lines += [f"const auto {name} = [&] {{", *block, f"return {value.text};", "};"]
        self.written[flag] = Expression(f"{name}()")
        self.lazy_flags.add(flag)

    def write_guarded(self, node: Node, flag: Node, lines: list[str]) -> None:
        """A variable that has the node's value wherever the flag holds."""
        self.uses.update(use_counts(flag))
        test = self.test(flag, lines)
        values = [value for value in self.values_of(node) if value.op != STAGE]
        names = {value: self.claim(value) for value in values}
        block: list[str] = []
        with self.block(flag, True, values):
            for value, name in names.items():
                text = _unnamed(self.write(value, block), block).text
                block.append(f"{name} = {text};")
        self.written[node] = Expression("")
        for value, name in names.items():
            self.written[value] = Expression(name)
            if _type_of(value) == "mpsgen::View":
                lines.append(f"mpsgen::View {name} = mpsgen::Absent();")
                self.written[apply(CHOOSE, flag, value, ABSENT)] = Expression(name)
            else:
                lines.append(f"{_type_of(value)} {name}{{}};")
        lines += [f"if ({test.text}) {{", *block, "}"]

    def named(self, node: Node, value: Expression, lines: list[str]) -> Expression:
        is_long = len(value.text) > _LONGEST_REPEATED
        # A view may add a stage, and so must be made only once.
        is_shared = self.uses[node] > 1 and (is_long or node.is_tensor) and bool(node.args)
        is_tangled = node.op in guards.LOGICAL and len(value.text) > _LONGEST_CONDITION
        needs_name = node in self.plan.names or node.kind == "indexing" or is_shared or is_tangled
        if value.text.isidentifier() or not needs_name:
            return value
        name = self.claim(node)
        lines.append(f"const {_type_of(node)} {name} = {value.text};")
        return Expression(name)

    def claim(self, node: Node) -> str:
        wanted = self.plan.names.get(node) or self.plan.hints.get(node) or host_noun(node)
        is_parameter = wanted in self.names.values()
        return self.namer.claim(f"{wanted}_view" if is_parameter and node.is_tensor else wanted)

    def expression(self, node: Node, lines: list[str]) -> Expression:
        if node.is_variable:
            return self.variable(node)
        if node is ABSENT:
            return Expression("mpsgen::Absent()")
        if node.op == "word":
            is_dtype = node.kind == "dtype"
            return Expression(dtype_cpp(node.word) if is_dtype else f'std::string("{node.word}")')
        if node.is_constant:
            return infix.c_literal(node, is_float=False)
        if guards.arms_of(node):
            return self.branches(node, lines)
        if node.op == "logical_not":
            flag, holds = guards.without_not(node, True)
            return self.write(flag, lines) if holds else _negated(self.test(flag, lines))
        primitive = PRIMITIVES[node.op]
        if node.op in ("shape", "given"):
            args = [Expression(self.tensor(node.args[0], is_checked=node.op == "shape"))]
        else:
            args = [self.written[arg] for arg in node.args]
        if isinstance(primitive, Pointwise):
            return infix.fill(primitive.cpp, args)
        assert isinstance(primitive, Host | View)
        self.headers.add(f"{FAMILY_OF[node.op]}/family.h")
        pairs = zip(primitive.with_parameters(node.args), args, strict=True)
        args = [
            Expression(_labelled(each.name, text))
            if each.type == "Flag" and arg.is_constant
            else text
            for (each, arg), text in pairs
        ]
        return infix.fill_named(primitive.cpp, primitive, args)

    def variable(self, node: Node) -> Expression:
        if node is KERNEL_DTYPE:
            return Expression("mpsgen::DataTypeOf<T>()")
        if node.kind == "condition" and node.name.startswith("*"):
            # Whether Paddle asks for that gradient.
            return Expression(f"static_cast<bool>({self.names[node.name]})")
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
            return Expression(f"static_cast<float>({infix.c_condition(root, {}).text})")
        return infix.fill(pointwise(root.op).cpp, [self.condition(arg, lines) for arg in root.args])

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
        otherwise = dtype_cpp(next(each.dtype for each in self.declared if each.name == name))
        if name not in self.inputs or self.inputs[name].is_list:
            return otherwise
        tensor = self.names[name]
        if self.inputs[name].is_optional:
            return f"{tensor} ? {tensor}->dtype() : {otherwise}"
        return f"{tensor}.dtype()"

    def branches(self, node: Node, lines: list[str]) -> Expression:
        flag, arms = node.args[0], guards.arms_of(node)
        holds = guards.value_of(flag, self.decided)
        if holds is not None:
            return self.write(arms.get(holds, truth(holds)), lines)
        test = _as_test(self.written[flag])
        # The name is claimed first, so that no variable in an arm hides it.
        unclaimed = self.namer.copy()
        name = self.claim(node)
        blocks: list[list[str]] = []
        values = []
        for holds, arm in arms.items():
            blocks.append([])
            with self.block(flag, holds, [arm]):
                values.append(_unnamed(self.write(arm, blocks[-1]), blocks[-1]))
        if not any(blocks):
            self.namer = unclaimed
            if len(arms) == 2:
                return infix.fill("{0} ? {1} : {2}", [test, *values])
            return infix.fill(pointwise(node.op).cpp, [test, _as_test(values[0])])
        taken, *other = (
            [*block, f"{name} = {value.text};"] for block, value in zip(blocks, values, strict=True)
        )
        if not other:
            goes_on = name if node.op == "logical_and" else f"!{name}"
            lines += [f"bool {name} = {self.written[flag].text};", f"if ({goes_on}) {{", *taken]
        elif not arms[False].args and not arms[False].is_variable:
            lines.append(f"{_type_of(node)} {name} = {values[1].text};")
            lines += [f"if ({test.text}) {{", *taken]
        else:
            lines += [f"{_type_of(node)} {name};", f"if ({test.text}) {{", *taken]
            lines += ["} else {", *other[0]]
        lines.append("}")
        return Expression(name)

    def add_stage(self, node: Node, call: StageCall, lines: list[str]) -> None:
        def listed(names: Sequence[str], nodes: Sequence[Node]) -> str:
            pairs = zip(names, nodes, strict=True)
            return f"{{{', '.join(_labelled(name, self.written[each]) for name, each in pairs)}}}"

        has_kernel_dtype = call.dtype is KERNEL_DTYPE
        arguments = [self.runners[call.stage.title]]
        if not has_kernel_dtype:
            arguments.append(self.written[call.dtype].text)
        arguments.append(listed(call.operand_names, call.operands))
        if call.attributes:
            arguments.append(listed([each.name for each in call.stage.attributes], call.attributes))
        added = f"plan.{'Add<T>' if has_kernel_dtype else 'Add'}({', '.join(arguments)})"
        if not call.results:
            # It writes one output directly, and only that output's plan.Output uses it.
            self.written[node] = Expression(added)
            return
        stage = self.namer.claim("stage")
        lines.append(f"mpsgen::Stage& {stage} = {added};")
        if call.rows:
            shape, axes, *config = (self.written[each].text for each in call.rows)
            more = f", {{{', '.join(config)}}}" if config else ""
            lines.append(f"{stage}.Along({shape}, {axes}{more});")
        if call.for_row_outputs:
            lines.append(f"{stage}.ForRowOutputs({{{', '.join(map(str, call.for_row_outputs))}}});")
        self.written[node] = Expression(stage)
        for result, dtype, is_per_row in zip(
            call.results, call.result_dtypes, call.stage.is_per_row, strict=True
        ):
            stored = dtype_cpp(dtype) if dtype else f"{stage}.number()"
            name = self.claim(result)
            method = "RowResult" if is_per_row else "Result"
            lines.append(f"const mpsgen::View {name} = {stage}.{method}({stored});")
            self.written[result] = Expression(name)
