"""Calling a kernel on arrays, without Paddle's Python API. See native/bridge/direct_call.mm."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpsgen.arrays import Array, Tensors, dtype_of, each_array
from mpsgen.catalogue.records import Value


class KernelError(RuntimeError):
    """A kernel that was called directly raised a Paddle error."""


@dataclass(frozen=True)
class Unallocated:
    """An output that the kernel is to allocate. It may change the shape, and the dtype."""

    dtype: str
    shape: tuple[int, ...] = ()


class _Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("bytes", c_int64),
        ("dtype", c_char_p),
        ("rank", c_int64),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


class _Tensors(ctypes.Structure):
    _fields_ = (("arrays", POINTER(_Array)), ("count", c_int64))


class _Attribute(ctypes.Structure):
    _fields_ = (
        ("real", c_double),
        ("integer", c_int64),
        ("is_integer", c_bool),
        ("text", c_char_p),
        ("items", POINTER(c_int64)),
        ("count", c_int64),
    )


def _integers(values: Sequence[int]) -> Any:
    return (c_int64 * max(len(values), 1))(*values)


def _dense_strides(shape: Sequence[int]) -> list[int]:
    return [int(np.prod(shape[d + 1 :])) for d in range(len(shape))]


def _array(array: Array | Unallocated) -> _Array:
    shape = array.shape
    if isinstance(array, Unallocated):
        strides = _integers(_dense_strides(shape))
        return _Array(None, 0, array.dtype.encode(), len(shape), _integers(shape), strides)
    # NumPy leaves any stride on an axis of size 1 or 0. Paddle expects the dense one.
    in_elements = [stride // array.itemsize for stride in array.strides]
    strides = _integers(_dense_strides(shape) if array.flags.c_contiguous else in_elements)
    name = array.dtype.name.encode()
    return _Array(array.ctypes.data, array.nbytes, name, len(shape), _integers(shape), strides)


def _tensors(given: Tensors | Unallocated) -> _Tensors:
    if given is None:
        arrays = [_Array()]
    elif isinstance(given, Unallocated):
        arrays = [_array(given)]
    else:
        arrays = [_array(array) for array in each_array(given)]
    return _Tensors((_Array * len(arrays))(*arrays), len(arrays))


def _attribute(value: Value) -> _Attribute:
    if isinstance(value, str):
        return _Attribute(text=value.encode())
    if isinstance(value, tuple):
        return _Attribute(items=_integers(value), count=len(value))
    return _Attribute(value, value if isinstance(value, int) else 0, isinstance(value, int))


def _copy_of(described: _Array) -> Array | None:
    if not described.dtype:
        return None
    result = np.empty(described.shape[: described.rank], dtype_of(described.dtype.decode()))
    ctypes.memmove(result.ctypes.data, described.data, described.bytes)
    return result


def call(
    native: ctypes.CDLL,
    kernel: str,
    dtype: str,
    inputs: Sequence[Tensors],
    attrs: Sequence[Value],
    outputs: Sequence[Tensors | Unallocated],
    *,
    ours: bool,
) -> list[Tensors]:
    """The outputs. One that the kernel was to allocate, and left alone, is None."""
    described = (_Tensors * len(outputs))(*map(_tensors, outputs))
    error = native.BridgeCall(
        kernel.encode(),
        dtype.encode(),
        ours,
        (_Tensors * len(inputs))(*map(_tensors, inputs)),
        (_Attribute * len(attrs))(*map(_attribute, attrs)),
        described,
    )
    if error:
        raise KernelError(error.decode(errors="replace").strip())
    return [
        _copy_of(tensors.arrays[0]) if isinstance(output, Unallocated) else output
        for output, tensors in zip(outputs, described, strict=True)
    ]
