"""A tensor formula's value, from the NumPy meaning of each primitive. Floats are float64."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from mpsgen.arrays import Array, cast, dtype_of, mapped, stored
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.families import gathered
from mpsgen.families.host.values import common_shape
from mpsgen.families.pointwise.reference import meaning
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.expand import KERNEL_DTYPE, dtypes_of
from mpsgen.formula.guards import certain
from mpsgen.formula.host import host_value
from mpsgen.formula.nodes import Level, Node
from mpsgen.formula.primitive import PRIMITIVES, TYPES, Composite, Pointwise, Rejected

_MEANINGS = gathered("reference", "MEANINGS")
_in_order = lru_cache(4096)(certain)


@lru_cache(4096)
def _dtype_node(node: Node) -> Node | None:
    return dtypes_of(node, {})


def number_type(dtype: str) -> str:
    """What a dtype's arithmetic is done in here."""
    if domain_of(dtype) in FLOAT_DOMAINS:
        return "float64"
    return "int64" if dtype == "int64" else "int32"


@dataclass
class Coverage:
    """What evaluating some formulas has come across."""

    # Each branch's flag, with what it turned out to be.
    branches: set[tuple[Node, bool]] = field(default_factory=set)

    def add(self, other: Coverage) -> None:
        self.branches |= other.branches


class TensorEvaluation:
    """Formulas over one call's variables. It raises Rejected where the kernel must raise.

    Unless `rounds`, a cast to a 16-bit float changes nothing, so that the formula stays smooth.
    For `rounds_constants`, see Case.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        dtype: str,
        *,
        rounds: bool = True,
        rounds_constants: bool = False,
    ) -> None:
        self.variables = {**variables, KERNEL_DTYPE.name: dtype}
        self.dtype = dtype
        self.rounds = rounds
        self.rounds_constants = rounds_constants
        self.values: dict[Node, Any] = {}
        self.reached = Coverage()

    def value(self, root: Node) -> Any:
        if root not in self.values:
            with np.errstate(all="ignore"):
                for node in _in_order(root):
                    # A value that is the same for all elements is cast only by the op that uses it.
                    if node not in self.values and (node.level != Level.UNIFORM or node is root):
                        self.values[node] = self._compute(node)
        return self.values[root]

    def array(self, node: Node) -> Array:
        """The value as a tensor, even if the formula gives only a number."""
        return np.asarray(self.operand(node, self.dtype_name(node)))

    def tensors(self, node: Node) -> Array | list[Array]:
        return list(self.value(node)) if node.kind == "tensors" else self.array(node)

    def dtype_name(self, node: Node) -> str:
        if node.kind in ("condition", "complex"):
            return "bool" if node.kind == "condition" else "complex64"
        name = str(self.value(_dtype_node(node) or KERNEL_DTYPE))
        return "float32" if name == "complex64" and node.op != "cast" else name

    def arithmetic(self, node: Node) -> str:
        """The dtype of the numbers that an operation takes."""
        numbers = (arg for arg in node.args if arg.is_tensor and arg.kind != "condition")
        first = next(numbers, None)
        return self.dtype_name(first) if first else self.dtype

    def operand(self, node: Node, dtype: str) -> Any:
        """An argument of an operation in that dtype's arithmetic."""
        if node.is_tensor:
            value = self.value(node)
            if value is None:
                raise Rejected("it needs an input that is absent")
            return value
        is_float = domain_of(dtype) in FLOAT_DOMAINS
        if node.is_host:
            given = self.value(node)
        elif node.op == CHOOSE:
            return self.operand(self.arm(node), dtype)
        elif node.args:
            return self._pointwise(node, dtype)
        elif node.is_constant:
            given = cast(node.value, "float32") if self.rounds_constants else node.value
        else:
            given = self.variables[node.name]
            if is_float:
                given = cast(given, "float32")
            else:
                # In a bool kernel, a number that is not 0 stays true.
                given = int(given) or int(dtype == "bool" and given != 0)
        return cast(given, "bool" if node.kind == "condition" else number_type(dtype))

    def arm(self, node: Node) -> Node:
        flag = bool(self.value(node.args[0]))
        self.reached.branches.add((node.args[0], flag))
        return node.args[1 if flag else 2]

    def arguments(self, node: Node) -> list[Any]:
        """For a primitive that takes tensors and host values."""
        pairs = PRIMITIVES[node.op].with_parameters(node.args)
        dtype = self.arithmetic(node)
        return [
            self.value(arg) if TYPES[each.type].is_host else self.operand(arg, dtype)
            for each, arg in pairs
        ]

    def _compute(self, node: Node) -> Any:
        if node.is_variable and node.is_tensor:
            return mapped(lambda array: _widened(array, node), self.variables[node.name])
        if node.is_variable and node.is_host:
            return self.variables[node.name]
        if node.op == CHOOSE:
            arm = self.arm(node)
            return self.value(arm) if node.is_host else self.operand(arm, self.dtype_name(node))
        if node.is_host:
            return self._host(node)
        if not node.is_tensor:
            return self.operand(node, self.dtype)
        if isinstance(PRIMITIVES[node.op], Pointwise):
            return self._pointwise(node, self.arithmetic(node))
        args = self.arguments(node)
        result = _MEANINGS[node.op](*args)
        return self._converted(result, self.dtype_name(node)) if node.op == "cast" else result

    def _host(self, node: Node) -> Any:
        def value_of(arg: Node) -> Any:
            if arg.is_host:
                return self.value(arg)
            if node.op == "given":
                return self.value(arg)
            if PRIMITIVES[node.op].parameters[0].type == "Input":
                return (
                    self.operand(arg, self.dtype)
                    if arg.is_tensor
                    else np.asarray(self.variables[arg.name])
                )
            # Otherwise the host sees a tensor's shape and dtype, and none of its elements.
            element = np.zeros((), dtype_of(self.dtype_name(arg)))
            return mapped(
                lambda a: np.broadcast_to(element, np.shape(a)), self.operand(arg, self.dtype)
            )

        if isinstance(PRIMITIVES.get(node.op), Composite):
            return _MEANINGS[node.op](*map(value_of, node.args))
        return host_value(node, value_of)

    def _pointwise(self, node: Node, dtype: str) -> Array:
        args = [self.operand(arg, dtype) for arg in node.args]
        common_shape(*(arg.shape for arg in args))
        if node.op == "nextafter":
            return cast(np.nextafter(*(cast(arg, dtype) for arg in args)), "float64")
        result = np.asarray(meaning(node.op, domain_of(dtype))(*args))
        return cast(result, number_type(dtype)) if node.kind == "number" else result

    def _converted(self, array: Array, dtype: str) -> Array:
        if domain_of(dtype) == "complex":
            return array
        is_narrow = dtype in ("float16", "bfloat16")
        if domain_of(dtype) == "float" and not (is_narrow and self.rounds):
            return cast(array, "float64")
        return cast(stored(array, dtype), number_type(dtype))


def _widened(array: Array, node: Node) -> Array:
    if node.kind in ("condition", "complex"):
        return cast(array, "bool" if node.kind == "condition" else "complex128")
    return cast(array, number_type(array.dtype.name))
