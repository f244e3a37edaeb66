"""Running an elementwise case.

Paddle's public API is used wherever it reaches the kernel. Elsewhere the call is direct.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, cast, dtype_of, each_array, summed_to, widened
from mpsgen.dtypes import domain_of
from mpsgen.runtime.entry_calls import poisoned
from mpsgen.verify.case import Case
from mpsgen.verify.runner import Outputs, Runner
from mpsgen.verify.sides import on_cpu


class PointwiseRunner(Runner):
    @property
    def out(self) -> str:
        return self.entry.op.outputs[0].name

    def _result_dtype(self, case: Case) -> str:
        return self.entry.forward.result_dtype(case.dtype, case.attrs)

    def _output(self, case: Case, dtype: str) -> dict[str, Array]:
        """Paddle gives an elementwise kernel the shape of its output."""
        return {self.out: poisoned(case.shape, dtype)}

    def _by_api(self, case: Case, *, ours: bool) -> Array:
        return each_array(self.forward_by_api(case, ours=ours))[0]

    def forward(self, case: Case) -> Array:
        if not self.is_direct(case):
            # A fused op's function passes views on as they are.
            with self.called_with(case.layout):
                return self._by_api(case, ours=True)
        dtype = self._result_dtype(case)
        if case.layout == "in place" and case.arrays[-1].dtype.name != dtype:
            case = replace(case, layout="overlapping")
        overwrites = case.layout in ("in place", "overlapping")
        aliases = {self.out: list(case.inputs)[-1]} if overwrites else {}
        return _first(self.forward_directly(case, self._output(case, dtype), aliases))

    def _direct_on_cpu(self, case: Case, result_dtype: str) -> Array:
        case = case.with_arrays(_broadcast(case.arrays))
        with on_cpu():
            return _first(self.call_forward(case, self._output(case, result_dtype), ours=False))

    def cpu_forward(self, case: Case) -> Array | None:
        """Where the CPU lacks a 16-bit kernel, its float32 result, rounded."""
        if case.dtype in self.cpu_dtypes[self.entry.name]:
            if self.is_direct(case):
                return self._direct_on_cpu(case, self._result_dtype(case))
            return self._by_api(case, ours=False)
        has_float32 = "float32" in self.reference_dtypes(self.entry.forward, case.dtype)
        if case.domain != "float" or not has_float32:
            return None
        wide = self.cpu_forward(self.in_dtype(case, "float32"))
        return None if wide is None else cast(wide, self._result_dtype(case))

    def wide_forward(self, case: Case) -> Array | None:
        """The float64 kernel's result; for integers, that of the widest kernel that there is."""
        wide = self.wide_dtype(self.entry.forward, case.dtype)
        if not wide and not case.is_float:
            wide = self.reference_dtype(self.entry.forward, case.dtype)
        if not wide:
            return None
        case = self.in_dtype(case, wide)
        if not self.library:
            return None if self.is_direct(case) else self._by_api(case, ours=False)
        # The entry may have no formula for this dtype, so any of its own gives the result's kind.
        formula = self.entry.exact.get(domain_of(wide), next(iter(self.entry.exact.values())))
        return self._direct_on_cpu(case, self.entry.forward.dtype_of(formula.root.kind, wide))

    @property
    def differentiated(self) -> list[str]:
        """The inputs that have a gradient."""
        assert self.entry.gradient
        return [str(output.of) for output in self.entry.gradient.outputs]

    def gradient(
        self, case: Case, dout: Array, wanted: list[str], *, ours: bool
    ) -> dict[str, Array]:
        """The gradient for each wanted input, and the forward result as `out`."""
        # Where Python broadcasts, it rounds each 16-bit term before the sum.
        sums_narrow = dout.itemsize == 2 and any(a.shape != dout.shape for a in case.arrays)
        if self.is_direct(case) or sums_narrow:
            given = self._output(case, self._result_dtype(case))
            outputs = self.call_forward(case, given, ours=ours)
            out = _first(outputs)
            found = self.gradient_directly(case, outputs, dout, wanted, ours=ours)
        else:
            found, out = self.gradient_by_api(case, dout, wanted, ours=ours)
        return {name: each_array(found[name])[0] for name in wanted} | {"out": out}

    def wide_gradient(self, case: Case, dout: Array) -> Mapping[str, Array]:
        assert self.entry.gradient
        wide = self.wide_dtype(self.entry.gradient, case.dtype)
        if not wide:
            return {}
        case = self.in_dtype(case, wide)
        return self.gradient(case, widened(dout), self.differentiated, ours=False)

    def cpu_gradient(self, case: Case, dout: Array, out: Array) -> Mapping[str, Array]:
        """For 16-bit floats, the CPU's float32 kernel on the very tensors that ours got."""
        assert self.entry.gradient
        dtypes, wanted = self.cpu_dtypes[self.entry.gradient.name], self.differentiated
        if dtype_of(case.dtype).itemsize > 2:
            return self.gradient(case, dout, wanted, ours=False) if case.dtype in dtypes else {}
        if "float32" not in dtypes or not self.library:
            return {}
        *inputs, out, dout = map(_to_float32, _broadcast([*case.arrays, out, dout]))
        wide = replace(case.with_arrays(inputs), dtype="float32")
        found = self.call_gradient(wide, {self.out: out}, dout, ours=False)
        shapes = {name: array.shape for name, array in zip(case.inputs, case.arrays, strict=True)}
        return {
            name: cast(summed_to(shapes[name], each_array(found[name])[0]), case.dtype)
            for name in wanted
        }


def _first(outputs: Outputs) -> Array:
    return each_array(*outputs.values())[0]


def _broadcast(arrays: Sequence[Array]) -> list[Array]:
    """Some CPU kernels leave broadcasting to their callers."""
    return [np.array(array, order="C") for array in np.broadcast_arrays(*arrays)]


def _to_float32(array: Array) -> Array:
    return cast(array, "float32") if array.itemsize == 2 else array
