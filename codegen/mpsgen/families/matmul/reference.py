"""What a matrix product means, in NumPy, and how its error grows."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.host.values import Ints, broadcast_axes
from mpsgen.families.matmul.shapes import product_shape
from mpsgen.families.reduce.reference import scale_of_products


def _matmul(x: Array, y: Array) -> Array:
    product_shape(
        (1, *x.shape) if x.ndim == 1 else x.shape, (*y.shape, 1) if y.ndim == 1 else y.shape
    )
    return np.asarray(np.matmul(x, y))


def _summed_matmul(x: Array, y: Array, sizes: Ints, by_columns: bool = False) -> Array:
    products = _matmul(x, y)
    return np.reshape(products.sum(broadcast_axes(products.shape, sizes)), sizes)


def _scale_of_summed_matmul(
    out: Array, x_scale: Array, y_scale: Array, x: Array, y: Array, sizes: Ints, by_columns: bool
) -> Array:
    products = math.prod(product_shape(x.shape, y.shape)) // max(out.size, 1)
    multiply = partial(_summed_matmul, sizes=sizes)
    return scale_of_products(multiply, products * x.shape[-1], x, y, x_scale, y_scale)


MEANINGS = {
    "_summed_matmul": _summed_matmul,
    "_is_transposed": lambda x: False,
    "matmul": _matmul,
    "_matmul": _matmul,
    "swap_last": lambda x: x.swapaxes(-1, -2) if x.ndim > 1 else x,
}

ERROR_SCALES = {
    "_summed_matmul": _scale_of_summed_matmul,
    "_matmul": lambda out, x_scale, y_scale, x, y: scale_of_products(
        np.matmul, x.shape[-1], x, y, x_scale, y_scale
    ),
}
