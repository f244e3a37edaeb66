"""The arguments of a fused op, as its kernel takes them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mpsgen.arrays import cast, mapped
from mpsgen.catalogue.records import Attribute, Input, Op, Value
from mpsgen.runtime.tensors import Tensor, import_paddle, to_tensor


class Arguments(NamedTuple):
    dtype: str
    # For each input a tensor, a list of them, or None.
    inputs: dict[str, Any]
    attrs: dict[str, Value]


def bind(op: Op, args: Sequence[Any], keywords: Mapping[str, Any]) -> Arguments:
    # inspect.Signature cannot do this: an attribute may be called `lambda`.
    names = [*(tensor.name for tensor in op.inputs), *op.defaults]
    absent = {tensor.name: None for tensor in op.inputs if tensor.is_optional}
    given: dict[str, Any] = {
        **absent,
        **op.defaults,
        **dict(zip(names, args, strict=False)),
        **keywords,
    }
    if len(args) > len(names) or given.keys() != set(names) or keywords.keys() & names[: len(args)]:
        raise TypeError(f"call it as {op.name}({', '.join(names)})")
    for tensor in op.inputs:
        value = given[tensor.name]
        if tensor.is_list and isinstance(value, list | tuple):
            given[tensor.name] = list(value)
        elif not tensor.is_optional if value is None else tensor.is_list:
            noun = "a list of tensors" if tensor.is_list else "a tensor"
            raise TypeError(f"{op.name} takes {noun} as {tensor.name}")
    dtype = _kernel_dtype(op, given)
    inputs = {tensor.name: _as_tensors(tensor, given[tensor.name], dtype) for tensor in op.inputs}
    return Arguments(dtype, inputs, {a.name: _attribute(a, given[a.name]) for a in op.attrs})


def _as_tensors(declared: Input, value: Any, dtype: str) -> Any:
    def as_tensor(each: Any) -> Tensor:
        return (
            each
            if import_paddle().is_tensor(each)
            else to_tensor(cast(each, declared.dtype or dtype))
        )

    return mapped(as_tensor, value) if declared.is_list or value is None else as_tensor(value)


def _dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("paddle.")


def _attribute(attr: Attribute, value: Any) -> Value:
    if attr.form == "dtype":
        return "undefined" if value is None else _dtype_name(value)
    if attr.form == "string":
        return str(value)
    if attr.form == "list":
        return (value,) if isinstance(value, int) else tuple(map(int, value))
    if attr.form == "reals":
        return tuple(map(float, value))
    if attr.form == "flag":
        return bool(value)
    return int(value) if attr.form == "integer" or isinstance(value, int) else float(value)


def _kernel_dtype(op: Op, given: Mapping[str, Any]) -> str:
    found: dict[str, str] = {}
    kernel_dtypes: set[str] = set()
    stated_dtypes_match = True
    for tensor in op.inputs:
        values = (given[tensor.name] or []) if tensor.is_list else [given[tensor.name]]
        for value in filter(import_paddle().is_tensor, values):
            dtype = found[tensor.name] = _dtype_name(value.dtype)
            if tensor.dtype_under(given):
                stated_dtypes_match &= dtype == tensor.dtype or (
                    bool(tensor.below) and dtype == "int32"
                )
            else:
                kernel_dtypes.add(dtype)
    if len(kernel_dtypes) == 1 and kernel_dtypes <= set(op.dtypes) and stated_dtypes_match:
        return kernel_dtypes.pop()
    wanted = f"tensors of one dtype from {', '.join(op.dtypes)}"
    for tensor in op.inputs:
        if tensor.dtype:
            wanted += f", and {tensor.dtype} as {tensor.name}"
    raise TypeError(f"{op.name} takes {wanted}; it got {found}")
