"""One output of a kernel, with the arguments that it needs: what a lowering turns into code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from mpsgen.dtypes import Domain
from mpsgen.formula.functions import Lowering
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.lower import integer_divisors, lower
from mpsgen.formula.model import IS_0D, Kernel, Output
from mpsgen.formula.nodes import Formula, walk


@dataclass(frozen=True)
class Program:
    kernel: Kernel
    output: Output
    # The stem of its C++ names, such as AddGradDx.
    title: str
    inputs: tuple[str, ...]
    attributes: tuple[str, ...]
    divisors: frozenset[str]
    lowered: Mapping[Domain, Formula]


def programs(kernel: Kernel, lowering: Lowering) -> list[Program]:
    """In the order to run them: Paddle may give `dx` the memory of `dout`, so it comes last."""
    return [_program(kernel, output, lowering) for output in reversed(kernel.outputs)]


def _program(kernel: Kernel, output: Output, lowering: Lowering) -> Program:
    lowered = {domain: lower(each, domain, lowering) for domain, each in output.formulas.items()}
    nodes = (node for formula in lowered.values() for node in walk(formula.root))
    used = {node.name for node in nodes if node.is_variable and node.kind != "axis"}
    # Paddle frees a forward input that a gradient needs only for its shape.
    inputs = [name for name in kernel.tensors if not kernel.is_gradient or name in {*used, DOUT}]
    suffix = output.name.title().replace("_", "") if len(kernel.outputs) > 1 else ""
    return Program(
        kernel=kernel,
        output=output,
        title=kernel.function.removesuffix("Kernel") + suffix,
        inputs=tuple(inputs),
        attributes=tuple(n for n in (*(attr.name for attr in kernel.attrs), IS_0D) if n in used),
        divisors=frozenset(
            divisor.name
            for domain, formula in output.formulas.items()
            if domain in ("integer", "bool")
            for divisor in integer_divisors(formula)
        ),
        lowered=lowered,
    )
