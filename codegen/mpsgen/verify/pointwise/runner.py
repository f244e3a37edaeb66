"""Running a case on the generated kernels or on Paddle's CPU kernels.

Paddle's public API is used wherever it reaches the kernel. Elsewhere the bridge calls it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, cast, dtype_of, each_array
from mpsgen.dtypes import domain_of
from mpsgen.entries.model import Entry, Kernel
from mpsgen.formula.gradient import DOUT
from mpsgen.lowerings import Lowering
from mpsgen.runtime.entry_calls import call_forward, call_gradient
from mpsgen.runtime.library import Library
from mpsgen.runtime.tensors import Tensor, import_paddle, to_array, to_tensor
from mpsgen.verify import api, layouts
from mpsgen.verify.pointwise.cases import Case
from mpsgen.verify.pointwise.reference import summed_to
from mpsgen.verify.sides import PADDLE_ERRORS, CpuRefuses, Declined, DidNotRun, Sides, on_cpu


class Runner(Sides):
    def __init__(self, entry: Entry, library: Library | None, lowering: Lowering) -> None:
        super().__init__(entry, library, lowering)
        self.in_place_api = api.lookup(f"{entry.op.api}_") if entry.op.api else None
        self.direct_dtypes: set[str] = set()

    def choose_route(self, case: Case) -> None:
        """Learn from a simple case which calls the API can make. The others are made directly."""
        if self.in_place_api and not self._takes_in_place(case):
            self.in_place_api = None
        # Every float dtype must be in the API's reach.
        may_be_direct = domain_of(case.dtype) != "float" and case.dtype != self.entry.op.dtypes[0]
        if may_be_direct and not self._api_keeps_dtype(case):
            self.direct_dtypes.add(case.dtype)

    def _takes_in_place(self, case: Case) -> bool:
        """False if it belongs to another form of the function, as pow_ takes no tensor exponent."""
        if case.dtype not in self.cpu_dtypes[self.entry.name]:
            return True
        try:
            self._forward_by_api(replace(case, layout="in place"), ours=False)
        except TypeError:
            return False
        except CpuRefuses:
            # It refuses this dtype, and not the arguments.
            return True
        return True

    def _api_keeps_dtype(self, case: Case) -> bool:
        """Paddle's Python code refuses some integers, and turns others into floats."""
        if not self.api:
            return False
        try:
            result = self._forward_by_api(case, ours=True)
        except (*PADDLE_ERRORS, TypeError, DidNotRun, Declined):
            return False
        return result.dtype.name == self.entry.forward.result_dtype(case.dtype, case.attrs)

    def is_direct(self, case: Case) -> bool:
        op = self.entry.op
        return (
            not self.api
            or case.dtype in self.direct_dtypes
            or case.layout in ("strided", "overlapping")
            or (case.layout == "in place" and not self.in_place_api)
            # With views switched off, Paddle takes no input that is one.
            or (case.layout == "transposed" and self.returns_views)
            or any(attr.fixed and case.attrs[attr.name] != attr.default for attr in op.attrs)
            # Paddle turns an integer tensor into floats when it meets a fraction.
            or (
                case.inputs[-1].dtype.kind in "biu"
                and any(isinstance(v, float) and v % 1 for v in case.attrs.values())
            )
            # A cast to the same dtype returns its input.
            or case.attrs.get(self.entry.forward.dtype_attribute or "") == case.dtype
        )

    def forward(self, case: Case) -> Array:
        with self.called_with(case.layout):
            return self._forward(case)

    def _forward(self, case: Case) -> Array:
        if not self.is_direct(case):
            return self._forward_by_api(case, ours=True)
        inputs = [array.copy() for array in case.inputs]
        if case.layout == "strided":
            inputs = [layouts.strided(array, index) for index, array in enumerate(inputs)]
        if case.layout not in ("in place", "overlapping"):
            return call_forward(self.bridge(), self.entry, case.dtype, inputs, case.attrs)
        dtype = dtype_of(self.entry.forward.result_dtype(case.dtype, case.attrs))
        if case.layout == "in place" and inputs[-1].dtype == dtype:
            out = inputs[-1]
        else:
            inputs[-1], out = layouts.overlapping(inputs[-1], dtype)
        self.bridge().call(self.entry.name, case.dtype, inputs, list(case.attrs.values()), [out])
        return out

    def cpu_forward(self, case: Case) -> Array | None:
        """Where the CPU lacks a 16-bit kernel, its float32 result, rounded."""
        dtypes = self.cpu_dtypes[self.entry.name]
        if case.dtype in dtypes and self.is_direct(case):
            with on_cpu():
                return call_forward(
                    self.bridge(),
                    self.entry,
                    case.dtype,
                    _full(case.inputs),
                    case.attrs,
                    ours=False,
                )
        if case.dtype in dtypes:
            return self._forward_by_api(case, ours=False)
        if domain_of(case.dtype) != "float" or not self._stand_in(case.dtype):
            return None
        wide = self.cpu_forward(
            replace(case, dtype="float32", inputs=tuple(map(_widened, case.inputs)))
        )
        return (
            None
            if wide is None
            else cast(wide, self.entry.forward.result_dtype(case.dtype, case.attrs))
        )

    def wide_dtype(self, kernel: Kernel, dtype: str) -> str | None:
        """The dtype of the CPU kernel that can vouch for our definition in `dtype`."""
        domain = domain_of(dtype)
        # The result of these hangs on the dtype itself.
        if kernel.dtype_attribute or self.entry.exact[domain].uses("nextafter"):
            return None
        wide = "complex128" if domain == "complex" else "float64"
        return wide if wide in self.cpu_dtypes[kernel.name] else None

    def reference_for(self, dtype: str) -> str:
        cpu_dtypes = self.cpu_dtypes[self.entry.name]
        is_integer = domain_of(dtype) in ("integer", "bool")
        if dtype in cpu_dtypes and is_integer:
            return "CPU"
        if self.wide_dtype(self.entry.forward, dtype):
            return "float64"
        stands_in = self._stand_in(dtype) in cpu_dtypes
        return "CPU" if dtype in cpu_dtypes or stands_in else "none"

    def _stand_in(self, dtype: str) -> str | None:
        """For a dtype that the CPU lacks, the one whose kernel stands in."""
        domain = domain_of(dtype)
        if domain in ("integer", "bool"):
            cpu_dtypes = self.cpu_dtypes[self.entry.name]
            return next((each for each in ("int64", "float32") if each in cpu_dtypes), None)
        is_narrow = dtype in ("float16", "bfloat16")
        return "float32" if is_narrow and not self.entry.exact[domain].uses("nextafter") else None

    def wide_forward(self, case: Case) -> Array | None:
        """The float64 kernel's result; for integers, that of the widest kernel that there is."""
        wide = self.wide_dtype(self.entry.forward, case.dtype)
        if not wide and domain_of(case.dtype) in ("integer", "bool"):
            wide = self._stand_in(case.dtype)
        if not wide:
            return None
        widened = self.in_dtype(case, wide)
        if self.library:
            return self._direct_on_cpu(widened)
        return None if self.is_direct(widened) else self._forward_by_api(widened, ours=False)

    def wide_gradient(self, case: Case, dout: Array) -> Mapping[str, Array]:
        assert self.entry.gradient
        wide = self.wide_dtype(self.entry.gradient, case.dtype)
        if not wide:
            return {}
        wanted = [str(output.of) for output in self.entry.gradient.outputs]
        dout = cast(dout, "complex128" if dout.dtype.kind == "c" else "float64")
        return self.gradient(self.in_dtype(case, wide), dout, wanted, ours=False)

    def in_dtype(self, case: Case, dtype: str) -> Case:
        """The same call in a wider dtype, with the attributes as our kernel sees them."""
        is_integer = domain_of(case.dtype) in ("integer", "bool")
        attrs = dict(case.attrs)
        for name, value in attrs.items():
            if isinstance(value, float):
                attrs[name] = float(int(value) if is_integer else cast(value, "float32"))
        pairs = zip(self.entry.op.inputs, case.inputs, strict=True)
        inputs = tuple(a if tensor.is_condition else cast(a, dtype) for tensor, a in pairs)
        return replace(case, dtype=dtype, inputs=inputs, attrs=attrs, layout="dense")

    def _direct_on_cpu(self, case: Case) -> Array:
        # The entry may have no formula for this dtype, so any of its own gives the result's kind.
        formula = next(iter(self.entry.exact.values()))
        formula = self.entry.exact.get(domain_of(case.dtype), formula)
        inputs = _full(case.inputs)
        dtype = self.entry.forward.dtype_of(formula.root.kind, case.dtype)
        out = np.zeros(inputs[0].shape, dtype_of(dtype))
        attrs = list(case.attrs.values())
        with on_cpu():
            self.bridge().call(self.entry.name, case.dtype, inputs, attrs, [out], ours=False)
        return out

    def _call_api(self, case: Case, tensors: list[Tensor]) -> Tensor:
        is_integer = domain_of(case.dtype) in ("integer", "bool")
        values = [case.attrs[attr.name] for attr in self.entry.op.attrs if not attr.fixed]
        if is_integer:
            values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
        function = self.in_place_api if case.layout == "in place" else self.api
        assert function
        with self.computing():
            return function(*tensors, *values)

    def _forward_by_api(self, case: Case, *, ours: bool) -> Array:
        with self.side(self.entry.forward, case.dtype, ours=ours) as place:
            tensors = layouts.Tensors(case.inputs, case.layout, place)
            result = to_array(self._call_api(case, tensors.views))
        tensors.check_untouched()
        return result

    def gradient(
        self, case: Case, dout: Array, wanted: list[str], *, ours: bool
    ) -> dict[str, Array]:
        """The gradient for each wanted input, and the forward result as `out`."""
        assert self.entry.gradient
        names = [tensor.name for tensor in self.entry.op.inputs]
        # Where Python broadcasts, it rounds each 16-bit term before the sum.
        sums_narrow = dout.itemsize == 2 and any(a.shape != dout.shape for a in case.inputs)
        if self.is_direct(case) or sums_narrow:
            out = call_forward(
                self.bridge(), self.entry, case.dtype, case.inputs, case.attrs, ours=ours
            )
            return self._direct_gradient(
                case, dict(zip(names, case.inputs, strict=True)) | {"out": out, DOUT: dout}, ours
            )
        with self.side(self.entry.gradient, case.dtype, ours=ours) as place:
            tensors = dict(
                zip(names, (to_tensor(array, place) for array in case.inputs), strict=True)
            )
            for name in wanted:
                tensors[name].stop_gradient = False
            out = self._call_api(case, list(tensors.values()))
            with self.computing():
                found = import_paddle().grad(
                    [out], [tensors[name] for name in wanted], [to_tensor(dout, place)]
                )
            return {
                name: to_array(tensor)
                for name, tensor in zip([*wanted, "out"], [*found, out], strict=True)
            }

    def cpu_gradient(self, case: Case, dout: Array, out: Array) -> Mapping[str, Array]:
        """For 16-bit floats, the CPU's float32 kernel on the very tensors that ours got."""
        assert self.entry.gradient
        dtypes = self.cpu_dtypes[self.entry.gradient.name]
        wanted = [str(output.of) for output in self.entry.gradient.outputs]
        if dtype_of(case.dtype).itemsize > 2:
            return self.gradient(case, dout, wanted, ours=False) if case.dtype in dtypes else {}
        if "float32" not in dtypes or not self.library:
            return {}
        names = [*(tensor.name for tensor in self.entry.op.inputs), "out", DOUT]
        arrays = dict(zip(names, map(_widened, _full((*case.inputs, out, dout))), strict=True))
        found = self._direct_gradient(replace(case, dtype="float32"), arrays, False)
        shapes = dict(zip(names, (array.shape for array in case.inputs), strict=False))
        return {name: cast(summed_to(shapes[name], found[name]), case.dtype) for name in wanted}

    def _direct_gradient(
        self, case: Case, arrays: dict[str, Array], ours: bool
    ) -> dict[str, Array]:
        assert self.entry.gradient
        results = call_gradient(
            self.bridge(), self.entry, case.dtype, arrays, case.attrs, ours=ours
        )
        return dict(zip(results, each_array(*results.values()), strict=True)) | {
            "out": arrays["out"]
        }


def _full(arrays: Sequence[Array]) -> list[Array]:
    """Some CPU kernels leave broadcasting to their callers."""
    return [np.array(array, order="C") for array in np.broadcast_arrays(*arrays)]


def _widened(array: Array) -> Array:
    return cast(array, "float32") if array.itemsize == 2 else array
