"""The movement primitives. Their C++ is in mpsgen/movement/family.h."""

from __future__ import annotations

from mpsgen.families.movement import shapes
from mpsgen.formula.primitive import NO_ADJOINT, ZERO, ExternKernel, Host, View

_CUTS = "axes: Ints, starts: Ints, stops: Ints, strides: Ints"
_CUTS_CPP = "{axes}, {starts}, {stops}, {strides}"
_SUM_OF_TILES = """
tiles = reshape(dout, _tiles_shape(shape(x), counts, False))
reshape(sum_to(tiles, _tiles_shape(shape(x), counts, True)), shape(x))
"""

PRIMITIVES = (
    View(
        f"strided_slice(x: Tensor, {_CUTS}) -> Tensor",
        "As `x[start:stop:stride]` in Python, along each of the axes. No strides means 1.",
        cpp=f"mpsgen::StridedSlice({{x}}, {_CUTS_CPP})",
        shape="_strided_shape(shape(x), axes, starts, stops, strides)",
        adjoints={"x": "_unslice(dout, shape(x), axes, starts, stops, strides)"},
    ),
    View(
        f"_unslice(x: Tensor, sizes: Ints, {_CUTS}) -> Tensor",
        "Zeros, with x where strided_slice would cut it out.",
        cpp=f"mpsgen::Unslice(&plan, {{x}}, {{sizes}}, {_CUTS_CPP})",
        shape="sizes",
        adjoints={"x": NO_ADJOINT},
    ),
    View(
        f"set_slice(x: Tensor, values: Tensor, {_CUTS}) -> Tensor",
        "x, with the values broadcast to where strided_slice would cut.",
        cpp=f"mpsgen::SetSlice(&plan, {{x}}, {{values}}, {_CUTS_CPP})",
        shape="shape(x)",
        adjoints={
            "x": "set_slice(dout, 0, axes, starts, stops, strides)",
            "values": "sum_to(strided_slice(dout, axes, starts, stops, strides), shape(values))",
        },
    ),
    View(
        "roll(x: Tensor, shifts: Ints, axes: Ints) -> Tensor",
        "x, moved along each axis by its shift. What falls off one end comes back at the other.",
        cpp="mpsgen::Roll(&plan, {x}, {shifts}, {axes})",
        shape="shape(x)",
        adjoints={"x": "roll(dout, _negated(shifts), axes)"},
    ),
    View(
        "meshgrid(x: Tensors) -> Tensors",
        "Each vector, repeated over a grid that has one axis for each.",
        cpp="mpsgen::Meshgrid({x})",
        shape="[]",
        adjoints={"x": "grid_sums(dout, x)"},
    ),
    ExternKernel(
        "grid_sums(grids: Tensors, like: Tensors) -> Tensors",
        "The adjoint of `meshgrid(like)`: each grid, summed over all axes but its own.",
        cpp="mpsgen::GridSums(&plan, {grids}, {like})",
        shape="[]",
        adjoints={"grids": "meshgrid(dout)", "like": ZERO},
        runs="A shader in both lowerings.",
    ),
    View(
        "flip(x: Tensor, axes: Axes) -> Tensor",
        "x, backwards along the axes.",
        cpp="mpsgen::Flip({x}, {axes})",
        shape="shape(x)",
        adjoints={"x": "flip(dout, axes)"},
    ),
    View(
        "concat(x: Tensors, axis: Int) -> Number",
        "A list of tensors, joined along an axis.",
        cpp="mpsgen::Concat(&plan, {x}, {axis})",
        shape="_concat_shape(x, axis)",
        adjoints={"x": "_split_like(dout, x, axis)"},
    ),
    View(
        "split(x: Number, sizes: Ints, axis: Int) -> Tensors",
        "x, cut along an axis. One size may be -1.",
        cpp="mpsgen::Split({x}, {sizes}, {axis})",
        shape="[]",
        adjoints={"x": "concat(dout, axis)"},
    ),
    View(
        "stack(x: Tensors, axis: Int) -> Number",
        "A list of tensors, joined along a new axis.",
        cpp="mpsgen::Concat(&plan, mpsgen::Unsqueezed({x}, {axis}), {axis})",
        shape="_stacked_shape(x, axis)",
        adjoints={"x": "unstack(dout, axis)"},
    ),
    View(
        "unstack(x: Number, axis: Int) -> Tensors",
        "The slices of x along an axis, which they lack.",
        cpp="mpsgen::Unstack({x}, {axis})",
        shape="[]",
        adjoints={"x": "stack(dout, axis)"},
    ),
    View(
        "tile(x: Tensor, counts: Ints) -> Tensor",
        "x, repeated along each axis, as in NumPy.",
        cpp="mpsgen::Tile(&plan, {x}, {counts})",
        shape="_tiled_shape(shape(x), counts)",
        adjoints={"x": _SUM_OF_TILES},
    ),
    View(
        "pad(x: Number, before: Ints, after: Ints, value: Number) -> Number",
        "x, with that many copies of a number before and after it along each axis. "
        "A negative count crops.",
        cpp="mpsgen::Pad(&plan, {x}, {before}, {after}, {value})",
        shape="_padded_shape(shape(x), before, after)",
        adjoints={"x": "_unpad(dout, before, after, shape(x))", "value": NO_ADJOINT},
    ),
    View(
        "_unpad(x: Number, before: Ints, after: Ints, sizes: Ints) -> Number",
        "The adjoint of pad, which has these sizes.",
        cpp="mpsgen::Unpad(&plan, {x}, {before}, {after})",
        shape="sizes",
        adjoints={"x": NO_ADJOINT},
    ),
    Host(
        "slice_ends(axes: Ints, starts: Ints, ends: Ints, flags: Ints, dropped: Ints) -> Ints",
        "The ends, as Paddle's slice reads them: "
        "along a dropped axis whose flag is -1, the slice from -1 to 0 is the last element. "
        "No axis may be negative.",
        cpp="mpsgen::SliceEnds({axes}, {starts}, {ends}, {flags}, {dropped})",
        value=shapes.slice_ends,
    ),
    Host(
        "assigned_shape(slice: Ints, value: Ints, dropped: Ints, added: Ints) -> Shape",
        "The shape in which `x[index] = value` sees the value, where the index drops some axes of "
        "the slice and adds others.",
        cpp="mpsgen::AssignedShape({slice}, {value}, {dropped}, {added})",
        value=shapes.assigned,
    ),
    Host(
        "_negated(values: Ints) -> Ints",
        "Each item with the other sign.",
        cpp="mpsgen::Negated({values})",
        value=lambda values: tuple(-each for each in values),
    ),
    Host(
        "with_copied_sizes(shape: Ints, sizes: Ints) -> Ints",
        "The sizes, where a 0 copies that of the shape, unless that is empty.",
        cpp="mpsgen::WithCopiedSizes({shape}, {sizes})",
        value=shapes.with_copied_sizes,
    ),
    Host(
        "unit_axes(shape: Ints, axes: Ints) -> Ints",
        "Those of the axes that have size 1. No axes means any.",
        cpp="mpsgen::UnitAxes({shape}, {axes})",
        value=shapes.unit_axes,
    ),
    Host(
        "with_ones(shape: Ints, axes: Ints) -> Shape",
        "The shape, with a 1 put in at each of the axes in turn.",
        cpp="mpsgen::WithOnesInTurn({shape}, {axes})",
        value=shapes.with_ones_in_turn,
    ),
    Host(
        "expanded(shape: Ints, sizes: Ints) -> Shape",
        "The sizes, where a -1 keeps that of the shape. The shape must broadcast to them.",
        cpp="mpsgen::ExpandedShape({shape}, {sizes})",
        value=shapes.expanded,
    ),
    Host(
        "equal_parts(size: Int, count: Int) -> Ints",
        "The sizes of that many equal parts.",
        cpp="mpsgen::EqualParts({size}, {count})",
        value=shapes.equal_parts,
    ),
    Host(
        f"_strided_shape(shape: Ints, {_CUTS}) -> Shape",
        "The shape after strided_slice.",
        cpp=f"mpsgen::StridedShape({{shape}}, {_CUTS_CPP})",
        value=shapes.strided,
    ),
    Host(
        "_tiled_shape(shape: Ints, counts: Ints) -> Shape",
        "The shape after tile.",
        cpp="mpsgen::TiledShape({shape}, {counts})",
        value=shapes.tiled,
    ),
    Host(
        "_tiles_shape(shape: Ints, counts: Ints, is_one_tile: Flag) -> Shape",
        "The same, with each axis as two: the count or 1, and then the size.",
        cpp="mpsgen::TilesShape({shape}, {counts}, {is_one_tile})",
        value=shapes.tiles,
    ),
    Host(
        "_stacked_shape(parts: Tensors, axis: Int) -> Shape",
        "The shape after stack.",
        cpp="mpsgen::ConcatShape(mpsgen::Unsqueezed({parts}, {axis}), {axis})",
        value=shapes.stacked,
    ),
    Host(
        "_padded_shape(shape: Ints, before: Ints, after: Ints) -> Shape",
        "The shape after pad.",
        cpp="mpsgen::PaddedShape({shape}, {before}, {after})",
        value=shapes.padded,
    ),
)
