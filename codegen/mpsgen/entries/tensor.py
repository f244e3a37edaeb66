"""Kernels whose values have shapes of their own. They are planned as stages."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce

from mpsgen.catalogue.records import Gradient
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import FLOAT_DOMAINS, Domain, domain_of
from mpsgen.entries import gradient_kernel, rules
from mpsgen.entries.elementwise import has_plain_arguments
from mpsgen.entries.fusion import reduction_of
from mpsgen.entries.model import Kernel, Output
from mpsgen.entries.planner import Planner, beneath_views
from mpsgen.entries.scopes import IS_0D_FLAG, Reader, Scope
from mpsgen.entries.stages import KernelPlan
from mpsgen.formula.calls import CHOOSE, apply, as_complex, call, rewrite
from mpsgen.formula.expand import KERNEL_DTYPE, Expander, has_rank_0
from mpsgen.formula.gradient import DOUT, NoAdjoint, UsedTwice, differentiate_tensor
from mpsgen.formula.nodes import Formula, Kind, Node, truth, variable, walk, word
from mpsgen.formula.primitive import PRIMITIVES, Composite, Pointwise


def _reduces_one_axis(node: Node) -> bool:
    primitive = PRIMITIVES.get(node.op)
    if not (isinstance(primitive, Composite) and primitive.broadcasts):
        return False
    axes, keep = node.args[1:]
    return (
        axes.op == "_list" and [arg.is_variable for arg in axes.args] == [True] and keep.equals(1)
    )


def _broadcasts_implicitly(reader: Reader, formula: Formula) -> bool:
    """Whether it is elementwise but for `reduce_sum(x, axis)` or `reduce_max(x, axis)`.

    Then, as in an elementwise formula, every value has the inputs' common shape.
    """
    plain = (
        isinstance(PRIMITIVES[node.op], Pointwise)
        or node.op in (CHOOSE, "_list")
        or _reduces_one_axis(node)
        for node in formula.operations()
    )
    return has_plain_arguments(reader.op) and not formula.is_explicit and all(plain)


def _make_explicit(formula: Formula, tensors: Iterable[Node], broadcasts: bool) -> Formula:
    shapes = [call("shape", tensor) for tensor in tensors if tensor.kind != "tensors"]
    common = call("_common_shape", *shapes)

    def make(name: str, *args: Node) -> Node:
        if broadcasts and isinstance(PRIMITIVES[name], Composite):
            args = (call("broadcast", args[0], common), *args[1:])
        return apply(name, *args)

    named = replace(formula, names={**formula.names, IS_0D_FLAG: IS_0D_FLAG.name})
    found = rewrite(named, make, {IS_0D_FLAG: has_rank_0(common)})
    return replace(found, root=call("broadcast", found.root, common)) if broadcasts else found


def made_explicit(
    reader: Reader, formulas: Mapping[str, Formula], domain: Domain
) -> dict[str, Formula]:
    """With all that the entry leaves unsaid: broadcasting, `is_0d`, and the outputs' dtypes."""
    scope = reader.scope(domain)
    inputs = [scope[tensor.name] for tensor in reader.op.inputs if not tensor.is_optional]
    used = set().union(*(formula.variables() for formula in formulas.values()))
    # A dtype attribute that the formula does not use is the result's.
    unused = [scope[a.name] for a in reader.op.attrs if a.form == "dtype" and a.name not in used]
    found: dict[str, Formula] = {}
    for output in reader.op.written_outputs:
        formula = _make_explicit(
            formulas[output.name], inputs, _broadcasts_implicitly(reader, formulas[output.name])
        )
        dtype = word(output.dtype, "dtype") if output.dtype else None
        if not found and unused:
            dtype = dtype or unused[0]
        found[output.name] = (
            replace(formula, root=call("cast", formula.root, dtype)) if dtype else formula
        )
    return found


def _alike(domains: Iterable[Domain]) -> list[list[Domain]]:
    """Real dtypes share their formulas, and so one plan. Complex ones have their own."""
    groups: dict[bool, list[Domain]] = {}
    for domain in domains:
        groups.setdefault(domain == "complex", []).append(domain)
    return list(groups.values())


def _title(kernel: Kernel, domains: list[Domain]) -> str:
    return kernel.function.removesuffix("Kernel") + ("Complex" if "complex" in domains else "")


def _dtype(expander: Expander, root: Node, domains: list[Domain]) -> Node:
    if root.kind == "complex" or (root.kind == "number" and "complex" in domains):
        return word("complex64" if root.kind == "complex" else "float32", "dtype")
    return (
        word("bool", "dtype") if root.kind == "condition" else expander.dtype(root) or KERNEL_DTYPE
    )


