"""Which float attributes of an elementwise kernel are thresholds, such as the `min` of `clip`.

An Apple GPU reads a subnormal as 0. A subnormal threshold is rounded up to the smallest normal
number, which moves the result by about 1e-38. Any other subnormal attribute could move it by any
amount, so the kernel declines the call.
"""

from __future__ import annotations

from mpsgen.entries.model import Kernel
from mpsgen.formula.nodes import Node, walk

# These functions pass an operand on to their result without changing its magnitude.
_KEEPS_MAGNITUDE = ("add", "subtract", "negative", "maximum", "minimum", "clamp", "where")


def factor_attributes(kernel: Kernel) -> list[str]:
    """The float attributes that the kernel reads, and for which it declines a subnormal."""
    if not kernel.is_elementwise:
        return []
    used = set().union(*(output.variables() for output in kernel.outputs))
    factors = used - threshold_attributes(kernel)
    return [attr.name for attr in kernel.attrs if attr.form == "real" and attr.name in factors]


def threshold_attributes(kernel: Kernel) -> set[str]:
    """The float attributes that are only compared, or used as a limit or an offset."""
    roots = [
        output.formulas["float"].root for output in kernel.outputs if "float" in output.formulas
    ]
    in_result = set().union(*map(_unscaled_variables, roots))
    compared: set[str] = set()
    scaled: set[str] = set()
    for node in walk(*roots):
        if node.kind == "condition":
            compared = compared.union(*map(_unscaled_variables, node.args))
        elif node.op not in _KEEPS_MAGNITUDE:
            # A sum with a tensor is left out: the bias of scale * (x + bias) is still an offset.
            uniform = (arg for arg in node.args if not arg.is_tensor or arg.op != "add")
            scaled = scaled.union(*map(_unscaled_variables, uniform))
    floats = {attr.name for attr in kernel.attrs if attr.form == "real"}
    return floats & (in_result | compared) - scaled


def _unscaled_variables(node: Node) -> set[str]:
    if node.is_variable:
        return {node.name}
    if node.op not in _KEEPS_MAGNITUDE:
        return set()
    numbers = (arg for arg in node.args if arg.kind != "condition")
    return set().union(*map(_unscaled_variables, numbers))
