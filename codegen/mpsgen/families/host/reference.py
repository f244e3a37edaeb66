"""What the host composites mean, for NumPy arrays. A plain host primitive has its own `value`."""

from __future__ import annotations

from mpsgen.families.host import values

MEANINGS = {
    "axes": lambda x: tuple(range(x.ndim)),
    "count": lambda x, axes: values.count_along(x.shape, axes),
    "sum_dtype": lambda x: values.sum_dtype(x.dtype.name),
    "bit_width": lambda x: 8 * x.dtype.itemsize,
}
