"""What a well-formed formula must also satisfy before it can become a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mpsgen.catalogue.records import Op
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import DTYPES, FLOAT_DOMAINS, Domain, domain_of
from mpsgen.entries.fusion import arithmetic_for
from mpsgen.errors import Problem, did_you_mean, quoted
from mpsgen.formula.calls import CHOOSE, kind_mistake
from mpsgen.formula.expand import KERNEL_DTYPE, dtypes_of
from mpsgen.formula.lower import serves
from mpsgen.formula.nodes import ELEMENT_KINDS, Formula, Node
from mpsgen.formula.primitive import PRIMITIVES, Host, Pointwise

MAX_BRANCHES = 32
# A node at fault, the message and the remedy.
_Fault = tuple[Node, str, str]


def problem_at(node: Node, formula: Formula, text: Text, message: str, remedy: str) -> Problem:
    start, end = formula.spans.get(node, (0, 1))
    return Problem(text.locate(start), message, remedy, end - start)


def formula_problems(
    formula: Formula, text: Text, domain: Domain, op: Op, is_elementwise: bool
) -> Iterator[Problem]:
    checker = _Checker(op, domain, is_elementwise, is_definition=text is op.exact)
    for node, message, remedy in checker.faults(formula):
        yield problem_at(node, formula, text, message, remedy)


def list_problems(formula: Formula, text: Text, *, is_list: bool) -> Iterator[Problem]:
    root = formula.root
    if root.kind == "tensors" and not is_list:
        remedy = "join it, with concat(x, axis); or declare 'outputs: [out: {list: true}]'"
        yield problem_at(root, formula, text, "this output is a list of tensors", remedy)
    if is_list and root.kind not in ("tensors", "unknown"):
        remedy = "cut it, with split(x, sizes, axis); or remove 'list'"
        yield problem_at(root, formula, text, "this output is no list of tensors", remedy)


class _Checker:
    def __init__(self, op: Op, domain: Domain, is_elementwise: bool, is_definition: bool) -> None:
        self.op = op
        self.domain = domain
        self.is_elementwise = is_elementwise
        self.is_definition = is_definition
        self.dtypes: dict[Node, Node | None] = {}

    def faults(self, formula: Formula) -> Iterator[_Fault]:
        root = formula.root
        if root.kind not in (*ELEMENT_KINDS, "tensors") and (
            mistake := kind_mistake(root.kind, "number")
        ):
            yield root, *mistake
        yield from self.constant_faults([root], self.domain)
        branches = [node for node in formula.operations() if node.op == CHOOSE]
        if len(branches) > MAX_BRANCHES and not self.is_elementwise:
            yield (
                branches[-1],
                f"the formula is over the limit of {MAX_BRANCHES} branches",
                "use where",
            )
        for node in formula.operations():
            primitive = PRIMITIVES[node.op]
            if isinstance(primitive, Host) and node.op != CHOOSE:
                yield from self.host_faults(node, primitive)
            elif self.is_elementwise or not node.is_host:
                yield from self.faults_of(node)

    def arithmetic(self, node: Node) -> list[Node]:
        """The distinct dtypes of its numbers."""
        domains = list(dict.fromkeys(DTYPES[name].domain for name in self.op.dtypes))
        numbers = (arg for arg in node.args if arg.kind in ("number", "complex"))
        found = (arithmetic_for(dtypes_of(arg, self.dtypes), domains) for arg in numbers)
        return list(dict.fromkeys(filter(None, found)))

    def faults_of(self, node: Node) -> Iterator[_Fault]:
        function = PRIMITIVES[node.op]
        dtypes = [] if self.is_elementwise else self.arithmetic(node)
        if any(each.type == "Index" for each in function.parameters):
            return
        if len(dtypes) > 1:
            yield (
                node,
                "these tensors may have different dtypes",
                "convert one, as in cast(y, dtype(x))",
            )
        if dtypes and dtypes[0] is not KERNEL_DTYPE and dtypes[0].op != "word":
            # The dtype is known only on each call. The kernel declines one that it cannot serve.
            return
        domain = domain_of(dtypes[0].word) if dtypes and dtypes[0].op == "word" else self.domain
        if node.op == CHOOSE:
            yield from self.constant_faults(node.args, domain)
        if not isinstance(function, Pointwise):
            return
        if not (function.has_kernel or self.is_definition):
            yield (
                node,
                f"no kernel can compute {node.op}",
                f"approximate it here, and write {node.op} under 'exact'",
            )
        elif not serves(node, domain):
            yield (
                node,
                f"{node.op} does not work on {domain} dtypes",
                "change 'dtypes', or use another function",
            )
        yield from self.constant_faults(node.args, domain)
        if function.divides and domain not in FLOAT_DOMAINS:
            divisor = node.args[1]
            is_input = any(each.name == divisor.name and each.is_plain for each in self.op.inputs)
            if not is_input and not (divisor.is_constant and divisor.value):
                message = "an integer divisor must be an input or a constant other than 0"
                yield divisor, message, "the kernel has to look for a zero before it runs"

    def constant_faults(self, nodes: Iterable[Node], domain: Domain) -> Iterator[_Fault]:
        for node in nodes:
            if node.is_constant and not serves(node, domain):
                remedy = "use whole numbers below 2**31, or drop the integer dtypes"
                yield node, f"{node.value:g} cannot stand in an integer formula", remedy

    def host_faults(self, node: Node, primitive: Host) -> Iterator[_Fault]:
        if not primitive.cpp:
            yield node, f"no kernel can compute {node.op}", "use it only under 'shapes'"
        pairs = zip(primitive.parameters, node.args, strict=False)
        read = [arg for each, arg in pairs if each.type == "Input" and arg.kind != "reals"]
        if not all(arg.is_variable for arg in read):
            yield node, "the host can read only an input or an attribute", "pass one as it is"
        optional = [each.name for each in self.op.inputs if each.is_optional]
        if node.op == "given" and node.args[0].name not in optional:
            yield (
                node,
                "only an optional input can be absent",
                "declare it as 'name: {optional: true}'",
            )
        for attr in self.op.attrs:
            words = (arg for arg in node.args if arg.op == "word" and arg.word not in attr.choices)
            if attr.choices and any(arg.name == attr.name for arg in node.args):
                for each in words:
                    remedy = did_you_mean(
                        each.word, attr.choices, f"use one of {', '.join(attr.choices)}"
                    )
                    yield (
                        each,
                        f"{quoted(each.word)} is not among the choices of {attr.name}",
                        remedy,
                    )


def only_compares(node: Node) -> bool:
    function = PRIMITIVES[node.op]
    is_test = isinstance(function, Pointwise) and function.symbol and node.kind == "condition"
    return bool(is_test) or node.op == "negative"


def requirement_problems(formula: Formula, text: Text) -> Iterator[Problem]:
    if not all(map(only_compares, formula.operations())):
        remedy = "compare attributes and numbers, as in 'low <= high and low > 0'"
        yield text.problem("'requires' cannot compute", remedy)
