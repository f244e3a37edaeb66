"""The index primitives. Their C++ is in mpsgen/index/family.h."""

from __future__ import annotations

from mpsgen.families.index import indexing, tables
from mpsgen.formula.expand import Expander
from mpsgen.formula.nodes import Node
from mpsgen.formula.primitive import NO_ADJOINT, Composite, ExternKernel, Host, View

_CHECKS = "wraps: Flag = True, value_error: Flag = False"
_LOOKUP = f"x: Tensor, index: Index, axis: Int, {_CHECKS}"
_SHAPES = "x: Ints, index: Ints, axis: Int, wraps: Flag, value_error: Flag"
_SHAPES_CPP = "{x}, {index}, {axis}, {wraps}, {value_error}"
_LINEAR = """
weights = reshape(_weights(_tap_weights(points, False)), [len(points), 2])
taps = reshape(table(_tap_indices(points, shape(x)[axis], False)), [len(points), 2])
after = len(shape(x)) - 1 - axis
spread = unsqueeze(weights, _range(after + 2)[2:])
reduce_sum(take(x, taps, axis) * spread, axis + 1, keep=False)
"""
_GRID_ADJOINT = """
tall = zeros([*shape(x)[:-1], len(columns)], dtype(dout))
wide = scatter(tall, table(rows), dout, -2, "add")
scatter(zeros(shape(x), dtype(dout)), table(columns), wide, -1, "add")
"""
_INTERPOLATION_ADJOINT = """
taps = 4 if cubic else 2
row_taps = reshape(table(_tap_indices(rows, shape(x)[-2], cubic)), [len(rows), taps])
row_weights = reshape(_weights(_tap_weights(rows, cubic)), [len(rows), taps, 1])
column_taps = reshape(table(_tap_indices(columns, shape(x)[-1], cubic)), [len(columns), taps])
column_weights = reshape(_weights(_tap_weights(columns, cubic)), [len(columns), taps])
tall = zeros([*shape(x)[:-1], len(columns)], dtype(dout))
wide = scatter(tall, row_taps, unsqueeze(dout, -2) * row_weights, -2, "add")
terms = unsqueeze(wide, -1) * column_weights
scatter(zeros(shape(x), dtype(dout)), column_taps, terms, -1, "add")
"""


def _shape_of_index(expander: Expander, at: Node) -> Node | None:
    at = at.args[0] if at.op == "_unchecked" else at
    return at.args[1] if at.op == "_along_axis" else None


