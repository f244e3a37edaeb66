"""An entry's test cases, derived from the entry alone."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from mpsgen.catalogue.records import Attribute, Value
from mpsgen.dtypes import DTYPES
from mpsgen.formula.model import Entry
from mpsgen.formula.nodes import walk
from mpsgen.harness.arrays import Array
from mpsgen.harness.checks.samples import Sampler

Shape = tuple[int, ...]
# "strided" and "overlapping" are beyond Paddle's API, so they call the kernel directly.
Layout = Literal["dense", "offset", "transposed", "same", "in place", "strided", "overlapping"]

VALUES, HARSH = "values", "harsh"
# More than 64 KiB of float32, so that it is bound and not staged.
LARGE = 20_011
_RANK_9 = (2, 1, 3, 1, 2, 1, 2, 1, 2)
_BROADCASTS = (
    ((3, 8), (8,)),
    ((3, 1), (3, 8)),
    ((11,), ()),
    ((), (2, 5)),
    ((2, 1, 5), (3, 1)),
    ((70, 3), (3,)),
    ((600,), (1,)),
    # Ops that broadcast in Python go through expand, which stops at rank 8.
    (_RANK_9[1:], (2, 1, 2, 1, 3, 1, 2, 1)),
    ((0, 3), (3,)),
)
_AXES = (
    ((5, 128), -1),
    ((3, 1), 1),
    ((7, 5), 0),
    ((3, 50, 4), -2),
    ((2, 1001), 1),
    ((1, 2052), -1),
    ((2, 4099), 0),
    (_RANK_9, 2),
    ((3, 0, 2), 0),
    ((), 0),
)


@dataclass(frozen=True)
class Case:
    name: str
    dtype: str
    inputs: tuple[Array, ...]
    attrs: dict[str, Value]
    layout: Layout = "dense"
    # The emulator's settings. Elsewhere, a case that has any is left out.
    emulating: dict[str, int] = field(default_factory=dict)


def other_values(attr: Attribute) -> Sequence[Value]:
    default = attr.default
    if attr.samples is not None:
        return attr.samples
    if isinstance(default, str):
        return [name for name in (*DTYPES, "float64", "complex128") if name != default]
    if isinstance(default, bool):
        return [not default]
    return [default + 1] if isinstance(default, int) else [default / 2 + 0.125, default * 2 + 1]


class Cases:
    def __init__(self, entry: Entry, dtype: str) -> None:
        self.entry = entry
        self.dtype = dtype
        self.defaults = entry.op.defaults
        self.is_main = dtype == entry.op.dtypes[0]
        self.sampler = Sampler(dtype, zlib.crc32(f"{entry.name} {dtype}".encode()))
        self.count = sum(not tensor.is_condition for tensor in entry.op.inputs)

    def __iter__(self) -> Iterator[Case]:
        yield self.simple()
        values = self.values(self.defaults, 2**16 if self.is_main else 2**12)
        yield Case(VALUES, self.dtype, values, self.defaults)
        yield from self.attributes()
        yield from self.axes() if self.entry.axis else self.shapes()
        yield from self.layouts()
        yield from self.systems(values)

    def simple(self) -> Case:
        return self.shaped("simple", [(3, 5)])

    def with_conditions(self, arrays: Sequence[Array]) -> tuple[Array, ...]:
        numbers = iter(arrays)
        return tuple(
            self.sampler.conditions(arrays[-1].shape) if tensor.is_condition else next(numbers)
            for tensor in self.entry.op.inputs
        )

    def values(self, attrs: dict[str, Value], count: int) -> tuple[Array, ...]:
        if self.entry.axis:
            return self.with_conditions(
                [self.sampler.rows(min(count // 128, 64), 36) for _ in range(self.count)]
            )
        if self.count == 1 and self.dtype in ("float16", "bfloat16") and attrs is self.defaults:
            return self.with_conditions([self.sampler.every_value()])
        formulas = (f for k in self.entry.kernels for o in k.outputs for f in o.formulas.values())
        points = {node.value for f in formulas for node in walk(f.root) if node.is_constant}
        points |= {value for value in attrs.values() if not isinstance(value, str)}
        finite = sorted(point for point in points if point == point)
        return self.with_conditions(self.sampler.columns(self.count, count, finite))

    def shaped(
        self, name: str, shapes: Sequence[Shape], layout: Layout = "dense", **emulating: int
    ) -> Case:
        # A NaN would swamp the sum of a broadcast gradient, and hide the rest.
        positive = len(shapes) > 1
        arrays = [
            self.sampler.ordinary(shapes[i % len(shapes)], positive=positive)
            for i in range(self.count)
        ]
        if layout == "same":
            arrays = [arrays[0]] * self.count
        return Case(
            name, self.dtype, self.with_conditions(arrays), self.defaults, layout, emulating
        )

    def attributes(self) -> Iterator[Case]:
        others = {a.name: other_values(a) for a in self.entry.op.attrs if a.name != self.entry.axis}
        changes = [{name: value} for name, values in others.items() for value in values]
        if len(others) > 1:
            changes.append({name: values[0] for name, values in others.items() if values})
        for change in changes:
            name = " ".join(f"{key}={value}" for key, value in change.items())
            attrs = self.defaults | change
            yield Case(
                name, self.dtype, self.values(attrs, 2**12 if self.is_main else 2**10), attrs
            )

    def shapes(self) -> Iterator[Case]:
        for shape in ((), (3, 0, 2), (1,), (2, 3, 4), (2053,), _RANK_9)[
            : None if self.is_main else 2
        ]:
            yield self.shaped(f"shape {list(shape)}", [shape])
        for pair in _BROADCASTS[: None if self.is_main else 3] * (self.count > 1):
            yield self.shaped(f"broadcast {list(pair[0])} {list(pair[1])}", pair)

    def axes(self) -> Iterator[Case]:
        for shape, axis in _AXES[: None if self.is_main else 4]:
            case = self.shaped(f"shape {list(shape)} axis {axis}", [shape])
            yield Case(
                case.name, self.dtype, case.inputs, self.defaults | {str(self.entry.axis): axis}
            )

    def large(self) -> Shape:
        return (5, LARGE // 5) if self.entry.axis else (LARGE,)

    def layouts(self) -> Iterator[Case]:
        yield self.shaped("offset", [(3, 4)], "offset")
        yield self.shaped("in place", [(3, 4)], "in place")
        if self.is_main:
            yield self.shaped("large offset", [self.large()], "offset")
            yield self.shaped("large in place", [self.large()], "in place")
            yield self.shaped("large overlapping", [self.large()], "overlapping")
            yield self.shaped("transposed", [(2, 3, 4)], "transposed")
            yield self.shaped("strided", [(3, 4, 5)], "strided")
            if self.count > 1:
                yield self.shaped("same tensor", [(3, 4)], "same")

    def systems(self, values: tuple[Array, ...]) -> Iterator[Case]:
        if self.dtype in ("float32", "int32", "complex64"):
            yield Case(HARSH, self.dtype, values, self.defaults, emulating={"harsh": 1})
        if not self.is_main:
            yield self.shaped("macOS 13", [(3, 4)], macos=130)
            return
        for version in (12, 13, 14):
            yield self.shaped(f"macOS {version}", [self.large()], "offset", macos=version * 10)
        yield self.shaped("no-copy declined", [self.large()], "offset", declines_no_copy=1)
        yield self.shaped("lowered limit", [(5, 3, 7)], limit=32)
        if self.count > 1 and not self.entry.axis:
            yield self.shaped("lowered limit, broadcast", [(5, 1, 7), (5, 2, 7)], limit=32)
