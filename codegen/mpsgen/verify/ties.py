"""Where a rounding may tip a comparison or a step."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mpsgen.arrays import Array
from mpsgen.formula.nodes import Node

# A distance below this share of the error scale is a tie.
TIE = 2.0**-22


def gap_to_step(
    node: Node, known: Mapping[Node, Array], scales: Mapping[Node, Array]
) -> tuple[Array, Array] | None:
    """For a pointwise function that jumps: the distance to a jump, and its error scale."""
    values = [known[arg] for arg in node.args]
    size = scales[node.args[0]]
    if node.kind == "condition" and [arg.kind for arg in node.args] == ["number", "number"]:
        return np.abs(values[0] - values[1]), size + scales[node.args[1]]
    if node.op == "pow":
        # Whether the exponent is whole decides the power of a negative number.
        return np.abs(values[1] - np.rint(values[1])), scales[node.args[1]] * np.signbit(values[0])
    if node.op in ("floor", "ceil", "trunc"):
        return np.abs(values[0] - np.rint(values[0])), size
    if node.op in ("rint", "round_to"):
        decimals = values[1] if node.op == "round_to" else 0
        scaled = np.abs(values[0]) * 10.0**decimals
        # Past 2^23 the product is whole, and so has no step to tip over.
        return np.abs(scaled % 1 - 0.5), np.where((decimals != 0) & (scaled < 2**23), scaled, size)
    return None
