"""What a kernel is cut into. Both lowerings take the same stages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mpsgen.dtypes import Domain
from mpsgen.formula.nodes import Formula, Level, Node, operation

# Nodes that stand only in a plan's host graph.
STAGE, RESULT = "<stage>", "<result>"
# The operand that a stage gets on a call that does not use it.
ABSENT = operation("<absent>", (), "number", Level.TENSOR)


@dataclass(frozen=True)
class Stage:
    """One graph or one shader: pointwise work, around any reductions that share their rows."""

    # The stem of its C++ names, such as AddGradDx.
    title: str
    # The variables that stand for its operands.
    inputs: Mapping[Domain, tuple[Node, ...]]
    attributes: tuple[Node, ...]
    # For each domain that it can compute in, a formula for each output.
    formulas: Mapping[Domain, tuple[Formula, ...]]
    # For each output, whether it has one value for each row.
    is_per_row: tuple[bool, ...] = (False,)
    # Whether an output may be smaller than the inputs, and is then summed.
    sums: bool = False
    # Whether an output may have a dtype of another domain.
    converts: bool = False

    @property
    def only_sums(self) -> bool:
        """Whether its result is its input, but for the sum over a broadcast."""
        results = {domain: (each[0].root,) for domain, each in self.formulas.items()}
        return self.sums and results == self.inputs


@dataclass(frozen=True)
class StageCall:
    """A stage, and the host values that one kernel gives it."""

    stage: Stage
    dtype: Node
    operands: tuple[Node, ...]
    # What the stage's graph or shader calls each operand.
    operand_names: tuple[str, ...]
    attributes: tuple[Node, ...]
    # Empty; or the shape, the axes and then the config.
    rows: tuple[Node, ...] = ()
    # The indices of the operands that neither a reduction nor a full-size output reads.
    for_row_outputs: tuple[int, ...] = ()
    # Empty if the stage writes a kernel output directly. The binding then holds the stage itself.
    results: tuple[Node, ...] = ()
    # For each result, its dtype; or nothing if that is the arithmetic's own.
    result_dtypes: tuple[str, ...] = ()
    # The domains that `dtype` may turn out to have, and that the formula cannot serve.
    declined: tuple[Domain, ...] = ()

    @property
    def node(self) -> Node:
        """What stands for the call in the host graph."""
        args = (self.dtype, *self.operands, *self.attributes, *self.rows)
        return operation(STAGE, args, "tensors", Level.TENSOR, self.stage.title)


class OutputBinding(NamedTuple):
    view: Node
    # None for a gradient, which has the dtype of its input.
    dtype: Node | None


@dataclass(frozen=True)
class KernelPlan:
    """The host's part of a kernel: a graph of host values, views and stages."""

    domains: tuple[Domain, ...]
    calls: Mapping[Node, StageCall]
    bindings: Mapping[str, OutputBinding]
    # The formula's names. Each of these values gets a C++ variable.
    names: Mapping[Node, str]
    # Names for other values, in case they need a variable.
    hints: Mapping[Node, str]
