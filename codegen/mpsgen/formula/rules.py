"""What a well-formed formula must also satisfy before it can become a kernel."""

from __future__ import annotations

from collections.abc import Iterator

from mpsgen.catalogue.records import Op
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import Domain
from mpsgen.errors import Problem, quoted
from mpsgen.formula.functions import FUNCTIONS, REDUCTIONS
from mpsgen.formula.lower import integer_divisors, serves
from mpsgen.formula.nodes import Formula, Node, walk

_CONDITION_OPS = {"logical_and", "logical_or", "logical_not", "negative"}


def formula_problems(formula: Formula, text: Text, domain: Domain, op: Op) -> Iterator[Problem]:
    def at(node: Node, message: str, remedy: str) -> Problem:
        start, end = formula.spans.get(node, (0, 1))
        return Problem(text.locate(start), message, remedy, end - start)

    integers = [attr.name for attr in op.attrs if attr.type in ("int", "int64_t")]
    axes = []
    for node in formula.operations():
        if not FUNCTIONS[node.op].has_kernel and (text is op.formula or text is not op.exact):
            remedy = f"approximate it here, and write {node.op} under 'exact'"
            yield at(node, f"no kernel can compute {node.op}", remedy)
        elif not serves(FUNCTIONS[node.op], domain):
            remedy = "change 'dtypes', or use another function"
            yield at(node, f"{node.op} does not work on {domain} dtypes", remedy)
        elif node.op in REDUCTIONS:
            axes.append(node.args[1].name)
            if axes[-1] not in integers or axes[-1] != axes[0]:
                remedy = "reduce along one attribute, such as 'axis: {type: int, default: -1}'"
                yield at(node, f"{quoted(axes[-1])} cannot be the axis", remedy)
    if domain not in ("integer", "bool"):
        return
    for node in walk(formula.root):
        if node.is_constant and not (node.value.is_integer() and abs(node.value) < 2**31):
            remedy = "use whole numbers below 2**31, or drop the integer dtypes"
            yield at(node, f"{node.value:g} cannot stand in an integer formula", remedy)
    inputs = [tensor.name for tensor in op.inputs]
    for divisor in integer_divisors(formula):
        if divisor.name not in inputs and not (divisor.is_constant and divisor.value):
            message = "an integer divisor must be an input or a constant other than 0"
            yield at(divisor, message, "the kernel has to look for a zero before it runs")


def requirement_problems(formula: Formula, text: Text) -> Iterator[Problem]:
    plain = (
        node.op in _CONDITION_OPS or FUNCTIONS[node.op].kinds == "nn>c"
        for node in formula.operations()
    )
    if not all(plain):
        remedy = "compare attributes and numbers, as in 'low <= high and low > 0'"
        yield text.problem("'requires' cannot compute", remedy)
