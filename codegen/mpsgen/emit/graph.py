"""The MPSGraph lowering: one builder function for each distinct formula of an output."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from mpsgen.dtypes import Domain
from mpsgen.emit import templates
from mpsgen.emit.infix import use_counts
from mpsgen.emit.naming import CPP_RESERVED, Namer, describe, float_literal
from mpsgen.emit.program import Program
from mpsgen.formula.functions import FUNCTIONS
from mpsgen.formula.lower import oldest_macos
from mpsgen.formula.nodes import Formula, Node, walk


@dataclass
class Builder:
    name: str
    domains: list[Domain]
    macos: float
    steps: list[tuple[str, str]]
    result: str

    @property
    def sdk(self) -> int:
        """`macos` as __MAC_OS_X_VERSION_MAX_ALLOWED counts it."""
        return int(self.macos) * 10000 + round(self.macos % 1 * 10) * 100


def emit(program: Program) -> tuple[str, str]:
    """The definitions for an output, and the statement that runs them on `call`."""
    builders: list[Builder] = []
    for domain, formula in program.lowered.items():
        steps, result = _Body(program, domain).write(formula)
        if twin := next((b for b in builders if (b.steps, b.result) == (steps, result)), None):
            twin.domains.append(domain)
        else:
            name = f"{program.title}{domain.title() if builders else ''}Graph"
            builders.append(Builder(name, [domain], oldest_macos(formula, "graph"), steps, result))
    chooses = len(builders) > 1 or builders[0].macos > 12
    text = templates.render(
        "graph/builders.mm", builders=builders, title=program.title, chooses=chooses
    )
    run = (
        f"Run{program.title}(call);" if chooses else f"mpsgen::RunGraph(call, {builders[0].name});"
    )
    return text, run


def _polynomials(
    nodes: list[Node], uses: Counter[Node]
) -> tuple[dict[Node, list[Node]], set[Node]]:
    """Horner chains, each as [x, c0, c1, ...], and the nodes inside them.

    Coefficients are taken out of `uses`.
    """
    found: dict[Node, list[Node]] = {}
    absorbed: set[Node] = set()
    for top in reversed(nodes):
        node = top
        inner: list[Node] = []
        terms: list[Node] = []
        while node.op == "add" and node.args[1].is_constant and node not in absorbed:
            product = node.args[0]
            if product.op != "multiply" or uses[product] > 1 or (terms and uses[node] > 1):
                break
            terms = terms or [product.args[1]]
            if product.args[1] is not terms[0]:
                break
            terms.append(node.args[1])
            inner += [node, product]
            node = product.args[0]
        if node.is_constant and len(terms) > 2:
            found[top] = [*terms, node]
            absorbed.update(inner[1:])
            uses.subtract(found[top][1:])
    return found, absorbed


class _Body:
    def __init__(self, program: Program, domain: Domain) -> None:
        self.program = program
        self.domain = domain
        self.namer = Namer(CPP_RESERVED)
        self.steps: list[tuple[str, str]] = []
        self.written: dict[Node, str] = {}
        self.tensors = [program.kernel.tensors[name][domain] for name in program.inputs]
        # The tensors whose shapes each value is broadcast over.
        self.varies = {node: {node} for node in self.tensors}

    def write(self, formula: Formula) -> tuple[list[tuple[str, str]], str]:
        program, root = self.program, formula.root
        for index, node in enumerate(self.tensors):
            self.step(
                node, node.name, f"args->{'Number' if node.kind == 'number' else 'Stored'}({index})"
            )
        nodes = list(walk(root))
        for index, name in enumerate(program.attributes):
            for node in nodes:
                if node.name == name and node.kind != "axis":
                    self.step(
                        node,
                        name,
                        f"args->{'Attribute' if node.kind == 'number' else 'Flag'}({index})",
                    )

        uses = use_counts(root)
        polynomials, absorbed = _polynomials(nodes, uses)
        for node in nodes:
            if node.args and not FUNCTIONS[node.op].is_reduction:
                self.varies[node] = set().union(*(self.varies.get(arg, ()) for arg in node.args))
            if node in self.written or node in absorbed:
                continue
            if node in polynomials:
                x, *coefficients = polynomials[node]
                listed = ", ".join(map(self.number, coefficients))
                text = f"args->Polynomial({self.written[x]}, {{{listed}}})"
            else:
                text = self.expression(node)
            if node is root or node.kind == "axis" or (node.is_constant and uses[node] <= 1):
                self.written[node] = text
            else:
                step = "polynomial" if node in polynomials else formula.names.get(node)
                self.step(node, step or describe(node), text)
        return self.steps, self.written[root] if root.op == "complex" else self.in_full(root)

    def in_full(self, node: Node) -> str:
        """The value, with the common shape of all the tensors."""
        text = self.written[node]
        for tensor in self.tensors:
            if tensor not in self.varies.get(node, ()):
                part = f"[graph realPartOfTensor:{self.written[tensor]} name:nil]"
                against = part if tensor.kind == "complex" else self.written[tensor]
                text = f"args->Spread({text}, {against})"
        return text

    def step(self, node: Node, wanted: str, text: str) -> None:
        self.written[node] = self.namer.claim(wanted)
        self.steps.append((self.written[node], text))

    def number(self, node: Node) -> str:
        if self.domain in ("integer", "bool"):
            return str(int(node.value))
        text = float_literal(node.value)
        return text.removesuffix(".0f") if 0 < abs(node.value) < 2**24 or text == "0.0f" else text

    def expression(self, node: Node) -> str:
        if node.kind == "axis":
            return "mpsgen::kAxis"
        if node.is_constant and node.kind == "condition":
            return f"args->Truth({str(bool(node.value)).lower()})"
        if node.is_constant:
            return f"args->Constant({self.number(node)})"
        selector = FUNCTIONS[node.op].graph
        args = [self.written[arg] for arg in node.args]
        if node.op == "complex":
            # Apple promises broadcasting for arithmetic, but not for joining two parts.
            args = [self.in_full(arg) for arg in node.args]
        elif FUNCTIONS[node.op].is_reduction:
            # A constant, or an earlier reduction, counts once for each element of the row.
            args[0] = self.in_full(node.args[0])
        if not selector.endswith(":"):
            return f"{selector}({', '.join(args)})"
        parts = (f"{part}:{arg}" for part, arg in zip(selector.split(":"), args, strict=False))
        return f"[graph {' '.join(parts)} name:nil]"
