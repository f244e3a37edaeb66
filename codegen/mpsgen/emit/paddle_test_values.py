"""What the test for Paddle tries on each op, and the values that it expects.

The test compares with the CPU, so it must keep away from where an entry declares the CPU wrong.
Expected values come from the entry's exact definition, through mpmath.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from math import inf, isfinite, nan

from mpsgen.catalogue.records import Attribute, Region, Value
from mpsgen.dtypes import GROUPS
from mpsgen.entries.model import IS_0D, Entry
from mpsgen.formula import precise
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.nodes import Formula
from mpsgen.formula.parser import to_float32
from mpsgen.lowerings.naming import digits

# Input i takes these in turn, starting 3 * i along. A condition takes whether they are positive.
POINTS = (-7.25, -2.5, -0.75, -0.3, 0.0001, 0.4, 0.875, 1.5, 3.25, 12.0)
SPECIAL_VALUES = (nan, inf, -inf, 0.0, -0.0, 1.0, -1.0, 50.0, -50.0)
# The sweep takes this many steps to each side of 0.
SWEEP_STEPS, STEPS_PER_UNIT = 200, 20
# Input i goes through the sweep with stride i. Its length is prime, so each meets every value.
STRIDES = (1, 37, 113)

# The value of each input at one element.
_Row = Sequence[float]
_Attributes = Mapping[str, Value]
_Regions = Sequence[tuple[Region, Formula]]
_Fields = dict[str, object]


def further_fields(entry: Entry) -> _Fields:
    """The fields of the op's row that go beyond one plain comparison with the CPU."""
    if entry.shapes or entry.op.dtypes[0] not in GROUPS["float"]:
        return {}
    return _elementwise_fields(entry) if entry.forward.is_elementwise else _axis_fields(entry)


def _axis_fields(entry: Entry) -> _Fields:
    attrs = [attr for attr in entry.op.attrs if not attr.fixed]
    axes = [index for index, attr in enumerate(attrs) if attr.role == "axis_of"]
    if len(entry.op.inputs) > 1 or not entry.op.inputs[0].is_plain or len(axes) != 1:
        return {}
    # mpmath cannot evaluate a region that reduces, so its text says whether it is about these.
    regions = " ".join(region.where.value for region, _ in _forward_regions(entry))
    checks = ["axes"]
    # An entry declines 0-d or empty tensors where Paddle's CPU refuses them, or crashes.
    if not entry.op.declines and "len(shape(x)) == 0" not in regions:
        checks.append("small")
    if not re.search("inf|nan|finite", regions):
        checks.append("special")
    return {"checks": " ".join(checks), "axis": axes[0]}


def _elementwise_fields(entry: Entry) -> _Fields:
    op, count = entry.op, len(entry.op.inputs)
    forward = _forward_regions(entry)
    gradient = _for_test(entry, entry.gradient_contract.differs if entry.gradient_contract else ())
    exact = entry.exact["float"]
    if not precise.can_evaluate(exact) or entry.forward.dtype_attribute:
        return {}

    fields: _Fields = {}
    points = [
        [POINTS[(3 * i + at) % len(POINTS)] for i in range(count)] for at in range(len(POINTS))
    ]
    if op.dtypes[0] == "float32":
        fields["known"] = _exact_values(entry, points)
        if entry.contract.scale or op.accuracy.ulp > 40:
            fields["atol"] = 1e-6
    if wrong := _inside(entry, [*forward, *gradient], points, op.defaults):
        fields["cpu_is_wrong_at"] = wrong
    if count > len(STRIDES) or not all(precise.can_evaluate(f) for _, f in [*forward, *gradient]):
        return fields

    def can_sweep(attrs: _Attributes) -> bool:
        return not _inside(entry, [*forward, *gradient], _sweep(count), attrs)

    checks = ["sweep"] if can_sweep(op.defaults) else []
    if not _inside(entry, forward, list(itertools.product(POINTS, repeat=count)), op.defaults):
        checks += ["broadcast", "small"] if count > 1 else ["small"]
    fields["checks"] = " ".join([*checks, "special"])
    given = [attr.name for attr in op.attrs if not attr.fixed]
    if "sweep" in checks and (others := list(filter(can_sweep, _other_attributes(entry)))):
        fields["other_attrs"] = [[attrs[name] for name in given] for attrs in others]
    if corrections := _corrections(entry):
        fields["corrections"] = corrections
    return fields


