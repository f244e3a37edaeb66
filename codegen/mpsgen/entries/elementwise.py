"""The formulas of an elementwise entry: each result depends on one element of each input.

They stay pointwise, with broadcasting left implicit, so that `verify` can evaluate them in mpmath.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mpsgen.catalogue.records import Gradient, Op
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import Domain
from mpsgen.entries import gradient_kernel, rules
from mpsgen.entries.elementwise_plan import with_plan
from mpsgen.entries.model import Kernel, Output
from mpsgen.entries.scopes import Reader, Scope
from mpsgen.formula.calls import CHOOSE, UNKNOWN, apply, as_complex, substitute
from mpsgen.formula.gradient import differentiate
from mpsgen.formula.nodes import ELEMENT_KINDS, Formula, Node, rebuild, walk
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


def _without_branches(formula: Formula) -> Formula:
    """All values have one shape here, so `a if flag else b` is a `where`."""
    if not formula.uses(CHOOSE):
        return formula
    changed = rebuild(
        formula.root,
        lambda node, args: apply("where" if node.op == CHOOSE else node.op, args) if args else node,
    )
    names = {changed[node]: name for node, name in formula.names.items() if node in changed}
    spans = {changed[node]: span for node, span in formula.spans.items() if node in changed}
    return Formula(changed[formula.root], names, spans)


def pointwise_only(reader: Reader, formula: Formula, text: Text) -> Formula:
    """Reports a mistake if another formula of an elementwise entry is not pointwise."""
    for node in walk(formula.root):
        if not _is_pointwise(node):
            message = "the op is elementwise, and so must this be"
            reader.problems.append(
                rules.problem_at(
                    node, formula, text, message, "use only functions of single elements"
                )
            )
            return Formula(UNKNOWN)
    return _without_branches(formula)


def made_explicit(
    reader: Reader, formulas: Mapping[str, Formula], domain: Domain
) -> dict[str, Formula]:
    return {name: _without_branches(formula) for name, formula in formulas.items()}


def forward(
    reader: Reader, signature: Kernel, written: Mapping[Domain, Mapping[str, Formula]]
) -> Kernel:
    formulas = {domain: _without_branches(each["out"]) for domain, each in written.items()}
    output = Output("out", formulas, written=next(iter(formulas.values())))
    return with_plan(replace(signature, outputs=(output,)))


def gradient(reader: Reader, grad: Gradient, forward: Kernel) -> Kernel | None:
    signature = gradient_kernel.gradient_signature(
        reader, grad, forward, not forward.dtype_attribute
    )
    if not signature:
        return None
    outputs = []
    for name in (tensor.name for tensor in reader.op.inputs if tensor.name in grad.of):
        formulas = {
            domain: _derivative(
                reader,
                grad,
                name,
                forward.outputs[0].formulas[domain],
                gradient_kernel.scope_of(signature, grad, domain),
                domain,
            )
            for domain in gradient_kernel.domains_of(signature)
        }
        outputs.append(Output(f"d{name}", formulas, of=name, written=next(iter(formulas.values()))))
    return with_plan(replace(signature, outputs=tuple(outputs)))


def _derivative(
    reader: Reader, grad: Gradient, name: str, formula: Formula, scope: Scope, domain: Domain
) -> Formula:
    kind = reader.scope(domain)[name].kind
    if text := gradient_kernel.stated_formulas(grad, domain).get(name):
        stated = pointwise_only(reader, reader.parse(text, scope, kind), text)
        reader.problems.extend(rules.formula_problems(stated, text, domain, reader.op, True))
        return stated
    derived = differentiate(formula, name)
    if kind == "complex":
        derived = replace(derived, root=as_complex(derived.root))
    if "out" in scope:
        derived = Formula(substitute(derived.root, {formula.root: scope["out"]})[derived.root])
    gradient_kernel.check_is_given(reader, grad, derived.variables(), scope)
    return derived
