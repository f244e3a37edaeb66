"""Calling a kernel on arrays, without Paddle's Python API. See native/bridge/direct_call.mm."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpsgen.arrays import Array, Tensors, dtype_of
from mpsgen.catalogue.records import Value


class KernelError(RuntimeError):
    """A kernel that was called directly raised a Paddle error."""


class KernelDeclined(KernelError):
    """Under `activate`, this call would have gone to Paddle's CPU kernel."""


@dataclass(frozen=True)
class Unallocated:
    """An output that the kernel is to allocate. It may change the shape, and the dtype."""

    dtype: str
    shape: tuple[int, ...] = ()


Output = Tensors | Unallocated | list[Unallocated]


# These three match their namesakes in native/bridge/include/arguments.h.
class CArray(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("bytes", c_int64),
        ("dtype", c_char_p),
        ("rank", c_int64),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("offset", c_int64),
    )


class CTensors(ctypes.Structure):
    _fields_ = (("arrays", POINTER(CArray)), ("count", c_int64))


class CAttribute(ctypes.Structure):
    _fields_ = (
        ("real", c_double),
        ("integer", c_int64),
        ("is_integer", c_bool),
        ("text", c_char_p),
        ("items", POINTER(c_int64)),
        ("reals", POINTER(c_double)),
        ("count", c_int64),
    )


def _integers(values: Sequence[int]) -> Any:
    return (c_int64 * max(len(values), 1))(*values)


def _dense_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[d + 1 :]) for d in range(len(shape))]


def _array(array: Array | Unallocated) -> CArray:
    shape = array.shape
    if isinstance(array, Unallocated):
        strides = _integers(_dense_strides(shape))
        return CArray(None, 0, array.dtype.encode(), len(shape), _integers(shape), strides)
    # NumPy leaves any stride on an axis of size 1 or 0. Paddle expects the dense one.
    in_elements = [stride // array.itemsize for stride in array.strides]
    strides = _integers(_dense_strides(shape) if array.flags.c_contiguous else in_elements)
    name, data = array.dtype.name.encode(), array.ctypes.data
    whole = array.base if isinstance(array.base, np.ndarray) and array.size else None
    offset = 0 if whole is None else max(data - whole.ctypes.data, 0)
    return CArray(data, array.nbytes, name, len(shape), _integers(shape), strides, offset)


def _tensors(given: Output) -> CTensors:
    listed = given if isinstance(given, list) else [given]
    arrays = [CArray() if each is None else _array(each) for each in listed]
    return CTensors((CArray * len(arrays))(*arrays), len(arrays))


def _attribute(value: Value) -> CAttribute:
    if isinstance(value, str):
        return CAttribute(text=value.encode())
    if isinstance(value, tuple):
        reals = (c_double * max(len(value), 1))(*value)
        are_whole = all(isinstance(each, int) for each in value)
        items = _integers([int(each) if are_whole else 0 for each in value])
        return CAttribute(is_integer=are_whole, items=items, reals=reals, count=len(value))
    return CAttribute(value, value if isinstance(value, int) else 0, isinstance(value, int))


def _copy_of(described: CArray) -> Array | None:
    if not described.dtype:
        return None
    result = np.empty(described.shape[: described.rank], dtype_of(described.dtype.decode()))
    ctypes.memmove(result.ctypes.data, described.data, described.bytes)
    return result


def call(
    native: ctypes.CDLL,
    kernel: str,
    dtype: str,
    inputs: Sequence[Output],
    attrs: Sequence[Value],
    outputs: Sequence[Output],
    *,
    ours: bool,
) -> list[Tensors]:
    """The outputs. One that the kernel was to allocate, and left alone, is None."""
    described = (CTensors * len(outputs))(*map(_tensors, outputs))
    is_declined = c_bool()
    error = native.BridgeCall(
        kernel.encode(),
        dtype.encode(),
        ours,
        (CTensors * len(inputs))(*map(_tensors, inputs)),
        (CAttribute * len(attrs))(*map(_attribute, attrs)),
        described,
        ctypes.byref(is_declined),
    )
    if error:
        raised = KernelDeclined if is_declined else KernelError
        raise raised(error.decode(errors="replace").strip())
    results: list[Any] = []
    for output, tensors in zip(outputs, described, strict=True):
        listed = output if isinstance(output, list) else [output]
        found = [
            _copy_of(tensors.arrays[i]) if isinstance(each, Unallocated) else each
            for i, each in enumerate(listed)
        ]
        results.append(found if isinstance(output, list) else found[0])
    return results
