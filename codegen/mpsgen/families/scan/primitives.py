"""The scans. Each public one is a composite over a Reduction with a result for each element."""

from __future__ import annotations

from mpsgen.formula.primitive import Composite, Reduction

_ALONG_AXIS = "x: Number, axis: Int, exclusive: Flag = False, reverse: Flag = False"
_ALONG_ROWS = "x: Number, axes: Ints, exclusive: Flag, reverse: Flag"

# Dividing by x fails at a zero or an infinity. So the first one's gradient comes from the product
# without it. After a zero, every gradient is 0.
_PRODUCT_ADJOINT = """
is_special = x == 0 or not isfinite(x)
is_first = is_special and _running_sum(where(is_special, 1, 0), axes, True, reverse) == 0
without_it = _running_product(where(is_first, 1, x), axes, exclusive, reverse)
at_first = _running_sum(dout * without_it, axes, exclusive, not reverse)
elsewhere = _running_sum(dout * out, axes, exclusive, not reverse)
where(is_first, at_first, where(x == 0, 0, elsewhere / x))
"""

PRIMITIVES = (
    Composite(
        f"cumsum({_ALONG_AXIS}) -> Number",
        "The running sum along an axis.",
        formula="_running_sum(x, [axis], exclusive, reverse)",
    ),
    Composite(
        f"cumprod({_ALONG_AXIS}) -> Number",
        "The running product along an axis.",
        formula="_running_product(x, [axis], exclusive, reverse)",
    ),
    Reduction(
        f"_running_sum({_ALONG_ROWS}) -> Number",
        "The running sum of each row.",
        noun="running_sum",
        shape="shape(x)",
        adjoints={"x": "_running_sum(dout, axes, exclusive, not reverse)"},
        reduces=False,
        shares_stage=False,
    ),
    Reduction(
        f"_running_product({_ALONG_ROWS}) -> Number",
        "The running product of each row.",
        noun="running_product",
        shape="shape(x)",
        adjoints={"x": _PRODUCT_ADJOINT},
        reduces=False,
        shares_stage=False,
    ),
)
