"""The body of a kernel function: it plans its stages in a LaunchPlan, and then runs them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from contextlib import nullcontext

from mpsgen.emit.body import Body
from mpsgen.emit.host import HostWriter
from mpsgen.entries.model import Kernel, Output
from mpsgen.entries.stages import STAGE, KernelPlan, StageCall
from mpsgen.entries.subnormals import factor_attributes
from mpsgen.formula.expand import KERNEL_DTYPE
from mpsgen.formula.nodes import Node
from mpsgen.lowerings import Lowering, lowered


def body(kernel: Kernel, names: Mapping[str, str], lowering: Lowering) -> Body:
    # This header includes the rest of the lowering's runtime, and LaunchPlan.
    found = Body(headers={f"{lowering}/copy.h"})
    lines = found.statements
    if source := _reshaped_input(kernel):
        lines.append("// In place, Paddle has already given the tensor its new shape.")
        lines.append(f"if ({names[f'*{kernel.outputs[0].name}']} == &{names[source]}) return;")
    lines.append(
        f'mpsgen::LaunchPlan plan("{kernel.name}", dev_ctx, mpsgen::k{lowering.title()}s);'
    )
    lines += _argument_checks(kernel, names)
    bodies = [_plan_lines(kernel, plan, names, lowering, found) for plan in kernel.plans]
    if len(bodies) == 1:
        lines += bodies[0]
    else:
        is_real = "mpsgen::DataTypeOf<T>() != DataType::COMPLEX64"
        lines += [f"if ({is_real}) {{", *bodies[0], "} else {", *bodies[1], "}"]
    lines.append("plan.Run();")
    return found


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
    source = views[0].args[0]
    return next(
        (
            each.name
            for each in kernel.inputs
            if each.is_plain and each.name == source.name and source.is_variable
        ),
        None,
    )


def _plan_lines(
    kernel: Kernel, plan: KernelPlan, names: Mapping[str, str], lowering: Lowering, found: Body
) -> list[str]:
    distinct = {call.stage.title: call for call in plan.calls.values()}
    runners = {title: _runner(call, lowering, found) for title, call in distinct.items()}
    writer = HostWriter(kernel, plan, _with_bool_attributes(kernel, names), runners)
    lines: list[str] = []
    if kernel.declines:
        flag = writer.condition(kernel.declines, lines).text
        lines.append(
            f'if ({flag}) mpsgen::Decline("{kernel.name}", "its entry declines this call");'
        )
    lists = {each.name for each in kernel.results if each.is_list}

    def condition_of(output: Output) -> Node | str:
        # A gradient that nobody wants may depend on an input that is absent.
        may_be_null = kernel.is_gradient and output.name not in lists
        return output.when or (names[f"*{output.name}"] if may_be_null else "")

    groups = [list(each) for _, each in itertools.groupby(_in_order(kernel, plan), condition_of)]
    for index, outputs in enumerate(groups):
        writer.write_shared(groups[index:], lines)
        condition = condition_of(outputs[0])
        flag = condition if isinstance(condition, str) else writer.test(condition, lines).text
        block: list[str] = []
        otherwise: list[str] = []
        with writer.block(outputs[0].when) if flag else nullcontext():
            for output in outputs:
                _bind_output(writer, kernel, plan, output, block)
                otherwise += _reservation(kernel, output, names)
        if otherwise:
            block += ["} else {", *otherwise]
        lines += [f"if ({flag}) {{", *block, "}"] if flag else block
    found.headers |= writer.headers
    return lines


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


def _reservation(kernel: Kernel, output: Output, names: Mapping[str, str]) -> list[str]:
    """An output that the gradient takes needs memory, even where its `when` does not hold."""
    if not (output.when and kernel.op.grad and output.name in kernel.op.grad.takes):
        return []
    result = next(each for each in kernel.results if each.name == output.name)
    if result.updates or result.is_list:
        return []
    dtype = f"DataType::{result.dtype.upper()}" if result.dtype else "mpsgen::DataTypeOf<T>()"
    return [f"plan.Reserve({names[f'*{output.name}']}, {dtype});"]


def _bind_output(
    writer: HostWriter, kernel: Kernel, plan: KernelPlan, output: Output, lines: list[str]
) -> None:
    view, dtype = plan.bindings[output.name]
    value = writer.write(view, lines).text
    updated = next(each.updates for each in kernel.results if each.name == output.name)
    if dtype and not updated:
        stored = writer.write(dtype, lines).text
    else:
        stored = writer.dtype_of_input(updated or str(output.of))
    arguments = [writer.names[f"*{output.name}"], value]
    # A stage that writes an output directly gives it the stage's dtype by default.
    if not (view.op == STAGE and dtype is KERNEL_DTYPE):
        arguments.append(stored)
    method = "CastOutput" if view.op == STAGE and kernel.dtype_attribute else "Output"
    lines.append(f"plan.{method}({', '.join(arguments)});")


def _runner(call: StageCall, lowering: Lowering, found: Body) -> str:
    """Defines the stage in the file, and returns the function that launches it."""
    runner = found.add_stage(lowered(call.stage, lowering), lowering) if call.stage.formulas else ""
    if not call.declined:
        return runner
    title = call.stage.title
    lines = [
        f"if (launch.domain() == mpsgen::Domain::k{domain.title()}) "
        f'mpsgen::Decline(launch.kernel, "its formula does not work on {domain} dtypes");'
        for domain in call.declined
    ]
    if runner:
        lines.append(f"{runner}(launch);")
    found.definitions.append(
        "\n".join([f"void {title}(const mpsgen::LaunchArgs& launch) {{", *lines, "}\n"])
    )
    return title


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
