"""What every gradient kernel has, whichever way its formulas are found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mpsgen.catalogue.records import Gradient
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import DTYPES, FLOAT_DOMAINS, Domain
from mpsgen.entries.model import IS_0D, Kernel
from mpsgen.entries.scopes import Reader, Scope, attribute_scope
from mpsgen.errors import quoted
from mpsgen.formula.calls import UNKNOWN
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.nodes import Formula, Node, variable


def gradient_signature(
    reader: Reader, grad: Gradient, forward: Kernel, has_floats: bool
) -> Kernel | None:
    """The kernel, but for its outputs."""
    results = {output.name: output.formulas for output in forward.outputs}
    first = results[grad.output]
    domains = [
        d for d in reader.domains if d in FLOAT_DOMAINS and first[d].root.kind != "condition"
    ]
    if not domains or not has_floats:
        if not reader.op.is_fused:
            message = "only an op from floats to floats has a gradient"
            reader.problems.append(grad.source.problem(message, "remove 'grad'"))
        return None
    if "complex" not in domains:
        remedy = "add complex64 to 'dtypes', or remove 'complex_formula'"
        for text in grad.complex_formulas.values():
            reader.problems.append(text.problem("no dtype would use this formula", remedy))
    tensors = {
        name: forward.tensors.get(name)
        or {
            domain: variable(name, results.get(name, first)[domain].root.kind) for domain in domains
        }
        for name in (*grad.takes, DOUT)
    }
    return replace(
        forward,
        name=grad.name,
        function=grad.kernel or forward.function.removesuffix("Kernel") + "GradKernel",
        header=grad.header,
        tensors=tensors,
        attrs=(
            *(attr for name in grad.attrs for attr in reader.op.attrs if attr.name == name),
            *grad.extra,
        ),
        outputs=(),
        dtypes=tuple(name for name in forward.dtypes if DTYPES[name].domain in domains),
        requires=_requirement(reader, grad),
        plans=(),
        declines=None,
    )


def _requirement(reader: Reader, grad: Gradient) -> Formula | None:
    tests = []
    for attr in grad.extra:
        if attr.form == "flag":
            tests.append(attr.name if attr.default else f"not {attr.name}")
        elif attr.form == "integer":
            tests.append(f"{attr.name} == {attr.default}")
    return (
        reader.parse(Text.of(" and ".join(tests)), attribute_scope(grad.extra)) if tests else None
    )


def scope_of(kernel: Kernel, grad: Gradient, domain: Domain) -> Scope:
    tensors = {name: each[domain] for name, each in kernel.tensors.items()}
    return tensors | attribute_scope(attr for attr in kernel.attrs if attr not in grad.extra)


def stated_formulas(grad: Gradient, domain: Domain) -> Mapping[str, Text]:
    return {**grad.formulas, **(grad.complex_formulas if domain == "complex" else {})}


def parse_stated(reader: Reader, grad: Gradient, text: Text, scope: Scope, of: Node) -> Formula:
    """The gradient by one input. A text that serves several assigns each by name, as `dx`."""
    if text not in grad.joint_formulas:
        return reader.parse(text, scope, of.kind)
    formula = reader.parse_named(text, scope, [f"d{name}" for name in grad.of])[f"d{of.name}"]
    reader.require(formula, text, of.kind)
    return formula


def check_is_given(reader: Reader, grad: Gradient, needed: Iterable[str], scope: Scope) -> None:
    if missing := sorted(set(needed) - {*scope, IS_0D, UNKNOWN.name}):
        message = f"the derived gradient needs {quoted(missing[0])}, which its kernel does not get"
        remedy = f"state it under 'grad' as 'formula', in terms of {', '.join(scope)}"
        reader.problems.append(grad.source.problem(message, remedy))
