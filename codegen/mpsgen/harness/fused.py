"""Entries that Paddle has no kernel for, as Python functions with autograd."""

from __future__ import annotations

import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mpsgen.catalogue.records import Op, Value
from mpsgen.errors import MpsgenError
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.model import Entry
from mpsgen.harness.arrays import Array, Tensor, cast, dtype_of, import_paddle, to_array, to_tensor
from mpsgen.harness.library import Library


def call_forward(
    library: Library,
    entry: Entry,
    dtype: str,
    inputs: Sequence[Array],
    attrs: Mapping[str, Value],
    *,
    ours: bool = True,
) -> Array:
    shape = np.broadcast_shapes(*(array.shape for array in inputs))
    out = _poisoned(shape, entry.forward.result_dtype(dtype, attrs))
    library.call(entry.name, dtype, inputs, list(attrs.values()), [out], ours=ours)
    return out


def call_gradient(
    library: Library,
    entry: Entry,
    dtype: str,
    arrays: Mapping[str, Array],
    attrs: Mapping[str, Value],
    *,
    ours: bool = True,
) -> list[Array]:
    """`arrays` holds the inputs, `out` and `dout`. The result has one array for each output."""
    kernel = entry.gradient
    assert kernel
    results = [_poisoned(arrays[str(output.of)].shape, dtype) for output in kernel.outputs]
    values = [attrs.get(attr.name, attr.default) for attr in kernel.attrs]
    library.call(
        kernel.name, dtype, [arrays[name] for name in kernel.tensors], values, results, ours=ours
    )
    return results


def _poisoned(shape: tuple[int, ...], dtype: str) -> Array:
    array = np.empty(shape, dtype_of(dtype))
    array.reshape(-1).view(np.uint8)[:] = 0x7B
    return array


def _layer(name: str, forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    bases = (import_paddle().autograd.PyLayer,)
    return types.new_class(name, bases, exec_body=lambda body: body.update(methods))


def fused_op(library: Library, entry: Entry) -> Callable[..., Tensor]:
    paddle = import_paddle()
    op = entry.op
    names = [tensor.name for tensor in op.inputs]

    def forward(context: Any, dtype: str, attrs: dict[str, Value], *tensors: Tensor) -> Tensor:
        inputs = [to_array(tensor) for tensor in tensors]
        out = call_forward(library, entry, dtype, inputs, attrs)
        context.saved = dtype, attrs, {**dict(zip(names, inputs, strict=True)), "out": out}
        context.save_for_backward(*tensors)
        context.wanted = [not tensor.stop_gradient for tensor in tensors]
        return to_tensor(out)

    def backward(context: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        assert entry.gradient
        dtype, attrs, arrays = context.saved
        results = call_gradient(library, entry, dtype, {**arrays, DOUT: to_array(dout)}, attrs)
        by_input = {
            str(o.of): array for o, array in zip(entry.gradient.outputs, results, strict=True)
        }
        pairs = zip(names, context.wanted, strict=True)
        zeros = {name: np.zeros_like(arrays[name]) for name in names if name not in by_input}
        gradients = [
            to_tensor((zeros | by_input)[name]) if wanted else None for name, wanted in pairs
        ]
        if not paddle.is_grad_enabled():
            return tuple(gradients)
        # With create_graph=True, a gradient that looked constant would make later ones wrong.
        sources = (dout, *context.saved_tensor())
        return tuple(
            each if each is None else first_order.apply(each, *sources) for each in gradients
        )

    def refuse_second_order(context: Any, dout: Tensor) -> None:
        raise MpsgenError(
            f"the fused op {op.name} has no second gradient\n"
            "  help: write it with Paddle's own functions, or make its gradient a fused op too"
        )

    layer = _layer(op.name, forward, backward)
    first_order = _layer(
        f"{op.name}_grad", lambda context, gradient, *sources: gradient.clone(), refuse_second_order
    )

    def call(*args: Any, **keywords: Any) -> Tensor:
        given = _bind(op, args, keywords)
        dtype = _kernel_dtype(op, given)
        tensors = [
            value
            if paddle.is_tensor(value)
            else to_tensor(cast(value, "bool" if tensor.is_condition else dtype))
            for tensor in op.inputs
            for value in [given[tensor.name]]
        ]
        attrs = {attr.name: _attribute(attr.type, given[attr.name]) for attr in op.attrs}
        if entry.gradient and dtype in entry.gradient.dtypes:
            return layer.apply(dtype, attrs, *tensors)
        return to_tensor(call_forward(library, entry, dtype, [*map(to_array, tensors)], attrs))

    call.__name__ = op.name
    call.__doc__ = op.formula.value
    return call


def _attribute(kind: str, value: Any) -> Value:
    if kind == "DataType":
        return str(value).removeprefix("paddle.")
    if kind == "bool":
        return bool(value)
    return int(value) if kind.startswith("int") or isinstance(value, int) else float(value)


def _bind(op: Op, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    # inspect.Signature cannot do this: an attribute may be called `lambda`.
    names = [*(tensor.name for tensor in op.inputs), *op.defaults]
    given = op.defaults | dict(zip(names, args, strict=False)) | dict(keywords)
    if len(args) > len(names) or given.keys() != set(names) or keywords.keys() & names[: len(args)]:
        raise TypeError(f"call it as {op.name}({', '.join(names)})")
    return given


def _kernel_dtype(op: Op, given: Mapping[str, Any]) -> str:
    found = {
        tensor.name: str(given[tensor.name].dtype).removeprefix("paddle.")
        for tensor in op.inputs
        if import_paddle().is_tensor(given[tensor.name])
    }
    conditions = [found.pop(tensor.name, "bool") for tensor in op.inputs if tensor.is_condition]
    dtypes = set(found.values())
    if len(dtypes) != 1 or not dtypes <= set(op.dtypes) or set(conditions) - {"bool"}:
        wanted = f"tensors of one dtype from {', '.join(op.dtypes)}"
        raise TypeError(
            f"{op.name} takes {wanted}{', and bool conditions' * bool(conditions)}; it got {found}"
        )
    return dtypes.pop()
