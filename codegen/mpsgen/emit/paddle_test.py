"""The test file that goes into a Paddle checkout. It needs only Paddle and NumPy."""

from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Iterable

from mpsgen.emit import templates
from mpsgen.emit.naming import digits
from mpsgen.formula import precise
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.model import IS_0D, Contract, Entry
from mpsgen.formula.parser import to_float32

# Input i takes these in turn, starting 3 * i along. A condition takes whether they are positive.
POINTS = (-7.25, -2.5, -0.75, -0.3, 0.0001, 0.4, 0.875, 1.5, 3.25, 12.0)


def paddle_test_file(entries: Iterable[Entry]) -> str:
    cases = [_case(entry) for entry in entries if entry.op.api]
    return templates.render("paddle_test.py", points=list(POINTS), cases=cases)


def _case(entry: Entry) -> str:
    op = entry.op
    kinds = "".join("c" if tensor.is_condition else "n" for tensor in op.inputs)
    fields: dict[str, object] = {"dtypes": " ".join(op.dtypes)}
    if attrs := [attr.default for attr in op.attrs if not attr.fixed]:
        fields["attrs"] = attrs
    if entry.gradient:
        fields["has_gradient"] = True
    exact = entry.exact.get("float")
    if exact and "float32" in op.dtypes and not exact.uses(*precise.UNSUPPORTED):
        variables = _variables(entry)
        known = variables["out"] = precise.evaluate_row(exact.root, variables, len(POINTS))
        if not entry.forward.dtype_attribute:
            fields["known"] = [float(digits(value)) for value in known]
        if entry.contract.scale or op.accuracy.ulp > 40:
            fields["atol"] = 1e-6
        if wrong := _where_cpu_differs((entry.contract, entry.gradient_contract), variables):
            fields["cpu_is_wrong_at"] = wrong
    arguments = [
        *map(json.dumps, (op.name, op.api, kinds)),
        *(f"{k}={_python(v)}" for k, v in fields.items()),
    ]
    # Spaces inside the list of dtypes must not become line breaks.
    text = f"Op({', '.join(arguments)}),".replace(str(fields["dtypes"]), "~".join(op.dtypes))
    return textwrap.fill(
        text, 99, initial_indent=" " * 4, subsequent_indent=" " * 7, break_on_hyphens=False
    ).replace("~", " ")


def _python(value: object) -> str:
    if isinstance(value, list):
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
        variables[name] = [math.nan if isinstance(value, str) else to_float32(value)]
    return variables


def _where_cpu_differs(
    contracts: Iterable[Contract | None], variables: dict[str, list[float]]
) -> list[int]:
    rows = [
        precise.evaluate_row(formula.root, variables, len(POINTS))
        for contract in contracts
        if contract
        for region, formula in contract.differs
        if "float32" in region.dtypes and not formula.uses(*precise.UNSUPPORTED)
    ]
    return [index for index in range(len(POINTS)) if any(row[index] for row in rows)]
