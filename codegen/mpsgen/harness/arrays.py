"""NumPy arrays for every dtype, to and from Paddle's tensors."""

from __future__ import annotations

import warnings
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tensor = Any

FLOATS = ("float32", "float16", "bfloat16", "float64")
SMALLEST_NORMAL = 2.0**-126
LARGEST = float(np.finfo(np.float32).max)


def import_paddle() -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No ccache found")
        import paddle
    return paddle


def dtype_of(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def cast(values: Any, dtype: str) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(dtype_of(dtype))


def limits(dtype: str) -> Any:
    return ml_dtypes.finfo(dtype_of(dtype))


def bits_of(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def to_tensor(array: Array, place: str = "cpu") -> Tensor:
    # Paddle reads uint16 as bfloat16.
    plain = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
    return import_paddle().to_tensor(np.array(plain, order="C"), place=place)


def to_array(tensor: Tensor) -> Array:
    array: Array = np.asarray(tensor.numpy())
    return array.view(dtype_of("bfloat16")) if array.dtype == np.uint16 else array


def size_of(array: Array) -> Array:
    """In float64, where a complex64's modulus cannot overflow."""
    return np.asarray(np.abs(cast(array, "complex128" if np.iscomplexobj(array) else "float64")))


def complex_of(real: Array, imaginary: Array) -> Array:
    # Multiplying by 1j would spread a NaN to the other part.
    joined = np.empty(np.broadcast(real, imaginary).shape, np.complex128)
    joined.real, joined.imag = cast(real, "float64"), cast(imaginary, "float64")
    return joined


def is_subnormal(array: Array) -> Array:
    """Those that an Apple GPU flushes. float16 subnormals are normal in float32."""
    if array.dtype.kind == "c":
        return np.asarray(is_subnormal(array.real) | is_subnormal(array.imag))
    if array.dtype.name not in FLOATS:
        return np.zeros(array.shape, bool)
    size = size_of(array)
    return np.asarray((size > 0) & (size < SMALLEST_NORMAL))


def flushed(array: Array) -> Array:
    if array.dtype.kind == "c":
        return cast(complex_of(flushed(array.real), flushed(array.imag)), array.dtype.name)
    if array.dtype.name not in FLOATS:
        return array
    wide = cast(array, "float64")
    return cast(
        np.where(np.abs(wide) < SMALLEST_NORMAL, np.copysign(0, wide), wide), array.dtype.name
    )
