"""NumPy arrays for every dtype."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# What one tensor parameter of a kernel holds: an array, a list of them, or nothing.
Tensors = Array | list[Array] | None

FLOATS = ("float32", "float16", "bfloat16", "float64")
SMALLEST_NORMAL = 2.0**-126
LARGEST = float(np.finfo(np.float32).max)


def each_array(*parameters: Tensors) -> list[Array]:
    found: list[Array] = []
    for tensors in parameters:
        if tensors is not None:
            found += tensors if isinstance(tensors, list) else [tensors]
    return found


def mapped(function: Callable[[Any], Any], tensors: Any) -> Any:
    """The function applied to one tensor, or to each of a list. An absent one stays absent."""
    if isinstance(tensors, list):
        return [function(each) for each in tensors]
    return None if tensors is None else function(tensors)


@cache
def dtype_of(name: str) -> np.dtype[Any]:
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def cast(values: Any, dtype: str) -> Array:
    array, wanted = np.asarray(values), dtype_of(dtype)
    if array.dtype == wanted:
        return array.astype(wanted)
    with np.errstate(all="ignore"):
        return array.astype(wanted)


@cache
def limits(dtype: str) -> Any:
    return ml_dtypes.finfo(dtype_of(dtype))


def bits_of(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def is_float(array: Array) -> bool:
    """Whether it holds floats, real or complex."""
    return array.real.dtype.name in FLOATS


def widened(array: Array) -> Array:
    return cast(array, "complex128" if np.iscomplexobj(array) else "float64")


def stored(array: Array, dtype: str) -> Array:
    """As a kernel stores it. A 16-bit float is rounded from float32."""
    is_narrow = dtype in ("float16", "bfloat16")
    return cast(cast(array, "float32") if is_narrow else array, dtype)


def size_of(array: Array) -> Array:
    """In float64, where a complex64's modulus cannot overflow."""
    return np.asarray(np.abs(widened(array)))


def is_same(first: Array, second: Array) -> Array:
    """Where they are equal, or both NaN."""
    return np.asarray((first == second) | (np.isnan(first) & np.isnan(second)))


def summed_to(shape: tuple[int, ...], values: Array) -> Array:
    """Sums over the axes along which `shape` was broadcast."""
    lead = values.ndim - len(shape)
    axes = (*range(lead), *(lead + d for d, size in enumerate(shape) if size == 1))
    with np.errstate(all="ignore"):
        return np.asarray(values.sum(axes, keepdims=True)).reshape(shape)


def fractional(array: Array) -> Array:
    """Where there is no whole number or infinity. Far quicker than `array % 1`."""
    return np.asarray(array != np.rint(array))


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
