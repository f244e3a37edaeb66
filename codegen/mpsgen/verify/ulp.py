"""Error, in units in the last place."""

from __future__ import annotations

import numpy as np

from mpsgen.arrays import SMALLEST_NORMAL, Array, cast, limits

# Below this, a result is outside the ULP bound: intermediate values may have been flushed.
TINY = 1e-30
# Paddle's own tests allow a relative 1e-5, which is at least this many ULP.
CONTRACT_ULP = 83.0


def ulp_at(size: Array, dtype: str) -> Array:
    info = limits(dtype)
    exponent = np.frexp(np.maximum(size, float(info.smallest_normal)))[1]
    return np.asarray(np.ldexp(float(info.eps), exponent - 1))


def ulp_error(
    got: Array, exact: Array, scale: Array | float, bound: float, weight: Array | float = 1.0
) -> Array:
    """Infinity counts as the power of two after the largest float, so overflow is an error too.

    A gradient's derivative may be flushed before it meets `dout`, whose size is `weight`.
    """
    dtype = "float32" if got.dtype.name == "float64" else got.dtype.name
    top = 2.0 ** int(limits(dtype).maxexp)
    wide = cast(got, "float64")
    if np.array_equal(wide, exact):
        return np.zeros(got.shape)
    with np.errstate(all="ignore"):
        size = np.minimum(np.abs(exact), float(limits(dtype).max))
        if got.itemsize == 2:
            unit = np.maximum(ulp_at(size, dtype), 2 * bound * ulp_at(np.asarray(scale), "float32"))
        else:
            unit = ulp_at(np.maximum(size, scale), dtype)
        gap = np.abs(np.clip(wide, -top, top) - np.clip(exact, -top, top))
        tiny = TINY * weight
        is_waived = (size < tiny) & (gap < np.where(size == 0, SMALLEST_NORMAL, tiny))
        error = np.where(is_waived, 0, gap / unit)
    return np.where(np.isnan(error), np.where(np.isnan(wide) == np.isnan(exact), 0, np.inf), error)
