"""`Op` records to entries: parse every formula, derive the gradients, and collect all mistakes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mpsgen.catalogue.loader import MAX_PROBLEMS, Defs, read_ops
from mpsgen.catalogue.records import Accuracy, Op, Region
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import Domain
from mpsgen.entries import elementwise, rules, shapes, sizes, tensor
from mpsgen.entries.model import Contract, Entry, Kernel
from mpsgen.entries.scopes import Reader, attribute_scope
from mpsgen.errors import CatalogueError, MpsgenError, Problem, did_you_mean, quoted
from mpsgen.families.pointwise import lint
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.nodes import Formula, Kind
from mpsgen.formula.syntax import TOO_DEEP


def load(defs: Defs = None, names: Iterable[str] | None = None) -> list[Entry]:
    """The named entries (default: all) of some catalogues (default: the built-in one).

    If the named entries are all there, a mistake in another does not count.
    """
    reading = read_ops(defs)
    wanted = [names] if isinstance(names, str) else list(names or ())
    ops, problems = reading.ops, list(reading.problems)
    stems = {name.removesuffix("_grad") for name in wanted}
    if wanted and all(
        {name, name.removesuffix("_grad")} & reading.problems_of.keys() for name in wanted
    ):
        ops = [op for op in ops if op.name.removesuffix("_grad") in stems]
        problems = [
            each for name in {*wanted, *stems} for each in reading.problems_of.get(name, ())
        ]
    entries = []
    for op in ops:
        if len(problems) <= MAX_PROBLEMS and (entry := compile_op(op, problems)):
            entries.append(entry)
    by_name = {entry.name: entry for entry in entries}
    for entry in entries:
        if entry.gradient and (clash := by_name.get(entry.gradient.name)):
            message = f"{quoted(clash.name)} is already the gradient of {quoted(entry.name)}"
            problems.append(clash.op.sources["op"].problem(message, "rename or remove this entry"))
    if problems:
        raise CatalogueError(problems)
    return _select(entries, wanted)


def _select(entries: list[Entry], wanted: list[str]) -> list[Entry]:
    by_name = {kernel.name: entry for entry in entries for kernel in entry.kernels}
    for name in wanted:
        if name not in by_name:
            choices = [entry.name for entry in entries]
            remedy = did_you_mean(name, choices, "'mpsgen list' shows the catalogue")
            raise MpsgenError(f"the catalogue has no op {quoted(name)}\n  help: {remedy}")
    chosen = {by_name[name].name for name in wanted}
    return [entry for entry in entries if not chosen or entry.name in chosen]


def compile_op(op: Op, problems: list[Problem]) -> Entry | None:
    try:
        return _Compiler(sizes.with_sizes_marked(op), problems).entry()
    except RecursionError:
        problems.append(op.formula.problem(TOO_DEEP[0], "use fewer reductions, views and branches"))
        return None


class _Compiler(Reader):
    def entry(self) -> Entry | None:
        op = self.op
        known = len(self.problems)
        written = {
            domain: self.parse_outputs(op.formula, self.scope(domain)) for domain in self.domains
        }
        exact = dict(written)
        if op.exact and "float" in written:
            exact["float"] = self.parse_outputs(op.exact, self.scope("float"))
            for name, formula in exact["float"].items():
                self.require(formula, op.exact, written["float"][name].root.kind)
        formulas = [f for each in (*written.values(), *exact.values()) for f in each.values()]
        self.is_elementwise = elementwise.is_elementwise(op, formulas)
        # The two modules differ in how they expand and differentiate the formulas.
        form = elementwise if self.is_elementwise else tensor
        for domain in self.domains:
            self.check(written[domain], op.formula, domain)
        if op.exact and "float" in written:
            self.check(exact["float"], op.exact, "float")

        contract = self.contract(op.accuracy, op.differs)
        gradient_contract = None
        if op.grad:
            stated = self.contract(op.grad.accuracy, op.grad.differs, DOUT)
            gradient_contract = replace(stated, convention=self.regions(op.grad.convention, DOUT))
        undefined = self.regions(op.undefined)
        unspecified = self.regions(op.unspecified)
        if unspecified and self.is_elementwise:
            message = "each result of an elementwise op is specified"
            self.problems.append(op.unspecified[0].where.problem(message, "remove 'unspecified'"))
        drawn_shapes = tuple(shapes.read(self, text) for text in op.shapes)
        bounds = {
            each.name: tensor.host_value(self, each.below, "below")
            for each in op.inputs
            if each.below
        }
        signature = self.forward_signature()
        if not self.is_elementwise and len(self.problems) > known:
            return None
        forward = form.forward(self, signature, written)
        floats = written.get("float", {}).values()
        return Entry(
            op=op,
            forward=forward,
            gradient=form.gradient(self, op.grad, forward) if op.grad else None,
            definitions={
                domain: form.made_explicit(self, each, domain) for domain, each in exact.items()
            },
            contract=contract,
            gradient_contract=gradient_contract,
            undefined=undefined,
            unspecified=unspecified,
            warnings=tuple(
                dict.fromkeys(w for each in floats for w in lint.warnings(each, op.formula))
            ),
            shapes=drawn_shapes,
            bounds=bounds,
            lacks_adjoint=self.lacks_adjoint,
        )

    def check(self, formulas: Mapping[str, Formula], text: Text, domain: Domain) -> None:
        lists = {output.name for output in self.op.outputs if output.is_list}
        for name, formula in formulas.items():
            self.problems.extend(rules.list_problems(formula, text, is_list=name in lists))
            rules.check_formula(self, formula, text, domain)

    def forward_signature(self) -> Kernel:
        """The forward kernel, without its outputs and its plans."""
        op = self.op
        requires = None
        if op.requires:
            requires = self.parse(op.requires, attribute_scope(op.attrs), "condition")
            self.problems.extend(rules.requirement_problems(requires, op.requires))
        return Kernel(
            name=op.name,
            function=op.kernel or f"Fused{op.name.title().replace('_', '')}Kernel",
            header=op.header,
            tensors={
                each.name: {domain: self.scope(domain)[each.name] for domain in self.domains}
                for each in op.inputs
            },
            attrs=op.attrs,
            outputs=(),
            dtypes=op.dtypes,
            requires=requires,
            op=op,
            is_elementwise=self.is_elementwise,
        )

    def regions(self, regions: Iterable[Region], *more: str) -> tuple[tuple[Region, Formula], ...]:
        return tuple((each, self.result_formula(each.where, "condition", more)) for each in regions)

    def contract(self, accuracy: Accuracy, differs: Iterable[Region], *more: str) -> Contract:
        scale = self.result_formula(accuracy.scale, "number", more) if accuracy.scale else None
        return Contract(accuracy, scale, self.regions(differs, *more))

    def result_formula(self, text: Text, kind: Kind, more: tuple[str, ...]) -> Formula:
        """Parses an error scale or a region, which may name the outputs too."""
        outputs = (output.name for output in self.op.written_outputs)
        formula = self.parse(text, self.scope("float", "out", *outputs, *more), kind)
        return elementwise.pointwise_only(self, formula, text) if self.is_elementwise else formula
