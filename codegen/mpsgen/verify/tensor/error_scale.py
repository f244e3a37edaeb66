"""The error scale of a tensor formula: the size at which its error is counted in ULP.

It is how far the result moves if every step is off by a relative 1. It is 0 where no step rounds,
and infinite where a rounding or an overflow could change the result altogether.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mpsgen.arrays import (
    LARGEST,
    SMALLEST_NORMAL,
    Array,
    cast,
    each_array,
    fractional,
    limits,
    mapped,
)
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.families import gathered
from mpsgen.formula.calls import CHOOSE
from mpsgen.formula.gradient import is_whole_adjoint, partial
from mpsgen.formula.nodes import Node, walk
from mpsgen.formula.primitive import PRIMITIVES, TYPES, Pointwise
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.verify.ties import TIE, gap_to_step

_MEANINGS = gathered("reference", "MEANINGS")
_RULES = gathered("reference", "ERROR_SCALES")
_PER_UNIT = 2.0**23
# Every GPU rounds these correctly, so a result that float32 can hold is exact.
_CORRECTLY_ROUNDED = ("add", "subtract", "multiply")
_POLE_AT_ZERO = ("rsqrt", "divide", "log")


class ErrorScale:
    """For expanded formulas, which have no composite functions."""

    def __init__(self, evaluation: TensorEvaluation) -> None:
        self.evaluation = evaluation
        self._known: dict[Node, Any] = {}

    def of(self, root: Node) -> Any:
        if root not in self._known:
            self.evaluation.value(root)
            computed = (
                n
                for n in walk(root, skip=self._known)
                if n.is_tensor and n in self.evaluation.values
            )
            with np.errstate(all="ignore"):
                for node in [*computed, root]:
                    self._known[node] = (
                        self._known[node] if node in self._known else self._compute(node)
                    )
        return self._known[root]

    def _compute(self, node: Node) -> Any:
        if node.is_constant:
            is_rounded = self.evaluation.rounds_constants and not node.is_host
            is_exact = is_rounded or np.float32(node.value) == np.float64(node.value)
            return np.asarray(0.0 if is_exact else abs(node.value))
        if node.is_host or (node.is_variable and not node.is_tensor):
            return np.zeros(())
        if node.is_variable:
            return mapped(lambda array: np.zeros(array.shape), self.evaluation.value(node))
        if node.op == CHOOSE:
            return self.of(self.evaluation.arm(node))
        primitive = PRIMITIVES[node.op]
        if isinstance(primitive, Pointwise):
            return self._pointwise(node, primitive)
        if node.op == "cast":
            return self._cast(node)
        args = self.evaluation.arguments(node)
        is_tensor = [not TYPES[p.type].is_host for p, _ in primitive.with_parameters(node.args)]
        inner = [self.of(arg) for arg, wanted in zip(node.args, is_tensor, strict=True) if wanted]
        value = self.evaluation.value(node)
        is_exact = not any(each.any() for each in each_array(*inner))
        if not inner or (is_exact and not self._is_float(node)):
            return mapped(lambda array: np.zeros(array.shape), value)
        if node.op not in _RULES:
            # A view moves the scales as it moves the values.
            moved = iter(inner)
            pairs = zip(args, is_tensor, strict=True)
            return _MEANINGS[node.op](*(next(moved) if wanted else arg for arg, wanted in pairs))
        found = _RULES[node.op](value, *inner, *args)
        return mapped(lambda array: np.nan_to_num(array, nan=np.inf, posinf=np.inf), found)

    def _is_float(self, node: Node) -> bool:
        return domain_of(self.evaluation.arithmetic(node)) in FLOAT_DOMAINS

    def _cast(self, node: Node) -> Array:
        inner, before = self.of(node.args[0]), self.evaluation.arguments(node)[0]
        dtype, size = self.evaluation.dtype_name(node), np.abs(before)
        if domain_of(dtype) in FLOAT_DOMAINS:
            # A value that is already in doubt may round either way.
            steps = (
                float(limits(dtype if domain_of(dtype) == "float" else "float32").eps) * _PER_UNIT
            )
            rounds = (inner > 0) | (cast(before, "float32") != before)
            return np.asarray(inner + np.where(rounds & np.isfinite(size), steps * size, 0))
        if before.dtype.kind != "f":
            return np.asarray(inner)
        is_tied = (inner > 0) & (np.abs(before - np.rint(before)) <= TIE * inner)
        fits = dtype == "bool" or (before >= np.iinfo(dtype).min) & (before < np.iinfo(dtype).max)
        return np.where(is_tied | np.logical_not(fits), np.inf, 0)

    def _pointwise(self, node: Node, function: Pointwise) -> Array:
        dtype = self.evaluation.arithmetic(node)
        value = self.evaluation.operand(node, dtype)
        args = [self.evaluation.operand(arg, dtype) for arg in node.args]
        inner = [self.of(arg) for arg in node.args]
        if node.op == "where":
            either = np.maximum(*inner[1:]) + np.abs(cast(args[1], "float64") - args[2]) * _PER_UNIT
            if value.dtype.kind != "f":
                either = np.where(either > 0, np.inf, 0)
            found = np.where(inner[0] > 0, either, np.where(args[0], *inner[1:]))
            return np.broadcast_to(np.nan_to_num(found, nan=np.inf, posinf=np.inf), value.shape)
        in_doubt = np.zeros(value.shape, bool)
        for scale in inner:
            in_doubt |= np.isinf(scale)
        if not self._is_float(node):
            return np.where(in_doubt, np.inf, 0)
        if gap := gap_to_step(node, dict(zip(node.args, args, strict=True)), self._known):
            in_doubt |= (gap[0] <= TIE * gap[1]) & (gap[1] > 0)
        if node.kind == "condition":
            return np.where(in_doubt, np.inf, 0)
        size = np.abs(value)
        for arg, scale in zip(args, inner, strict=True):
            # An infinity or a NaN depends on whether its cause is exactly zero.
            in_doubt |= ~np.isfinite(size) & (scale > 0) & (np.abs(arg) <= TIE * scale)
        if node.op in _POLE_AT_ZERO:
            # A subnormal that a step has computed may be flushed onto the pole.
            in_doubt |= (inner[-1] > 0) & (np.abs(args[-1]) < SMALLEST_NORMAL)
        inherited = self._inherited(node, inner)
        total = inherited + _own_rounding(node, function, args, value, inherited)
        in_doubt |= np.isfinite(size) & (size > LARGEST)
        return np.where(in_doubt, np.inf, np.where(np.isfinite(size), total, 0))

    def _inherited(self, node: Node, inner: list[Array]) -> Array:
        total = np.zeros(())
        for index, scale in enumerate(inner):
            if not scale.any():
                continue
            if is_whole_adjoint(node, index):
                total = total + scale
                continue
            derivative = self.evaluation.operand(
                partial(node, index), self.evaluation.arithmetic(node)
            )
            share = np.abs(derivative) * scale
            total = total + np.where(np.isnan(share), 0, share)
        return total


def _own_rounding(
    node: Node, function: Pointwise, args: list[Array], value: Array, inherited: Array
) -> Array:
    size = np.abs(value)
    is_exact = np.asarray(not function.rounds)
    if node.op in _CORRECTLY_ROUNDED and node.kind == "number":
        is_small_whole = ~fractional(value) & (size <= 2**24)
        adds_zero = ((args[0] == 0) | (args[1] == 0)) & (size >= SMALLEST_NORMAL)
        is_exact = (is_small_whole | adds_zero) & (inherited == 0)
    # A subnormal may be flushed to zero.
    return np.where(is_exact, 0, np.maximum(size, SMALLEST_NORMAL * _PER_UNIT))
