"""The view primitives. Their C++ is in mpsgen/view/family.h."""

from __future__ import annotations

from mpsgen.families.view import shapes
from mpsgen.formula.expand import Expander, fits, parts_of, same_shape
from mpsgen.formula.nodes import Node
from mpsgen.formula.primitive import NO_ADJOINT, ZERO, Composite, Host, View
from mpsgen.formula.primitive import PRIMITIVES as KNOWN


def _has_no_open_size(shape: Node) -> bool:
    rule = KNOWN.get(shape.op)
    if not isinstance(rule, Host):
        return False
    follows_first = rule.fits_first and _has_no_open_size(shape.args[0])
    return rule.result.is_shape or not parts_of(shape) or follows_first


def _stated_shape(expander: Expander, shape: Node, wanted: Node) -> Node | None:
    return wanted if _has_no_open_size(wanted) else None


def _unless_reshaped(expander: Expander, x: Node, shape: Node) -> Node | None:
    return x if same_shape(expander.shape(x), shape) else None


def _unless_larger(expander: Expander, x: Node, shape: Node) -> Node | None:
    return x if fits(shape, parts_of(expander.shape(x))) else None


def _unless_dropped(expander: Expander, x: Node, axes: Node, keep: Node) -> Node | None:
    return x if keep.equals(1) else None


def _before_the_drop(expander: Expander, x: Node, axes: Node) -> Node | None:
    undoes_drop = x.op == "_drop" and x.args[1] is axes and x.args[2].equals(0)
    return x.args[0] if undoes_drop else None


_ALIGNED = """
added = len(shape(x)) - len(shape(y)) - axis if axis != -1 else 0
unsqueeze(y, _range(len(shape(y)) + (added if added > 0 else 0))[len(shape(y)) :])
"""

