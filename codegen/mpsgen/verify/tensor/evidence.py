"""What can explain a declared difference between a tensor formula and Paddle's kernel.

Each answer evaluates the formula again on changed inputs, so it is worked out only on demand.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from mpsgen.arrays import Array, cast, each_array, is_float, mapped, size_of, widened
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.formula.expand import Expander
from mpsgen.formula.lower import serves
from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.formula.primitive import PRIMITIVES, Pointwise
from mpsgen.verify.tensor.error_scale import ErrorScale
from mpsgen.verify.tensor.evaluation import TensorEvaluation

# A formula's error scale may be this many times what a rounding of its inputs would cause anyway.
MOST_AMPLIFICATION = 64
# The relative error that a float32 kernel may have, of its error scale: 8 ULP.
FLOAT32_ERROR = 2.0**-20
_PERTURBATION = 2.0**-30


@cache
def expanded(root: Node) -> Node:
    return Expander().expand(Formula(root))


class Evidence:
    """For one output of one call. If the output is a list, `part` picks one of its tensors."""

    def __init__(self, evaluation: TensorEvaluation, root: Node, part: int = 0) -> None:
        self.evaluation = evaluation
        self.root = root
        self.part = part

    def has_nan_input(self) -> Array:
        """The elements that stay NaN when every input but the NaNs is an ordinary number.

        A result of indices cannot show a NaN, so any NaN in the call counts for all of it.
        """
        random = np.random.default_rng(0)

        def keep_nans(array: Array) -> Array:
            ordinary = random.uniform(0.25, 0.75, array.shape)
            return cast(np.where(np.isnan(array), np.nan, ordinary), array.dtype.name)

        if not any(np.isnan(array).any() for array in self._arrays() if is_float(array)):
            return np.zeros((), bool)
        value = self._value(self._changed(keep_nans, is_float))
        return np.asarray(np.isnan(value) | (value.dtype.kind == "i"))

    def sensitivity(self) -> Array:
        """The result's size, or how far it moves if every input is off by a relative 1."""
        random = np.random.default_rng(0)

        def perturbed(array: Array) -> Array:
            return np.asarray(
                widened(array) * (1 + _PERTURBATION * random.choice([-1, 1], array.shape))
            )

        exact = self._value(self.evaluation)
        if exact.dtype.kind not in "fc":
            return np.asarray(np.inf)
        found = np.abs(exact)
        for _ in range(4):
            moved = self._value(self._changed(perturbed, is_float))
            with np.errstate(all="ignore"):
                found = np.maximum(found, np.abs(moved - exact) / _PERTURBATION)
        return np.asarray(found)

    def cpu_rounds_integers(self, ours: Array, cpu: Array) -> Array:
        """Where both are the formula's value in float32, or no integer of the dtype is right."""
        if ours.dtype.kind not in "iu" or domain_of(self.evaluation.dtype) in FLOAT_DOMAINS:
            return np.zeros((), bool)
        steps = (node for node in walk(self.root) if isinstance(PRIMITIVES.get(node.op), Pointwise))
        if not all(serves(node, "float") for node in steps):
            # Such as a shift of bits, which has no float form.
            return np.zeros((), bool)
        in_floats = self._changed(
            lambda array: cast(array, "float32"),
            lambda array: array.dtype.name == self.evaluation.dtype,
            "float32",
        )
        value = widened(self._value(in_floats))
        scale = each_array(ErrorScale(in_floats).of(expanded(self.root)))[self.part]
        # The 1 is for truncation.
        allowed = 1 + FLOAT32_ERROR * np.maximum(scale, size_of(value))
        overflows = ~(size_of(value) + allowed < np.iinfo(cpu.dtype).max)
        gap = np.maximum(size_of(widened(ours) - value), size_of(widened(cpu) - value))
        return np.asarray(overflows | (gap < allowed))

    def _arrays(self) -> list[Array]:
        values = self.evaluation.variables.values()
        return each_array(*(each for each in values if isinstance(each, np.ndarray | list)))

    def _changed(
        self, change: Callable[[Array], Array], applies: Callable[[Array], bool], dtype: str = ""
    ) -> TensorEvaluation:
        variables = dict(self.evaluation.variables)
        for name, value in variables.items():
            if isinstance(value, np.ndarray | list) and any(map(applies, each_array(value))):
                variables[name] = mapped(change, value)
        return TensorEvaluation(variables, dtype or self.evaluation.dtype)

    def _value(self, evaluation: TensorEvaluation) -> Array:
        return each_array(evaluation.tensors(self.root))[self.part]
