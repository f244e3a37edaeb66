"""An entry with its formulas parsed: all that the emitters and the harness need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from mpsgen.catalogue.records import Accuracy, Attribute, Op, Region
from mpsgen.catalogue.source import Text
from mpsgen.dtypes import DTYPES, WIDE, Domain, domain_of
from mpsgen.errors import Problem
from mpsgen.formula.functions import REDUCTIONS, Lowering
from mpsgen.formula.lower import lower, oldest_macos
from mpsgen.formula.nodes import Formula, Kind, Node

IS_0D = "is_0d"


@dataclass(frozen=True)
class Output:
    name: str
    formulas: Mapping[Domain, Formula]
    # For a gradient, the input that it belongs to.
    of: str | None = None

    def variables(self) -> set[str]:
        return set().union(*(formula.variables() for formula in self.formulas.values()))

    @property
    def axis(self) -> str | None:
        nodes = (node for formula in self.formulas.values() for node in formula.operations())
        return next((node.args[1].name for node in nodes if node.op in REDUCTIONS), None)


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

    def result_dtype(self, dtype: str, attrs: Mapping[str, object]) -> str:
        if self.dtype_attribute:
            return str(attrs[self.dtype_attribute])
        return self.dtype_of(self.outputs[0].formulas[domain_of(dtype)].root.kind, dtype)

    def oldest_macos(self, dtype: str, lowering: Lowering) -> float:
        domain = DTYPES[dtype].domain
        if lowering == "shader" and domain == "complex":
            # A shader holds it as two floats.
            return 12.0
        lowered = (lower(output.formulas[domain], domain, lowering) for output in self.outputs)
        return max(DTYPES[dtype].macos, *(oldest_macos(each, lowering) for each in lowered))


@dataclass(frozen=True)
class Contract:
    """What a kernel's results are held to."""

    accuracy: Accuracy
    scale: Formula | None
    differs: tuple[tuple[Region, Formula], ...]


@dataclass(frozen=True)
class Entry:
    op: Op
    forward: Kernel
    gradient: Kernel | None
    exact: Mapping[Domain, Formula]
    contract: Contract
    gradient_contract: Contract | None
    undefined: tuple[tuple[Region, Formula], ...]
    warnings: tuple[Problem, ...]

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def kernels(self) -> list[Kernel]:
        return [self.forward, self.gradient] if self.gradient else [self.forward]

    @property
    def axis(self) -> str | None:
        return self.forward.outputs[0].axis
