"""What a matrix product means, in NumPy, and how its error grows."""

from __future__ import annotations

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.matmul.shapes import product_shape
from mpsgen.families.reduce.reference import terms_of_products


def _matmul(x: Array, y: Array) -> Array:
    product_shape(
        (1, *x.shape) if x.ndim == 1 else x.shape, (*y.shape, 1) if y.ndim == 1 else y.shape
    )
    return np.asarray(np.matmul(x, y))


MEANINGS = {
    "matmul": _matmul,
    "_matmul": _matmul,
    "swap_last": lambda x: x.swapaxes(-1, -2) if x.ndim > 1 else x,
}

TERMS = {
    "_matmul": lambda out, x_terms, y_terms, x, y: terms_of_products(
        np.matmul, x.shape[-1], x, y, x_terms, y_terms
    ),
}
