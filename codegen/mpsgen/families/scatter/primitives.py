"""The scatters. Their C++ is in mpsgen/scatter/family.h."""

from __future__ import annotations

from mpsgen.formula.primitive import Composite, ExternKernel

MODES = ("set", "add", "mul", "mean", "max", "min")

_ARGUMENTS = (
    "x: Tensor, index: Index, values: Tensor, axis: Int, mode: String, "
    "include_self: Flag = True, wraps: Flag = True, value_error: Flag = False"
)
_SHAPES = "shape(x), shape(index), axis, wraps, value_error"

# Ties share the gradient of an extreme. An old value that is NaN stays, and so is the extreme.
_COUNTS = """
terms = scatter_at(broadcast(1, shape(x)), index, 1, at, "add", include_self)
is_own = where(x == out or isnan(x), 1, 0)
is_extreme = where(values == take_at(out, index, at), 1, 0)
ties = scatter_at(is_own, index, is_extreme, at, "add", include_self)
"""
_BY_X = f"""{_COUNTS}
untouched = scatter_at(dout, index, 0, at, "set")
factor = scatter_at(broadcast(1, shape(x)), index, values, at, "mul")
shared = dout / terms if mode == "mean" else where(is_own > 0, dout / ties, 0)
combined = dout if mode == "add" else dout * factor if mode == "mul" else shared
untouched if mode == "set" else combined if include_self else untouched
"""
# A factor's gradient is the product of the others, which dividing cannot give at a zero.
_BY_VALUES = f"""{_COUNTS}
taken = take_at(dout, index, at)
order = reshape(table(_range(prod(_selected_shape(at)))), _selected_shape(at))
last = take_at(scatter_at(zeros(shape(x), int64), index, order, at, "set"), index, at)
is_zero = where(values == 0, 1, 0)
nonzero = where(values == 0, 1, values)
rest = scatter_at(where(x == 0, 1, x), index, nonzero, at, "mul", include_self)
zero_count = scatter_at(where(x == 0, 1, 0), index, is_zero, at, "add", include_self)
others = take_at(rest, index, at) / nonzero
of_product = where(take_at(zero_count, index, at) == is_zero, taken * others, 0)
of_extreme = where(is_extreme > 0, taken / take_at(ties, index, at), 0)
shared = taken / take_at(terms, index, at) if mode == "mean" else of_extreme
combined = taken if mode == "add" else of_product if mode == "mul" else shared
sum_to(where(last == order, taken, 0) if mode == "set" else combined, shape(values))
"""

PRIMITIVES = (
    Composite(
        f"scatter({_ARGUMENTS}) -> Tensor",
        "x, with the values written where `take` would read. They broadcast to that shape. The "
        'mode is "set", "add", "mul", "mean", "max" or "min". Values for one element are combined '
        "in the index's order, after its old value if `include_self`, so the last one is set. "
        "An extreme skips a NaN that is not the first, and an integer mean rounds down.",
        choices={"mode": MODES},
        formula="scatter_nd(x, unsqueeze(index, -1), values, axis, mode, include_self, wraps, "
        "value_error)",
    ),
    Composite(
        f"scatter_nd({_ARGUMENTS}) -> Tensor",
        "Likewise, where `take_nd` would read.",
        choices={"mode": MODES},
        formula=f"scatter_at(x, index, values, _by_coordinates({_SHAPES}), mode, include_self)",
    ),
    Composite(
        f"scatter_along({_ARGUMENTS}) -> Tensor",
        "Likewise, where `take_along` would read.",
        choices={"mode": MODES},
        formula=f"scatter_at(x, index, values, _along_axis({_SHAPES}), mode, include_self)",
    ),
    ExternKernel(
        "scatter_at(x: Tensor, index: Index, values: Tensor, at: Indexing, mode: String, "
        "include_self: Flag = True) -> Tensor",
        "Likewise, where `take_at` would read.",
        choices={"mode": MODES},
        cpp="mpsgen::Scatter(&plan, {x}, {index}, {values}, {at}, {mode}, {include_self})",
        shape="shape(x)",
        adjoints={"x": _BY_X, "values": _BY_VALUES},
        runs="Shaders in both lowerings. Each run gives the same bits.",
    ),
)
