"""A stage's graph as a plain function of MPSGraph tensors, for a file with no support header."""

from __future__ import annotations

from dataclasses import dataclass

from mpsgen.entries.stages import Stage
from mpsgen.families import gathered
from mpsgen.formula.nodes import Node
from mpsgen.lowerings.graph.builder import GraphWriter

_SELECTORS = gathered("graph", "SELECTORS")
# The file reshapes its input to [outer, axis, inner].
_REDUCED_AXIS = 1


class NeedsRuntime(Exception):
    """The graph calls a function that only the support headers have."""


@dataclass(frozen=True)
class PlainGraph:
    name: str
    # The tensors, then the attributes. Each is a float32 tensor.
    parameters: list[str]
    steps: list[tuple[str, str]]
    result: str
    # The functions that the file must define for it.
    helpers: set[str]


def plain_graph(stage: Stage, name: str) -> PlainGraph:
    writer = _PlainWriter(stage, "float")
    steps, [result] = writer.write()
    return PlainGraph(name, writer.parameters, steps, result, writer.helpers)


class _PlainWriter(GraphWriter):
    def read_arguments(self, used: set[Node]) -> None:
        self.parameters: list[str] = []
        self.helpers: set[str] = set()
        for node in (*self.tensors, *self.stage.attributes):
            is_flag = node.kind == "condition"
            name = self.namer.claim(f"{node.name}_value" if is_flag else node.name)
            self.parameters.append(name)
            self.written[node] = name
            if is_flag:
                zero = self.constant("0")
                test = f"[graph notEqualWithPrimaryTensor:{name} secondaryTensor:{zero} name:nil]"
                self.step(node, node.name, test)

    def constant(self, number: str) -> str:
        if number == "NAN":
            self.helpers.add("NotANumber")
            return "NotANumber(graph)"
        self.helpers.add("Constant")
        return f"Constant(graph, {number})"

    def polynomial(self, x: str, coefficients: list[str]) -> str:
        if "NAN" in coefficients:
            raise NeedsRuntime
        self.helpers |= {"Constant", "Polynomial"}
        return f"Polynomial(graph, {x}, {{{', '.join(coefficients)}}})"

    def truth(self, value: bool) -> str:
        return f"[graph constantWithScalar:{int(value)} dataType:MPSDataTypeBool]"

    def broadcast(self, value: str, against: str) -> str:
        raise NeedsRuntime

    def support_call(self, node: Node, args: list[str]) -> str:
        selector = _SELECTORS[node.op].along_axis
        if not selector:
            raise NeedsRuntime
        return f"[graph {selector}{args[0]} axis:{_REDUCED_AXIS} name:nil]"
