"""Running a case on the generated kernel or on Paddle's CPU kernel.

There are two routes. Paddle's Python API shows that a program reaches the kernel. A direct call
through the bridge takes any layout, and shows every output.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mpsgen.arrays import Array, Tensors, cast, dtype_of, each_array, mapped
from mpsgen.catalogue.records import Attribute, Value
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.entries.model import Kernel
from mpsgen.formula.gradient import DOUT
from mpsgen.runtime.direct import Output, Unallocated
from mpsgen.runtime.entry_calls import call_gradient, poisoned
from mpsgen.runtime.tensors import Tensor, import_paddle, to_array, to_tensor
from mpsgen.verify.case import Case
from mpsgen.verify.layouts import Operands
from mpsgen.verify.sides import Sides

Outputs = dict[str, Tensors]


def _python_attribute(attr: Attribute, value: Value) -> Any:
    if attr.form == "dtype":
        return None if value == "undefined" else getattr(import_paddle(), str(value))
    return list(value) if isinstance(value, tuple) else value


class Runner(Sides, ABC):
    @abstractmethod
    def reference_for(self, dtype: str) -> str:
        """What the definition is compared with: "float64", "CPU" or "none"."""

    def cpu_dtype(self, kernel: Kernel, *candidates: str) -> str | None:
        """The first of the candidates for which the CPU has the kernel."""
        return next((each for each in candidates if each in self.cpu_dtypes[kernel.name]), None)

    def widest_cpu_dtype(self, kernel: Kernel, dtype: str) -> str | None:
        """The dtype of the most precise CPU kernel that takes the values of `dtype`."""
        wider = {"float": ("float64", "float32"), "complex": ("complex128", "complex64")}
        return self.cpu_dtype(kernel, *wider.get(domain_of(dtype), (dtype, "int64")))

    def in_dtype(self, case: Case, dtype: str) -> Case:
        """The same call in a wider dtype, with the attributes as our kernel sees them."""
        inputs = {}
        for tensor in self.entry.op.inputs:
            own = tensor.dtype_under(case.attrs)
            is_float = bool(own) and domain_of(own) == domain_of(dtype) == "float"
            follows = not own or (is_float and not tensor.is_on_host)
            given = case.inputs[tensor.name]
            inputs[tensor.name] = mapped(partial(cast, dtype=dtype), given) if follows else given
        is_float = domain_of(case.dtype) in FLOAT_DOMAINS
        attrs = case.attrs | {attr.name: dtype for attr in self.entry.op.attrs if attr.picks_kernel}
        for name, value in attrs.items():
            if isinstance(value, float):
                attrs[name] = float(cast(value, "float32") if is_float else int(value))
        return replace(case, dtype=dtype, inputs=inputs, attrs=attrs, layout="dense")

    # Through Paddle's API.

    def api_takes(self, case: Case) -> bool:
        """The API has no parameter for a fixed attribute."""
        fixed = (attr for attr in self.entry.op.attrs if attr.fixed)
        return bool(self.api) and all(case.attrs[attr.name] == attr.default for attr in fixed)

    def api_attrs(self, case: Case) -> dict[str, Value]:
        return {attr.name: case.attrs[attr.name] for attr in self.entry.op.attrs if not attr.fixed}

    def call_api(self, case: Case, tensors: Mapping[str, Any]) -> list[Any]:
        assert self.api
        return self.call_function(self.api, tensors, self.api_attrs(case))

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
        may_write = case.layout == "in place" or not self.entry.forward.is_elementwise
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
