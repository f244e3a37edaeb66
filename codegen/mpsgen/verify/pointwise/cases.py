"""An entry's test cases, derived from the entry alone."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, Tensors
from mpsgen.catalogue.records import Value
from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import nearest_shapes
from mpsgen.formula.nodes import walk
from mpsgen.verify.attributes import other_values
from mpsgen.verify.case import Case, Layout
from mpsgen.verify.samples import Sampler

Shape = tuple[int, ...]

# More than 64 KiB of float32, so that it is bound and not staged.
LARGE = 20_011
_RANK_9 = (2, 1, 3, 1, 2, 1, 2, 1, 2)
_SHAPES = ((), (3, 0, 2), (1,), (2, 3, 4), (2053,), _RANK_9)
_BROADCASTS = (
    ((3, 8), (8,)),
    ((3, 1), (3, 8)),
    ((11,), ()),
    ((), (2, 5)),
    ((2, 1, 5), (3, 1)),
    ((70, 3), (3,)),
    ((600,), (1,)),
    ((2, 4099), (2, 1)),
    # Ops that broadcast in Python go through expand, which stops at rank 8.
    (_RANK_9[1:], (2, 1, 2, 1, 3, 1, 2, 1)),
    ((0, 3), (3,)),
)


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
        yield Case(
            "values", self.dtype, values, self.defaults, sweeps_values=True, is_measured=True
        )
        yield from self.attributes()
        yield from self.douts()
        yield from self.shapes()
        yield from self.layouts()
        yield from self.systems(values)

    def simple(self) -> Case:
        return replace(self.shaped("simple", [(3, 5)]), is_simple=True)

    def with_conditions(self, arrays: Sequence[Array]) -> tuple[Array, ...]:
        numbers = iter(arrays)
        return tuple(
            self.sampler.conditions(arrays[-1].shape) if tensor.is_condition else next(numbers)
            for tensor in self.entry.op.inputs
        )

    def values(self, attrs: dict[str, Value], count: int) -> dict[str, Tensors]:
        return self.fitted(self.columns(attrs, count), attrs)

    def fitted(
        self, inputs: tuple[Array, ...], attrs: dict[str, Value], form: int = 0
    ) -> dict[str, Tensors]:
        """The same values by name, in the nearest shapes that the entry takes."""
        if self.entry.shapes:
            shapes = nearest_shapes(self.entry, form, [array.shape for array in inputs], attrs)
            if list(shapes) != [array.shape for array in inputs]:
                inputs = tuple(map(np.resize, inputs, shapes))
        return dict(zip((tensor.name for tensor in self.entry.op.inputs), inputs, strict=True))

    def columns(self, attrs: dict[str, Value], count: int) -> tuple[Array, ...]:
        if self.count == 1 and self.dtype in ("float16", "bfloat16") and attrs is self.defaults:
            return self.with_conditions([self.sampler.every_value()])
        formulas = (f for k in self.entry.kernels for o in k.outputs for f in o.formulas.values())
        points = {node.value for f in formulas for node in walk(f.root) if node.is_constant}
        points |= {value for value in attrs.values() if isinstance(value, int | float)}
        finite = sorted(point for point in points if point == point)
        return self.with_conditions(self.sampler.columns(self.count, count, finite))

    def shaped(
        self,
        name: str,
        shapes: Sequence[Shape],
        layout: Layout = "dense",
        form: int = 0,
        **emulating: int,
    ) -> Case:
        # A NaN would swamp the sum of a broadcast gradient, and hide the rest.
        positive = len(shapes) > 1
        arrays = [
            self.sampler.ordinary(shapes[i % len(shapes)], positive=positive)
            for i in range(self.count)
        ]
        if layout == "same":
            arrays = [arrays[0]] * self.count
        inputs = self.fitted(self.with_conditions(arrays), self.defaults, form)
        return Case(
            name, self.dtype, inputs, self.defaults, "real", layout, emulating, tests_shapes=True
        )

    def attributes(self) -> Iterator[Case]:
        others = {a.name: other_values(a) for a in self.entry.op.attrs}
        changes = [{name: value} for name, values in others.items() for value in values]
        if len(others) > 1:
            changes.append({name: values[0] for name, values in others.items() if values})
        stated = {attr.name: attr.samples or () for attr in self.entry.op.attrs}
        for change in changes:
            name = " ".join(f"{key}={value}" for key, value in change.items())
            attrs = self.defaults | change
            inputs = self.values(attrs, 2**12 if self.is_main else 2**10)
            is_stated = all(value in stated[key] for key, value in change.items())
            yield Case(
                name,
                self.dtype,
                inputs,
                attrs,
                sweeps_values=True,
                guesses_attributes=not is_stated,
            )

    def douts(self) -> Iterator[Case]:
        if self.entry.gradient and self.dtype in self.entry.gradient.dtypes:
            yield replace(self.shaped("large dout", [(64, 16)]), dout="any size")
            yield replace(self.shaped("dout not finite", [(16, 16)]), dout="not finite")

    def shapes(self) -> Iterator[Case]:
        shapes = _SHAPES if self.is_main else _SHAPES[:2]
        pairs = _BROADCASTS if self.is_main else _BROADCASTS[:3]
        for form in range(len(self.entry.shapes) or 1):
            suffix = f", form {form + 1}" if form else ""
            for shape in shapes:
                yield self.shaped(f"shape {list(shape)}{suffix}", [shape], form=form)
            for pair in pairs if self.count > 1 else ():
                name = f"broadcast {list(pair[0])} {list(pair[1])}{suffix}"
                yield self.shaped(name, pair, form=form)

    def layouts(self) -> Iterator[Case]:
        yield self.shaped("offset", [(3, 4)], "offset")
        yield self.shaped("in place", [(3, 4)], "in place")
        if self.is_main:
            yield self.shaped("large offset", [(LARGE,)], "offset")
            yield self.shaped("large in place", [(LARGE,)], "in place")
            yield self.shaped("large overlapping", [(LARGE,)], "overlapping")
            yield self.shaped("transposed", [(2, 3, 4)], "transposed")
            yield self.shaped("strided", [(3, 4, 5)], "strided")
            if self.count > 1:
                yield self.shaped("same tensor", [(3, 4)], "same")
                yield self.shaped("large adjacent", [(LARGE,)], "adjacent")

    def systems(self, values: dict[str, Tensors]) -> Iterator[Case]:
        if self.dtype in ("float32", "int32", "complex64"):
            yield Case(
                "harsh", self.dtype, values, self.defaults, emulating={"harsh": 1}, is_measured=True
            )
        if not self.is_main:
            yield self.shaped("macOS 13", [(3, 4)], macos=130)
            return
        for version in (12, 13, 14):
            yield self.shaped(f"macOS {version}", [(LARGE,)], "offset", macos=version * 10)
        yield self.shaped("no-copy declined", [(LARGE,)], "offset", declines_no_copy=1)
        yield self.shaped("lowered limit", [(5, 3, 7)], limit=32)
        if self.count > 1:
            yield self.shaped("lowered limit, broadcast", [(5, 1, 7), (5, 2, 7)], limit=32)
