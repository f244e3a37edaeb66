"""Choosing the route and the CPU reference for an elementwise case.

Paddle's public API is used wherever it reaches the kernel. Elsewhere the call is direct.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mpsgen.arrays import Array, cast, dtype_of, each_array
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.entries.model import Entry, Kernel
from mpsgen.lowerings import Lowering
from mpsgen.runtime.entry_calls import poisoned
from mpsgen.runtime.library import Library
from mpsgen.verify import api
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.reference import summed_to
from mpsgen.verify.runner import Outputs, Runner
from mpsgen.verify.sides import PADDLE_ERRORS, CpuRefuses, Declined, DidNotRun, on_cpu


class PointwiseRunner(Runner):
    def __init__(self, entry: Entry, library: Library | None, lowering: Lowering) -> None:
        super().__init__(entry, library, lowering)
        self.in_place_api = api.lookup(f"{entry.op.api}_") if entry.op.api else None
        self.direct_dtypes: set[str] = set()
        self.out = entry.op.outputs[0].name

    def choose_route(self, case: Case) -> None:
        """Learn from a simple case which calls the API can make. The others are made directly."""
        if self.in_place_api and not self._takes_in_place(case):
            self.in_place_api = None
        # The API must reach the kernel in every float dtype.
        may_be_direct = domain_of(case.dtype) != "float" and case.dtype != self.entry.op.dtypes[0]
        if may_be_direct and not self._api_keeps_dtype(case):
            self.direct_dtypes.add(case.dtype)

    def _takes_in_place(self, case: Case) -> bool:
        """False if it belongs to another form of the function, as pow_ takes no tensor exponent."""
        if case.dtype not in self.cpu_dtypes[self.entry.name]:
            return True
        try:
            self.forward_by_api(replace(case, layout="in place"), ours=False)
        except (TypeError, CpuRefuses) as error:
            # With CpuRefuses, it refuses this dtype, and not the arguments.
            return isinstance(error, CpuRefuses)
        return True

    def _api_keeps_dtype(self, case: Case) -> bool:
        """Paddle's Python code refuses some integers, and turns others into floats."""
        if not self.api:
            return False
        try:
            return self._by_api(case, ours=True).dtype.name == self._result_dtype(case)
        except (*PADDLE_ERRORS, TypeError, DidNotRun, Declined):
            return False

    def is_direct(self, case: Case) -> bool:
        return (
            not self.api_takes(case)
            or case.dtype in self.direct_dtypes
            or case.layout in ("strided", "overlapping")
            or (case.layout == "in place" and not self.in_place_api)
            # With views switched off, Paddle takes no input that is one.
            or (case.layout == "transposed" and self.returns_views)
            # Paddle turns an integer tensor into floats when it meets a fraction.
            or (
                case.arrays[-1].dtype.kind in "biu"
                and any(isinstance(v, float) and v % 1 for v in case.attrs.values())
            )
            # A cast to the same dtype returns its input.
            or case.attrs.get(self.entry.forward.dtype_attribute or "") == case.dtype
        )

    def call_api(self, case: Case, tensors: Mapping[str, Any]) -> list[Any]:
        attrs = self.api_attrs(case)
        if domain_of(case.dtype) not in FLOAT_DOMAINS:
            attrs |= {k: int(v) for k, v in attrs.items() if isinstance(v, float) and v % 1 == 0}
        function = self.in_place_api if case.layout == "in place" else self.api
        assert function
        return self.call_function(function, tensors, attrs)

    def _result_dtype(self, case: Case) -> str:
        return self.entry.forward.result_dtype(case.dtype, case.attrs)

    def _output(self, case: Case, dtype: str) -> dict[str, Array]:
        """Paddle gives an elementwise kernel the shape of its output."""
        return {self.out: poisoned(np.broadcast(*case.arrays).shape, dtype)}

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
        if domain_of(case.dtype) != "float" or not self._fallback_dtype(case.dtype):
            return None
        wide = self.cpu_forward(replace(case.map_inputs(_to_float32), dtype="float32"))
        return None if wide is None else cast(wide, self._result_dtype(case))

    def wide_dtype(self, kernel: Kernel, dtype: str) -> str | None:
        """float64 or complex128, if that CPU kernel is a reference for our result in `dtype`."""
        domain = domain_of(dtype)
        # The result of these depends on the dtype itself.
        if kernel.dtype_attribute or self.entry.exact[domain].uses("nextafter"):
            return None
        return self.cpu_dtype(kernel, "complex128" if domain == "complex" else "float64")

    def _fallback_dtype(self, dtype: str) -> str | None:
        """For a dtype that the CPU lacks, the one whose kernel is used instead."""
        domain, kernel = domain_of(dtype), self.entry.forward
        if domain not in FLOAT_DOMAINS:
            return self.cpu_dtype(kernel, "int64", "float32")
        if dtype in ("float16", "bfloat16") and not self.entry.exact[domain].uses("nextafter"):
            return self.cpu_dtype(kernel, "float32")
        return None

    def reference_for(self, dtype: str) -> str:
        has_kernel = dtype in self.cpu_dtypes[self.entry.name]
        if has_kernel and domain_of(dtype) not in FLOAT_DOMAINS:
            return "CPU"
        if self.wide_dtype(self.entry.forward, dtype):
            return "float64"
        return "CPU" if has_kernel or self._fallback_dtype(dtype) else "none"

    def wide_forward(self, case: Case) -> Array | None:
        """The float64 kernel's result; for integers, that of the widest kernel that there is."""
        wide = self.wide_dtype(self.entry.forward, case.dtype)
        if not wide and domain_of(case.dtype) not in FLOAT_DOMAINS:
            wide = self._fallback_dtype(case.dtype)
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
        dout = cast(dout, "complex128" if dout.dtype.kind == "c" else "float64")
        return self.gradient(self.in_dtype(case, wide), dout, self.differentiated, ours=False)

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
