"""One builder function for each distinct formula of a stage."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from mpsgen import templates
from mpsgen.dtypes import Domain
from mpsgen.entries.fusion import reduction_of
from mpsgen.entries.stages import Stage
from mpsgen.families import gathered
from mpsgen.formula.nodes import Node, walk
from mpsgen.lowerings import OLDEST_MACOS, Code, macos_for
from mpsgen.lowerings.infix import use_counts
from mpsgen.lowerings.naming import CPP_RESERVED, Namer, describe, float_literal

_SELECTORS = gathered("graph", "SELECTORS")


@dataclass
class Builder:
    name: str
    domains: list[Domain]
    macos: float
    steps: list[tuple[str, str]]
    results: list[str]

    @property
    def sdk(self) -> int:
        """`macos` as __MAC_OS_X_VERSION_MAX_ALLOWED counts it."""
        return int(self.macos) * 10000 + round(self.macos % 1 * 10) * 100


def emit(stage: Stage) -> Code:
    builders: list[Builder] = []
    for domain, formulas in stage.formulas.items():
        steps, results = GraphWriter(stage, domain).write()
        if equal := next((b for b in builders if (b.steps, b.results) == (steps, results)), None):
            equal.domains.append(domain)
        else:
            name = f"{stage.title}{domain.title() if builders else ''}Graph"
            builders.append(Builder(name, [domain], macos_for(formulas, "graph"), steps, results))
    chooses = len(builders) > 1 or builders[0].macos > OLDEST_MACOS
    text = templates.render(
        "graph/builders.mm", builders=builders, title=stage.title, chooses=chooses
    )
    runner = f"Run{stage.title}" if chooses else f"mpsgen::ByGraph<{builders[0].name}>"
    roots = (formula.root for each in stage.formulas.values() for formula in each)
    headers = frozenset(_SELECTORS[node.op].header for node in walk(*roots) if node.args) - {""}
    return Code(text, runner, headers)


def _polynomials(
    nodes: list[Node], uses: Counter[Node], roots: list[Node]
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
            if product in roots or (terms and node in roots):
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


class GraphWriter:
    """The statements of one builder function. The last five methods call the support headers."""

    def __init__(self, stage: Stage, domain: Domain) -> None:
        self.stage = stage
        self.domain = domain
        self.namer = Namer(CPP_RESERVED)
        self.steps: list[tuple[str, str]] = []
        self.written: dict[Node, str] = {}
        self.tensors = stage.inputs[domain]
        # The tensors whose shapes each value is broadcast over.
        self.varies = {node: {node} for node in self.tensors}

    def write(self) -> tuple[list[tuple[str, str]], list[str]]:
        """The named steps, and an expression for each output."""
        formulas = self.stage.formulas[self.domain]
        roots = [formula.root for formula in formulas]
        names = {node: name for formula in formulas for node, name in formula.names.items()}
        needed = set(walk(*roots))
        # The named steps come first, so that the code has the formula's order.
        nodes = list(walk(*(node for node in names if node in needed and node.args), *roots))
        self.read_arguments(needed)
        uses = use_counts(*roots)
        polynomials, absorbed = _polynomials(nodes, uses, roots)
        for node in nodes:
            if node.args and not reduction_of(node):
                self.varies[node] = set().union(*(self.varies.get(arg, ()) for arg in node.args))
            if node in self.written or node in absorbed:
                continue
            if node in polynomials:
                x, *coefficients = polynomials[node]
                text = self.polynomial(self.written[x], [*map(self.number, coefficients)])
            else:
                text = self.expression(node)
            if (node in roots and not uses[node]) or (node.is_constant and uses[node] <= 1):
                self.written[node] = text
            else:
                step = "polynomial" if node in polynomials else names.get(node)
                self.step(node, step or describe(node, self.written), text)
        pairs = zip(roots, self.stage.is_per_row, strict=True)
        return self.steps, [
            self.written[root] if is_per_row or self.is_in_full(root) else self.in_full(root)
            for root, is_per_row in pairs
        ]

    def read_arguments(self, used: set[Node]) -> None:
        for index, node in enumerate(self.tensors):
            reader = "Number" if node.kind == "number" else "Stored"
            self.step(node, node.name, f"args->{reader}({index})")
        for index, node in enumerate(self.stage.attributes):
            if node in used:
                reader = "Attribute" if node.kind == "number" else "Flag"
                self.step(node, node.name, f"args->{reader}({index})")

    def is_in_full(self, node: Node) -> bool:
        reduction = reduction_of(node)
        return node.op == "complex" or bool(reduction and not reduction.reduces)

    def in_full(self, node: Node) -> str:
        """The value, with the common shape of all the tensors."""
        text = self.written[node]
        for tensor in self.tensors:
            if tensor not in self.varies.get(node, ()):
                part = f"[graph realPartOfTensor:{self.written[tensor]} name:nil]"
                against = part if tensor.kind == "complex" else self.written[tensor]
                text = self.broadcast(text, against)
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
        if node.is_constant and node.kind == "condition":
            return self.truth(bool(node.value))
        if node.is_constant:
            return self.constant(self.number(node))
        selector: str = _SELECTORS[node.op].text
        args = [self.written[arg] for arg in node.args]
        if node.op == "complex" or reduction_of(node):
            # Apple promises no broadcasting for joining two parts. And a constant, or an earlier
            # reduction, counts once for each element of a row.
            args = [self.in_full(arg) for arg in node.args]
        if not selector.endswith(":"):
            return self.support_call(node, args)
        parts = (f"{part}:{arg}" for part, arg in zip(selector.split(":"), args, strict=False))
        return f"[graph {' '.join(parts)} name:nil]"

    def constant(self, number: str) -> str:
        return f"args->Constant({number})"

    def truth(self, value: bool) -> str:
        return f"args->Truth({str(value).lower()})"

    def polynomial(self, x: str, coefficients: list[str]) -> str:
        return f"args->Polynomial({x}, {{{', '.join(coefficients)}}})"

    def broadcast(self, value: str, against: str) -> str:
        return f"args->BroadcastLike({value}, {against})"

    def support_call(self, node: Node, args: list[str]) -> str:
        return str(_SELECTORS[node.op].text.format(*args))
