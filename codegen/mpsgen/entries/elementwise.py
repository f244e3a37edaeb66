"""The kernels of an elementwise entry: each result depends on one element of each input.

Its formulas stay pointwise, with broadcasting left implicit, so that `verify` can evaluate them in
mpmath. Nothing needs cutting: each output is one stage, for real and complex dtypes alike. That
stage writes through the output's strides, and sums the gradient of a broadcast itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mpsgen.catalogue.records import Gradient, Op
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import Domain
from mpsgen.entries import gradient_kernel, rules
from mpsgen.entries.model import Kernel, Output
from mpsgen.entries.scopes import IS_0D_FLAG, Reader, attribute_scope
from mpsgen.entries.stages import KernelPlan, OutputBinding, Stage, StageCall
from mpsgen.formula.calls import CHOOSE, UNKNOWN, as_complex, call, rewrite, without_branch
from mpsgen.formula.expand import KERNEL_DTYPE, common_shape, has_rank_0
from mpsgen.formula.gradient import DOUT, differentiate
from mpsgen.formula.nodes import ELEMENT_KINDS, Formula, Node, walk, word
from mpsgen.formula.primitive import PRIMITIVES, Pointwise


def _is_pointwise(node: Node) -> bool:
    is_plain = not node.args or isinstance(PRIMITIVES[node.op], Pointwise) or node.op == CHOOSE
    return is_plain and node.kind in (*ELEMENT_KINDS, "unknown")


def has_plain_arguments(op: Op) -> bool:
    return (
        bool(op.inputs)
        and not (op.declares_outputs or op.declines)
        and all(tensor.is_plain for tensor in op.inputs)
    )


def is_elementwise(op: Op, formulas: Iterable[Formula]) -> bool:
    has_plain_attributes = all(
        attr.form not in ("list", "reals", "string") and not attr.role for attr in op.attrs
    )
    nodes = walk(*(formula.root for formula in formulas))
    return has_plain_arguments(op) and has_plain_attributes and all(map(_is_pointwise, nodes))


def pointwise_only(reader: Reader, formula: Formula, text: Text) -> Formula:
    """Reports a mistake if another formula of an elementwise entry is not pointwise."""
    for node in walk(formula.root):
        if not _is_pointwise(node):
            message = "the op is elementwise, and so must this be"
            remedy = "use only functions of single elements"
            reader.problems.append(rules.problem_at(node, formula, text, message, remedy))
            return Formula(UNKNOWN)
    return rewrite(formula, without_branch)


def made_explicit(
    reader: Reader, formulas: Mapping[str, Formula], domain: Domain
) -> dict[str, Formula]:
    return {name: rewrite(formula, without_branch) for name, formula in formulas.items()}


def forward(
    reader: Reader, signature: Kernel, written: Mapping[Domain, Mapping[str, Formula]]
) -> Kernel:
    formulas = {domain: rewrite(each["out"], without_branch) for domain, each in written.items()}
    output = Output("out", formulas, written=next(iter(formulas.values())))
    return _with_plan(replace(signature, outputs=(output,)))


def gradient(reader: Reader, grad: Gradient, forward: Kernel) -> Kernel | None:
    signature = gradient_kernel.gradient_signature(
        reader, grad, forward, not forward.dtype_attribute
    )
    if not signature:
        return None
    outputs = []
    for name in (tensor.name for tensor in reader.op.inputs if tensor.name in grad.of):
        formulas = {
            domain: _derivative(reader, grad, signature, forward.outputs[0], name, domain)
            for domain in signature.tensors[DOUT]
        }
        outputs.append(Output(f"d{name}", formulas, of=name, written=next(iter(formulas.values()))))
    return _with_plan(replace(signature, outputs=tuple(outputs)))


def _derivative(
    reader: Reader, grad: Gradient, signature: Kernel, out: Output, name: str, domain: Domain
) -> Formula:
    formula, scope = out.formulas[domain], gradient_kernel.scope_of(signature, grad, domain)
    wanted = reader.scope(domain)[name]
    if text := gradient_kernel.stated_formulas(grad, domain).get(name):
        stated = gradient_kernel.parse_stated(reader, grad, text, scope, wanted)
        stated = pointwise_only(reader, stated, text)
        rules.check_formula(reader, stated, text, domain)
        return stated
    derived = differentiate(formula, name)
    if wanted.kind == "complex":
        derived = replace(derived, root=as_complex(derived.root))
    if "out" in scope:
        derived = rewrite(Formula(derived.root), replacements={formula.root: scope["out"]})
    gradient_kernel.check_is_given(reader, grad, derived.variables(), scope)
    return derived


def _with_plan(kernel: Kernel) -> Kernel:
    calls: dict[Node, StageCall] = {}
    bindings: dict[str, OutputBinding] = {}
    for output in kernel.outputs:
        stage = _stage(kernel, output)
        operands = next(iter(stage.inputs.values()))
        is_0d = has_rank_0(common_shape(call("shape", operand) for operand in operands))
        attributes = tuple(is_0d if node is IS_0D_FLAG else node for node in stage.attributes)
        names = tuple(operand.name for operand in operands)
        stage_call = StageCall(stage, KERNEL_DTYPE, operands, names, attributes)
        calls[stage_call.node] = stage_call
        bindings[output.name] = OutputBinding(stage_call.node, _output_dtype(kernel, output))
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


def _output_dtype(kernel: Kernel, output: Output) -> Node:
    if kernel.dtype_attribute:
        return attribute_scope(kernel.attrs)[kernel.dtype_attribute]
    dtype = kernel.other_dtype({domain: each.root.kind for domain, each in output.formulas.items()})
    return word(dtype, "dtype") if dtype else KERNEL_DTYPE
