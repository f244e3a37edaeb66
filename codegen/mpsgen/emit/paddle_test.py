"""The test file that goes into a Paddle checkout. It needs only Paddle and NumPy."""

from __future__ import annotations

import ast
import json
import math
import re
import textwrap
from collections.abc import Iterable, Mapping

from mpsgen import templates
from mpsgen.catalogue.records import Input
from mpsgen.entries.model import IS_0D, Contract, Entry
from mpsgen.entries.shape_forms import square_call
from mpsgen.formula import precise
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.parser import to_float32
from mpsgen.lowerings.naming import digits

# Input i takes these in turn, starting 3 * i along. A condition takes whether they are positive.
POINTS = (-7.25, -2.5, -0.75, -0.3, 0.0001, 0.4, 0.875, 1.5, 3.25, 12.0)
# Every free size of an op that has shapes of its own.
_SIDE = 4


def paddle_test_file(entries: Iterable[Entry], earlier: Mapping[str, str] | None = None) -> str:
    """`earlier` has the cases of other ops, from `cases_in`."""
    cases = {e.name: _case(e) for e in entries if e.op.api and e.op.inputs}
    rows = map(_wrapped, {**(earlier or {}), **cases}.values())
    return templates.render("paddle_test.py", points=list(POINTS), cases=list(rows))


def cases_in(data: bytes) -> dict[str, str]:
    """By op, the cases in a test file that any version of mpsgen wrote."""
    try:
        calls = [node for node in ast.walk(ast.parse(data)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError):
        return {}
    found = {}
    for call in (call for call in calls if ast.unparse(call.func) == "Op"):
        texts = [each.value for each in call.args if isinstance(each, ast.Constant)]
        if len(texts) != 3:
            continue
        for keyword in (each for each in call.keywords if each.arg == "has_gradient"):
            # As mpsgen 0.1 put it.
            places = [place for place, kind in enumerate(str(texts[2])) if kind == "n"]
            keyword.arg, keyword.value = "gradients", ast.parse(str(places), mode="eval").body
        found[str(texts[0])] = ast.unparse(call).replace("'", '"')
    return found


def _wrapped(case: str) -> str:
    """Within Paddle's 80 columns. A string is never broken, but for the list of dtypes."""
    unbroken = re.sub(r'"[^"]*"', lambda string: string[0].replace(" ", "~"), case)
    # Python joins neighbouring strings.
    parted = re.sub(r'(dtypes="(?:\w+~){6})', r'\1" "', unbroken)
    wrapper = textwrap.TextWrapper(
        80, " " * 4, " " * 7, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(f"{parted},").replace("~", " ")


def _case(entry: Entry) -> str:
    op = entry.op
    kinds = "".join(map(_kind, op.inputs))
    fields: dict[str, object] = {"dtypes": " ".join(op.dtypes)}
    attrs = op.defaults
    if entry.shapes or not entry.forward.is_elementwise:
        shapes, attrs = square_call(entry, _SIDE)
        fields["shapes"] = list(shapes.values())
    if given := [attrs[attr.name] for attr in op.attrs if not attr.fixed]:
        fields["attrs"] = [None if value == "undefined" else value for value in given]
    if entry.gradient:
        fields["gradients"] = _trusted_gradients(entry)
    if op.grad and op.grad.output != op.outputs[0].name:
        fields["output"] = [each.name for each in op.outputs].index(op.grad.output)
    if "shapes" not in fields:
        fields |= _known_values(entry)
    arguments = [
        *map(json.dumps, (op.name, op.api, kinds)),
        *(f"{k}={_python(v)}" for k, v in fields.items()),
    ]
    return f"Op({', '.join(arguments)})"


def _kind(tensor: Input) -> str:
    if tensor.is_optional and tensor.is_on_host:
        return "-"
    return "c" if tensor.is_condition else "i" if tensor.below else "l" if tensor.is_list else "n"


def _trusted_gradients(entry: Entry) -> list[int]:
    """The inputs that have one, less any for which the entry declares the CPU's wrong."""
    assert entry.op.grad
    doubted = {name.value for region in entry.op.grad.differs for name in region.of}
    names = [tensor.name for tensor in entry.op.inputs]
    return [names.index(name) for name in entry.op.grad.of if name not in doubted]


def _known_values(entry: Entry) -> dict[str, object]:
    exact = entry.exact.get("float")
    if not (exact and "float32" in entry.op.dtypes and precise.can_evaluate(exact)):
        return {}
    fields: dict[str, object] = {}
    variables = _variables(entry)
    known = variables["out"] = precise.evaluate(exact.root, variables, len(POINTS))
    if not entry.forward.dtype_attribute:
        fields["known"] = [float(digits(value)) for value in known]
    if entry.contract.scale or entry.op.accuracy.ulp > 40:
        fields["atol"] = 1e-6
    if wrong := _where_cpu_differs((entry.contract, entry.gradient_contract), variables):
        fields["cpu_is_wrong_at"] = wrong
    return fields


def _python(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_python, value))}]"
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _variables(entry: Entry) -> dict[str, list[float]]:
    variables = {IS_0D: [0.0], DOUT: [1.0]}
    for index, tensor in enumerate(entry.op.inputs):
        column = [to_float32(POINTS[(3 * index + i) % len(POINTS)]) for i in range(len(POINTS))]
        variables[tensor.name] = (
            [float(value > 0) for value in column] if tensor.is_condition else column
        )
    for name, value in entry.op.defaults.items():
        variables[name] = [to_float32(value) if isinstance(value, int | float) else math.nan]
    return variables


def _where_cpu_differs(
    contracts: Iterable[Contract | None], variables: dict[str, list[float]]
) -> list[int]:
    rows = [
        precise.evaluate(formula.root, variables, len(POINTS))
        for contract in contracts
        if contract
        for region, formula in contract.differs
        if "float32" in region.dtypes and precise.can_evaluate(formula)
    ]
    return [index for index in range(len(POINTS)) if any(row[index] for row in rows)]
