"""Paddle's tensors, to and from NumPy arrays."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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
def without_views() -> Iterator[None]:
    """Paddle prefers a kernel that returns a view to any that computes, ours included."""
    paddle = import_paddle()
    before = paddle.get_flags("FLAGS_use_stride_kernel")
    paddle.set_flags({"FLAGS_use_stride_kernel": False})
    try:
        yield
    finally:
        paddle.set_flags(before)
