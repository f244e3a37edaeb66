"""What the view primitives mean, in NumPy. None of them rounds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array, cast
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.families.host.values import (
    Ints,
    Reals,
    checked_index,
    common_shape,
    reduced_shape,
    require,
)
from mpsgen.families.view import shapes


def _part(shape: Ints, axis: int, start: int, stop: int) -> tuple[slice, ...]:
    shapes.sliced(shape, axis, start, stop)
    return (*[slice(None)] * checked_index(axis, len(shape)), slice(start, stop))


def _embed(x: Array, sizes: Ints, axis: int, start: int) -> Array:
    whole = np.zeros(sizes, x.dtype)
    whole[_part(sizes, axis, start, start + x.shape[axis])] = x
    return whole


def _per_channel(values: Array, x: Array, format: str) -> Array:
    wanted = reduced_shape(x.shape, shapes.beside_channels(x.shape, format))
    return values.reshape(shapes.reshaped(values.shape, wanted))


def _permute(x: Array, order: Ints) -> Array:
    shapes.permuted(x.shape, order)
    return x.transpose(order)


def _numbers(array: Array, dtype: str) -> Array:
    """As the evaluator holds a dtype's values."""
    is_float = domain_of(dtype) in FLOAT_DOMAINS
    return cast(array, "float64" if is_float else "int64" if dtype == "int64" else "int32")


def _tensor_of(values: Reals, dtype: str) -> Array:
    require(domain_of(dtype) != "complex", "it takes no complex numbers")
    is_float = domain_of(dtype) == "float"
    return _numbers(cast(np.array(values), "float32" if is_float else dtype), dtype)


def _split_like(x: Array, parts: Sequence[Array], axis: int) -> list[Array]:
    return np.split(x, np.cumsum([part.shape[axis] for part in parts])[:-1], axis)


MEANINGS = {
    # The evaluator, which knows each value's dtype, does the rounding.
    "cast": lambda x, dtype: x,
    "reshape": lambda x, sizes: x.reshape(shapes.reshaped(x.shape, sizes)),
    "unsqueeze": lambda x, axes: x.reshape(shapes.with_ones(x.shape, axes)),
    "squeeze": lambda x, axes: x.reshape(shapes.without(x.shape, axes, keep=False)),
    "beside_channels": lambda x, format: shapes.beside_channels(x.shape, format),
    "per_channel": _per_channel,
    "aligned": lambda y, x, axis: (
        y if axis == -1 else y.reshape(y.shape + (1,) * (x.ndim - y.ndim - axis))
    ),
    "permute": _permute,
    "slice": lambda x, axis, start, stop: x[_part(x.shape, axis, start, stop)],
    "zeros": lambda sizes, dtype: _numbers(np.zeros(common_shape(sizes)), dtype),
    "tensor_of": _tensor_of,
    "_scalar": lambda x, dtype: x,
    "_tensors": lambda *items: list(items),
    "tensor_at": shapes.tensor_at,
    "broadcast": lambda x, sizes: np.broadcast_to(x, common_shape(x.shape, sizes)),
    "_drop": lambda x, axes, keep: x.reshape(shapes.without(x.shape, axes, keep)),
    "_known": lambda x, sizes: x,
    "_embed": _embed,
    "_split_like": _split_like,
}
