"""Entries that Paddle has no kernel for, as Python functions with autograd."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

import numpy as np

from mpsgen.arrays import Tensors, each_array, mapped
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError
from mpsgen.formula.gradient import DOUT
from mpsgen.runtime.entry_calls import call_gradient, call_outputs
from mpsgen.runtime.fused_arguments import Arguments, bind
from mpsgen.runtime.library import Library
from mpsgen.runtime.tensors import Tensor, import_paddle, to_array, to_tensor


def fused_op(library: Library, entry: Entry) -> Callable[..., Any]:
    """It returns a tensor; or a tuple, if the entry has several outputs."""
    op = entry.op
    fused = _Fused(library, entry)

    def call(*args: Any, **keywords: Any) -> Any:
        results = fused.run(bind(op, args, keywords))
        return results[0] if len(results) == 1 else tuple(results)

    call.__name__ = op.name
    call.__doc__ = op.formula.value
    return call


def _layer(name: str, forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    bases = (import_paddle().autograd.PyLayer,)
    return types.new_class(name, bases, exec_body=lambda body: body.update(methods))


def _copy_of_gradient(context: Any, gradient: Tensor, *sources: Tensor) -> Tensor:
    return gradient.clone()


class _Fused:
    def __init__(self, library: Library, entry: Entry) -> None:
        self.library = library
        self.entry = entry
        self.op = entry.op
        self.layer = _layer(self.op.name, self.forward, self.backward)
        self.first_order = _layer(
            f"{self.op.name}_grad", _copy_of_gradient, self.refuse_second_order
        )

    def run(self, arguments: Arguments) -> list[Tensor | None]:
        gradient = self.entry.gradient
        updates = any(output.updates for output in self.op.outputs)
        if gradient and arguments.dtype in gradient.dtypes and not updates:
            arrays: dict[str, Tensors] = {}
            tensors = each_array(*arguments.inputs.values())
            written = iter(self.layer.apply(lambda: (arguments, arrays), *tensors))
            return [
                None if arrays[each.name] is None else next(written) for each in self.op.outputs
            ]
        inputs: list[Tensor] = each_array(*arguments.inputs.values())
        is_tracked = import_paddle().is_grad_enabled() and not all(
            each.stop_gradient for each in inputs
        )
        if is_tracked and self.entry.lacks_adjoint:
            raise MpsgenError(
                f"the fused op {self.op.name} has no gradient, since {self.entry.lacks_adjoint} "
                "has none\n"
                "  help: call it under paddle.no_grad(), or state 'formula' under 'grad'"
            )
        arrays = self.compute(arguments)
        results = []
        for output in self.op.outputs:
            result = mapped(to_tensor, arrays[output.name])
            if result is not None and (target := arguments.inputs.get(output.updates)) is not None:
                target.set_value(result)
                result = target
            results.append(result)
        return results

    def compute(self, arguments: Arguments) -> dict[str, Tensors]:
        """The inputs and the outputs, by name."""
        inputs = {name: mapped(to_array, each) for name, each in arguments.inputs.items()}
        outputs = call_outputs(
            self.library, self.entry, arguments.dtype, list(inputs.values()), arguments.attrs
        )
        names = (output.name for output in self.op.outputs)
        return inputs | {"out": outputs[0]} | dict(zip(names, outputs, strict=True))

    def forward(
        self, context: Any, get_call: Callable[[], Any], *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        """The arguments are wrapped in a function, since PyLayer searches tuples for tensors."""
        arguments, arrays = get_call()
        arrays.update(self.compute(arguments))
        context.call = arguments.dtype, arguments.attrs, arrays
        context.wanted = [not tensor.stop_gradient for tensor in tensors]
        context.save_for_backward(*tensors)
        context.set_materialize_grads(False)
        return tuple(map(to_tensor, each_array(*(arrays[each.name] for each in self.op.outputs))))

    def backward(self, context: Any, dout: Tensor, *others: Tensor) -> tuple[Tensor | None, ...]:
        if any(other is not None for other in others):
            raise MpsgenError(
                f"only the first output of the fused op {self.op.name} has a gradient\n"
                "  help: detach the other outputs, or give each a fused op of its own"
            )
        dtype, attrs, arrays = context.call
        douts = np.zeros_like(arrays["out"]) if dout is None else to_array(dout)
        found = call_gradient(self.library, self.entry, dtype, {**arrays, DOUT: douts}, attrs)
        by_input = (
            found[each.name] if each.name in found else mapped(np.zeros_like, arrays[each.name])
            for each in self.op.inputs
        )
        pairs = zip(each_array(*by_input), context.wanted, strict=True)
        gradients = [to_tensor(array) if is_wanted else None for array, is_wanted in pairs]
        if not import_paddle().is_grad_enabled():
            return tuple(gradients)
        # With create_graph=True, a gradient that looked constant would make later ones wrong.
        sources = (dout, *context.saved_tensor())
        return tuple(
            each if each is None else self.first_order.apply(each, *sources) for each in gradients
        )

    def refuse_second_order(self, context: Any, dout: Tensor) -> None:
        raise MpsgenError(
            f"the fused op {self.op.name} has no second gradient\n"
            "  help: write it with Paddle's own functions, or make its gradient a fused op too"
        )