def forward(
    reader: Reader, signature: Kernel, written: Mapping[Domain, Mapping[str, Formula]]
) -> Kernel:
    full = {domain: made_explicit(reader, each, domain) for domain, each in written.items()}
    plans, declines = [], reader.op.declines
    conditions = {
        each.name: host_value(reader, each.when, "when", "condition") if each.when else None
        for each in reader.op.written_outputs
    }
    for domains in _alike(reader.domains):
        expander = Expander()
        roots = {name: expander.expand(formula) for name, formula in full[domains[0]].items()}
        outputs = {name: (root, _dtype(expander, root, domains)) for name, root in roots.items()}
        plans.append(
            Planner(expander, _title(signature, domains), domains).plan(outputs, conditions)
        )
    return replace(
        signature,
        plans=tuple(plans),
        declines=host_value(reader, declines, "declines", "condition") if declines else None,
        outputs=tuple(
            Output(
                each.name,
                {domain: formulas[each.name] for domain, formulas in full.items()},
                written=written[reader.domains[0]][each.name],
                when=conditions[each.name],
            )
            for each in reader.op.written_outputs
        ),
    )


def host_value(reader: Reader, text: Text, key: str, kind: Kind | None = None) -> Node:
    """The formula under a key that the host must know before anything runs."""
    formula = reader.parse(text, reader.scope(reader.domains[0]), kind)
    is_known = formula.root.is_host
    remedy = "use shapes, given(name), and bool, int and string attributes"
    if key == "declines":
        # It may also compare a float attribute with a number.
        on_gpu = [node for node in formula.operations() if not node.is_host]
        is_known = not formula.root.is_tensor and all(map(rules.only_compares, on_gpu))
        remedy = "use shapes, given(name) and attributes; a float attribute can only be compared"
    if not is_known or IS_0D_FLAG.name in formula.variables():
        message = f"'{key}' must be known before the kernel runs"
        reader.problems.append(text.problem(message, remedy))
        return formula.root
    return Expander().expand(formula)


def _gradient_declines(forward: Kernel, gradient: Kernel, wanted: list[str]) -> Node | None:
    """The op's `declines`, over what the gradient's kernel is given.

    An input that the kernel lacks has the shape of its gradient. A condition that needs more than
    that is left out; `verify` then checks that the gradient is right on those calls.
    """
    if not forward.declines:
        return None
    given = {*gradient.tensors, *(attr.name for attr in gradient.attrs), KERNEL_DTYPE.name}
    lists = {each.name for each in forward.inputs if each.is_list}
    # With several gradients, Paddle may pass a null pointer for any of them.
    by_gradient = set(wanted) - given - lists if len(wanted) == 1 else set()
    shapes = {
        call("shape", tensor): call("shape", variable(f"*d{name}"))
        for name in by_gradient
        for tensor in forward.tensors[name].values()
    }
    known = given | {f"*d{name}" for name in by_gradient}
    conditions = (rewrite(Formula(each), apply, shapes) for each in _alternatives(forward.declines))
    usable = [each.root for each in conditions if each.variables() <= known]
    return reduce(partial(call, "logical_or"), usable) if usable else None


def _alternatives(condition: Node) -> list[Node]:
    if condition.op != "logical_or":
        return [condition]
    return [each for arg in condition.args for each in _alternatives(arg)]


def gradient(reader: Reader, grad: Gradient, forward: Kernel) -> Kernel | None:
    dtype = forward.plans[0].bindings[grad.output].dtype
    has_floats = not (dtype and dtype.op == "word" and domain_of(dtype.word) not in FLOAT_DOMAINS)
    signature = gradient_kernel.gradient_signature(reader, grad, forward, has_floats)
    if not signature:
        return None
    wanted = [tensor.name for tensor in reader.op.inputs if tensor.name in grad.of]
    try:
        found = {
            d: _Gradients(reader, grad, forward, signature, d) for d in signature.tensors[DOUT]
        }
        roots = {d: {name: each.root(name) for name in wanted} for d, each in found.items()}
    except UsedTwice:
        message = "a list of tensors has a gradient only if the formula joins it exactly once"
        reader.problems.append(grad.source.problem(message, "leave it out of 'grad', with 'of'"))
        return None
    except NoAdjoint as lacking:
        reader.lacks_adjoint = str(lacking)
        if not reader.op.is_fused or grad.source is not reader.op.sources["op"]:
            remedy = "state it under 'grad' as 'formula', or leave that input out with 'of'"
            message = f"{lacking} has no gradient to derive one from"
            reader.problems.append(grad.source.problem(message, remedy))
        return None
    first = next(iter(found.values()))
    outputs = tuple(
        Output(
            f"d{name}",
            {d: Formula(each[name]) for d, each in roots.items()},
            of=name,
            written=first.written.get(name),
        )
        for name in wanted
    )
    return replace(
        signature,
        outputs=outputs,
        plans=tuple(found[d].plan(roots[d]) for d in found),
        declines=_gradient_declines(forward, signature, wanted),
    )


