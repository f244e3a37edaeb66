"""For `run --compare`: whether rounding or a declared region explains a difference in one call."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from mpsgen.arrays import Array, each_array, is_float, mapped, size_of, summed_to, widened
from mpsgen.catalogue.records import Region
from mpsgen.entries.model import Entry
from mpsgen.formula.nodes import Formula, Node
from mpsgen.runtime.listener import SeenCall
from mpsgen.verify import never_worse
from mpsgen.verify.case import Case
from mpsgen.verify.never_worse import is_close
from mpsgen.verify.tensor.error_scale import ErrorScale
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.verify.tensor.evidence import FLOAT32_ERROR, MOST_AMPLIFICATION, Evidence, expanded
from mpsgen.verify.tensor.references import scipy_result
from mpsgen.verify.waivers import broadcast_or_max


class OutputJudge:
    """One output tensor of one call. If the output is a list, `part` is the tensor's index."""

    def __init__(self, entry: Entry, call: SeenCall, name: str, part: int) -> None:
        self.entry = entry
        self.call = call
        self.name = name
        self.part = part
        self.got = each_array(call.outputs[name])[part]
        self.case = Case("", call.dtype, call.inputs, call.attrs)
        self.inputs = self.case.arrays
        self.variables = self.case.variables
        if call.kernel.is_gradient and entry.op.outputs[0].name in call.inputs:
            self.variables.setdefault("out", call.inputs[entry.op.outputs[0].name])

    def regions(self) -> list[tuple[str, Array]]:
        """Each declared region's reason, and the elements that it covers."""
        entry = self.entry
        contract = entry.gradient_contract if self.call.kernel.is_gradient else entry.contract
        assert contract
        return self._covered((*contract.differs, *entry.undefined))

    def unspecified(self) -> list[tuple[str, Array]]:
        """Likewise where Paddle may return other indices, if ours are the formula's."""
        if self.call.kernel.is_gradient or self.got.dtype.kind != "i" or not self.entry.unspecified:
            return []
        is_exact = self.got == each_array(self._evaluation.tensors(self._root))[self.part]
        return [(why, inside & is_exact) for why, inside in self._covered(self.entry.unspecified)]

    def _covered(self, regions: Iterable[tuple[Region, Formula]]) -> list[tuple[str, Array]]:
        call, is_gradient = self.call, self.call.kernel.is_gradient
        first = {} if is_gradient else {"out": next(iter(call.outputs.values()))}
        evaluation = TensorEvaluation({**call.outputs, **first, **self.variables}, call.dtype)
        found = []
        for region, formula in regions:
            # A gradient's kernel may lack a tensor that a region is about.
            is_known = formula.variables() <= evaluation.variables.keys()
            if is_known and region.concerns(call.dtype, self.name.removeprefix("d")):
                inside = broadcast_or_max(evaluation.array(formula.root), self.got.shape)
                found.append((" ".join(region.reason.split()), inside))
        return found

    def is_rounding(self, theirs: Array) -> Array:
        """Where float32 rounding, at the size of the formula's terms, explains the difference."""
        if not (is_float(self.got) and self._has_formula):
            return np.zeros(self.got.shape, bool)
        return is_close(self.got, theirs, self._rounding_error)

    def is_worse(self, cpu: Array, float64: Array | None, allowed: Array) -> Array:
        """Where a declared region may not waive the difference. See verify/never_worse.py."""
        kernel, got = self.call.kernel, self.got
        library = scipy_result(kernel.name, self.name, self.variables)
        if kernel.is_elementwise and not kernel.is_gradient:
            attrs = self.call.attrs.values()
            library = never_worse.library_result(self.entry.op, self.inputs, attrs)
        if self._has_formula:
            has_nan_input = self._fitted(self._evidence.has_nan_input()) > 0
        else:
            has_nan_input = np.asarray(any(np.isnan(widened(a)).any() for a in self.inputs))
        worse = never_worse.is_worse(
            got,
            cpu,
            allowed=allowed,
            has_nan_input=has_nan_input,
            float64=float64,
            library=library,
        )
        if not self._has_formula:
            return worse
        if worse.any() and not is_float(got):
            worse &= ~self._evidence.cpu_rounds_integers(got, cpu)
        if worse.any() and (kernel.is_gradient or all(a.size <= 1 for a in self.inputs)):
            # `verify` checks these formulas in other ways, so ours must only be the formula's.
            exact = self._fitted(each_array(self._evaluation.tensors(self._root))[self.part])
            worse &= ~(np.isfinite(widened(got)) & is_close(got, exact, allowed))
        return np.asarray(worse)

    @cached_property
    def _evaluation(self) -> TensorEvaluation:
        """A gradient's formula may read the shape of an input that its kernel is not given."""
        outputs = self.call.outputs
        gradients = (each for each in self.call.kernel.outputs if each.of and each.name in outputs)
        shapes = {str(each.of): mapped(np.zeros_like, outputs[each.name]) for each in gradients}
        return TensorEvaluation(shapes | self.variables, self.call.dtype)

    @cached_property
    def _has_formula(self) -> bool:
        """False for a gradient such as reshape's, whose kernel lacks the op's attributes."""
        return Formula(self._root).variables() <= self._evaluation.variables.keys()

    @cached_property
    def _root(self) -> Node:
        output = next(each for each in self.call.kernel.outputs if each.name == self.name)
        if self.call.kernel.is_gradient or self.call.kernel.is_elementwise:
            return output.formulas[self.case.domain].root
        return self.entry.definitions[self.case.domain][self.name].root

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._evaluation, self._root, self.part)

    @cached_property
    def _rounding_error(self) -> Array:
        is_gradient = self.call.kernel.is_gradient
        root = self._root if is_gradient else expanded(self._root)
        size = each_array(ErrorScale(self._evaluation).of(root))[self.part]
        if not is_gradient:
            # A formula that cancels needlessly has large terms, and they must not justify it.
            size = np.fmin(size, MOST_AMPLIFICATION * self._evidence.sensitivity())
        elif self.call.kernel.is_elementwise:
            # The sum over a broadcast rounds too.
            size = size + size_of(self._evaluation.array(root))
        size = self._fitted(size)
        return np.where(np.isfinite(size), FLOAT32_ERROR * size, 0)

    def _fitted(self, values: Array) -> Array:
        """In the output's shape. An elementwise gradient is summed over what was broadcast."""
        if not (self.call.kernel.is_elementwise and self.call.kernel.is_gradient):
            return np.broadcast_to(values, self.got.shape)
        return summed_to(self.got.shape, np.broadcast_to(values, self.case.shape))