PRIMITIVES = (
    View(
        "cast(x: Tensor, dtype: Dtype) -> Number",
        "x in another dtype, such as `int64` or an attribute.",
        cpp="mpsgen::Cast(&plan, {x}, {dtype})",
        shape="shape(x)",
        dtype="dtype",
        adjoints={"x": "dout"},
    ),
    View(
        "reshape(x: Tensor, sizes: Ints) -> Tensor",
        "The same elements in another shape. One size may be -1.",
        cpp="mpsgen::Reshape(&plan, {x}, {sizes})",
        shape="_reshaped(shape(x), sizes)",
        adjoints={"x": "reshape(dout, shape(x))"},
        simplify=_unless_reshaped,
    ),
    View(
        "unsqueeze(x: Tensor, axes: Axes) -> Tensor",
        "x with axes of size 1 at those positions of the result.",
        cpp="mpsgen::Unsqueeze({x}, {axes})",
        shape="_with_ones(shape(x), axes)",
        adjoints={"x": "reshape(dout, shape(x))"},
        simplify=_before_the_drop,
    ),
    Composite(
        "squeeze(x: Tensor, axes: Axes) -> Tensor",
        "x without those axes, which must have size 1.",
        formula="_drop(x, axes, False)",
    ),
    Composite(
        "beside_channels(x: Tensor, format: String) -> Ints",
        "All the axes of x but that of its channels, "
        'which is the last in the format "NHWC", and otherwise the second.',
        formula="_beside_channels(shape(x), format)",
    ),
    Composite(
        "per_channel(values: Tensor, x: Tensor, format: String) -> Tensor",
        "A value for each channel of x, shaped to broadcast against it.",
        formula="reshape(values, _reduced_shape(shape(x), beside_channels(x, format)))",
    ),
    Composite(
        "aligned(y: Tensor, x: Tensor, axis: Int) -> Tensor",
        "y, with its first axis under that axis of a larger x, as Paddle's oldest ops broadcast. "
        "An axis of -1 aligns the ends.",
        formula=_ALIGNED,
    ),
    View(
        "permute(x: Tensor, order: Ints) -> Tensor",
        "Axis i of the result is axis `order[i]` of x.",
        cpp="mpsgen::Permute({x}, {order})",
        shape="_permuted(shape(x), order)",
        adjoints={"x": "_known(permute(dout, _inverse_order(order)), shape(x))"},
    ),
    View(
        "slice(x: Tensor, axis: Int, start: Int, stop: Int) -> Tensor",
        "The part of an axis from start up to stop.",
        cpp="mpsgen::Slice({x}, {axis}, {start}, {stop})",
        shape="_sliced(shape(x), axis, start, stop)",
        adjoints={"x": "_embed(dout, shape(x), axis, start)"},
    ),
    Host(
        "tensor_count(x: Tensors) -> Int",
        "How many tensors a list holds.",
        cpp="mpsgen::Length({x})",
        value=len,
    ),
    View(
        "tensor_at(x: Tensors, index: Int) -> Number",
        "One tensor of a list. No gradient is derived through it.",
        cpp="mpsgen::Item({x}, {index})",
        shape="_shape_at(x, index)",
        adjoints={"x": NO_ADJOINT},
    ),
    View(
        "zeros(sizes: Ints, dtype: Dtype) -> Number",
        "Zeros, which take no memory and no launch.",
        cpp="mpsgen::Zeros({sizes}, {dtype})",
        shape="sizes",
        dtype="dtype",
        adjoints={},
    ),
    View(
        "tensor_of(values: Scalars, dtype: Dtype) -> Number",
        "An attribute of the type `vector<Scalar>`, as a tensor.",
        cpp="mpsgen::TensorOf({values}, {dtype})",
        shape="[_scalar_count(values)]",
        dtype="dtype",
        adjoints={},
    ),
    View(
        "_scalar(x: Number, dtype: Dtype) -> Number",
        "An attribute or a whole number, as a tensor.",
        cpp="mpsgen::ScalarTensor({x}, {dtype})",
        shape="[]",
        dtype="dtype",
        adjoints={"x": ZERO},
    ),
    View(
        "_tensors(*items: Number) -> Tensors",
        "A list of tensors.",
        cpp="mpsgen::Views{{{items}}}",
        shape="[]",
        adjoints={"items": "_known(tensor_at(dout, position), shape(items))"},
        notation="[{items}]",
    ),
    # It is fused into a stage, so its C++ is only an operand that widens the stage's shape.
    View(
        "broadcast(x: Tensor, sizes: Ints) -> Tensor",
        "x, broadcast against a shape.",
        cpp="mpsgen::ShapeOnly({sizes})",
        shape="_common_shape(shape(x), sizes)",
        adjoints={"x": "sum_to(dout, shape(x))"},
        simplify=_unless_larger,
    ),
    View(
        "_drop(x: Tensor, axes: Ints, keep: Flag) -> Tensor",
        "Takes out axes of size 1, unless they are to be kept.",
        cpp="mpsgen::Drop({x}, {axes}, {keep})",
        shape="_without(shape(x), axes, keep)",
        adjoints={"x": "reshape(dout, shape(x))"},
        simplify=_unless_dropped,
    ),
    View(
        "_known(x: Tensor, sizes: Ints) -> Tensor",
        "x, of which we know that it has this shape.",
        cpp="{x}",
        shape="sizes",
        adjoints={"x": "dout"},
        simplify=_unless_reshaped,
    ),
    View(
        "_embed(x: Tensor, sizes: Ints, axis: Int, start: Int) -> Tensor",
        "Zeros, with x in a part of one axis.",
        cpp="mpsgen::Embed(&plan, {x}, {sizes}, {axis}, {start})",
        shape="sizes",
        adjoints={"x": "slice(dout, axis, start, start + shape(x)[axis])"},
    ),
    View(
        "_split_like(x: Tensor, parts: Tensors, axis: Int) -> Tensors",
        "Undoes concat.",
        cpp="mpsgen::SplitLike({x}, {parts}, {axis})",
        shape="[]",
        adjoints={"x": "concat(dout, axis)", "parts": "0"},
    ),
    Host(
        "_reshaped(shape: Ints, sizes: Ints) -> Shape",
        "The sizes, with any -1 filled in.",
        cpp="mpsgen::ReshapedShape({shape}, {sizes})",
        value=shapes.reshaped,
        simplify=_stated_shape,
    ),
    Host(
        "_without(shape: Ints, axes: Ints, keep: Flag) -> Shape",
        "The shape after _drop.",
        cpp="mpsgen::Without({shape}, {axes}, {keep})",
        value=shapes.without,
    ),
    Host(
        "_beside_channels(shape: Ints, format: String) -> Ints",
        "As beside_channels, for a shape.",
        cpp="mpsgen::BesideChannels({shape}, {format})",
        value=shapes.beside_channels,
    ),
    Host(
        "_with_ones(shape: Ints, axes: Ints) -> Shape",
        "The shape after unsqueeze.",
        cpp="mpsgen::WithOnes({shape}, {axes})",
        value=shapes.with_ones,
    ),
    Host(
        "_permuted(shape: Ints, order: Ints) -> Shape",
        "The shape after permute.",
        cpp="mpsgen::Permuted({shape}, {order})",
        value=shapes.permuted,
    ),
    Host(
        "_inverse_order(order: Ints) -> Ints",
        "The order that undoes a permutation.",
        cpp="mpsgen::InverseOrder({order})",
        value=shapes.inverse_order,
    ),
    Host(
        "_sliced(shape: Ints, axis: Int, start: Int, stop: Int) -> Shape",
        "The shape after slice.",
        cpp="mpsgen::SlicedShape({shape}, {axis}, {start}, {stop})",
        value=shapes.sliced,
    ),
    Host(
        "_scalar_count(values: Scalars) -> Int",
        "The size after tensor_of.",
        cpp="mpsgen::Length({values})",
        value=len,
    ),
    Host(
        "_shape_at(parts: Tensors, index: Int) -> Shape",
        "The shape after tensor_at.",
        cpp="mpsgen::Item({parts}, {index}).shape",
        value=lambda parts, index: shapes.tensor_at(parts, index).shape,
    ),
    Host(
        "_concat_shape(parts: Tensors, axis: Int) -> Shape",
        "The shape after concat.",
        cpp="mpsgen::ConcatShape({parts}, {axis})",
        value=shapes.joined,
    ),
)
