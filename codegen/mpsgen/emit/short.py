"""Short kernel files that need no support header, for a pull request.

One holds a single graph from floats to floats: an elementwise formula, or one with reductions
along an axis, as log_softmax has. The graph comes from the same lowering as every other.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mpsgen.dtypes import domain_of
from mpsgen.entries.model import IS_0D, Kernel
from mpsgen.entries.stages import Stage
from mpsgen.entries.subnormals import factor_attributes
from mpsgen.families import gathered
from mpsgen.formula.calls import call
from mpsgen.formula.expand import KERNEL_DTYPE, has_rank_0
from mpsgen.formula.nodes import Node
from mpsgen.lowerings import OLDEST_MACOS, Lowering, lowered, macos_for
from mpsgen.lowerings.graph.plain import NeedsRuntime, PlainGraph, plain_graph
from mpsgen.lowerings.naming import comment_lines

# The names that the kernel function declares for itself.
LOCALS = frozenset(
    "attributes cache dims error i inputs is_flat middle rank shape shape_of tensor type".split()  # noqa: SIM905
)
_STANDARD_HEADERS = ("algorithm", "cstring", "map", "mutex", "set", "string", "vector")
_REASONS: Mapping[str, str] = gathered("graph", "WHY_COMPOSED")


@dataclass(frozen=True)
class ShortKernel:
    kernel: Kernel
    graph: PlainGraph
    # What the graph is fed after the tensors: attributes by name, or `is_0d`.
    attributes: tuple[str, ...]
    # The attribute that says along which axis it reduces, if it does.
    axis: str | None = None

    def template_values(self, names: Mapping[str, str]) -> dict[str, Any]:
        """`names` gives the C++ name of each parameter."""
        kernel = self.kernel
        values = {name: self._as_float(name, names) for name in self.attributes}
        reals = [attr.name for attr in kernel.attrs if attr.form == "real" and attr.name in values]
        # The same rules as in mpsgen/runtime/arguments.h.
        factors = {name: values[name] for name in factor_attributes(kernel)}
        has_thresholds = len(factors) < len(reals)
        more_headers = ["cfloat"] if has_thresholds else []
        if reals or "NotANumber" in self.graph.helpers:
            more_headers.append("cmath")
        return {
            "formula": self.graph,
            "helpers": self.graph.helpers,
            "reasons": self._reasons(),
            "standard_headers": sorted({*_STANDARD_HEADERS, *more_headers}),
            "tensors": [names[name] for name in kernel.tensors],
            "out": names[f"*{kernel.outputs[0].name}"],
            "axis": self.axis and names[self.axis],
            "broadcasts": len(kernel.tensors) > 1,
            "attributes": [
                f"ToNormal({value})" if name in reals and name not in factors else value
                for name, value in values.items()
            ],
            "has_thresholds": has_thresholds,
            "factors": factors,
            "has_16_bits": kernel.dtypes != ("float32",),
        }

    def _as_float(self, name: str, names: Mapping[str, str]) -> str:
        if name == IS_0D:
            ranks = (f"{names[each]}.dims().size() == 0" for each in self.kernel.tensors)
            return f"{' && '.join(ranks)} ? 1.0f : 0.0f"
        cpp_type = next(attr.type for attr in self.kernel.attrs if attr.name == name)
        if cpp_type == "Scalar":
            return f"{names[name]}.to<float>()"
        return names[name] if cpp_type == "float" else f"static_cast<float>({names[name]})"

    def _reasons(self) -> list[str]:
        """Why the graph is longer than the formula."""
        [output] = self.kernel.outputs
        used = dict.fromkeys(node.op for node in output.formulas["float"].operations())
        return [line for op in used if op in _REASONS for line in comment_lines(_REASONS[op])]


def short_form(kernel: Kernel, lowering: Lowering) -> ShortKernel | None:
    """None for a kernel that needs more than the short file has."""
    is_from_floats = all(domain_of(dtype) == "float" for dtype in kernel.dtypes) and all(
        each.is_plain and not each.is_condition for each in kernel.inputs
    )
    if lowering != "graph" or kernel.is_gradient or not is_from_floats:
        return None
    if len(kernel.results) > 1 or kernel.declines or kernel.dtype_attribute or not kernel.inputs:
        return None
    try:
        return _elementwise(kernel) if kernel.is_elementwise else _along_an_axis(kernel)
    except NeedsRuntime:
        return None


def _elementwise(kernel: Kernel) -> ShortKernel:
    [stage_call] = kernel.plans[0].calls.values()
    stage = lowered(stage_call.stage, "graph")
    return ShortKernel(kernel, _graph(kernel, stage), tuple(node.name for node in stage.attributes))


def _along_an_axis(kernel: Kernel) -> ShortKernel | None:
    """One input, and one stage whose result has the input's shape."""
    [plan] = kernel.plans
    if len(plan.calls) != 1 or len(kernel.inputs) != 1:
        return None
    [stage_call] = plan.calls.values()
    [(view, dtype)] = plan.bindings.values()
    x = kernel.tensors[kernel.inputs[0].name]["float"]
    axes = {call("_list", node): node.name for node in _int_attributes(kernel, stage_call.rows)}
    is_0d = has_rank_0(call("shape", x))
    fits = (
        stage_call.operands == (x,)
        and (stage_call.results, stage_call.stage.is_per_row) == ((view,), (False,))
        and dtype is stage_call.dtype is KERNEL_DTYPE
        and len(stage_call.rows) == 2
        and stage_call.rows[0] is call("shape", x)
        and stage_call.rows[1] in axes
        and all(node is is_0d or node.is_variable for node in stage_call.attributes)
    )
    if not fits or kernel.outputs[0].when or kernel.results[0].updates:
        return None
    attributes = tuple(IS_0D if node is is_0d else node.name for node in stage_call.attributes)
    graph = _graph(kernel, lowered(stage_call.stage, "graph"))
    return ShortKernel(kernel, graph, attributes, axes[stage_call.rows[1]])


def _int_attributes(kernel: Kernel, rows: tuple[Node, ...]) -> list[Node]:
    """The int attributes in the stage's list of axes."""
    names = {attr.name for attr in kernel.attrs if attr.type == "int"}
    listed = rows[1].args if rows else ()
    return [node for node in listed if node.is_variable and node.name in names]


def _graph(kernel: Kernel, stage: Stage) -> PlainGraph:
    [formula] = stage.formulas["float"]
    needs_newer_macos = macos_for([formula], "graph") > OLDEST_MACOS
    if needs_newer_macos or formula.root.kind != "number" or not formula.root.args:
        raise NeedsRuntime
    return plain_graph(stage, kernel.function.removesuffix("Kernel") + "Graph")
