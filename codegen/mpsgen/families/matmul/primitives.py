"""The matrix product. Its C++ is in mpsgen/matmul_family.h."""

from __future__ import annotations

from mpsgen.families.matmul import shapes
from mpsgen.formula.primitive import Host, Recipe, Routine

_WITH_VECTORS = """
x_is_vector = len(shape(x)) == 1
y_is_vector = len(shape(y)) == 1
product = _matmul(unsqueeze(x, 0) if x_is_vector else x, unsqueeze(y, 1) if y_is_vector else y)
squeeze(product, ([-2] if x_is_vector else []) + ([-1] if y_is_vector else []))
"""

# A matrix that a whole batch shares gets one tall product, and not one for each to add up.
_BY_Y = """
rows = prod(shape(x)[:-1])
tall = _matmul(swap_last(reshape(x, [rows, shape(x)[-1]])), reshape(dout, [rows, shape(y)[-1]]))
each = sum_to(_matmul(swap_last(x), dout), shape(y))
_known(tall if len(shape(y)) == 2 else each, shape(y))
"""

PRIMITIVES = (
    Recipe(
        "matmul(x: Number, y: Number) -> Number",
        "The matrix product, as in NumPy: batches broadcast, and either may be a vector.",
        recipe=_WITH_VECTORS,
    ),
    Recipe(
        "swap_last(x: Tensor) -> Tensor",
        "x with its last two axes swapped. A vector stays.",
        recipe="permute(x, _last_two_swapped(len(shape(x))))",
    ),
    Routine(
        "_matmul(x: Number, y: Number) -> Number",
        "For rank 2 and above.",
        cpp="mpsgen::Matmul(&steps, {x}, {y})",
        shape="_product_shape(shape(x), shape(y))",
        adjoints={
            "x": "sum_to(_matmul(dout, swap_last(y)), shape(x))",
            "y": _BY_Y,
        },
        runs="MPSGraph in both lowerings. A shader for integers, for an inner size from 32,767, "
        "and before macOS 14.4 for a side above 32,768.",
    ),
    Host(
        "_last_two_swapped(rank: Int) -> Ints",
        "The order for swap_last.",
        cpp="mpsgen::LastTwoSwapped({rank})",
        value=shapes.last_two_swapped,
    ),
    Host(
        "_product_shape(x: Ints, y: Ints) -> Ints",
        "The shape after _matmul.",
        cpp="mpsgen::ProductShape({x}, {y})",
        value=shapes.product_shape,
        is_shape=True,
    ),
)
