"""`Op` records to entries: parse every formula, derive the gradients, and collect all mistakes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from mpsgen import paths
from mpsgen.catalogue.loader import MAX_PROBLEMS, read_ops
from mpsgen.catalogue.records import Accuracy, Attribute, Gradient, Op, Region
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import DTYPES, FLOAT_DOMAINS, Domain
from mpsgen.errors import CatalogueError, MpsgenError, Problem, did_you_mean, quoted
from mpsgen.formula import lint, rules
from mpsgen.formula.calls import UNKNOWN, as_complex, kind_mistake
from mpsgen.formula.gradient import DOUT, differentiate
from mpsgen.formula.model import IS_0D, Contract, Entry, Kernel, Output
from mpsgen.formula.nodes import Formula, Kind, Node, substitute, variable
from mpsgen.formula.parser import parse

Scope = dict[str, Node]


def load(
    defs: str | PathLike[str] | None = None, names: Iterable[str] | None = None
) -> list[Entry]:
    """The named entries (default: all) of a catalogue (default: the built-in one)."""
    problems: list[Problem] = []
    entries = []
    for op in read_ops(Path(defs or paths.CATALOGUE), problems):
        if len(problems) <= MAX_PROBLEMS:
            entries.append(compile_op(op, problems))
    by_name = {entry.name: entry for entry in entries}
    for entry in entries:
        if entry.gradient and (twin := by_name.get(entry.gradient.name)):
            message = f"{quoted(twin.name)} is already the gradient of {quoted(entry.name)}"
            problems.append(twin.op.sources["op"].problem(message, "rename or remove this entry"))
    if problems:
        raise CatalogueError(problems)
    return select(entries, names)


def select(entries: list[Entry], names: Iterable[str] | None) -> list[Entry]:
    by_name = {kernel.name: entry for entry in entries for kernel in entry.kernels}
    wanted = [names] if isinstance(names, str) else list(names or ())
    for name in wanted:
        if name not in by_name:
            choices = [entry.name for entry in entries]
            remedy = did_you_mean(name, choices, "'mpsgen list' shows the catalogue")
            raise MpsgenError(f"the catalogue has no op {quoted(name)}\n  help: {remedy}")
    chosen = {by_name[name].name for name in wanted}
    return [entry for entry in entries if not chosen or entry.name in chosen]


def compile_op(op: Op, problems: list[Problem]) -> Entry:
    return _Compiler(op, problems).entry()


class _Compiler:
    def __init__(self, op: Op, problems: list[Problem]) -> None:
        self.op = op
        self.problems = problems
        self.domains = list(dict.fromkeys(DTYPES[name].domain for name in op.dtypes))

    def entry(self) -> Entry:
        op = self.op
        formulas = {
            domain: self.kernel_formula(op.formula, self.scope(domain), domain)
            for domain in self.domains
        }
        requires = None
        if op.requires:
            requires = self.parse(op.requires, _attributes(op.attrs), "condition")
            self.problems.extend(rules.requirement_problems(requires, op.requires))
        forward = Kernel(
            name=op.name,
            function=op.kernel or f"Fused{op.name.title().replace('_', '')}Kernel",
            header=op.header,
            tensors={
                tensor.name: {domain: self.scope(domain)[tensor.name] for domain in self.domains}
                for tensor in op.inputs
            },
            attrs=op.attrs,
            outputs=(Output("out", formulas),),
            dtypes=op.dtypes,
            requires=requires,
            op=op,
        )
        exact = {
            domain: self.kernel_formula(op.exact, self.scope(domain), domain, formula.root.kind)
            if op.exact and domain == "float"
            else formula
            for domain, formula in formulas.items()
        }
        return Entry(
            op=op,
            forward=forward,
            gradient=self.gradient(op.grad, forward) if op.grad else None,
            exact=exact,
            contract=self.contract(op.accuracy, op.differs),
            gradient_contract=self.contract(op.grad.accuracy, op.grad.differs, DOUT)
            if op.grad
            else None,
            undefined=self.regions(op.undefined),
            warnings=(*lint.warnings(formulas["float"], op.formula),)
            if "float" in formulas
            else (),
        )

    def scope(self, domain: Domain, *more: str) -> Scope:
        element: Kind = "complex" if domain == "complex" else "number"
        tensors = {
            tensor.name: variable(tensor.name, "condition" if tensor.is_condition else element)
            for tensor in self.op.inputs
        }
        extras = {name: variable(name) for name in more}
        return tensors | _attributes(self.op.attrs) | {IS_0D: variable(IS_0D, "condition")} | extras

    def parse(self, text: Text, scope: Mapping[str, Node], kind: Kind | None = None) -> Formula:
        try:
            formula = parse(text, scope)
        except CatalogueError as error:
            self.problems.extend(error.problems)
            return Formula(UNKNOWN)
        if kind and kind != "unknown" and (mistake := kind_mistake(formula.root.kind, kind)):
            self.problems.append(text.problem(*mistake))
        return formula

    def kernel_formula(
        self, text: Text, scope: Scope, domain: Domain, kind: Kind | None = None
    ) -> Formula:
        formula = self.parse(text, scope, kind)
        self.problems.extend(rules.formula_problems(formula, text, domain, self.op))
        return formula

    def regions(self, regions: Iterable[Region], *more: str) -> tuple[tuple[Region, Formula], ...]:
        scope = self.scope("float", "out", *more)
        return tuple((region, self.parse(region.where, scope, "condition")) for region in regions)

    def contract(self, accuracy: Accuracy, differs: Iterable[Region], *more: str) -> Contract:
        scope = self.scope("float", "out", *more)
        scale = self.parse(accuracy.scale, scope, "number") if accuracy.scale else None
        return Contract(accuracy, scale, self.regions(differs, *more))

    def gradient(self, grad: Gradient, forward: Kernel) -> Kernel | None:
        formulas = forward.outputs[0].formulas
        domains = [
            d for d in self.domains if d in FLOAT_DOMAINS and formulas[d].root.kind != "condition"
        ]
        if not domains or forward.dtype_attribute:
            if not self.op.is_fused:
                message = "only an op from floats to floats has a gradient"
                self.problems.append(grad.source.problem(message, "remove 'grad'"))
            return None
        if "complex" not in domains:
            remedy = "add complex64 to 'dtypes', or remove 'complex_formula'"
            for text in grad.complex_formulas.values():
                self.problems.append(text.problem("no dtype would use this formula", remedy))
        attrs = tuple(attr for attr in self.op.attrs if attr.name in grad.attrs)
        tensors = {
            name: forward.tensors.get(name)
            or {domain: variable(name, formulas[domain].root.kind) for domain in domains}
            for name in (*grad.takes, DOUT)
        }
        scopes = {
            domain: {name: each[domain] for name, each in tensors.items()} | _attributes(attrs)
            for domain in domains
        }
        outputs = tuple(
            Output(
                f"d{tensor.name}",
                {d: self.derivative(grad, tensor.name, formulas[d], scopes[d], d) for d in domains},
                of=tensor.name,
            )
            for tensor in self.op.inputs
            if tensor.name in grad.of
        )
        requires = None
        if grad.legacy_axis:
            attrs = (*attrs, Attribute("axis", "int", -1, grad.source))
            requires = self.parse(Text.of("axis == -1"), {"axis": variable("axis")})
        return replace(
            forward,
            name=f"{forward.name}_grad",
            function=grad.kernel or forward.function.removesuffix("Kernel") + "GradKernel",
            header=grad.header,
            tensors=tensors,
            attrs=attrs,
            outputs=outputs,
            dtypes=tuple(name for name in forward.dtypes if DTYPES[name].domain in domains),
            requires=requires,
        )

    def derivative(
        self, grad: Gradient, name: str, formula: Formula, scope: Scope, domain: Domain
    ) -> Formula:
        kind = self.scope(domain)[name].kind
        stated = {**grad.formulas, **(grad.complex_formulas if domain == "complex" else {})}
        if name in stated:
            return self.kernel_formula(stated[name], scope, domain, kind)
        derived = differentiate(formula, name)
        if kind == "complex":
            derived = replace(derived, root=as_complex(derived.root))
        if "out" in scope:
            derived = Formula(substitute(derived.root, {formula.root: scope["out"]})[derived.root])
        if missing := sorted(derived.variables() - {*scope, IS_0D, UNKNOWN.name}):
            message = (
                f"the derived gradient needs {quoted(missing[0])}, which its kernel does not get"
            )
            remedy = f"state it under 'grad' as 'formula', in terms of {', '.join(scope)}"
            self.problems.append(grad.source.problem(message, remedy))
        return derived


def _attributes(attrs: Iterable[Attribute]) -> Scope:
    return {
        attr.name: variable(attr.name, "condition" if attr.type == "bool" else "number")
        for attr in attrs
        if attr.type != "DataType"
    }
