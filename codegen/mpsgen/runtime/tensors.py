"""Paddle's tensors, to and from NumPy arrays."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from mpsgen.arrays import Array, dtype_of

Tensor = Any


def import_paddle() -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No ccache found")
        import paddle
    return paddle


def to_tensor(array: Array, place: str = "cpu") -> Tensor:
    # Paddle reads uint16 as bfloat16.
    plain = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
    return import_paddle().to_tensor(np.array(plain, order="C"), place=place)


def to_array(tensor: Tensor) -> Array:
    array: Array = np.asarray(tensor.numpy())
    return array.view(dtype_of("bfloat16")) if array.dtype == np.uint16 else array


@contextmanager
def flag_set(name: str, value: object) -> Iterator[None]:
    """One of Paddle's flags, for all threads."""
    paddle = import_paddle()
    before = paddle.get_flags(name)
    paddle.set_flags({name: value})
    try:
        yield
    finally:
        paddle.set_flags(before)


def without_views() -> AbstractContextManager[None]:
    """Paddle prefers a kernel that returns a view to any that computes, ours included."""
    return flag_set("FLAGS_use_stride_kernel", False)
