"""What the scatters mean, in NumPy, and how their error grows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mpsgen.arrays import LARGEST, SMALLEST_NORMAL, Array, fractional
from mpsgen.families.host.values import common_shape, require
from mpsgen.families.index.indexing import Indexing
from mpsgen.families.index.reference import offsets_of, take_along, take_nd
from mpsgen.families.reduce.reference import finite_size, summation_error
from mpsgen.families.scatter.primitives import MODES

_COMBINING = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def _write(x: Array, offsets: Array, values: Array, mode: str, include_self: bool) -> Array:
    require(mode in MODES, f"a scatter has no mode {mode}")
    fits = common_shape(offsets.shape, values.shape) == offsets.shape
    require(fits, f"values of shape {list(values.shape)} do not fit {list(offsets.shape)}")
    require("c" not in (x.dtype.kind, values.dtype.kind), "it cannot scatter complex numbers")
    out, targets = x.flatten(), offsets.ravel()
    values = np.broadcast_to(values, offsets.shape).ravel().astype(x.dtype)
    if mode == "set":
        written, from_end = np.unique(targets[::-1], return_index=True)
        out[written] = values[::-1][from_end]
        return out.reshape(x.shape)
    later = np.ones(targets.size, bool)
    if not include_self:
        written, first = np.unique(targets, return_index=True)
        out[written], later[first] = values[first], False
    if mode in ("max", "min"):
        later &= values == values
    _COMBINING[mode].at(out, targets[later], values[later])
    if mode == "mean":
        counts = 1 + np.bincount(targets[later], minlength=out.size)
        out = out / counts if out.dtype.kind == "f" else (out // counts).astype(out.dtype)
    return out.reshape(x.shape)


def _adjoint_of(take: Callable[..., Array]) -> Callable[..., Array]:
    def scatter(
        x: Array, index: Array, values: Array, axis: int, mode: str, own: bool, *checks: bool
    ) -> Array:
        offsets = take(np.arange(x.size).reshape(x.shape), index, axis, *checks)
        return _write(x, offsets, values, mode, own)

    return scatter


MEANINGS = {
    "scatter": _adjoint_of(lambda x, index, *rest: take_nd(x, index[..., None], *rest)),
    "scatter_nd": _adjoint_of(take_nd),
    "scatter_along": _adjoint_of(take_along),
    "scatter_at": lambda x, index, values, at, *rest: _write(
        x, offsets_of(x, index, at), values, *rest
    ),
}


def _scale_of_scatter(
    out: Array,
    x_scale: Array,
    index_scale: Array,
    value_scale: Array,
    x: Array,
    index: Array,
    values: Array,
    at: Indexing,
    mode: str,
    include_self: bool,
) -> Array:
    if np.isinf(index_scale).any():
        return np.full(x.shape, np.inf)
    offsets = offsets_of(x, index, at)

    def combined(of_x: Array, of_values: Array, how: str) -> Array:
        return _write(np.broadcast_to(of_x, x.shape) * 1.0, offsets, of_values, how, include_self)

    if mode in ("set", "max", "min"):
        return combined(x_scale, value_scale, "set" if mode == "set" else "max")
    counts = combined(np.ones(()), np.ones(()), "add")
    sizes = finite_size(x), finite_size(values)
    are_whole = combined(fractional(sizes[0]), fractional(sizes[1]), "add") == 0
    if mode == "mul":
        factors = [np.where(size == 0, 1, size) for size in sizes]
        largest = combined(np.maximum(factors[0], 1), np.maximum(factors[1], 1), "mul")
        smallest = combined(np.minimum(factors[0], 1), np.minimum(factors[1], 1), "mul")
        own = np.where((are_whole & (largest <= 2**24)) | (counts < 2), 0, np.sqrt(counts))
        inherited = combined(x_scale / factors[0], value_scale / factors[1], "add")
        leaves_range = (counts > 1) & ((largest > LARGEST) | (smallest < SMALLEST_NORMAL))
        return np.where(leaves_range, np.inf, finite_size(out) * (inherited + own))
    rounding = summation_error(combined(*sizes, "add"), int(counts.max(initial=0)), are_whole)
    total = combined(x_scale, value_scale, "add") + np.where(counts < 2, 0, rounding)
    if mode == "add":
        return np.asarray(total)
    own = np.maximum(finite_size(out), SMALLEST_NORMAL * 2.0**23)
    return np.asarray(total / counts + np.where(counts < 2, 0, own))


ERROR_SCALES = {"scatter_at": _scale_of_scatter}
