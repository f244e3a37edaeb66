"""Running a tensor case: by a direct call, which shows every output, or through Paddle's API."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import Array, Tensors, cast, each_array, mapped
from mpsgen.catalogue.records import Attribute, Value
from mpsgen.dtypes import FLOAT_DOMAINS, WIDE, domain_of
from mpsgen.entries.model import Kernel
from mpsgen.formula.gradient import DOUT
from mpsgen.runtime.direct import Unallocated
from mpsgen.runtime.entry_calls import POISON, call_gradient, poisoned
from mpsgen.runtime.tensors import Tensor, import_paddle, to_array, to_tensor
from mpsgen.verify import layouts
from mpsgen.verify.sides import Sides, on_cpu
from mpsgen.verify.tensor.cases import TensorCase
from mpsgen.verify.tensor.expected import Expected, flattened

Outputs = dict[str, Tensors]


def python_attribute(attr: Attribute, value: Value) -> Any:
    if attr.form == "dtype":
        return None if value == "undefined" else getattr(import_paddle(), str(value))
    return list(value) if isinstance(value, tuple) else value


def _laid_out(array: Array, layout: str, index: int) -> Array:
    if layout == "strided":
        return layouts.strided(array, index)
    return array.T.copy().T if layout == "transposed" else array.copy()


def _is_poison(tensors: Tensors) -> bool:
    return any(array.size and set(array.tobytes()) == {POISON} for array in each_array(tensors))


class TensorRunner(Sides):
    _last: tuple[TensorCase, Outputs] | None = None

    def api_takes(self, case: TensorCase) -> bool:
        fixed = (attr for attr in self.entry.op.attrs if attr.fixed)
        return bool(self.api) and all(case.attrs[attr.name] == attr.default for attr in fixed)

    def goes_by_api(self, kernel: Kernel, case: TensorCase) -> bool:
        """Paddle's Python code turns some integers into floats, and some calls into nothing."""
        is_wanted = case.by_api or not self.library
        is_reached = domain_of(case.dtype) in FLOAT_DOMAINS or case.dtype == kernel.dtypes[0]
        return (
            is_wanted
            and is_reached
            and case.is_plain
            and not case.is_empty
            and self.api_takes(case)
        )

    def witness_dtype(self, kernel: Kernel, dtype: str) -> str | None:
        """The dtype of the CPU kernel that can best vouch for our definition in `dtype`."""
        wider = {"float": ("float64", "float32"), "complex": ("complex128", "complex64")}
        candidates = wider.get(domain_of(dtype), (dtype, "int64"))
        return next((each for each in candidates if each in self.cpu_dtypes[kernel.name]), None)

    def in_dtype(self, case: TensorCase, dtype: str) -> TensorCase:
        """The same call in a wider dtype, with the attributes as our kernel sees them."""
        inputs = {}
        for tensor in self.entry.op.inputs:
            own = tensor.dtype_under(case.attrs)
            is_float = bool(own) and domain_of(own) == domain_of(dtype) == "float"
            follows = not own or (is_float and not tensor.is_on_host)
            given = case.inputs[tensor.name]
            inputs[tensor.name] = mapped(partial(cast, dtype=dtype), given) if follows else given
        is_float = domain_of(dtype) in FLOAT_DOMAINS
        attrs = case.attrs | {attr.name: dtype for attr in self.entry.op.attrs if attr.picks_kernel}
        for name, value in attrs.items():
            if isinstance(value, float):
                attrs[name] = float(cast(value, "float32") if is_float else int(value))
        return replace(case, dtype=dtype, inputs=inputs, attrs=attrs, layout="dense")

    def outputs(self, case: TensorCase, expected: Sequence[Expected]) -> Outputs:
        """As `forward`, but a gradient or a later step reuses the results that were just judged."""
        if not self._last or self._last[0] is not case:
            self._last = case, self.forward(case, expected)
        return self._last[1]

    def forward(self, case: TensorCase, expected: Sequence[Expected] = ()) -> Outputs:
        """Our kernel, directly. Some layouts make its outputs, as `expected` has them."""
        fences: list[layouts.Fenced] = []

        def fenced(array: Array) -> Array:
            fences.append(layouts.Fenced(array))
            return fences[-1].array

        inputs: dict[str, Tensors] = {}
        for index, (name, tensors) in enumerate(case.inputs.items()):
            inputs[name] = mapped(partial(_laid_out, layout=case.layout, index=index), tensors)
            if case.layout in ("offset", "in place"):
                inputs[name] = mapped(fenced, inputs[name])
        # Paddle would have set each output's shape, and some kernels count on that.
        outputs: dict[str, Any] = {}
        overwritten = []
        for each in expected:
            outputs[each.name] = Unallocated(each.dtype, each.exact.shape)
            if source := self._memory_for(each, case, inputs, is_first=each is expected[0]):
                outputs[each.name] = inputs[source]
                overwritten.append(source)
            elif case.layout == "offset":
                outputs[each.name] = fenced(poisoned(each.exact.shape, each.dtype))
        with self.called_with(case.layout):
            results = self._call_directly(case, list(inputs.values()), outputs, ours=True)
        for fence in fences:
            fence.check_fence()
        for name in inputs.keys() - overwritten:
            pairs = zip(each_array(inputs[name]), each_array(case.inputs[name]), strict=True)
            if any(after.tobytes() != before.tobytes() for after, before in pairs):
                raise layouts.StrayWrite(f"the kernel wrote into its input {name}")
        return results

    def _call_directly(
        self, case: TensorCase, inputs: list[Tensors], given: Mapping[str, Any], *, ours: bool
    ) -> Outputs:
        """Both `given` and the result are flattened.

        An output that is not given is left to the kernel.
        """
        blank = Unallocated(case.dtype, case.arrays[0].shape if case.arrays and not given else ())
        outputs: dict[str, Any] = {}
        for each in self.entry.op.outputs:
            parts = [part for name, part in given.items() if name.startswith(f"{each.name}[")]
            outputs[each.name] = parts if each.is_list else given.get(each.name, blank)
        attrs = list(case.attrs.values())
        results = self.bridge().call(
            self.entry.name, case.dtype, inputs, attrs, list(outputs.values()), ours=ours
        )
        return flattened(dict(zip(outputs, results, strict=True)))

    def _memory_for(
        self, output: Expected, case: TensorCase, inputs: Mapping[str, Tensors], *, is_first: bool
    ) -> str | None:
        """The input whose memory an output is given."""
        updates = next(
            (each.updates for each in self.entry.op.outputs if each.name == output.name), ""
        )
        candidates = (
            [updates] if updates else list(inputs) if is_first and case.layout == "in place" else []
        )
        for name in candidates:
            array = inputs[name]
            if isinstance(array, np.ndarray) and (array.shape, array.dtype.name) == (
                output.exact.shape,
                output.dtype,
            ):
                return name
        return None

    def cpu_forward(self, case: TensorCase, expected: Sequence[Expected]) -> Outputs:
        """An output that the CPU leaves unwritten is None.

        Paddle's kernel trusts its outputs' shapes, so the API checks the call first, if it can.
        """
        by_api: Outputs = {}
        if self.api:
            defaults = {attr.name: attr.default for attr in self.entry.op.attrs if attr.fixed}
            result = self.forward_by_api(replace(case, attrs=case.attrs | defaults), ours=False)
            by_api = result if self.api_takes(case) else {}
        shapes = {each.name: each.exact.shape for each in expected}
        fits = all(each_array(array)[0].shape == shapes.get(name) for name, array in by_api.items())
        is_complete = len(by_api) == len(expected) and not case.is_empty
        if is_complete or not fits or not self.library:
            return by_api
        direct = self._direct_on_cpu(case, expected, by_api)
        return direct if case.is_empty else direct | by_api

    def _direct_on_cpu(
        self, case: TensorCase, expected: Sequence[Expected], like: Outputs
    ) -> Outputs:
        updates = {each.name: each.updates for each in self.entry.op.outputs if each.updates}
        outputs: dict[str, Array | Unallocated] = {}
        for each in expected:
            known = each_array(like.get(each.name))
            is_widened = case.dtype in WIDE and domain_of(each.dtype) == domain_of(case.dtype)
            dtype = known[0].dtype.name if known else case.dtype if is_widened else each.dtype
            # Some kernels allocate an output and do not write it: for an empty input, or for a
            # mode that the CPU lacks.
            outputs[each.name] = (
                poisoned(each.exact.shape, dtype)
                if case.is_empty or each.name in updates
                else Unallocated(dtype, each.exact.shape)
            )

        def call() -> Outputs:
            inputs = [mapped(np.copy, tensors) for tensors in case.inputs.values()]
            with on_cpu():
                return self._call_directly(case, inputs, outputs, ours=False)

        results = call()
        unwritten = {name: None for name, result in results.items() if _is_poison(result)}
        if updated := updates.keys() & outputs.keys():
            # A kernel may read the old value from the output, so it runs again with that there.
            outputs |= {name: each_array(case.inputs[updates[name]])[0].copy() for name in updated}
            results = call()
        return results | unwritten

    def call_api(self, case: TensorCase, tensors: Mapping[str, Any], output: int = 0) -> Tensor:
        assert self.api
        attrs = (
            python_attribute(a, case.attrs[a.name]) for a in self.entry.op.attrs if not a.fixed
        )
        result = self.api(*tensors.values(), *attrs)
        has_several = isinstance(result, tuple | list) and not self.entry.op.outputs[0].is_list
        return result[output] if has_several else result

    def _tensors(self, case: TensorCase, place: str) -> dict[str, Any]:
        return {
            name: mapped(lambda a: to_tensor(a, place), each) for name, each in case.inputs.items()
        }

    def forward_by_api(self, case: TensorCase, *, ours: bool) -> Outputs:
        with self.side(self.entry.forward, case.dtype, ours=ours) as place, self.computing():
            result = mapped(to_array, self.call_api(case, self._tensors(case, place)))
        return flattened({self.entry.op.outputs[0].name: result})

    def gradient_by_api(
        self, case: TensorCase, dout: Array, wanted: Sequence[str], *, ours: bool
    ) -> Outputs:
        op = self.entry.op
        assert self.entry.gradient and op.grad
        place_of_output = [each.name for each in op.outputs].index(op.grad.output)
        with self.side(self.entry.gradient, case.dtype, ours=ours) as place, self.computing():
            tensors = self._tensors(case, place)
            leaves: list[Tensor] = each_array(*(tensors[name] for name in wanted))
            for leaf in leaves:
                leaf.stop_gradient = False
            out = self.call_api(case, tensors, place_of_output)
            # Paddle's result has the last word on the dtype of `dout`.
            dtype = str(out.dtype).removeprefix("paddle.")
            out.backward(to_tensor(cast(dout, dtype), place))
            return {
                name: mapped(lambda t: mapped(to_array, t.grad), tensors[name]) for name in wanted
            }

    def gradient(
        self,
        case: TensorCase,
        outputs: Outputs,
        dout: Array,
        wanted: Sequence[str],
        *,
        ours: bool = True,
    ) -> Outputs:
        given = {**case.inputs, "out": next(iter(outputs.values())), **outputs, DOUT: dout}
        laid_out = partial(_laid_out, layout=case.layout, index=1)
        arrays = {name: mapped(laid_out, tensors) for name, tensors in given.items()}
        return call_gradient(
            self.bridge(), self.entry, case.dtype, arrays, case.attrs, ours=ours, wanted=wanted
        )

    def cpu_gradient(
        self, case: TensorCase, expected: Sequence[Expected], dout: Array, wanted: Sequence[str]
    ) -> Outputs:
        if self.api_takes(case):
            return self.gradient_by_api(case, dout, wanted, ours=False)
        outputs = self.cpu_forward(case, expected)
        dout = cast(dout, each_array(*outputs.values())[0].dtype.name) if outputs else dout
        with on_cpu():
            return self.gradient(case, outputs, dout, wanted, ours=False)