PRIMITIVES = (
    Composite(
        f"take({_LOOKUP}) -> Tensor",
        "The index's shape replaces the axis. If it `wraps`, a negative index counts from the "
        "end. An index out of range raises IndexError, or ValueError with `value_error`.",
        formula="take_nd(x, unsqueeze(index, -1), axis, wraps, value_error)",
    ),
    Composite(
        f"take_nd({_LOOKUP}) -> Tensor",
        "Likewise, where the index's last axis holds coordinates for several axes of x.",
        formula="take_at(x, index, "
        "_by_coordinates(shape(x), shape(index), axis, wraps, value_error))",
    ),
    Composite(
        f"take_along({_LOOKUP}) -> Tensor",
        "Likewise for single elements: each element of the index replaces its own coordinate "
        "along the axis. The index has the rank of x, and may be shorter along the other axes.",
        formula="take_at(x, index, _along_axis(shape(x), shape(index), axis, wraps, value_error))",
    ),
    Composite(
        "pick(x: Tensor, index: Index, axis: Int) -> Tensor",
        "One element of each row along the axis, which stays with size 1. There is an index for "
        "each row. One that is negative or too large raises IndexError.",
        formula="take_along(x, reshape(index, _reduced_shape(shape(x), [axis])), axis, False)",
    ),
    ExternKernel(
        "take_at(x: Tensor, index: Index, at: Indexing) -> Tensor",
        "The elements that an indexing selects, such as one from strided_indexing.",
        cpp="mpsgen::Gather(&plan, {x}, {index}, {at})",
        shape="_selected_shape(at)",
        adjoints={"x": 'scatter_at(zeros(shape(x), dtype(dout)), index, dout, at, "add", False)'},
        runs="MPSGraph's gather, or a shader. Always a shader for integers and bool.",
    ),
    Host(
        "strided_indexing(x: Ints, bits: Int, sizes: Ints, strides: Ints, index_dims: Ints, "
        "steps: Ints, offset: Int) -> Indexing",
        "As Paddle describes `x[i, j]` to its kernels, for a shape and a `bit_width`: a strided "
        "view, in which each coordinate moves by some bytes. `index_dims` holds the coordinates' "
        "bounds, a -1, and the index's shape. The offset is in bytes too.",
        cpp="mpsgen::StridedIndexing({x}, {bits}, {sizes}, {strides}, {index_dims}, {steps}, "
        "{offset})",
        value=indexing.strided,
    ),
    View(
        "coordinates(indices: Tensors) -> Number",
        "A list of indices as one index: they broadcast, and each becomes a coordinate.",
        cpp="mpsgen::Coordinates(&plan, {indices})",
        shape="_coordinates_shape(indices)",
        adjoints={"indices": NO_ADJOINT},
    ),
    ExternKernel(
        "take_grid(x: Tensor, rows: Ints, columns: Ints) -> Tensor",
        "Those rows and columns of the last two axes.",
        cpp="mpsgen::TakeGrid(&plan, {x}, {rows}, {columns})",
        shape="[*shape(x)[:-2], len(rows), len(columns)]",
        adjoints={"x": _GRID_ADJOINT},
        runs="Two of MPSGraph's gathers, or one shader. Always a shader for integers and bool.",
    ),
    Composite(
        "interpolate(x: Number, points: Reals, axis: Int) -> Number",
        "x at fractional indices along an axis, which must not be negative.",
        formula=_LINEAR,
    ),
    ExternKernel(
        "interpolate_grid(x: Number, rows: Reals, columns: Reals, cubic: Flag = False) -> Number",
        "x at fractional rows and columns of its last two axes: bilinear, or bicubic. "
        "Past an edge, the last pixel repeats.",
        needs_floats=True,
        cpp="mpsgen::InterpolateGrid(&plan, {x}, {rows}, {columns}, {cubic})",
        shape="[*shape(x)[:-2], len(rows), len(columns)]",
        adjoints={"x": _INTERPOLATION_ADJOINT},
        runs="A shader in both lowerings.",
    ),
    View(
        "iota(count: Int) -> Number",
        "0, 1, 2 and on, in the kernel's arithmetic.",
        cpp="mpsgen::Iota({count})",
        shape="[count]",
        adjoints={},
    ),
    View(
        "table(values: Ints) -> Number",
        "A list as an int64 tensor.",
        cpp="mpsgen::Table({values})",
        shape="[len(values)]",
        adjoints={},
        dtype="int64",
    ),
    View(
        "_weights(values: Reals) -> Number",
        "Fractions as a tensor.",
        cpp="mpsgen::Weights({values})",
        shape="[len(values)]",
        adjoints={},
    ),
    Host(
        "padded_places(size: Int, before: Int, after: Int, mode: String) -> Ints",
        'For each index of a padded axis, the one that it repeats: by "reflect", "circular" or '
        '"replicate". A negative padding crops.',
        cpp="mpsgen::PaddedIndices({size}, {before}, {after}, {mode})",
        value=tables.padded_places,
    ),
    Host(
        "scaled_sizes(sizes: Ints, factors: Reals, in_float32: Flag = False) -> Ints",
        "Each size times its factor, rounded down. Empty if there are no factors.",
        cpp="mpsgen::ScaledSizes({sizes}, {factors}, {in_float32})",
        value=tables.scaled_sizes,
    ),
    Host(
        "unless(factors: Reals, flag: Flag) -> Reals",
        "The factors; or none, if the flag holds.",
        cpp="{flag} ? mpsgen::Reals{{}} : {factors}",
        value=lambda factors, flag: () if flag else factors,
    ),
    Host(
        "sample_points(sizes: Ints, wanted: Ints, axis: Int, factors: Reals, corners: Flag, "
        "centred: Flag) -> Reals",
        "Where along an axis each pixel of a resized image lies, as Paddle has it. "
        "The last points may lie past the last cell, by less than 1.",
        cpp="mpsgen::SamplePoints({sizes}, {wanted}, {axis}, {factors}, {corners}, {centred})",
        value=tables.sample_points,
    ),
    Host(
        "floors(points: Reals) -> Ints",
        "Points that are not negative, rounded down.",
        cpp="mpsgen::Floors({points})",
        value=lambda points: tuple(map(int, points)),
    ),
    Host(
        "nearest(points: Reals) -> Ints",
        "The same, to the nearest; a half goes up.",
        cpp="mpsgen::Nearest({points})",
        value=tables.nearest,
    ),
    Host(
        "cubic_points(sizes: Ints, wanted: Ints, axis: Int, factors: Reals, corners: Flag)"
        " -> Reals",
        "As sample_points, for Paddle's bicubic resizing.",
        cpp="mpsgen::CubicPoints({sizes}, {wanted}, {axis}, {factors}, {corners})",
        value=tables.cubic_points,
    ),
    Host(
        "_tap_indices(points: Reals, size: Int, cubic: Flag) -> Ints",
        "The 2 or 4 indices around each point.",
        cpp="mpsgen::TapIndices({points}, {size}, {cubic})",
        value=tables.tap_indices,
    ),
    Host(
        "_tap_weights(points: Reals, cubic: Flag) -> Reals",
        "Their weights.",
        cpp="mpsgen::TapWeights({points}, {cubic})",
        value=tables.tap_weights,
    ),
    Host(
        f"_by_coordinates({_SHAPES}) -> Indexing",
        "As take_nd indexes.",
        cpp=f"mpsgen::ByCoordinates({_SHAPES_CPP})",
        value=indexing.by_coordinates,
    ),
    Host(
        f"_along_axis({_SHAPES}) -> Indexing",
        "As take_along indexes.",
        cpp=f"mpsgen::AlongAxis({_SHAPES_CPP})",
        value=indexing.along_axis,
    ),
    Host(
        "_unchecked(at: Indexing) -> Indexing",
        "For an index that cannot be bad.",
        cpp="mpsgen::Unchecked({at})",
        value=lambda at: at,
    ),
    Host(
        "_selected_shape(at: Indexing) -> Shape",
        "The shape after take_at.",
        cpp="{at}.shape",
        value=lambda at: at.shape,
        simplify=_shape_of_index,
    ),
    Host(
        "_coordinates_shape(indices: Tensors) -> Shape",
        "The shape after coordinates.",
        cpp="mpsgen::CoordinatesShape({indices})",
        value=indexing.coordinates_shape,
    ),
)
