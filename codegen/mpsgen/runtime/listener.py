"""A callback for each call of a generated kernel. See native/bridge/python_listener.mm."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_bool, c_char_p
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpsgen.arrays import Array, Tensors, dtype_of
from mpsgen.catalogue.records import Attribute, Value
from mpsgen.entries.model import Kernel
from mpsgen.runtime.direct import CArray, CAttribute, CTensors
from mpsgen.runtime.library import Library

_Callback = ctypes.CFUNCTYPE(
    None, c_char_p, c_char_p, c_bool, POINTER(CTensors), POINTER(CAttribute), POINTER(CTensors)
)


@dataclass(frozen=True)
class SeenCall:
    kernel: Kernel
    dtype: str
    # Copies, from before the kernel ran.
    inputs: dict[str, Tensors]
    attrs: dict[str, Value]
    # Those that were asked for, and that the kernel wrote.
    outputs: dict[str, Tensors]


def _copy(array: CArray) -> Array | None:
    if not array.dtype:
        return None
    dtype, shape = dtype_of(array.dtype.decode()), array.shape[: array.rank]
    if not array.data:
        return np.zeros(shape, dtype)
    element = memoryview((ctypes.c_char * dtype.itemsize).from_address(array.data))
    first = np.frombuffer(element, f"V{dtype.itemsize}")
    strides = [stride * dtype.itemsize for stride in array.strides[: array.rank]]
    return np.array(np.lib.stride_tricks.as_strided(first, shape, strides), order="C").view(dtype)


def _read_all(read: Callable[[CArray], Any], tensors: CTensors, is_list: bool) -> Tensors:
    arrays = [read(tensors.arrays[index]) for index in range(tensors.count)]
    present = [array for array in arrays if array is not None]
    if len(present) < len(arrays):
        return None
    return present if is_list else present[0]


def _value(attr: Attribute, given: CAttribute) -> Value:
    if attr.form in ("string", "dtype"):
        return str(given.text.decode())
    if attr.form in ("list", "reals"):
        are_whole = attr.form == "list" or given.is_integer
        return tuple((given.items if are_whole else given.reals)[: given.count])
    if attr.form == "flag":
        return bool(given.integer)
    if given.is_integer:
        return int(given.integer)
    return int(given.real) if attr.form == "integer" else float(given.real)


@contextmanager
def listening(
    library: Library,
    kernels: Iterable[Kernel],
    see: Callable[[SeenCall], None],
    read: Callable[[CArray], Any] = _copy,
) -> Iterator[None]:
    """`see` gets each call that took the place of a CPU kernel's, on the thread that made it.

    `read` makes what `see` gets of each tensor, or None if the tensor is absent.
    """
    by_name = {kernel.name: kernel for kernel in kernels}
    # By thread. A threading.local would forget one of Paddle's threads between two callbacks.
    pending: dict[int, SeenCall] = {}

    def show(
        name: bytes, dtype: bytes, has_run: bool, inputs: Any, attrs: Any, outputs: Any
    ) -> None:
        kernel = by_name[name.decode()]
        if not has_run:
            copies = {
                each.name: _read_all(read, inputs[i], each.is_list)
                for i, each in enumerate(kernel.inputs)
            }
            values = {each.name: _value(each, attrs[i]) for i, each in enumerate(kernel.attrs)}
            pending[threading.get_ident()] = SeenCall(kernel, dtype.decode(), copies, values, {})
            return
        results = enumerate(kernel.results)
        written = {
            each.name: _read_all(read, outputs[i], each.is_list)
            for i, each in results
            if not each.is_unused
        }
        see(
            replace(
                pending.pop(threading.get_ident()),
                outputs={name: each for name, each in written.items() if each is not None},
            )
        )

    callback = _Callback(show)
    library.set_listener(callback)
    try:
        yield
    finally:
        library.set_listener(None)
