"""Running a case on the generated kernels or on Paddle's CPU kernels.

Paddle's public API is used wherever it reaches the kernel. Elsewhere the bridge calls it.
"""

from __future__ import annotations

import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from mpsgen.dtypes import DTYPES
from mpsgen.formula.functions import Lowering
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.model import Entry, Kernel
from mpsgen.harness import fused
from mpsgen.harness.arrays import Array, Tensor, cast, dtype_of, import_paddle, to_array, to_tensor
from mpsgen.harness.checks import api, layouts
from mpsgen.harness.checks.cases import Case
from mpsgen.harness.checks.reference import summed_to
from mpsgen.harness.library import Library


class OutOfReach(Exception):
    """The case needs the bridge, and this Paddle has its kernels built in."""


class DidNotRun(Exception):
    pass


class CpuRefuses(Exception):
    pass


@contextmanager
def _on_cpu() -> Iterator[str]:
    try:
        yield "cpu"
    except (ValueError, RuntimeError) as error:
        raise CpuRefuses(
            f"Paddle's CPU kernel raised (list such inputs under 'undefined'): {summary(error)}"
        ) from error


def summary(error: Exception) -> str:
    """Paddle's errors come with a stack and a source path."""
    text = str(error).split("Error Message Summary:")[-1].strip("-\n ")
    return " ".join(re.sub(r"\(at [^)]*\)", "", text).split())[:600] or type(error).__name__


@cache
def registered_kernels() -> dict[str, list[str]]:
    kernels = import_paddle().base.core._get_registered_phi_kernels("function")
    return {name: list(keys) for name, keys in kernels.items()}


def registered_dtypes(kernel: str, backend: str = "CPU") -> set[str]:
    keys = (key.strip("()").split(", ") for key in registered_kernels().get(kernel, ()))
    return {key[2] for key in keys if key[0] == backend}


class Runner:
    """With no library, the generated kernels are Paddle's own for the `mps` device."""

    def __init__(self, entry: Entry, library: Library | None, lowering: Lowering) -> None:
        self.entry = entry
        self.lowering = lowering
        self.library = library
        self.api = api.resolve(entry.op)
        self.in_place_api = api.lookup(f"{entry.op.api}_") if entry.op.api else None
        if entry.op.is_fused and library:
            self.api = fused.fused_op(library, entry)
        self.direct_dtypes: set[str] = set()
        # Read before anything is swapped in.
        self.cpu_dtypes = {
            k.name: set() if k.op.is_fused else registered_dtypes(k.name) for k in entry.kernels
        }

    def macos(self) -> float:
        if self.library and self.library.emulator:
            return self.library.emulator["macos"] / 10
        return float(".".join((platform.mac_ver()[0] or "15.0").split(".")[:2]))

    def bridge(self) -> Library:
        if not self.library:
            raise OutOfReach
        return self.library

    @contextmanager
    def ours(self, kernel: Kernel, dtype: str) -> Iterator[str]:
        """Yields the place for tensors. Raises unless the generated kernel runs."""
        if not self.library:
            if dtype not in registered_dtypes(kernel.name, "MPS"):
                raise DidNotRun(
                    f"Paddle has no MPS kernel {kernel.name} for {dtype}, and would use the CPU"
                )
            yield "mps"
            return
        before = self.library.calls(kernel.name)
        with self.library.swapped_in(self.entry.kernels):
            yield "cpu"
        if self.library.calls(kernel.name) == before:
            raise DidNotRun(
                f"the generated kernel did not run: {self.entry.op.api} does not reach it"
            )

    def choose_route(self, case: Case) -> None:
        """Every float dtype must be in the API's reach. Paddle turns some integers into floats."""
        if self.in_place_api and case.dtype in self.cpu_dtypes[self.entry.name]:
            try:
                self._forward_by_api(replace(case, layout="in place"), ours=False)
            except TypeError:
                # It belongs to another form of the function, as pow_ takes no tensor exponent.
                self.in_place_api = None
            except Exception:
                pass
        if DTYPES[case.dtype].domain == "float" or case.dtype == self.entry.op.dtypes[0]:
            return
        wanted = self.entry.forward.result_dtype(case.dtype, case.attrs)
        try:
            reaches = self._forward_by_api(case, ours=True).dtype.name == wanted
        except Exception:
            reaches = False
        if not reaches:
            self.direct_dtypes.add(case.dtype)

    def is_direct(self, case: Case) -> bool:
        op = self.entry.op
        return (
            not self.api
            or case.dtype in self.direct_dtypes
            or case.layout in ("strided", "overlapping")
            or (case.layout == "in place" and not self.in_place_api)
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
        if not self.is_direct(case):
            return self._forward_by_api(case, ours=True)
        inputs = [array.copy() for array in case.inputs]
        if case.layout == "strided":
            inputs = [layouts.strided(array, index) for index, array in enumerate(inputs)]
        if case.layout not in ("in place", "overlapping"):
            return fused.call_forward(self.bridge(), self.entry, case.dtype, inputs, case.attrs)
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
            return fused.call_forward(
                self.bridge(), self.entry, case.dtype, _full(case.inputs), case.attrs, ours=False
            )
        if case.dtype in dtypes:
            return self._forward_by_api(case, ours=False)
        formula = self.entry.exact[DTYPES[case.dtype].domain]
        if (
            DTYPES[case.dtype].domain != "float"
            or case.dtype == "float32"
            or formula.uses("nextafter")
        ):
            return None
        wide = self.cpu_forward(
            replace(case, dtype="float32", inputs=tuple(map(_widened, case.inputs)))
        )
        return (
            None
            if wide is None
            else cast(wide, self.entry.forward.result_dtype(case.dtype, case.attrs))
        )

    def _call_api(self, case: Case, tensors: list[Tensor]) -> Tensor:
        is_integer = DTYPES[case.dtype].domain in ("integer", "bool")
        values = [case.attrs[attr.name] for attr in self.entry.op.attrs if not attr.fixed]
        if is_integer:
            values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
        function = self.in_place_api if case.layout == "in place" else self.api
        assert function
        return function(*tensors, *values)

    def _side(self, kernel: Kernel, case: Case, ours: bool) -> Any:
        return self.ours(kernel, case.dtype) if ours else _on_cpu()

    def _forward_by_api(self, case: Case, *, ours: bool) -> Array:
        with self._side(self.entry.forward, case, ours) as place:
            tensors = layouts.Tensors(case, place)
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
            out = fused.call_forward(
                self.bridge(), self.entry, case.dtype, case.inputs, case.attrs, ours=ours
            )
            return self._direct_gradient(
                case, dict(zip(names, case.inputs, strict=True)) | {"out": out, DOUT: dout}, ours
            )
        with self._side(self.entry.gradient, case, ours) as place:
            tensors = dict(
                zip(names, (to_tensor(array, place) for array in case.inputs), strict=True)
            )
            for name in wanted:
                tensors[name].stop_gradient = False
            out = self._call_api(case, list(tensors.values()))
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
        results = fused.call_gradient(
            self.bridge(), self.entry, case.dtype, arrays, case.attrs, ours=ours
        )
        names = (str(output.of) for output in self.entry.gradient.outputs)
        return dict(zip(names, results, strict=True)) | {"out": arrays["out"]}


def _full(arrays: Sequence[Array]) -> list[Array]:
    """Some CPU kernels leave broadcasting to their callers."""
    return [np.array(array, order="C") for array in np.broadcast_arrays(*arrays)]


def _widened(array: Array) -> Array:
    return cast(array, "float32") if array.itemsize == 2 else array
