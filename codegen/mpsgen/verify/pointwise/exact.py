"""The exact value of a formula: float64, and mpmath wherever float64 might not be enough."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from mpsgen.arrays import LARGEST, Array, cast
from mpsgen.dtypes import DTYPES, FLOAT_DOMAINS
from mpsgen.families.pointwise.reference import meaning
from mpsgen.formula import precise
from mpsgen.formula.gradient import partial
from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.formula.primitive import pointwise
from mpsgen.verify.ties import TIE, gap_to_step
from mpsgen.verify.ulp import TINY

_CROSS_CHECKS = 12


class ReferencesDisagree(Exception):
    pass


class Evaluation:
    """Formulas over one set of variables. Shared nodes are computed once.

    `rounded` gives, for variables that are themselves rounded results, their error scale.
    """

    def __init__(
        self,
        variables: Mapping[str, Any],
        dtype: str = "float32",
        rounded: Mapping[str, Array] | None = None,
    ) -> None:
        self.dtype = dtype
        self.domain = DTYPES[dtype].domain
        self.variables = dict(variables)
        self.rounded = rounded or {}
        self.is_float = self.domain in FLOAT_DOMAINS
        self.number = "float64" if self.is_float else "int64" if dtype == "int64" else "int32"
        self.shape = np.broadcast_shapes(*map(np.shape, variables.values()))
        self._values: dict[Node, Array] = {}
        self._scales: dict[Node, Array] = {}

    def value(self, root: Node) -> Array:
        with np.errstate(all="ignore"):
            for node in walk(root) if root not in self._values else ():
                if node not in self._values:
                    self._values[node] = np.asarray(self._compute(node))
        return self._values[root]

    def _compute(self, node: Node) -> Any:
        if not node.args:
            given = self.variables[node.name] if node.is_variable else node.value
            return cast(
                given, {"condition": "bool", "complex": "complex128"}.get(node.kind, self.number)
            )
        args = [self._values[arg] for arg in node.args]
        if node.op == "nextafter":
            return cast(np.nextafter(*(cast(arg, self.dtype) for arg in args)), "float64")
        result = meaning(node.op, self.domain)(*args)
        return (
            np.asarray(result).astype(self.number, copy=False) if node.kind == "number" else result
        )

    def error_scale(self, root: Node) -> Array:
        """How far the result moves if each step is off by a relative 1."""
        self.value(root)
        with np.errstate(all="ignore"):
            for node in walk(root):
                if node not in self._scales:
                    size = np.asarray(self._scale_of(node), float)
                    self._scales[node] = np.where(np.isfinite(size), size, 0)
        return self._scales[root]

    def _scale_of(self, node: Node) -> Any:
        if node.kind not in ("number", "complex") or not self.is_float:
            return 0.0
        value = self._values[node]
        if node.is_constant:
            return 0.0 if np.float32(node.value) == value else np.abs(value)
        if node.is_variable:
            return self.rounded.get(node.name, 0.0)
        inner = [self._scales[arg] for arg in node.args]
        if node.op == "where":
            return np.where(self._values[node.args[0]], inner[1], inner[2])
        if node.op in ("complex", "real", "imag", "conj"):
            return sum(inner)
        total = np.abs(value) if pointwise(node.op).rounds else 0.0
        for index in range(len(node.args)):
            if inner[index].any() and pointwise(node.op).exact:
                share = np.abs(self.value(partial(node, index))) * inner[index]
                total = total + np.where(np.isfinite(share), share, 0)
        return total

    def ties(self, root: Node, *, even_exact: bool = False) -> Array:
        """Where rounding may tip a comparison or a step; or, if `even_exact`, any kink."""
        tied = np.zeros(self.shape, bool)
        if not self.is_float:
            return tied
        self.error_scale(root)
        with np.errstate(all="ignore"):
            for node in walk(root):
                if node.args and (gap := gap_to_step(node, self._values, self._scales)):
                    distance, size = gap
                    tied |= (distance <= TIE * size) & (
                        (even_exact and node.op != "pow") | (size > 0)
                    )
        return tied

    def overflows(self, root: Node) -> Array:
        """Where some step is too large for float32."""
        self.value(root)
        found = np.zeros(self.shape, bool)
        for node in walk(root):
            found |= np.abs(self._values[node]) > LARGEST
        return found

    def exact(self, root: Node, scale: Any = 0.0, *, cross_check: bool = False) -> Array:
        """The value, good to a hundredth of a float32 ULP of itself or of `scale`."""
        result = np.array(np.broadcast_to(self.value(root), self.shape))
        nodes = list(walk(root))
        if (
            root.kind != "number"
            or self.domain != "float"
            or not precise.can_evaluate(Formula(root))
        ):
            return result
        size = np.maximum(np.maximum(np.abs(result), scale), TINY)
        doubtful = self.error_scale(root) * 2.0**-52 > size * 2.0**-31
        for node in nodes[:-1]:
            if node.args and pointwise(node.op).may_overflow:
                lost = np.isinf(self._values[node]) | (
                    (self._values[node] == 0) & (node.op == "exp")
                )
                doubtful = doubtful | (lost & ~np.isfinite(result))
        # mpmath has no signed zero, and its infinities are not IEEE's.
        plain = np.ones(self.shape, bool)
        for node in nodes:
            if node.is_variable and node.kind == "number" and np.ndim(self.variables[node.name]):
                plain &= np.isfinite(self._values[node]) & (self._values[node] != 0)
            # Nor can it do better with a division by a zero that was given.
            if node.op == "divide" and node.args[1].is_variable:
                plain &= self._values[node.args[1]] != 0
        for at, value in self._precisely(root, np.argwhere(doubtful & plain)).items():
            result[at] = value
        if cross_check:
            indices = np.argwhere(plain & np.isfinite(result) & ~self.ties(root))
            for at, value in self._precisely(
                root, indices[:: len(indices) // _CROSS_CHECKS + 1]
            ).items():
                if not abs(value - result[at]) <= size[at] * 2.0**-28:
                    raise ReferencesDisagree(f"float64 gives {result[at]!r}, but mpmath {value!r}")
        return result

    def _precisely(self, root: Node, indices: Array) -> dict[tuple[int, ...], float]:
        if not len(indices):
            return {}
        index = tuple(indices.T)
        columns = tuple(
            (name, np.broadcast_to(cast(given, "float64"), self.shape)[index].tobytes())
            for name, given in self.variables.items()
            if not isinstance(given, str)
        )
        values = _by_mpmath(root, columns, len(indices)).tolist()
        return dict(zip(map(tuple, indices), values, strict=True))


@lru_cache(64)
def _by_mpmath(root: Node, columns: tuple[tuple[str, bytes], ...], length: int) -> Array:
    """Kept, since it is slow and an op's other lowering asks the same."""
    variables = {name: np.frombuffer(column).tolist() for name, column in columns}
    return np.array(precise.evaluate(root, variables, length))


class Float32Steps(Evaluation):
    """Rounds every step to float32, to show where a formula loses its digits."""

    def _compute(self, node: Node) -> Any:
        value = super()._compute(node)
        if node.kind == "complex":
            return cast(cast(value, "complex64"), "complex128")
        is_float = node.kind == "number" and self.is_float
        return cast(cast(value, "float32"), "float64") if is_float else value
