"""A call's arguments and results: nested tensors and plain values."""

from __future__ import annotations

import mmap
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mpsgen.arrays import Array, dtype_of
from mpsgen.dtypes import DTYPES
from mpsgen.runtime.capture.native import Span
from mpsgen.runtime.tensors import Tensor, import_paddle, to_array

_PLAIN = (type(None), bool, int, float, complex, str, slice, np.generic)
# Those that pass through NumPy unchanged.
_DTYPES = {*DTYPES, "float64", "complex128"}


class Form(NamedTuple):
    """All that a record knows of a tensor."""

    shape: tuple[int, ...]
    dtype: str

    @classmethod
    def of(cls, tensor: Tensor) -> Form:
        return cls(tuple(tensor.shape), str(tensor.dtype).removeprefix("paddle."))


def is_dense_tensor(thing: Any) -> bool:
    """One whose elements can be read, if it has any."""
    is_dense = isinstance(thing, import_paddle().Tensor) and thing.is_dense()
    return bool(is_dense and (thing._is_initialized() or 0 in thing.shape))


def _tensor_over(array: Array) -> Tensor:
    paddle = import_paddle()
    # Paddle reads uint16 as bfloat16.
    plain = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
    return paddle.Tensor(plain, place=paddle.CPUPlace(), zero_copy=True)


def new_tensor(form: Form) -> Tensor:
    return _tensor_over(np.empty(form.shape, dtype_of(form.dtype)))


def on_own_pages(tensor: Tensor) -> Tensor:
    source = to_array(tensor)
    copy = np.ndarray(source.shape, source.dtype, mmap.mmap(-1, max(source.nbytes, 1)))
    copy[...] = source
    return _tensor_over(copy)


def dense(tensor: Tensor) -> Tensor:
    # contiguous() changes the tensor that it is called on.
    return tensor if tensor.is_contiguous() else tensor.detach().contiguous()


def span_of(values: Tensor | Array) -> Span:
    """From its lowest byte to its highest."""
    if isinstance(values, np.ndarray):
        start, item, steps = values.ctypes.data, values.itemsize, list(values.strides)
    else:
        start, item = values.data_ptr(), values.element_size()
        steps = [stride * item for stride in values.strides]
    if 0 in values.shape:
        return Span(start, 0)
    reaches = [(size - 1) * step for size, step in zip(values.shape, steps, strict=True)]
    return Span(start + sum(min(each, 0) for each in reaches), sum(map(abs, reaches)) + item)


class Nest:
    """Lists, tuples and dictionaries, with their tensors taken out."""

    def __init__(self, nested: Any) -> None:
        paddle = import_paddle()
        by_identity: dict[int, Tensor] = {}
        #: The first thing in it that is neither a tensor nor a plain value, in words.
        self.unsupported = ""

        def take_out(leaf: Any) -> Any:
            if is_dense_tensor(leaf) and Form.of(leaf).dtype in _DTYPES:
                by_identity.setdefault(id(leaf), leaf)
                return _Hole(list(by_identity).index(id(leaf)))
            if not isinstance(leaf, (*_PLAIN, paddle.dtype)):
                self.unsupported = self.unsupported or f"a value of type {type(leaf).__name__}"
            return leaf

        self._frame = paddle.utils.map_structure(take_out, [nested])
        #: Each once, however often it appears.
        self.tensors = list(by_identity.values())
        self.forms = [*map(Form.of, self.tensors)]

    @property
    def key(self) -> Hashable:
        # By text, which tells 1 from 1.0 and -0.0 from 0.0.
        return repr(self._frame), *self.forms

    def holding(self, tensors: Sequence[Tensor]) -> Any:
        def put_in(leaf: Any) -> Any:
            return tensors[leaf.number] if isinstance(leaf, _Hole) else leaf

        return import_paddle().utils.map_structure(put_in, self._frame)[0]


class _Hole:
    def __init__(self, number: int) -> None:
        self.number = number

    def __repr__(self) -> str:
        return f"<tensor {self.number}>"
