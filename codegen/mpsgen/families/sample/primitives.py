"""Sampling, and its adjoints. Their C++ is in mpsgen/sample/family.h."""

from __future__ import annotations

from mpsgen.families.sample.shapes import sampled_shape
from mpsgen.formula.primitive import NO_ADJOINT, ExternKernel, Host

_RUNS = "A shader in both lowerings."
_BY_POINTS = """
zeros(shape(points), dtype(dout)) if nearest else _sample_slopes(x, points, dout, corners)
"""

PRIMITIVES = (
    ExternKernel(
        "sample(x: Number, points: Number, corners: Flag = False, nearest: Flag = False) -> Number",
        "x, of the shape `[batch, channels, *sizes]`, at `[batch, *any, len(sizes)]` points. There "
        "are 1 to 3 sizes, and a point's first coordinate runs along the last. -1 and 1 are the "
        "outer edges, or with `corners` the centres of the outer elements. It is linear along "
        "each axis, or takes the `nearest` element. Outside, x is 0.",
        needs_floats=True,
        cpp="mpsgen::Sample(&plan, {x}, {points}, {corners}, {nearest})",
        shape="_sampled_shape(shape(x), shape(points))",
        adjoints={
            "x": "_sample_transposed(dout, points, shape(x), corners, nearest)",
            "points": _BY_POINTS,
        },
        runs=_RUNS,
    ),
    ExternKernel(
        "_sample_transposed(x: Number, points: Number, sizes: Ints, corners: Flag, nearest: Flag)"
        " -> Number",
        "The adjoint of sample by its image, which has these sizes.",
        needs_floats=True,
        cpp="mpsgen::SampleTransposed(&plan, {x}, {points}, {sizes}, {corners}, {nearest})",
        shape="sizes",
        adjoints={"x": NO_ADJOINT, "points": NO_ADJOINT},
        runs="Shaders in both lowerings. They sort the points, so each run gives the same bits.",
    ),
    ExternKernel(
        "_sample_slopes(x: Number, points: Number, weights: Number, corners: Flag) -> Number",
        "The adjoint of sample by its points.",
        needs_floats=True,
        cpp="mpsgen::SampleSlopes(&plan, {x}, {points}, {weights}, {corners})",
        shape="shape(points)",
        adjoints={"x": NO_ADJOINT, "points": NO_ADJOINT, "weights": NO_ADJOINT},
        runs=_RUNS,
    ),
    Host(
        "_sampled_shape(x: Ints, points: Ints) -> Shape",
        "The shape after sample.",
        cpp="mpsgen::SampledShape({x}, {points})",
        value=sampled_shape,
    ),
)
