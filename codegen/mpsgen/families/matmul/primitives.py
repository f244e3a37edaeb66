"""The matrix product. Its C++ is in mpsgen/matmul/family.h."""

from __future__ import annotations

from mpsgen.families.matmul import shapes
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.expand import Expander
from mpsgen.formula.nodes import Node, truth, walk
from mpsgen.formula.primitive import NO_ADJOINT, Composite, ExternKernel, Host

_WITH_VECTORS = """
x_is_vector = len(shape(x)) == 1
y_is_vector = len(shape(y)) == 1
left = unsqueeze(x, 0) if x_is_vector else x
right = unsqueeze(y, 1) if y_is_vector else y
product = _matmul(left, right)
squeeze(product, ([-2] if x_is_vector else []) + ([-1] if y_is_vector else []))
"""

# The gradient of a broadcast operand is a sum of products. Where those would take much more memory
# than the operands, and for a weight matrix, it is computed as one longer product. That also serves
# where there is nothing to sum. The gradient of a transposed operand is stored transposed, so that
# undoing the transposition needs no copy.
_GRADIENT = """
terms = prod(shape(dout)[:-2]) * prod(shape({of})[-2:])
is_large = terms > 2 * (prod(shape(x)) + prod(shape(y)) + prod(shape(dout)))
is_one_term = terms == prod(shape({of}))
at_once = _summed_matmul({factors}, shape({of}), _is_transposed({of}))
separately = sum_to(_matmul({factors}), shape({of}))
_known(at_once if is_one_term or {condition} else separately, shape({of}))
"""
_BY_X = _GRADIENT.format(of="x", factors="dout, swap_last(y)", condition="is_large")
_BY_Y = _GRADIENT.format(
    of="y", factors="swap_last(x), dout", condition="len(shape(y)) == 2 or is_large"
)
_RUNS = (
    "MPSGraph in both lowerings. A shader for integers, for an inner size from 32,767, "
    "and before macOS 14.4 for a side above 32,768."
)


def _is_transposed(expander: Expander, x: Node) -> Node:
    found: dict[Node, Node] = {}
    for node in walk(x):
        if node.op != CHOOSE:
            found[node] = truth(node.op == "permute" and node.args[1].op == "_last_two_swapped")
            continue
        flag, first, second = node.args[0], found[node.args[1]], found[node.args[2]]
        is_the_flag = first.equals(1) and second.equals(0)
        found[node] = flag if is_the_flag else expander.call(CHOOSE, flag, first, second)
    return found[x]


PRIMITIVES = (
    Composite(
        "matmul(x: Number, y: Number) -> Number",
        "The matrix product, as in NumPy: batches broadcast, and either may be a vector.",
        formula=_WITH_VECTORS,
    ),
    Composite(
        "swap_last(x: Tensor) -> Tensor",
        "x with its last two axes swapped. A vector stays.",
        formula="permute(x, _last_two_swapped(len(shape(x))))",
    ),
    ExternKernel(
        "_matmul(x: Number, y: Number) -> Number",
        "For rank 2 and above.",
        cpp="mpsgen::Matmul(&plan, {x}, {y})",
        shape="_product_shape(shape(x), shape(y))",
        adjoints={"x": _BY_X, "y": _BY_Y},
        runs=_RUNS,
    ),
    ExternKernel(
        "_summed_matmul(x: Number, y: Number, sizes: Ints, by_columns: Flag) -> Number",
        "The product, summed over the batch axes that `sizes` lacks or has as 1. "
        "It may be stored column by column.",
        cpp="mpsgen::SummedMatmul(&plan, {x}, {y}, {sizes}, {by_columns})",
        shape="sizes",
        adjoints={"x": NO_ADJOINT, "y": NO_ADJOINT},
        runs=_RUNS,
    ),
    Composite(
        "_is_transposed(x: Number) -> Flag",
        "Whether the formula makes x with swap_last. It only guides a layout.",
        formula="False",
        simplify=_is_transposed,
    ),
    Host(
        "_last_two_swapped(rank: Int) -> Ints",
        "The order for swap_last.",
        cpp="mpsgen::LastTwoSwapped({rank})",
        value=shapes.last_two_swapped,
    ),
    Host(
        "_product_shape(x: Ints, y: Ints) -> Shape",
        "The shape after _matmul.",
        cpp="mpsgen::ProductShape({x}, {y})",
        value=shapes.product_shape,
    ),
)
