"""What a well-formed formula must also satisfy before it can become a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mpsgen.catalogue.source import Text
from mpsgen.dtypes import FLOAT_DOMAINS, Domain, domain_of
from mpsgen.entries.fusion import arithmetic_for
from mpsgen.entries.scopes import Reader
from mpsgen.errors import Problem, did_you_mean, quoted
from mpsgen.formula.calls import CHOOSE, kind_mistake
from mpsgen.formula.expand import KERNEL_DTYPE, dtypes_of
from mpsgen.formula.lower import serves
from mpsgen.formula.nodes import ELEMENT_KINDS, Formula, Node
from mpsgen.formula.primitive import PRIMITIVES, Host, Pointwise

MAX_BRANCHES = 32


def problem_at(node: Node, formula: Formula, text: Text, message: str, remedy: str) -> Problem:
    start, end = formula.spans.get(node, (0, 1))
    return Problem(text.locate(start), message, remedy, end - start)


def check_formula(reader: Reader, formula: Formula, text: Text, domain: Domain) -> None:
    _Checker(reader, formula, text, domain).check()


def list_problems(formula: Formula, text: Text, *, is_list: bool) -> Iterator[Problem]:
    root = formula.root
    if root.kind == "tensors" and not is_list:
        remedy = "join it, with concat(x, axis); or declare 'outputs: [out: {list: true}]'"
        yield problem_at(root, formula, text, "this output is a list of tensors", remedy)
    if is_list and root.kind not in ("tensors", "unknown"):
        remedy = "cut it, with split(x, sizes, axis); or remove 'list'"
        yield problem_at(root, formula, text, "this output is no list of tensors", remedy)


class _Checker:
    def __init__(self, reader: Reader, formula: Formula, text: Text, domain: Domain) -> None:
        self.reader = reader
        self.op = reader.op
        self.formula = formula
        self.text = text
        self.domain = domain
        self.dtypes: dict[Node, Node | None] = {}

    def report(self, node: Node, message: str, remedy: str) -> None:
        self.reader.problems.append(problem_at(node, self.formula, self.text, message, remedy))

    def check(self) -> None:
        root, operations = self.formula.root, self.formula.operations()
        mistake = kind_mistake(root.kind, "number")
        if mistake and root.kind not in (*ELEMENT_KINDS, "tensors"):
            self.report(root, *mistake)
        self.check_constants([root], self.domain)
        branches = [node for node in operations if node.op == CHOOSE]
        if len(branches) > MAX_BRANCHES and not self.reader.is_elementwise:
            message = f"the formula is over the limit of {MAX_BRANCHES} branches"
            self.report(branches[-1], message, "use where")
        for node in operations:
            primitive = PRIMITIVES[node.op]
            if isinstance(primitive, Host) and node.op != CHOOSE:
                self.check_host_value(node, primitive)
            elif self.reader.is_elementwise or not node.is_host:
                self.check_operation(node)

    def arithmetic(self, node: Node) -> list[Node]:
        """The distinct dtypes of its numbers."""
        numbers = (arg for arg in node.args if arg.kind in ("number", "complex"))
        found = (arithmetic_for(dtypes_of(n, self.dtypes), self.reader.domains) for n in numbers)
        return list(dict.fromkeys(filter(None, found)))

    def check_operation(self, node: Node) -> None:
        function = PRIMITIVES[node.op]
        dtypes = [] if self.reader.is_elementwise else self.arithmetic(node)
        if any(each.type == "Index" for each in function.parameters):
            return
        if len(dtypes) > 1:
            remedy = "convert one, as in cast(y, dtype(x))"
            self.report(node, "these tensors may have different dtypes", remedy)
        if dtypes and dtypes[0] is not KERNEL_DTYPE and dtypes[0].op != "word":
            # The dtype is known only on each call. The kernel declines one that it cannot serve.
            return
        domain = domain_of(dtypes[0].word) if dtypes and dtypes[0].op == "word" else self.domain
        if node.op == CHOOSE:
            self.check_constants(node.args, domain)
        lacks_kernel = isinstance(function, Pointwise) and not function.has_kernel
        if lacks_kernel and self.text is not self.op.exact:
            remedy = f"approximate it here, and write {node.op} under 'exact'"
            self.report(node, f"no kernel can compute {node.op}", remedy)
        elif not serves(node, domain):
            remedy = "change 'dtypes', or use another function"
            self.report(node, f"{node.op} does not work on {domain} dtypes", remedy)
        if not isinstance(function, Pointwise):
            return
        self.check_constants(node.args, domain)
        if function.divides and domain not in FLOAT_DOMAINS:
            divisor = node.args[1]
            is_input = any(each.name == divisor.name and each.is_plain for each in self.op.inputs)
            if not is_input and not (divisor.is_constant and divisor.value):
                message = "an integer divisor must be an input or a constant other than 0"
                self.report(divisor, message, "the kernel has to look for a zero before it runs")

    def check_constants(self, nodes: Iterable[Node], domain: Domain) -> None:
        for node in nodes:
            if node.is_constant and not serves(node, domain):
                remedy = "use whole numbers below 2**31, or drop the integer dtypes"
                self.report(node, f"{node.value:g} cannot stand in an integer formula", remedy)

    def check_host_value(self, node: Node, primitive: Host) -> None:
        if not primitive.cpp:
            self.report(node, f"no kernel can compute {node.op}", "use it only under 'shapes'")
        pairs = primitive.with_parameters(node.args)
        read = [arg for each, arg in pairs if each.type == "Input" and arg.kind != "reals"]
        if not all(arg.is_variable for arg in read):
            self.report(
                node, "the host can read only an input or an attribute", "pass one as it is"
            )
        optional = [each.name for each in self.op.inputs if each.is_optional]
        if node.op == "given" and node.args[0].name not in optional:
            remedy = "declare it as 'name: {optional: true}'"
            self.report(node, "only an optional input can be absent", remedy)
        for attr in self.op.attrs:
            words = (arg for arg in node.args if arg.op == "word" and arg.word not in attr.choices)
            if attr.choices and any(arg.name == attr.name for arg in node.args):
                otherwise = f"use one of {', '.join(attr.choices)}"
                for each in words:
                    message = f"{quoted(each.word)} is not among the choices of {attr.name}"
                    self.report(each, message, did_you_mean(each.word, attr.choices, otherwise))


def only_compares(node: Node) -> bool:
    function = PRIMITIVES[node.op]
    is_test = isinstance(function, Pointwise) and function.symbol and node.kind == "condition"
    return bool(is_test) or node.op == "negative"


def requirement_problems(formula: Formula, text: Text) -> Iterator[Problem]:
    if not all(map(only_compares, formula.operations())):
        remedy = "compare attributes and numbers, as in 'low <= high and low > 0'"
        yield text.problem("'requires' cannot compute", remedy)
