"""The host primitives. Their C++ is in mpsgen/runtime/shapes.h and mpsgen/host/family.h."""

from __future__ import annotations

import math
import operator

from mpsgen.families.host import values
from mpsgen.formula.expand import Expander
from mpsgen.formula.nodes import Node, truth
from mpsgen.formula.primitive import Composite, Host


def _between_words(expander: Expander, x: Node, y: Node) -> Node | None:
    return truth(x is y) if x.op == y.op == "word" else None


PRIMITIVES = (
    Host(
        "shape(x: Tensor) -> Shape",
        "The sizes of x.",
        cpp="mpsgen::ShapeOf({x})",
        value=lambda x: x.shape,
    ),
    Host(
        "dtype(x: Tensor) -> Dtype",
        "The dtype of x.",
        cpp="{x}.dtype()",
        value=lambda x: x.dtype.name,
    ),
    Host(
        "given(x: Any) -> Flag",
        "Whether an optional input is there.",
        cpp="static_cast<bool>({x})",
        value=lambda x: x is not None,
    ),
    Host(
        "len(values: List) -> Int",
        "The length of a list.",
        cpp="mpsgen::Length({values})",
        value=len,
    ),
    Host(
        "prod(values: Ints) -> Int",
        "The product of a list.",
        cpp="mpsgen::Product({values})",
        value=math.prod,
    ),
    Host(
        "has_negative(values: Ints) -> Flag",
        "Whether an item of a list is below 0.",
        cpp="mpsgen::HasNegative({values})",
        value=lambda values: min(values, default=0) < 0,
    ),
    Composite("axes(x: Tensor) -> Ints", "All the axes of x.", formula="_range(len(shape(x)))"),
    Composite(
        "count(x: Tensor, axes: Axes) -> Int",
        "How many elements of x lie along the axes.",
        formula="_count_along(shape(x), axes)",
    ),
    Composite(
        "sum_dtype(x: Tensor) -> Dtype",
        "The dtype in which Paddle sums x: int64 for int32 and bool.",
        formula="_sum_dtype(dtype(x))",
    ),
    Composite(
        "bit_width(x: Tensor) -> Int",
        "The bits in one element of x.",
        formula="_bit_width(dtype(x))",
    ),
    Host(
        "varying(shape: Ints, axis: Int) -> Ints",
        "Only in `shapes`: a list's tensors have this shape, but differ along the axis.",
        cpp="",
        value=values.varying,
    ),
    Host(
        "several(shape: Ints, count: Int) -> Ints",
        "Only in `shapes`: a list has that many tensors of this shape.",
        cpp="",
        value=values.several,
    ),
    Host(
        "items(x: Input) -> Ints",
        "The elements of an input that has `host: true`, or of each in a list.",
        cpp="mpsgen::Items({x})",
        value=lambda x: tuple(map(int, values.scalars(x))),
    ),
    Host(
        "reals(x: Input) -> Reals",
        "Likewise as fractions. x may also be a float attribute.",
        cpp="mpsgen::RealsOf({x})",
        value=values.reals,
    ),
    Host(
        "is_one(x: Input) -> Flag",
        "Whether a float attribute is 1.",
        cpp="mpsgen::OnlyReal({x}) == 1",
        value=lambda x: values.only_real(x) == 1,
    ),
    Host(
        "has_value(x: Input, value: Int) -> Flag",
        "Whether a float attribute is that whole number.",
        cpp="mpsgen::OnlyReal({x}) == {value}",
        value=lambda x, value: values.only_real(x) == value,
    ),
    Host(
        "is_infinite(x: Input) -> Flag",
        "Whether a float attribute is inf or -inf.",
        cpp="std::isinf(mpsgen::OnlyReal({x}))",
        value=lambda x: math.isinf(values.only_real(x)),
    ),
    Host(
        "steps_between(start: Input, end: Input, step: Input, dtype: Dtype) -> Int",
        "How many steps lie from start up to end. Each is an attribute, or has `host: true`.",
        cpp="mpsgen::StepsBetween(mpsgen::ScalarsOf({start}), mpsgen::ScalarsOf({end}), "
        "mpsgen::ScalarsOf({step}), {dtype})",
        value=values.steps_between,
    ),
    # What the parser makes of Python's forms.
    Host(
        "_choose(flag: Flag, x: Any, y: Any) -> Any",
        "Only the arm that is taken is computed.",
        cpp="{flag} ? {x} : {y}",
        value=lambda flag, x, y: x if flag else y,
        notation="{x} if {flag} else {y}",
    ),
    Host(
        "_list(*items: Int) -> Ints",
        "A list.",
        cpp="mpsgen::Extents{{{items}}}",
        value=lambda *items: items,
        notation="[{items}]",
    ),
    Host(
        "_join(first: Ints, second: Ints) -> Ints",
        "One list after another.",
        cpp="mpsgen::Joined({first}, {second})",
        value=operator.add,
        notation="[*{first}, *{second}]",
    ),
    Host(
        "_item(values: Ints, index: Int) -> Int",
        "One item.",
        cpp="mpsgen::Item({values}, {index})",
        value=lambda items, index: items[values.checked_index(index, len(items))],
        notation="{values}[{index}]",
    ),
    Host(
        "_from(values: Ints, start: Int) -> Ints",
        "The end of a list.",
        cpp="mpsgen::From({values}, {start})",
        value=lambda items, start: values.between(items, start, len(items)),
        notation="{values}[{start}:]",
        fits_first=True,
    ),
    Host(
        "_between(values: Ints, start: Int, stop: Int) -> Ints",
        "A part of a list.",
        cpp="mpsgen::Between({values}, {start}, {stop})",
        value=values.between,
        notation="{values}[{start}:{stop}]",
    ),
    Host(
        "_every(values: Ints, step: Int) -> Ints",
        "Every so many items of a list.",
        cpp="mpsgen::Every({values}, {step})",
        value=values.every,
        notation="{values}[::{step}]",
    ),
    Host(
        "_has_items(values: List) -> Flag",
        "The test behind `values or others`.",
        cpp="!{values}.empty()",
        value=bool,
        notation="{values}",
    ),
    Host(
        "_is_defined(dtype: Dtype) -> Flag",
        "The test behind `dtype or another`.",
        cpp="{dtype} != DataType::UNDEFINED",
        value=lambda dtype: dtype != "undefined",
        notation="{dtype}",
    ),
    Host(
        "_same(x: Word, y: Word) -> Flag",
        "Whether two strings, dtypes or lists are equal.",
        cpp="{x} == {y}",
        value=operator.eq,
        notation="{x} == {y}",
        simplify=_between_words,
    ),
    # For composites, shape rules and adjoints.
    Host(
        "_range(count: Int) -> Ints",
        "From 0 up to the count.",
        cpp="mpsgen::Range({count})",
        value=lambda count: tuple(range(count)),
    ),
    Host(
        "_common_shape(*shapes: Ints) -> Shape",
        "What the shapes broadcast to.",
        cpp="mpsgen::BroadcastShapes({{{shapes}}})",
        value=values.common_shape,
    ),
    Host(
        "_reduced_shape(shape: Ints, axes: Ints) -> Shape",
        "The shape, with 1 along the axes.",
        cpp="mpsgen::ReducedShape({shape}, {axes})",
        value=values.reduced_shape,
        fits_first=True,
    ),
    Host(
        "_broadcast_axes(whole: Ints, part: Ints) -> Ints",
        "The axes along which the part was broadcast.",
        cpp="mpsgen::BroadcastAxes({whole}, {part})",
        value=values.broadcast_axes,
    ),
    Host(
        "_count_along(shape: Ints, axes: Ints) -> Int",
        "The product of the sizes along the axes.",
        cpp="mpsgen::CountAlong({shape}, {axes})",
        value=values.count_along,
    ),
    Host(
        "_sum_dtype(dtype: Dtype) -> Dtype",
        "The dtype of a sum.",
        cpp="mpsgen::SumType({dtype})",
        value=values.sum_dtype,
    ),
    Host(
        "_bit_width(dtype: Dtype) -> Int",
        "The bits in an element.",
        cpp="8 * mpsgen::BytesOf({dtype})",
        value=values.bit_width,
    ),
)
