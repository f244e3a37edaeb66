"""The body of an elementwise kernel: one Call for each output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from mpsgen.dtypes import DTYPES, FLOAT_DOMAINS, Domain
from mpsgen.emit.body import Body
from mpsgen.entries.guard_attributes import guard_attributes
from mpsgen.entries.model import IS_0D, Kernel, Output
from mpsgen.entries.stages import Stage
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.lower import integer_divisors, lower
from mpsgen.formula.nodes import Kind, walk
from mpsgen.lowerings import Lowering, target


def stage_for(kernel: Kernel, output: Output, lowering: Lowering) -> Stage:
    """Lowered, with only the arguments that it needs."""
    lowered = {d: lower(formula, d, target(lowering)) for d, formula in output.formulas.items()}
    nodes = walk(*(formula.root for formula in lowered.values()))
    used = {node.name: node for node in nodes if node.is_variable}
    # Paddle frees a forward input that a gradient needs only for its shape.
    inputs = [name for name in kernel.tensors if not kernel.is_gradient or name in {*used, DOUT}]
    attributes = (*(attr.name for attr in kernel.attrs), IS_0D)
    suffix = output.name.title().replace("_", "") if len(kernel.outputs) > 1 else ""
    return Stage(
        title=kernel.function.removesuffix("Kernel") + suffix,
        inputs={
            domain: tuple(kernel.tensors[name][domain] for name in inputs) for domain in lowered
        },
        attributes=tuple(used[name] for name in dict.fromkeys(attributes) if name in used),
        formulas={domain: (formula,) for domain, formula in lowered.items()},
        sums=kernel.is_gradient and len(kernel.op.inputs) > 1,
        converts=bool(kernel.dtype_attribute),
    )


def divisors_of(output: Output) -> set[str]:
    integers = (each for domain, each in output.formulas.items() if domain not in FLOAT_DOMAINS)
    return {
        node.name for formula in integers for node in integer_divisors(formula) if node.is_tensor
    }


def body(kernel: Kernel, names: Mapping[str, str], lowering: Lowering) -> Body:
    found = Body(headers={f"{lowering}/run.h"})
    # Paddle may give `dx` the memory of `dout`, so it comes last.
    for output in reversed(kernel.outputs):
        stage = stage_for(kernel, output, lowering)
        statements = [
            f'mpsgen::Call call("{kernel.name}", dev_ctx, mpsgen::DataTypeOf<T>());',
            *_describe_call(kernel, output, stage, names),
            found.add_stage(stage, lowering, "call").run,
        ]
        if kernel.is_gradient:
            statements = [f"if ({names[f'*{output.name}']}) {{", *statements, "}"]
        found.statements += statements
    return found


def _describe_call(
    kernel: Kernel, output: Output, stage: Stage, names: Mapping[str, str]
) -> Iterator[str]:
    inputs = [node.name for node in next(iter(stage.inputs.values()))]
    divisors = divisors_of(output)
    for name in inputs:
        yield f"call.{'Divisor' if name in divisors else 'Input'}({names[name]});"
    is_0d = " && ".join(f"{names[name]}.dims().size() == 0" for name in inputs)
    guards = guard_attributes(kernel)
    for node in stage.attributes:
        method = "GuardAttribute" if node.name in guards else "Attribute"
        yield f"call.{method}({is_0d if node.name == IS_0D else names[node.name]});"
    out = names[f"*{output.name}"]
    if kernel.dtype_attribute:
        yield f"call.CastOutput({out}, {names[kernel.dtype_attribute]});"
    elif dtype := output_dtype(kernel, output):
        yield f"call.Output({out}, DataType::{dtype});"
    else:
        yield f"call.Output({out});"


def output_dtype(kernel: Kernel, output: Output) -> str | None:
    if kernel.dtype_attribute:
        return "UNDEFINED"
    return other_dtype(kernel, {domain: each.root.kind for domain, each in output.formulas.items()})


def other_dtype(kernel: Kernel, kinds: Mapping[Domain, Kind]) -> str | None:
    """The dtype of a tensor, as Paddle spells it, unless it is the kernel's own."""
    found = {name: kernel.dtype_of(kinds[DTYPES[name].domain], name) for name in kernel.dtypes}
    return next((dtype.upper() for own, dtype in found.items() if dtype != own), None)
