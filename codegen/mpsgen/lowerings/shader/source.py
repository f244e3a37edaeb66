"""A stage's arithmetic in Metal. The schedule that calls it is in the support headers."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

from mpsgen import templates
from mpsgen.dtypes import FLOAT_DOMAINS, Domain
from mpsgen.entries.fusion import reduction_of
from mpsgen.entries.stages import Stage
from mpsgen.families import gathered
from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.formula.primitive import PRIMITIVES
from mpsgen.lowerings import Code
from mpsgen.lowerings.infix import Expression
from mpsgen.lowerings.naming import METAL_RESERVED, Namer, describe
from mpsgen.lowerings.shader.body import METAL_TYPES, Body

_RESERVED = METAL_RESERVED | {"fabs", *PRIMITIVES}
_REDUCERS = gathered("shader", "REDUCERS")


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    params: tuple[str, ...]
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Version:
    """The text for the domains that share one lowered formula."""

    reducers: tuple[str, ...]
    # For each reduction, the pass over the row that computes it.
    passes: tuple[int, ...]
    functions: tuple[Function, ...]


def emit(stage: Stage) -> Code:
    name = f"k{stage.title}Shader"
    text = f'constexpr char {name}[] = R"METAL(\n{source(stage)})METAL";\n'
    function, header = schedule(stage)
    return Code(text, f"mpsgen::ByShader<mpsgen::{function}, {name}>", frozenset({header} - {""}))


def schedule(stage: Stage) -> tuple[str, str]:
    """The C++ function that gives it, and its header if that is not a common one."""
    domain = next(iter(stage.formulas))
    if reductions := _reductions(stage, domain):
        reducer = _REDUCERS[reductions[0].op]
        passes = [_passes(_reductions(stage, each)) for each in stage.formulas]
        sizes = {"passes": 1 + max(chain(*passes)), "reductions": max(map(len, passes))}
        return reducer.schedule.format(**sizes), reducer.header
    if stage.sums:
        return "SummedSchedule", "reduce/rows.h"
    return "BroadcastSchedule" if len(stage.inputs[domain]) > 1 else "UnarySchedule", ""


def source(stage: Stage) -> str:
    namer = Namer(_RESERVED)
    fields = {node: namer.claim(node.name) for node in stage.attributes}
    versions: dict[Version, list[Domain]] = {}
    for domain in stage.formulas:
        versions.setdefault(_version(stage, domain, fields), []).append(domain)
    formulas = [formula for each in stage.formulas.values() for formula in each]
    return templates.render(
        "shader/formula.metal",
        fields=list(fields.values()),
        versions=versions,
        is_per_row=stage.is_per_row,
        steps_bits=any(formula.uses("_neighbour") for formula in formulas),
    )


def _reductions(stage: Stage, domain: Domain) -> list[Node]:
    roots = (formula.root for formula in stage.formulas[domain])
    return [node for node in walk(*roots) if reduction_of(node)]


def _passes(reductions: list[Node]) -> tuple[int, ...]:
    """Each reduction runs in the first pass after those of the reductions that it reads."""
    passes: dict[Node, int] = {}
    for node in reductions:
        earlier = (passes[read] for read in _nearest(node.args[0], reductions))
        passes[node] = 1 + max(earlier, default=-1)
    return tuple(passes.values())


def _version(stage: Stage, domain: Domain, fields: dict[Node, str]) -> Version:
    """The term of each reduction, given those before it, and then each output."""
    formulas = stage.formulas[domain]
    names = {node: name for formula in formulas for node, name in formula.names.items()}
    reductions = _reductions(stage, domain)

    def function(result: str, name: str, root: Node, cast: str = "") -> Function:
        namer = Namer(_RESERVED)
        params = {node: namer.claim(node.name) for node in stage.inputs[domain]}
        given = {node: Expression(text) for node, text in params.items()}
        for node, field in fields.items():
            is_flag = node.kind == "condition"
            given[node] = (
                Expression(f"attrs.{field} != 0", 4) if is_flag else Expression(f"attrs.{field}")
            )
        reads = []
        for node in _nearest(root, reductions):
            given[node] = Expression(namer.claim(names.get(node) or describe(node)))
            reads.append(f"const Reduced {given[node].text} = reduced[{reductions.index(node)}];")
        declared = [f"{METAL_TYPES[node.kind]} {text}" for node, text in params.items()]
        if reductions:
            declared.append("thread const Reduced* reduced")
        body = Body(Formula(root, names), given, namer, domain in FLOAT_DOMAINS)
        return Function(
            result, name, (*declared, "constant Attributes& attrs"), (*reads, *body.lines(cast))
        )

    functions = [function("NUMBER", f"term{r}", node.args[0]) for r, node in enumerate(reductions)]
    for index, formula in enumerate(formulas):
        result = f"WIDE_RESULT{index}"
        functions.append(
            function(result, f"evaluate{index}", formula.root, result if stage.converts else "")
        )
    reducers = tuple(_REDUCERS[node.op].struct for node in reductions)
    return Version(reducers, _passes(reductions), tuple(functions))


def _nearest(root: Node, reductions: list[Node]) -> list[Node]:
    """The reductions that a value reads, and not those behind them."""
    read = {root, *(arg for node in walk(root, skip=reductions) for arg in node.args)}
    return [node for node in reductions if node in read]
