"""What the kernels assume of Apple's stack, where one small call can show it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mpsgen.arrays import LARGEST

NAN, INF = math.nan, math.inf
_IMAGE, _FILTER = "reshape(x, [1, 1, 1, -1])", "reshape(y, [1, 1, 1, -1])"
_SLIDING = f'{_IMAGE}, [1, shape(y)[0]], [1, 2], [0, 0, 1, 0], "EXPLICIT", [1, 1]'
# The formulas that reach the primitives that are not pointwise.
FORMULAS = {
    "_max": "reduce_max(x, axes(x))",
    "_min": "reduce_min(x, axes(x))",
    "_sum": "reduce_sum(x, axes(x))",
    "_prod": "reduce_prod(x, axes(x))",
    "_argmax": "reduce_argmax(x, axes(x))",
    "_running_sum": "cumsum(x, 0, exclusive=True, reverse=True)",
    "_matmul": "matmul(x, y)",
    "take_nd": "take(x, table([2, 0, 2]), 0)",
    "conv2d": f"reshape(conv2d({_IMAGE}, {_FILTER}, window({_SLIDING}), 1), [-1])",
    "conv2d_transpose": (
        f"reshape(conv2d_transpose({_IMAGE}, {_FILTER}, "
        f"transposed_window({_SLIDING}, [0, 1], []), 1), [-1])"
    ),
    "window_max": f"reshape(window_max({_IMAGE}, bins([1, 2])), [-1])",
}


@dataclass(frozen=True)
class Rule:
    assumed: str
    function: str
    inputs: tuple[Sequence[float], ...]
    expected: Sequence[float]
    dtype: str = "float32"


RULES = (
    Rule("maximum keeps a NaN", "maximum", ([NAN, 1], [1, NAN]), [NAN, NAN]),
    Rule("minimum keeps a NaN", "minimum", ([NAN, 1], [1, NAN]), [NAN, NAN]),
    Rule("a row's maximum keeps a NaN", "_max", ([1, NAN, 2],), [NAN]),
    Rule("a row's minimum keeps a NaN", "_min", ([1, NAN, 2],), [NAN]),
    Rule("a row of -inf has -inf as its maximum", "_max", ([-INF, -INF],), [-INF]),
    Rule("float16 is summed in float32", "_sum", ([0.5] * 12000,), [6000], "float16"),
    Rule("an int64 sum is exact", "_sum", ([2**62, 1, -(2**40)],), [2**62 + 1 - 2**40], "int64"),
    Rule("an int64 product is exact", "_prod", ([2**31 + 1, 2**31 - 1],), [2**62 - 1], "int64"),
    Rule("an int64 maximum is exact", "_max", ([2**62, 2**62 + 1],), [2**62 + 1], "int64"),
    Rule("argmax takes the first of a tie", "_argmax", ([NAN, 1, INF, INF],), [2]),
    Rule("a reversed exclusive sum ends in 0", "_running_sum", ([1, 2, 4],), [6, 4, 0]),
    Rule(
        "an int64 running sum is exact",
        "_running_sum",
        ([0, 1, 2**62],),
        [2**62 + 1, 2**62, 0],
        "int64",
    ),
    Rule("a matrix product keeps all 24 bits", "_matmul", ([1 + 2**-23, 0], [1, 1]), [1 + 2**-23]),
    Rule("a matrix product makes NaN of 0 * inf", "_matmul", ([0, 1], [INF, 1]), [NAN]),
    Rule("a gather keeps a NaN and an infinity", "take_nd", ([NAN, 1, -INF],), [-INF, NAN, -INF]),
    Rule("a convolution is not flipped", "conv2d", ([1, 2, 4], [8, 1]), [1, 20]),
    Rule("a convolution pads with real zeros", "conv2d", ([1, 2, 4], [INF, 1]), [NAN, INF]),
    # Winograd's method would spread the large value's rounding, or the NaN, to its neighbours.
    Rule("a convolution keeps windows apart", "conv2d", ([NAN, 1, 1], [1, 1]), [NAN, 2]),
    Rule("output padding adds real places", "conv2d_transpose", ([1, 2], [8, 1]), [1, 16, 2, 0]),
    # As on the CPU, a window's maximum is never below the lowest finite number.
    Rule("max pooling keeps a NaN", "window_max", ([1, NAN, -INF, -INF],), [NAN, -LARGEST]),
    Rule("NaN is not less or equal", "less_equal", ([NAN, 1, 1], [1, NAN, 1]), [0, 0, 1]),
    Rule("NaN differs from itself", "not_equal", ([NAN, 1], [NAN, 1]), [1, 0]),
    Rule("isnan survives the optimiser", "isnan", ([NAN, INF],), [1, 0]),
    Rule("signbit sees -0", "signbit", ([-0.0, 0.0],), [1, 0]),
    # MPSGraph's own tanh was measured to give 1 and 0 here, so a graph avoids it.
    Rule("tanh keeps a NaN and a tiny x", "tanh", ([NAN, 1e-20, -INF],), [NAN, 1e-20, -1]),
    *(
        Rule(f"{name} keeps a NaN and a tiny x", name, ([NAN, 1e-20, -1e-9],), [NAN, 1e-20, -1e-9])
        for name in ("sinh", "asinh", "atanh")
    ),
    Rule("acosh starts at 1", "acosh", ([1, 0.5, -1e10],), [0, NAN, NAN]),
    Rule("modulo is exact, with x's sign", "fmod", ([1e10, -7, 2**100], [3, 2, 7]), [1, -1, 2]),
    Rule("rint rounds ties to even", "rint", ([0.5, 1.5, -2.5],), [0, 2, -2]),
    Rule("pow takes a negative base", "pow", ([-1, -1, 0], [3, 0.5, 0]), [-1, NAN, 1]),
    Rule("exp meets its limits", "exp", ([-INF, -200, 0, 100],), [0, 0, 1, INF]),
    Rule("float16 rounds to even", "add", ([2048, 2050], [1, 1]), [2048, 2052], "float16"),
    Rule(
        "int64 division is exact",
        "floor_divide",
        ([2**62 + 1, -7], [3, 2]),
        [(2**62 + 1) // 3, -4],
        "int64",
    ),
)
