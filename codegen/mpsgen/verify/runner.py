"""Running a case on the generated kernel or on Paddle's CPU kernel.

There are two routes. Paddle's Python API shows that a program reaches the kernel. A direct call
through the bridge takes any layout, and shows every output.

This file chooses the route, and the CPU kernel that is the reference. Its subclasses only prepare
the outputs: an elementwise op has one, of a known shape, and a tensor op may have several.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mpsgen.arrays import Array, Tensors, cast, dtype_of, each_array, mapped
from mpsgen.catalogue.arguments import SCALAR_LIST
from mpsgen.catalogue.records import Attribute, Value
from mpsgen.dtypes import FLOAT_DOMAINS, WIDE, domain_of
from mpsgen.entries.model import Entry, Kernel
from mpsgen.entries.shape_forms import attributes_for
from mpsgen.formula.gradient import DOUT
from mpsgen.lowerings import Lowering
from mpsgen.runtime.direct import Output, Unallocated
from mpsgen.runtime.entry_calls import call_gradient, poisoned
from mpsgen.runtime.library import Library
from mpsgen.runtime.tensors import Tensor, import_paddle, to_array, to_tensor
from mpsgen.verify import api
from mpsgen.verify.case import Case
from mpsgen.verify.documented import is_documented
from mpsgen.verify.layouts import Operands
from mpsgen.verify.sides import PADDLE_ERRORS, CpuRefuses, Declined, DidNotRun, Sides

Outputs = dict[str, Tensors]

_WIDER = {"float": ("float64", "float32"), "complex": ("complex128", "complex64")}


def _python_attribute(attr: Attribute, value: Value) -> Any:
    if attr.form == "dtype":
        return None if value == "undefined" else getattr(import_paddle(), str(value))
    return list(value) if isinstance(value, tuple) else value


def unallocated_like(array: Array) -> Unallocated:
    return Unallocated(array.dtype.name, array.shape)


class Runner(Sides):
    def __init__(self, entry: Entry, library: Library | None, lowering: Lowering) -> None:
        super().__init__(entry, library, lowering)
        op = entry.op
        self.is_elementwise = entry.forward.is_elementwise
        self.in_place_api = api.lookup(f"{op.api}_") if op.api and self.is_elementwise else None
        # Paddle's Python code refuses some integers, and turns others into floats. These dtypes
        # are always called directly. For an elementwise op, `choose_route` finds them by trying.
        others = () if self.is_elementwise else op.dtypes[1:]
        self.direct_dtypes = {dtype for dtype in others if domain_of(dtype) not in FLOAT_DOMAINS}

    # Choosing the CPU kernel.

    def reference_dtypes(self, kernel: Kernel, dtype: str) -> list[str]:
        """The dtypes of the CPU kernels that are a reference for ours, the best first."""
        domain = domain_of(dtype)
        candidates = [*_WIDER.get(domain, ()), dtype]
        if domain not in FLOAT_DOMAINS:
            # Floats can stand for integers only element by element.
            candidates += ["float64", "int64", "float32"] if self.is_elementwise else ["int64"]
        # The results of nextafter and of a cast depend on the dtype itself.
        if self.is_elementwise and self.entry.exact[domain].uses("nextafter"):
            candidates = [dtype]
        if self.is_elementwise and kernel.dtype_attribute:
            candidates = [each for each in candidates if each not in WIDE]
        return [each for each in candidates if each in self.cpu_dtypes[kernel.name]]

    def reference_dtype(self, kernel: Kernel, dtype: str) -> str | None:
        return next(iter(self.reference_dtypes(kernel, dtype)), None)

    def wide_dtype(self, kernel: Kernel, dtype: str) -> str | None:
        """float64 or complex128, if that CPU kernel is a reference for ours."""
        return next((each for each in self.reference_dtypes(kernel, dtype) if each in WIDE), None)

    def reference_for(self, dtype: str) -> str:
        """What the definition is compared with: "float64", "CPU", "documented" or "none"."""
        best = self.reference_dtype(self.entry.forward, dtype)
        if not best:
            return "documented" if is_documented(self.entry.op) else "none"
        return "float64" if best in WIDE else "CPU"

    def in_dtype(self, case: Case, dtype: str) -> Case:
        """The same call in a wider dtype, with the attributes as our kernel sees them."""
        inputs = {}
        for tensor in self.entry.op.inputs:
            own = tensor.dtype_under(case.attrs)
            is_float = bool(own) and domain_of(own) == domain_of(dtype) == "float"
            follows = not own or (is_float and not tensor.is_on_host)
            given = case.inputs[tensor.name]
            inputs[tensor.name] = mapped(partial(cast, dtype=dtype), given) if follows else given
        op = self.entry.op
        attrs = attributes_for(op, case.attrs, dtype, before=case.dtype)

        def as_seen(value: float) -> float:
            return float(cast(value, "float32") if case.is_float else int(value))

        for attr in op.attrs:
            value = attrs[attr.name]
            if isinstance(value, float):
                attrs[attr.name] = as_seen(value)
            elif attr.type == SCALAR_LIST and isinstance(value, tuple) and case.is_float:
                attrs[attr.name] = tuple(map(as_seen, value))
        return replace(case, dtype=dtype, inputs=inputs, attrs=attrs, layout="dense")

    # Choosing the route.

    def choose_route(self, simple: Case) -> None:
        """Learns from an elementwise op's simplest case which calls the API can make."""
        if self.in_place_api and simple.dtype in self.cpu_dtypes[self.entry.name]:
            try:
                # If the CPU refuses, it refuses this dtype, and not the arguments.
                with suppress(CpuRefuses):
                    self.forward_by_api(replace(simple, layout="in place"), ours=False)
            except TypeError:
                # It belongs to another form of the function, as pow_ takes no tensor exponent.
                self.in_place_api = None
        # The API must reach the kernel in the entry's first dtype, and in every real float.
        if not self.api or simple.domain == "float" or simple.dtype == self.entry.op.dtypes[0]:
            return
        with suppress(*PADDLE_ERRORS, TypeError, DidNotRun, Declined):
            [result] = each_array(self.forward_by_api(simple, ours=True))
            if result.dtype.name == self.entry.forward.result_dtype(simple.dtype, simple.attrs):
                return
        self.direct_dtypes.add(simple.dtype)

    def is_direct(self, case: Case) -> bool:
        """Whether the API would not hand this very call to the kernel."""
        has_fraction = any(isinstance(value, float) and value % 1 for value in case.attrs.values())
        result_dtype = case.attrs.get(self.entry.forward.dtype_attribute or "")
        return (
            not self.api_takes(case)
            or case.dtype in self.direct_dtypes
            or case.layout in ("strided", "overlapping", "adjacent")
            or (case.layout == "in place" and not self.in_place_api)
            # With views switched off, Paddle takes no input that is one.
            or (case.layout == "transposed" and self.returns_views)
            # Paddle turns an integer tensor into floats when it meets a fraction.
            or (has_fraction and not case.is_float)
            # A cast to the same dtype returns its input.
            or (self.is_elementwise and result_dtype == case.dtype)
        )

    def api_takes(self, case: Case) -> bool:
        """The API has no parameter for a fixed attribute."""
        fixed = (attr for attr in self.entry.op.attrs if attr.fixed)
        return bool(self.api) and all(case.attrs[attr.name] == attr.default for attr in fixed)

    # Through Paddle's API.

    def api_attrs(self, case: Case) -> dict[str, Value]:
        return {attr.name: case.attrs[attr.name] for attr in self.entry.op.attrs if not attr.fixed}

    def call_api(self, case: Case, tensors: Mapping[str, Any]) -> list[Any]:
        attrs = self.api_attrs(case)
        if self.is_elementwise and not case.is_float:
            attrs |= {k: int(v) for k, v in attrs.items() if isinstance(v, float) and v % 1 == 0}
        function = self.in_place_api if case.layout == "in place" else self.api
        assert function
        return self.call_function(function, tensors, attrs)

    def call_function(
        self, function: Callable[..., Any], tensors: Mapping[str, Any], attrs: Mapping[str, Value]
    ) -> list[Any]:
        """The outputs that one of Paddle's Python functions returns, in the entry's order."""
        op = self.entry.op
        values = [_python_attribute(a, attrs[a.name]) for a in op.attrs if a.name in attrs]
        with self.computing():
            result = function(*tensors.values(), *values)
        has_several = isinstance(result, tuple | list) and not op.outputs[0].is_list
        return list(result) if has_several else [result]

    def forward_by_api(self, case: Case, *, ours: bool) -> Tensors:
        """The first output."""
        with self.side(self.entry.forward, case.dtype, ours=ours) as place:
            operands = Operands(case.inputs, case.layout, place)
            result: Tensors = mapped(to_array, self.call_api(case, operands.inputs)[0])
        # A tensor op's function may update its inputs. Its direct call checks them instead.
        may_write = case.layout == "in place" or not self.is_elementwise
        operands.check_writes(case.inputs if may_write else ())
        return result

    def gradient_by_api(
        self, case: Case, dout: Array, wanted: Sequence[str], *, ours: bool
    ) -> tuple[Outputs, Array]:
        """The gradient for each wanted input, and the output that was differentiated."""
        op = self.entry.op
        assert self.entry.gradient and op.grad
        index = [each.name for each in op.outputs].index(op.grad.output)
        with self.side(self.entry.gradient, case.dtype, ours=ours) as place, self.computing():
            tensors = Operands(case.inputs, "dense", place).inputs
            leaves: list[Tensor] = each_array(*(tensors[name] for name in wanted))
            for leaf in leaves:
                leaf.stop_gradient = False
            results = self.call_api(case, tensors)
            out = results[index if len(results) > 1 else 0]
            # `dout` must have the dtype of Paddle's result.
            out.backward(to_tensor(cast(dout, str(out.dtype).removeprefix("paddle.")), place))
            gradients = {
                name: mapped(lambda t: mapped(to_array, t.grad), tensors[name]) for name in wanted
            }
            return gradients, to_array(out)

    # By a direct call.

    def call_forward(self, case: Case, given: Mapping[str, Output], *, ours: bool) -> Outputs:
        """On the case's own arrays. The kernel allocates any output that is not given.

        A list may be given whole, or as parts with names such as out[1].
        """
        blank = Unallocated(case.dtype, case.arrays[0].shape if case.arrays and not given else ())
        outputs: dict[str, Output] = {}
        for each in self.entry.op.outputs:
            parts: Any = [part for name, part in given.items() if name.startswith(f"{each.name}[")]
            outputs[each.name] = given.get(each.name, parts if each.is_list else blank)
        inputs, attrs = list(case.inputs.values()), list(case.attrs.values())
        results = self.bridge().call(
            self.entry.name, case.dtype, inputs, attrs, list(outputs.values()), ours=ours
        )
        return dict(zip(outputs, results, strict=True))

    def call_gradient(
        self,
        case: Case,
        outputs: Mapping[str, Tensors],
        dout: Array,
        wanted: Sequence[str] | None = None,
        *,
        ours: bool,
    ) -> Outputs:
        """On the case's own arrays. The result is by input."""
        first = outputs.get(self.entry.op.outputs[0].name)
        arrays = {**case.inputs, "out": first, **outputs, DOUT: dout}
        return call_gradient(
            self.bridge(), self.entry, case.dtype, arrays, case.attrs, ours=ours, wanted=wanted
        )

    def forward_directly(
        self, case: Case, outputs: Mapping[str, Array | Unallocated], aliases: Mapping[str, str]
    ) -> Outputs:
        """Our kernel, in the case's layout. `aliases` names the input that an output overwrites."""
        operands = Operands(case.inputs, case.layout)
        given: dict[str, Output] = dict(outputs)
        for name, like in outputs.items():
            dtype = str(like.dtype)
            if case.layout == "overlapping":
                given[name] = operands.overlapping_output(aliases[name], dtype_of(dtype))
            elif name in aliases:
                given[name] = operands.inputs[aliases[name]]
            elif case.layout == "offset":
                given[name] = operands.add("", poisoned(like.shape, dtype))
        with self.called_with(case.layout):
            results = self.call_forward(replace(case, inputs=operands.inputs), given, ours=True)
        # The outputs were added without a name.
        operands.check_writes({"", *aliases.values()})
        return results

    def gradient_directly(
        self, case: Case, outputs: Outputs, dout: Array, wanted: Sequence[str], *, ours: bool
    ) -> Outputs:
        """On copies, which are strided or transposed if the case is."""
        operands = Operands({}, case.layout if case.layout != "offset" else "dense")
        copy = partial(operands.add, "")
        saved = {name: mapped(copy, tensors) for name, tensors in outputs.items()}
        return self.call_gradient(case.map_inputs(copy), saved, copy(dout), wanted, ours=ours)
