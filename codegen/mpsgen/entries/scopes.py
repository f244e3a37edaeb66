"""The names that an entry's formulas may use, and parsing that collects its mistakes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from mpsgen.catalogue.arguments import SCALAR_LIST, Form
from mpsgen.catalogue.records import Attribute, Input, Op
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import DTYPES, Domain
from mpsgen.entries.model import IS_0D
from mpsgen.errors import CatalogueError, Problem
from mpsgen.formula.calls import UNKNOWN, kind_mistake
from mpsgen.formula.nodes import Formula, Kind, Level, Node, variable
from mpsgen.formula.parser import parse, parse_named

Scope = dict[str, Node]

IS_0D_FLAG = variable(IS_0D, "condition", Level.HOST)
_KINDS: dict[Form, Kind] = {
    "real": "number",
    "integer": "number",
    "flag": "condition",
    "dtype": "dtype",
    "string": "string",
    "list": "ints",
    "reals": "reals",
}


def _attribute(attr: Attribute) -> Node:
    kind = "scalars" if attr.type == SCALAR_LIST else _KINDS[attr.form]
    return variable(attr.name, kind, Level.UNIFORM if attr.form == "real" else Level.HOST)


def attribute_scope(attrs: Iterable[Attribute]) -> Scope:
    return {attr.name: _attribute(attr) for attr in attrs}


def _tensor(tensor: Input, domain: Domain) -> Node:
    is_complex = (DTYPES[tensor.dtype].domain if tensor.dtype else domain) == "complex"
    kind: Kind = "condition" if tensor.is_condition else "complex" if is_complex else "number"
    return variable(tensor.name, "tensors" if tensor.is_list else kind, dtype=tensor.dtype)


class Reader:
    """Parses an op's texts. A mistake is noted, and gives a formula that fits anywhere."""

    def __init__(self, op: Op, problems: list[Problem]) -> None:
        self.op = op
        self.problems = problems
        self.is_elementwise = True
        self.lacks_adjoint = ""
        self.domains = list(dict.fromkeys(DTYPES[name].domain for name in op.dtypes))

    def scope(self, domain: Domain, *more: str) -> Scope:
        tensors = {tensor.name: _tensor(tensor, domain) for tensor in self.op.inputs}
        extras = {name: variable(name) for name in more}
        return tensors | attribute_scope(self.op.attrs) | {IS_0D: IS_0D_FLAG} | extras

    def parse(self, text: Text, scope: Mapping[str, Node], kind: Kind | None = None) -> Formula:
        try:
            formula = parse(text, scope)
        except CatalogueError as error:
            self.problems.extend(error.problems)
            return Formula(UNKNOWN)
        self.require(formula, text, kind)
        return formula

    def parse_outputs(self, text: Text, scope: Mapping[str, Node]) -> dict[str, Formula]:
        if not self.op.declares_outputs:
            return {"out": self.parse(text, scope)}
        return self.parse_named(text, scope, [output.name for output in self.op.written_outputs])

    def parse_named(
        self, text: Text, scope: Mapping[str, Node], names: list[str]
    ) -> dict[str, Formula]:
        try:
            return parse_named(text, scope, names)
        except CatalogueError as error:
            self.problems.extend(error.problems)
            return dict.fromkeys(names, Formula(UNKNOWN))

    def require(self, formula: Formula, text: Text, kind: Kind | None) -> None:
        if kind and kind != "unknown" and (mistake := kind_mistake(formula.root.kind, kind)):
            self.problems.append(text.problem(*mistake))
