"""What a matrix product means, in NumPy, and how its error grows."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.host.values import Ints, broadcast_axes
from mpsgen.families.matmul.shapes import product_shape
from mpsgen.families.reduce.reference import terms_of_products


def _matmul(x: Array, y: Array) -> Array:
    product_shape(
        (1, *x.shape) if x.ndim == 1 else x.shape, (*y.shape, 1) if y.ndim == 1 else y.shape
    )
    return np.asarray(np.matmul(x, y))


def _summed_matmul(x: Array, y: Array, sizes: Ints) -> Array:
    products = _matmul(x, y)
    return np.reshape(products.sum(broadcast_axes(products.shape, sizes)), sizes)


def _terms_of_summed_matmul(
    out: Array, x_terms: Array, y_terms: Array, x: Array, y: Array, sizes: Ints
) -> Array:
    products = math.prod(product_shape(x.shape, y.shape)) // max(out.size, 1)
    multiply = partial(_summed_matmul, sizes=sizes)
    return terms_of_products(multiply, products * x.shape[-1], x, y, x_terms, y_terms)


MEANINGS = {
    "_summed_matmul": _summed_matmul,
    "matmul": _matmul,
    "_matmul": _matmul,
    "swap_last": lambda x: x.swapaxes(-1, -2) if x.ndim > 1 else x,
}

TERMS = {
    "_summed_matmul": _terms_of_summed_matmul,
    "_matmul": lambda out, x_terms, y_terms, x, y: terms_of_products(
        np.matmul, x.shape[-1], x, y, x_terms, y_terms
    ),
}
