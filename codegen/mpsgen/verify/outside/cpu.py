"""What Paddle's CPU kernels return for a call. This runs in a child process: see isolation.py."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import Array, Tensors, dtype_of, each_array, mapped
from mpsgen.formula.primitive import Rejected
from mpsgen.runtime.direct import Output
from mpsgen.runtime.entry_calls import POISON, poisoned
from mpsgen.runtime.tensors import to_array, to_tensor
from mpsgen.verify import api
from mpsgen.verify.case import Case
from mpsgen.verify.outside.isolation import run_isolated
from mpsgen.verify.runner import Outputs, Runner, unallocated_like
from mpsgen.verify.tensor.expected import Expectations

# Elements on each side of an input. A kernel that reads them shows it when their value changes.
_GUARD = 256


def call_forward(runner: Runner, case: Case, given: Mapping[str, Output], *, ours: bool) -> Outputs:
    """The given outputs that were written. One that updates an input gets that input's memory."""
    updated = {
        output.name: array
        for output in runner.entry.op.outputs
        if isinstance(array := case.inputs.get(output.updates), np.ndarray)
    }
    results = runner.call_forward(case, {**given, **updated}, ours=ours)
    return {name: each for name, each in results.items() if each is not None and name in given}


class CpuKernels:
    """Each result holds only the outputs that the kernel wrote in full."""

    def __init__(self, runner: Runner, simplest: Case) -> None:
        self.runner = runner
        self.op = runner.entry.op
        # Paddle's binding of the op takes every attribute, and leaves the arguments as they are.
        self.binding = api.lookup(f"paddle._C_ops.{self.op.name}")
        if self.binding and not run_isolated([partial(self._checked_outputs, simplest)])[0]:
            self.binding = None

    def forward(self, case: Case, guard: int = 0) -> Outputs:
        """It raises if Paddle refuses the call."""
        like = self._checked_outputs(case)
        if len(like) < len(self.op.written_outputs):
            # The API leaves out what only the gradient reads.
            with suppress(Rejected):
                like = self._formula_outputs(case) | like
        # An output that the entry calls unused has no known shape. Most have the first input's.
        unused = (each.name for each in self.op.outputs if each.is_unused and not each.is_list)
        like = dict.fromkeys(unused, case.arrays[0] if case.arrays else None) | like
        outputs = {
            name: mapped(lambda array: poisoned(array.shape, array.dtype.name), arrays)
            for name, arrays in like.items()
        }
        guarded = replace(case, inputs=_guarded(case.inputs, guard))
        return _written(call_forward(self.runner, guarded, outputs, ours=False))

    def backward(self, case: Case, outputs: Outputs, dout: Array, guard: int = 0) -> Outputs:
        guarded = replace(case, inputs=_guarded(case.inputs, guard))
        saved = _guarded(outputs, guard)
        return _written(
            self.runner.call_gradient(guarded, saved, _with_guard(dout, guard), ours=False)
        )

    def _checked_outputs(self, case: Case) -> Outputs:
        """Through Paddle's API, which checks the call and sets the outputs' shapes."""
        if self.binding:
            return self._call(self.binding, case, case.attrs)
        if self.runner.api:
            outputs = self._call(self.runner.api, case, self.runner.api_attrs(case))
            if self.runner.api_takes(case):
                return outputs
        like = self._formula_outputs(case)
        unallocated = {name: mapped(unallocated_like, arrays) for name, arrays in like.items()}
        guarded = replace(case, inputs=_guarded(case.inputs, 0))
        return call_forward(self.runner, guarded, unallocated, ours=False)

    def _call(self, function: Callable[..., Any], case: Case, attrs: Mapping[str, Any]) -> Outputs:
        results = self.runner.call_function(function, case.map_inputs(to_tensor).inputs, attrs)
        named = zip(self.op.outputs, results, strict=False)
        return {
            output.name: mapped(to_array, each)
            for output, each in named
            if each is not None and all(map(_has_value, each_array(each)))
        }

    def _formula_outputs(self, case: Case) -> Outputs:
        expectations = Expectations(self.runner.entry, case)
        return {
            name: mapped(partial(np.zeros_like, dtype=self._dtype(expectations, name)), exact)
            for name, exact in expectations.exact.items()
        }

    def _dtype(self, expectations: Expectations, name: str) -> Any:
        dtype = expectations.evaluation.dtype_name(expectations.roots[name])
        is_widened = expectations.case.dtype == "float64" and dtype == "float32"
        return dtype_of("float64" if is_widened else dtype)


def _has_value(tensor: Any) -> bool:
    return bool(0 in tensor.shape or tensor._is_initialized())


def _with_guard(array: Array, value: int) -> Array:
    memory = np.full(array.size + 2 * _GUARD, value, array.dtype)
    inner = memory[_GUARD:-_GUARD].reshape(array.shape)
    inner[...] = array
    return inner


def _guarded(tensors: Mapping[str, Tensors], value: int) -> dict[str, Tensors]:
    return {name: mapped(partial(_with_guard, value=value), each) for name, each in tensors.items()}


def _written(outputs: Outputs) -> Outputs:
    def has_poison(array: Array) -> bool:
        elements = np.frombuffer(array.tobytes(), np.uint8).reshape(-1, array.itemsize)
        return bool((elements == POISON).all(axis=1).any())

    return {
        name: mapped(np.copy, tensors)
        for name, tensors in outputs.items()
        if tensors is not None and not any(map(has_poison, each_array(tensors)))
    }
