"""The body of a kernel function: it plans its stages in a LaunchPlan, and then runs them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from itertools import groupby

from mpsgen.emit.host import HostWriter, dtype_cpp
from mpsgen.entries.model import Kernel, Output
from mpsgen.entries.stages import STAGE, KernelPlan, StageCall
from mpsgen.entries.subnormals import factor_attributes
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.expand import KERNEL_DTYPE
from mpsgen.formula.nodes import Node
from mpsgen.lowerings import Lowering, lowered
from mpsgen.lowerings.graph import builder
from mpsgen.lowerings.shader import source

_EMITTERS = {"graph": builder.emit, "shader": source.emit}


class Body:
    """A kernel function's statements, with the definitions and headers that they need."""

    def __init__(self, kernel: Kernel, names: Mapping[str, str], lowering: Lowering) -> None:
        self.kernel = kernel
        self.names = names
        self.lowering = lowering
        self.results = {each.name: each for each in kernel.results}
        # The graphs or shaders, which precede the kernel function in an unnamed namespace.
        self.definitions: list[str] = []
        # This header includes the rest of the lowering's runtime, and LaunchPlan.
        self.headers = {f"{lowering}/copy.h"}
        self.statements = list(self._statements())

    def _statements(self) -> Iterator[str]:
        kernel, names = self.kernel, self.names
        if reshaped := _reshaped_input(kernel):
            yield "// In place, Paddle has already given the tensor its new shape."
            yield f"if ({self._pointer(kernel.outputs[0])} == &{names[reshaped]}) return;"
        preferred = f"mpsgen::k{self.lowering.title()}s"
        yield f'mpsgen::LaunchPlan plan("{kernel.name}", dev_ctx, {preferred});'
        yield from _argument_checks(kernel, names)
        first, *others = map(self._plan_lines, kernel.plans)
        if others:
            is_real = "mpsgen::DataTypeOf<T>() != DataType::COMPLEX64"
            first = [f"if ({is_real}) {{", *first, "} else {", *others[0], "}"]
        yield from first
        yield "plan.Run();"

    def _pointer(self, output: Output) -> str:
        return self.names[f"*{output.name}"]

    def _plan_lines(self, plan: KernelPlan) -> list[str]:
        kernel = self.kernel
        distinct = {call.stage.title: call for call in plan.calls.values()}
        runners = {title: self._runner(call) for title, call in distinct.items()}
        writer = HostWriter(kernel, plan, _with_bool_attributes(kernel, self.names), runners)
        lines: list[str] = []
        if kernel.declines:
            flag = writer.condition(kernel.declines, lines).text
            lines.append(
                f'if ({flag}) mpsgen::Decline("{kernel.name}", "its entry declines this call");'
            )
        groups = [list(each) for _, each in groupby(_in_order(kernel, plan), self._condition)]
        for index, outputs in enumerate(groups):
            writer.write_shared(groups[index:], lines)
            condition = self._condition(outputs[0])
            flag = condition if isinstance(condition, str) else writer.test(condition, lines).text
            block: list[str] = []
            with writer.block(outputs[0].when) if flag else nullcontext():
                # Outputs that the host chooses may share a stage in one arm.
                chosen = [[each] for each in outputs if plan.bindings[each.name].view.op == CHOOSE]
                for first in range(len(chosen) - 1):
                    writer.write_shared(chosen[first:], block)
                for output in outputs:
                    self._bind_output(writer, output, block)
            if otherwise := list(self._reservations(outputs)):
                block += ["} else {", *otherwise]
            lines += [f"if ({flag}) {{", *block, "}"] if flag else block
        self.headers |= writer.headers
        return lines

    def _condition(self, output: Output) -> Node | str:
        """A gradient that nobody wants may depend on an input that is absent."""
        may_be_null = self.kernel.is_gradient and not self.results[output.name].is_list
        return output.when or (self._pointer(output) if may_be_null else "")

    def _reservations(self, outputs: list[Output]) -> Iterator[str]:
        """An output that the gradient takes needs memory, even where its `when` does not hold."""
        taken = self.kernel.op.grad.takes if self.kernel.op.grad else ()
        for output in outputs:
            result = self.results[output.name]
            if output.when and output.name in taken and not (result.updates or result.is_list):
                yield f"plan.Reserve({self._pointer(output)}, {dtype_cpp(result.dtype)});"

    def _bind_output(self, writer: HostWriter, output: Output, lines: list[str]) -> None:
        view, dtype = writer.plan.bindings[output.name]
        call = writer.plan.calls.get(view)
        if call and call.stage.only_sums:
            dout = writer.write(call.operands[0], lines).text
            runner = writer.runners[call.stage.title]
            lines.append(f"plan.OutputSummed<T>({self._pointer(output)}, {runner}, {dout});")
            return
        arguments = [self._pointer(output), writer.write(view, lines).text]
        updated = self.results[output.name].updates
        if updated or not dtype:
            arguments.append(writer.dtype_of_input(updated or str(output.of)))
        # A stage that writes an output directly gives it the stage's dtype by default.
        elif view.op != STAGE or dtype is not KERNEL_DTYPE:
            arguments.append(writer.write(dtype, lines).text)
        method = "CastOutput" if view.op == STAGE and self.kernel.dtype_attribute else "Output"
        lines.append(f"plan.{method}({', '.join(arguments)});")

    def _runner(self, call: StageCall) -> str:
        """Defines the stage in the file, and returns the function that launches it."""
        lines = [
            f"if (launch.domain() == mpsgen::Domain::k{domain.title()}) "
            f'mpsgen::Decline(launch.kernel, "its formula does not work on {domain} dtypes");'
            for domain in call.declined
        ]
        if call.stage.formulas:
            code = _EMITTERS[self.lowering](lowered(call.stage, self.lowering))
            self.definitions.append(code.definitions)
            self.headers |= code.headers
            if not call.declined:
                return code.runner
            lines.append(f"{code.runner}(launch);")
        head = f"void {call.stage.title}(const mpsgen::LaunchArgs& launch) {{"
        self.definitions.append("\n".join([head, *lines, "}\n"]))
        return call.stage.title