def _sweep(count: int) -> list[_Row]:
    sweep = [step / STEPS_PER_UNIT for step in range(-SWEEP_STEPS, SWEEP_STEPS + 1)]
    return [
        [sweep[step * stride % len(sweep)] for stride in STRIDES[:count]]
        for step in range(len(sweep))
    ]


def _corrections(entry: Entry) -> list[tuple[_Row, float | None]]:
    """The special values at which the CPU is no reference, each with our result if it has one."""
    rows = list(itertools.product(SPECIAL_VALUES, repeat=len(entry.op.inputs)))
    undefined = _inside(entry, _for_test(entry, entry.undefined), rows, entry.op.defaults)
    corrections: list[tuple[_Row, float | None]] = []
    for index in _inside(entry, _forward_regions(entry), rows, entry.op.defaults):
        row = rows[index]
        # mpmath has no negative zero, so it cannot tell the result there.
        is_known = index not in undefined and "-0.0" not in map(repr, row)
        corrections.append((row, _exact_values(entry, [row])[0] if is_known else None))
    return corrections


def _other_attributes(entry: Entry) -> Iterator[_Attributes]:
    """Each attribute's samples in turn, and then the first samples of all together."""
    samples = {attr.name: found for attr in entry.op.attrs if (found := _samples(attr))}
    changes = [{name: value} for name, values in samples.items() for value in values]
    if len(samples) > 1:
        changes.append({name: values[0] for name, values in samples.items()})
    requires = entry.forward.requires
    for change in changes:
        attrs = entry.op.defaults | change
        if not requires or precise.evaluate(requires.root, _variables(entry, [], attrs), 1)[0]:
            yield attrs


def _samples(attr: Attribute) -> Sequence[Value]:
    default = attr.default
    if attr.fixed or isinstance(default, str | tuple):
        return ()
    if attr.samples is not None:
        return attr.samples
    if isinstance(default, bool):
        return [not default]
    return [default / 2 + 0.125] if isinstance(default, float) and isfinite(default) else ()


def _for_test(entry: Entry, regions: _Regions) -> _Regions:
    """The regions of the dtype that gets all the checks."""
    return [(region, where) for region, where in regions if entry.op.dtypes[0] in region.dtypes]


def _forward_regions(entry: Entry) -> _Regions:
    return _for_test(entry, [*entry.contract.differs, *entry.undefined])


def _variables(entry: Entry, rows: Sequence[_Row], attrs: _Attributes) -> dict[str, list[float]]:
    variables = {IS_0D: [0.0], DOUT: [1.0]}
    for index, tensor in enumerate(entry.op.inputs):
        column = [row[index] for row in rows]
        variables[tensor.name] = [
            float(value > 0) if tensor.is_condition else to_float32(value) for value in column
        ]
    for name, value in attrs.items():
        variables[name] = [to_float32(value) if isinstance(value, int | float) else nan]
    return variables


def _exact_values(entry: Entry, rows: Sequence[_Row]) -> list[float]:
    variables = _variables(entry, rows, entry.op.defaults)
    results = precise.evaluate(entry.exact["float"].root, variables, len(rows))
    return [float(digits(value)) for value in results]


def _inside(entry: Entry, regions: _Regions, rows: Sequence[_Row], attrs: _Attributes) -> list[int]:
    """The indices of the rows that lie in any of the regions."""
    formulas = [formula for _, formula in regions if precise.can_evaluate(formula)]
    if not formulas:
        return []
    variables = _variables(entry, rows, attrs)
    if any("out" in formula.variables() for formula in formulas):
        variables["out"] = precise.evaluate(entry.exact["float"].root, variables, len(rows))
    flags = [precise.evaluate(formula.root, variables, len(rows)) for formula in formulas]
    return [index for index in range(len(rows)) if any(each[index] for each in flags)]
