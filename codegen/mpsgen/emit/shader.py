"""The shader lowering: one Metal source for each output, with its variants."""

from __future__ import annotations

from dataclasses import dataclass

from mpsgen.dtypes import FLOAT_DOMAINS, Domain
from mpsgen.emit import templates
from mpsgen.emit.infix import Expression
from mpsgen.emit.naming import METAL_RESERVED, Namer, describe
from mpsgen.emit.program import Program
from mpsgen.emit.shader_body import METAL_TYPES, Body
from mpsgen.formula.functions import FUNCTIONS, REDUCTIONS
from mpsgen.formula.nodes import Formula, Node, variable

_RESERVED = METAL_RESERVED | {"fabs", *FUNCTIONS}


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    params: tuple[str, ...]
    lines: tuple[str, ...]


def emit(program: Program) -> tuple[str, str]:
    """The definitions for an output, and the statement that runs them on `call`."""
    name = f"k{program.title}Shader"
    text = f'constexpr char {name}[] = R"METAL(\n{source(program)})METAL";\n'
    return text, f"mpsgen::RunShader(call, {name});"


def source(program: Program) -> str:
    namer = Namer(_RESERVED)
    fields = {name: namer.claim(name) for name in program.attributes}
    versions: dict[tuple[Function, ...], list[Domain]] = {}
    for domain in program.lowered:
        versions.setdefault(_functions(program, domain, fields), []).append(domain)
    formulas = program.lowered.values()
    reductions = _reductions(next(iter(formulas)))
    return templates.render(
        "shader/source.metal",
        fields=list(fields.values()),
        versions=versions,
        inputs=range(len(program.inputs)),
        reducers=[FUNCTIONS[node.op].shader for node in reductions],
        reduced=[f"reduced{stage}" for stage in range(len(reductions))],
        along_axis=bool(program.output.axis),
        sums=program.kernel.is_gradient and len(program.kernel.op.inputs) > 1,
        sums_complex=any(formula.root.kind == "complex" for formula in formulas),
        steps_bits=any(formula.uses("_neighbour") for formula in formulas),
    )


def _reductions(formula: Formula) -> list[Node]:
    return [node for node in formula.operations() if node.op in REDUCTIONS]


def _functions(program: Program, domain: Domain, fields: dict[str, str]) -> tuple[Function, ...]:
    """The term of each reduction, given those before it, and then the result."""
    formula = program.lowered[domain]
    tensors = [program.kernel.tensors[name][domain] for name in program.inputs]
    reductions = _reductions(formula)
    functions = []
    for stage, root in enumerate([*(node.args[0] for node in reductions), formula.root]):
        namer = Namer(_RESERVED)
        params = {
            node: namer.claim(node.name or describe(node))
            for node in (*tensors, *reductions[:stage])
        }
        given = {node: Expression(name) for node, name in params.items()}
        for name, field in fields.items():
            given[variable(name)] = Expression(f"attrs.{field}")
            given[variable(name, "condition")] = Expression(f"attrs.{field} != 0", 4)
        body = Body(Formula(root, formula.names), given, namer, domain in FLOAT_DOMAINS)
        declared = [f"{METAL_TYPES[node.kind]} {name}" for node, name in params.items()]
        is_last = stage == len(reductions)
        functions.append(
            Function(
                result="WIDE_RESULT" if is_last else "NUMBER",
                name="evaluate" if is_last else f"term{stage}",
                params=(*declared, *["constant Attributes& attrs"] * bool(fields)),
                lines=tuple(
                    body.lines("WIDE_RESULT" * (is_last and bool(program.kernel.dtype_attribute)))
                ),
            )
        )
    return tuple(functions)
