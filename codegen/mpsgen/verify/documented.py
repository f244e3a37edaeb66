"""The definitions that Paddle documents for ops with no CPU kernel. They stand in for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mpsgen.arrays import Array, cast
from mpsgen.catalogue.records import Op


def _rms_norm(x: Array, scale: Array | None, shape: Sequence[int], epsilon: float) -> list[Array]:
    """y = x / sqrt(mean(x^2) + epsilon) * scale over the last axes, and each row's inverse root."""
    length = math.prod(shape)
    rows = cast(x, "float64").reshape(math.prod(x.shape[: x.ndim - len(shape)]), length)
    roots = np.sqrt(np.einsum("ij,ij->i", rows, rows) / length + float(np.float32(epsilon)))
    weights = 1 if scale is None else cast(scale, "float64").reshape(length)
    return [rows / roots[:, None] * weights, 1 / roots]


# Each takes the kernel's inputs and then its attributes, and gives its outputs' elements.
_DEFINITIONS: dict[str, Callable[..., list[Array]]] = {
    "rms_norm": _rms_norm,
    "fused_rms_norm_ext": lambda x, scale, epsilon: _rms_norm(x, scale, x.shape[-1:], epsilon),
}


def is_documented(op: Op) -> bool:
    return op.name in _DEFINITIONS and not op.is_fused


def documented_outputs(op: Op, arguments: Sequence[Any]) -> list[Array]:
    with np.errstate(all="ignore"):
        return _DEFINITIONS[op.name](*arguments)
