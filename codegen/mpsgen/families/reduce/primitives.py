"""The reductions. Each public one is a composite over a Reduction, which keeps its axes."""

from __future__ import annotations

from typing import Any

from mpsgen.formula.expand import Expander, same_shape
from mpsgen.formula.nodes import Node
from mpsgen.formula.primitive import ZERO, Composite, Reduction

_ROW_SHAPE = "_reduced_shape(shape(x), axes)"

# As in Paddle, the index in a tensor of rank 0 keeps the axis that was named.
_WITH_ITS_AXIS = "reshape(x, [1]) if len(axes) > len(shape(x)) else x"

# As on Paddle's CPU, ties share the gradient. Nothing equals a NaN result, so its row gets 0 / 0:
# a check for overflow must see the NaN in the gradient too.
_SHARED_AMONG_TIES = """
is_extreme = where(x == out, 1, 0)
dout * is_extreme / _sum(is_extreme, axes)
"""

# The product of the others, which dividing by x cannot give at a zero.
_PRODUCT_OF_OTHERS = """
zeros = _sum(where(x == 0, 1, 0), axes)
rest = _prod(where(x == 0, 1, x), axes)
where(zeros == 0, dout * (rest / x), where(zeros == 1 and x == 0, dout * rest, 0))
"""


def _along_known_axes(expander: Expander, x: Node, sizes: Node) -> Node | None:
    shape = expander.shape(x)
    if same_shape(shape, sizes):
        return x
    if x.kind == "complex":
        parts = (
            expander.call("sum_to", expander.call(part, x), sizes) for part in ("real", "imag")
        )
        return expander.call("complex", *parts)
    if sizes.op == "_reduced_shape" and same_shape(shape, sizes.args[0]):
        return expander.call("_sum", x, sizes.args[1])
    return None


def _reduction(name: str, doc: str, kept: str, **more: Any) -> Composite:
    signature = f"reduce_{name}(x: Number, axes: Axes, keep: Flag = True) -> Number"
    return Composite(signature, doc, formula=f"_drop({kept}, axes, keep)", **more)


PRIMITIVES = (
    _reduction(
        "sum",
        "The sum along the axes, which stay with size 1 if `keep`.",
        "_sum(x, axes)",
        broadcasts=True,
    ),
    _reduction("mean", "The mean; integers truncate.", "_sum(x, axes) / _divisor(count(x, axes))"),
    _reduction(
        "variance",
        "The mean squared distance from the mean. A shader finds it in one pass, stably.",
        "_squared_deviations(x, axes) / count(x, axes)",
        needs_floats=True,
    ),
    _reduction("prod", "The product.", "_prod(x, axes)"),
    _reduction("max", "The largest value; NaN if there is one.", "_max(x, axes)", broadcasts=True),
    _reduction("min", "The smallest value; NaN if there is one.", "_min(x, axes)"),
    _reduction(
        "argmax",
        "The first index of the largest value, as an int64. NaN counts as -inf.",
        f"_argmax(_nan_as_least({_WITH_ITS_AXIS}), axes)",
        dtype="int64",
    ),
    _reduction(
        "argmin",
        "Likewise for the smallest. NaN counts as inf.",
        f"_argmax(_nan_as_least(_reversed({_WITH_ITS_AXIS})), axes)",
        dtype="int64",
    ),
    Composite(
        "reduce_all(x: Condition, axes: Axes, keep: Flag = True) -> Condition",
        "Whether it holds everywhere along the axes.",
        formula="_drop(_min(where(x, 1, 0), axes) > 0, axes, keep)",
    ),
    Composite(
        "reduce_any(x: Condition, axes: Axes, keep: Flag = True) -> Condition",
        "Whether it holds anywhere along the axes.",
        formula="_drop(_max(where(x, 1, 0), axes) > 0, axes, keep)",
    ),
    Composite(
        "sum_to(x: NumberOrComplex, sizes: Ints) -> NumberOrComplex",
        "Undoes a broadcast: x, summed to a smaller shape.",
        formula="reshape(_sum(x, _broadcast_axes(shape(x), sizes)), sizes)",
        simplify=_along_known_axes,
    ),
    Reduction(
        "_sum(x: Number, axes: Ints) -> Number",
        "The sum of each row.",
        noun="row_sum",
        shape=_ROW_SHAPE,
        adjoints={"x": "broadcast(dout, shape(x))"},
    ),
    Reduction(
        "_squared_deviations(x: Number, axes: Ints) -> Number",
        "The sum of the squared distances from each row's mean.",
        needs_floats=True,
        noun="squares",
        shape=_ROW_SHAPE,
        adjoints={"x": "2 * dout * (x - reduce_mean(x, axes))"},
    ),
    Reduction(
        "_prod(x: Number, axes: Ints) -> Number",
        "The product of each row.",
        noun="row_product",
        shape=_ROW_SHAPE,
        adjoints={"x": _PRODUCT_OF_OTHERS},
    ),
    Reduction(
        "_max(x: Number, axes: Ints) -> Number",
        "The largest of each row.",
        noun="row_max",
        shape=_ROW_SHAPE,
        adjoints={"x": _SHARED_AMONG_TIES},
    ),
    Reduction(
        "_min(x: Number, axes: Ints) -> Number",
        "The smallest of each row.",
        noun="row_min",
        shape=_ROW_SHAPE,
        adjoints={"x": _SHARED_AMONG_TIES},
    ),
    Reduction(
        "_argmax(x: Number, axes: Ints) -> Number",
        "The first index of each row's largest. The row holds no NaN.",
        noun="index",
        shape=_ROW_SHAPE,
        dtype="int64",
        adjoints={"x": ZERO},
        shares_stage=False,
    ),
)
