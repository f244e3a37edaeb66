"""The sorts. Their C++ is in mpsgen/sort/family.h."""

from __future__ import annotations

from mpsgen.families.sort.shapes import sorted_shape
from mpsgen.formula.primitive import ZERO, Composite, ExternKernel, Host

_ARGUMENTS = "x: Number, axis: Int, count: Int, descending: Flag = False"
_VALUES = """
indices = sorted_indices(x, axis, count, descending)
take_at(x, indices, _unchecked(_along_axis(shape(x), shape(indices), axis, False, False)))
"""

PRIMITIVES = (
    Composite(
        f"sorted_values({_ARGUMENTS}) -> Number",
        "The first `count` elements of each row, once it is sorted. NaN is above every number. "
        "`count(x, axis)` gives the whole row, and a smaller count a top-k.",
        formula=_VALUES,
    ),
    ExternKernel(
        f"sorted_indices({_ARGUMENTS}) -> Number",
        "Their indices in the row, as int64. Equal elements keep their order.",
        cpp="mpsgen::SortedIndices(&plan, {x}, {axis}, {count}, {descending})",
        shape="_sorted_shape(shape(x), axis, count)",
        dtype="int64",
        adjoints={"x": ZERO},
        runs="Shaders in both lowerings: a merge sort.",
    ),
    Host(
        "_sorted_shape(shape: Ints, axis: Int, count: Int) -> Shape",
        "The shape after a sort.",
        cpp="mpsgen::SortedShape({shape}, {axis}, {count})",
        value=sorted_shape,
    ),
)
