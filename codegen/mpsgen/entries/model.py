"""An entry with its formulas parsed: all that the emitters and `verify` need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from mpsgen.catalogue.records import Accuracy, Attribute, Input, Op, Region, Result
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import FLOAT_DOMAINS, WIDE, Domain, domain_of
from mpsgen.entries.stages import KernelPlan
from mpsgen.errors import Problem
from mpsgen.formula.lower import integer_divisors
from mpsgen.formula.nodes import Formula, Kind, Node

IS_0D = "is_0d"


@dataclass(frozen=True)
class Output:
    name: str
    formulas: Mapping[Domain, Formula]
    # For a gradient, the input that it belongs to.
    of: str | None = None
    # The entry's own text, without implicit broadcasts. None for a derived tensor gradient.
    written: Formula | None = None
    # The host flag under which it is written, if it is not always.
    when: Node | None = None

    def variables(self) -> set[str]:
        return set().union(*(formula.variables() for formula in self.formulas.values()))


@dataclass(frozen=True)
class Kernel:
    """One phi kernel, and so one file: an op, or its gradient."""

    name: str
    function: str
    header: str | None
    # The variable that stands for each tensor parameter, by domain.
    tensors: Mapping[str, Mapping[Domain, Node]]
    attrs: tuple[Attribute, ...]
    outputs: tuple[Output, ...]
    dtypes: tuple[str, ...]
    requires: Formula | None
    op: Op
    # One for all its dtypes, or one for the real dtypes and one for the complex ones.
    plans: tuple[KernelPlan, ...] = ()
    # The host condition under which the kernel declines a call, and leaves it to the CPU.
    declines: Node | None = None
    # Whether each result depends on one element of each input, after broadcasting. Its formulas
    # then hold only pointwise functions, and `verify` compares its results with mpmath's.
    is_elementwise: bool = False

    @property
    def inputs(self) -> list[Input]:
        """Each tensor parameter. A gradient's `dout` and saved outputs are plain ones."""
        declared = {tensor.name: tensor for tensor in self.op.inputs}
        declared |= {each.name: Input(each.name, each.dtype) for each in self.op.outputs}
        for name in self.op.grad.optional if self.op.grad and self.is_gradient else ():
            declared[name] = replace(declared.get(name, Input(name)), is_optional=True)
        return [declared.get(name, Input(name)) for name in self.tensors]

    @property
    def results(self) -> list[Result]:
        """Each output parameter, whether the kernel writes it or not."""
        if not self.is_gradient:
            return list(self.op.outputs)
        lists = {each.name for each in self.op.inputs if each.is_list}
        return [Result(each.name, is_list=each.of in lists) for each in self.outputs]

    @property
    def file_name(self) -> str:
        return f"{self.name}_kernel.mm"

    @property
    def is_gradient(self) -> bool:
        return self.name != self.op.name

    @property
    def source(self) -> Text:
        """Where the entry names this kernel."""
        if self.is_gradient and self.op.grad:
            return self.op.grad.source
        return self.op.sources.get("kernel", self.op.sources["op"])

    @property
    def dtype_attribute(self) -> str | None:
        """The attribute that gives the result's dtype, as in a cast."""
        return next((attr.name for attr in self.attrs if attr.type == "DataType"), None)

    def dtype_of(self, kind: Kind, dtype: str) -> str:
        """The dtype of a tensor of some kind, in the kernel for `dtype`."""
        if kind == "number":
            return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
        if kind == "condition":
            return "bool"
        return "complex128" if dtype in WIDE else "complex64"

    def integer_divisors(self) -> set[str]:
        """The tensors that it divides by in integer arithmetic."""
        formulas = (
            formula
            for output in self.outputs
            for domain, formula in output.formulas.items()
            if domain not in FLOAT_DOMAINS
        )
        return {node.name for each in formulas for node in integer_divisors(each) if node.is_tensor}

    def other_dtype(self, kinds: Mapping[Domain, Kind]) -> str | None:
        """The dtype of a tensor with that kind in each domain, unless it is the kernel's own."""
        found = {name: self.dtype_of(kinds[domain_of(name)], name) for name in self.dtypes}
        return next((dtype for own, dtype in found.items() if dtype != own), None)

    def result_dtype(self, dtype: str, attrs: Mapping[str, object]) -> str:
        if self.dtype_attribute:
            return str(attrs[self.dtype_attribute])
        return self.dtype_of(self.outputs[0].formulas[domain_of(dtype)].root.kind, dtype)


@dataclass(frozen=True)
class Contract:
    """How accurate a kernel's results must be, and where they may differ from Paddle's."""

    accuracy: Accuracy
    scale: Formula | None
    differs: tuple[tuple[Region, Formula], ...]
    convention: tuple[tuple[Region, Formula], ...] = ()


@dataclass(frozen=True)
class Entry:
    op: Op
    forward: Kernel
    gradient: Kernel | None
    # The definition of each output, by name.
    definitions: Mapping[Domain, Mapping[str, Formula]]
    contract: Contract
    gradient_contract: Contract | None
    undefined: tuple[tuple[Region, Formula], ...]
    warnings: tuple[Problem, ...]
    # For each text under `shapes`, the host value that it gives each input or attribute.
    shapes: tuple[Mapping[str, Node], ...] = ()
    # For each index input, the exclusive upper bound of its values.
    bounds: Mapping[str, Node] = field(default_factory=dict)
    unspecified: tuple[tuple[Region, Formula], ...] = ()
    # For a fused op, the primitive that keeps it from having a gradient.
    lacks_adjoint: str = ""

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def kernels(self) -> list[Kernel]:
        return [self.forward, self.gradient] if self.gradient else [self.forward]

    @cached_property
    def exact(self) -> Mapping[Domain, Formula]:
        """The first output's definition."""
        return {domain: next(iter(each.values())) for domain, each in self.definitions.items()}
