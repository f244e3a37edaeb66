"""The index primitives. Their C++ is in mpsgen/index/family.h."""

from __future__ import annotations

from mpsgen.families.index import tables
from mpsgen.formula.primitive import NO_ADJOINT, Composite, ExternKernel, Host, View

_LOOKUP = "x: Tensor, index: Index, axis: Int, wraps: Flag = True, value_error: Flag = False"
_LINEAR = """
low = floors(points)
weight = unsqueeze(_weights(_fractions(points)), axes(x)[1 : len(shape(x)) - axis])
near = take(x, table(low), axis)
far = take(x, table(_following(low, shape(x)[axis])), axis)
near * (1 - weight) + far * weight
"""
# x is seen as [outer, axis, inner], and each index gets its other two coordinates.
_ALONG = """
size = shape(x)[axis]
outer = prod(shape(x)[:axis])
inner = prod(shape(x)[axis:][1:])
middle = reshape(cast(index, int64), [outer, 1, inner, 1])
first = reshape(table(_range(outer)), [outer, 1, 1, 1])
last = reshape(table(_range(inner)), [inner, 1])
coordinate = table([0, 1, 2])
at = where(coordinate == 0, first, where(coordinate == 1, middle, last))
reshape(take_nd(reshape(x, [outer, size, inner]), at, 0, False), _reduced_shape(shape(x), [axis]))
"""
_GRID_ADJOINT = """
wide = _scatter_add(
    dout, unsqueeze(table(rows), -1), [*shape(x)[:-1], len(columns)], -2, False
)
_scatter_add(wide, unsqueeze(table(columns), -1), shape(x), -1, False)
"""

PRIMITIVES = (
    Composite(
        f"take({_LOOKUP}) -> Tensor",
        "The index's shape replaces the axis. If it `wraps`, a negative index counts from the "
        "end. An index out of range raises IndexError, or ValueError with `value_error`.",
        formula="take_nd(x, unsqueeze(index, -1), axis, wraps, value_error)",
    ),
    ExternKernel(
        f"take_nd({_LOOKUP}) -> Tensor",
        "Likewise, where the index's last axis holds coordinates for several axes of x.",
        cpp="mpsgen::Take(&plan, {x}, {index}, {axis}, {wraps}, {value_error})",
        shape="_taken_shape(shape(x), shape(index), axis)",
        adjoints={"x": "_scatter_add(dout, index, shape(x), axis, wraps)"},
        runs="MPSGraph's gather, or a shader. Always a shader for integers and bool. "
        "The host checks the indices first.",
    ),
    Composite(
        "pick(x: Tensor, index: Index, axis: Int) -> Tensor",
        "One element of each row along the axis, which stays with size 1. There is an index for "
        "each row. One that is negative or too large raises IndexError.",
        formula=_ALONG,
    ),
    ExternKernel(
        "take_grid(x: Tensor, rows: Ints, columns: Ints) -> Tensor",
        "Those rows and columns of the last two axes.",
        cpp="mpsgen::TakeGrid(&plan, {x}, {rows}, {columns})",
        shape="[*shape(x)[:-2], len(rows), len(columns)]",
        adjoints={"x": _GRID_ADJOINT},
        runs="Two of MPSGraph's gathers, or one shader. Always a shader for integers and bool.",
    ),
    ExternKernel(
        "_scatter_add(x: Number, index: Index, sizes: Ints, axis: Int, wraps: Flag) -> Number",
        "The adjoint of take_nd: zeros, to which each part of x is added at its index.",
        cpp="mpsgen::ScatterAdd(&plan, {x}, {index}, {sizes}, {axis}, {wraps})",
        shape="sizes",
        adjoints={"x": NO_ADJOINT},
        runs="A shader in both lowerings, which adds in the index's order.",
    ),
    Composite(
        "interpolate(x: Number, points: Reals, axis: Int) -> Number",
        "x at fractional indices along an axis, which must not be negative.",
        formula=_LINEAR,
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
        "_fractions(points: Reals) -> Reals",
        "What lies past the floor.",
        cpp="mpsgen::Fractions({points})",
        value=lambda points: tuple(point % 1 for point in points),
    ),
    Host(
        "_following(indices: Ints, size: Int) -> Ints",
        "The next indices, as far as there are any.",
        cpp="mpsgen::Following({indices}, {size})",
        value=lambda indices, size: tuple(min(each + 1, size - 1) for each in indices),
    ),
    Host(
        "_taken_shape(x: Ints, index: Ints, axis: Int) -> Shape",
        "The shape after take_nd.",
        cpp="mpsgen::TakenShape({x}, {index}, {axis})",
        value=tables.taken_shape,
    ),
)