def _argument_checks(kernel: Kernel, names: Mapping[str, str]) -> Iterator[str]:
    for attr in kernel.attrs:
        if attr.choices:
            listed = ", ".join(f'"{choice}"' for choice in attr.choices)
            yield f'mpsgen::CheckChoice("{attr.name}", {names[attr.name]}, {{{listed}}});'
    for name in factor_attributes(kernel):
        yield f'mpsgen::DeclineIfSubnormal<T>("{kernel.name}", {names[name]});'
    for name in sorted(kernel.integer_divisors()):
        check = f'mpsgen::CheckDivisor("{kernel.name}", {names[name]});'
        # An empty result divides nothing. Only an elementwise kernel knows its size by now.
        yield f"if ({names['*out']}->numel() > 0) {check}" if kernel.is_elementwise else check


def _with_bool_attributes(kernel: Kernel, names: Mapping[str, str]) -> Mapping[str, str]:
    """`names`, with the conversion that an elementwise kernel for bool applies to its numbers."""
    if not (kernel.is_elementwise and "bool" in kernel.dtypes):
        return names
    numbers = (attr.name for attr in kernel.attrs if attr.form in ("real", "integer"))
    return {**names, **{name: f"mpsgen::AttributeFor<T>({names[name]})" for name in numbers}}


def _reshaped_input(kernel: Kernel) -> str | None:
    """The input, if the kernel does nothing but give it another shape."""
    views = [each.view for plan in kernel.plans for each in plan.bindings.values()]
    if kernel.is_gradient or len(views) != 1 or views[0].op != "reshape":
        return None
    reshaped = views[0].args[0]
    plain = [each.name for each in kernel.inputs if each.is_plain]
    return reshaped.name if reshaped.is_variable and reshaped.name in plain else None


def _in_order(kernel: Kernel, plan: KernelPlan) -> list[Output]:
    """Only the last stage can write over an input. An optimizer's largest one must be that."""
    outputs = list(kernel.outputs)
    if kernel.is_elementwise:
        # Paddle may give `dx` the memory of `dout`.
        return outputs[::-1]
    if kernel.is_gradient or not kernel.op.outputs[0].updates:
        return outputs
    stages = plan.bindings[outputs[0].name].view.args
    return sorted(outputs, key=lambda output: plan.bindings[output.name].view.args == stages)


def output_dtype(kernel: Kernel, output: Output) -> str | None:
    """As a registration states it, unless it is the kernel's own."""
    dtypes = {plan.bindings[output.name].dtype for plan in kernel.plans}
    if dtypes == {None}:
        declared = (each.dtype for each in kernel.op.inputs if each.name == output.of)
        return next(declared).upper() or None
    if dtypes == {KERNEL_DTYPE}:
        return None
    first = next(iter(dtypes))
    return first.word.upper() if len(dtypes) == 1 and first and first.op == "word" else "UNDEFINED"
