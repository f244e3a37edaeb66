"""The plan of an elementwise kernel. Nothing needs cutting: each output is one stage."""

from __future__ import annotations

from dataclasses import replace

from mpsgen.entries.model import Kernel, Output
from mpsgen.entries.scopes import IS_0D_FLAG, attribute_scope
from mpsgen.entries.stages import STAGE, KernelPlan, OutputBinding, Stage, StageCall
from mpsgen.formula.calls import call
from mpsgen.formula.expand import KERNEL_DTYPE, common_shape
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.nodes import Level, Node, constant, operation, word


def with_plan(kernel: Kernel) -> Kernel:
    calls: dict[Node, StageCall] = {}
    bindings: dict[str, OutputBinding] = {}
    for output in kernel.outputs:
        stage = _stage(kernel, output)
        operands = next(iter(stage.inputs.values()))
        attributes = tuple(
            _is_0d(operands) if node is IS_0D_FLAG else node for node in stage.attributes
        )
        arguments = (KERNEL_DTYPE, *operands, *attributes)
        node = operation(STAGE, arguments, "tensors", Level.TENSOR, stage.title)
        calls[node] = StageCall(
            stage,
            KERNEL_DTYPE,
            operands,
            tuple(operand.name for operand in operands),
            attributes,
            rows=(),
            results=(),
            result_dtypes=(),
            declined=(),
        )
        bindings[output.name] = OutputBinding(node, _output_dtype(kernel, output))
    domains = tuple(kernel.outputs[0].formulas)
    return replace(kernel, plans=(KernelPlan(domains, calls, bindings, names={}, hints={}),))


def _stage(kernel: Kernel, output: Output) -> Stage:
    used = output.variables()
    # Paddle frees a forward input that a gradient needs only for its shape.
    inputs = [name for name in kernel.tensors if not kernel.is_gradient or name in {*used, DOUT}]
    attributes = (*attribute_scope(kernel.attrs).values(), IS_0D_FLAG)
    suffix = output.name.title().replace("_", "") if len(kernel.outputs) > 1 else ""
    return Stage(
        title=kernel.function.removesuffix("Kernel") + suffix,
        inputs={
            domain: tuple(kernel.tensors[name][domain] for name in inputs)
            for domain in output.formulas
        },
        attributes=tuple(node for node in attributes if node.name in used),
        formulas={domain: (formula,) for domain, formula in output.formulas.items()},
        sums=kernel.is_gradient and len(kernel.op.inputs) > 1,
        converts=bool(kernel.dtype_attribute),
    )


def _is_0d(operands: tuple[Node, ...]) -> Node:
    shape = common_shape(call("shape", operand) for operand in operands)
    return call("equal", call("len", shape), constant(0))


def _output_dtype(kernel: Kernel, output: Output) -> Node:
    if kernel.dtype_attribute:
        return attribute_scope(kernel.attrs)[kernel.dtype_attribute]
    dtype = kernel.other_dtype({domain: each.root.kind for domain, each in output.formulas.items()})
    return word(dtype, "dtype") if dtype else KERNEL_DTYPE