class _Gradients:
    """The gradient kernel's formulas, in one domain."""

    def __init__(
        self, reader: Reader, grad: Gradient, forward: Kernel, signature: Kernel, domain: Domain
    ) -> None:
        self.reader = reader
        self.grad = grad
        self.signature = signature
        self.domain = domain
        self.scope: Scope = gradient_kernel.scope_of(signature, grad, domain)
        self.written: dict[str, Formula] = {}
        first = forward.outputs[0].written
        self.broadcasts = bool(first and _broadcasts_implicitly(reader, first))
        self.expander = Expander()
        results = {o.name: self.expander.expand(o.formulas[domain]) for o in forward.outputs}
        self.result = results[grad.output]
        values = {"out": results[forward.outputs[0].name], **results, DOUT: self.result}
        # The forward value behind each tensor of the kernel that is not an input.
        self.saved = {
            self.scope[name]: values[name] for name in signature.tensors if name in values
        }

    def known(self, tensor: Node) -> Node:
        return self.expander.call("_known", tensor, self.expander.shape(self.saved[tensor]))

    def root(self, name: str) -> Node:
        wanted = self.reader.scope(self.domain)[name]
        if text := gradient_kernel.stated_formulas(self.grad, self.domain).get(name):
            return self.stated(wanted, text)
        dout = self.scope[DOUT]
        # Nobody asks for the gradient of an input that is absent.
        result = self.expander.rewrite(self.result, {call("given", wanted): truth(True)})
        derived = differentiate_tensor(self.expander, result, wanted, self.known(dout))
        if wanted.kind == "complex":
            derived = as_complex(derived)
        if _values_read(derived) <= self.scope.keys():
            # A saved output has been rounded, so it is used only where it must be.
            return derived
        saved = {
            value.args[0] if value.op == "cast" else value: self.known(tensor)
            for tensor, value in self.saved.items()
            if tensor is not dout
        }
        return self.expander.rewrite(derived, saved)

    def stated(self, wanted: Node, text: Text) -> Node:
        reader = self.reader
        known = len(reader.problems)
        formula = self.written[wanted.name] = gradient_kernel.parse_stated(
            reader, self.grad, text, self.scope, wanted
        )
        rules.check_formula(reader, formula, text, self.domain)
        if len(reader.problems) > known:
            return self.scope[DOUT]
        broadcasts = self.broadcasts and _broadcasts_implicitly(reader, formula)
        root = self.expander.expand(_make_explicit(formula, [self.scope[DOUT]], broadcasts))
        root = self.expander.rewrite(root, {tensor: self.known(tensor) for tensor in self.saved})
        if wanted.kind == "tensors":
            return root
        return self.expander.rule(
            "sum_to(broadcast(root, shape(x)), shape(x))", {"root": root, "x": wanted}
        )

    def is_reshape_of(self, name: str) -> bool:
        """Whether the op does nothing but give that input another shape."""
        return (
            self.result.op == "reshape"
            and self.result.args[0] is self.reader.scope(self.domain)[name]
            and _dtype(self.expander, self.result, [self.domain]) is KERNEL_DTYPE
        )

    def may_share(self, name: str, root: Node) -> bool:
        """Whether to compute a gradient in one stage with others, which saves passes over rows.

        Paddle may ask for those others alone, so it must not need an input that is then absent.
        """
        nodes = list(walk(beneath_views(root)))
        is_there = any(each.name == name and not each.is_optional for each in self.signature.inputs)
        is_safe = is_there or not any(node.is_variable and node.name == name for node in nodes)
        return is_safe and any(map(reduction_of, nodes))

    def plan(self, roots: Mapping[str, Node]) -> KernelPlan:
        # The shape of an input that the kernel lacks is that of a saved output, or of its gradient.
        shape_sources = {
            self.expander.shape(value): call("shape", tensor)
            for tensor, value in self.saved.items()
            if not Formula(self.expander.shape(value)).variables() <= self.scope.keys()
        }
        # In the old IR, the gradient of a reshape gets a placeholder (XShape) for its input,
        # with another shape and dtype.
        reshaped = {name for name in roots if self.is_reshape_of(name)}
        for name in (roots.keys() - self.scope.keys()) | reshaped:
            shape = call("shape", self.reader.scope(self.domain)[name])
            shape_sources.setdefault(shape, call("shape", variable(f"*d{name}")))
        planner = Planner(
            self.expander, _title(self.signature, [self.domain]), [self.domain], shape_sources
        )
        outputs = {
            f"d{name}": (root, KERNEL_DTYPE if name in reshaped else None)
            for name, root in roots.items()
        }
        conditions = {
            f"d{name}": None if self.may_share(name, root) else name for name, root in roots.items()
        }
        plan = planner.plan(outputs, conditions)
        for name, binding in plan.bindings.items():
            needed = Formula(binding.view).variables() - {KERNEL_DTYPE.name, f"*{name}"}
            gradient_kernel.check_is_given(
                self.reader, self.grad, (n.removeprefix("*d") for n in needed), self.scope
            )
        return plan


def _values_read(root: Node) -> set[str]:
    """The tensors whose elements it needs, and not only their shapes."""
    on_host = {node for node in walk(root) if node.is_host}
    return {node.name for node in walk(root, skip=on_host) if node.is_variable}
