"""A case's inputs as views of larger memory, which is watched for stray writes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array
from mpsgen.runtime.tensors import Tensor, to_array, to_tensor

_BEFORE, _AFTER = 1, 9


class StrayWrite(Exception):
    pass


def _padded(array: Array) -> Array:
    return np.concatenate(
        [np.ones(_BEFORE, array.dtype), array.ravel(), np.ones(_AFTER, array.dtype)]
    )


class Tensors:
    def __init__(self, inputs: Sequence[Array], layout: str, place: str) -> None:
        self.in_place = layout == "in place"
        self._watched: list[tuple[Tensor, Array]] = []
        made: dict[int, Tensor] = {}
        for array in inputs:
            if id(array) not in made:
                made[id(array)] = self._view(array, layout, place)
        self.views = [made[id(array)] for array in inputs]

    def _view(self, array: Array, layout: str, place: str) -> Tensor:
        is_padded = layout in ("offset", "in place")
        base = _padded(array) if is_padded else array.T if layout == "transposed" else array
        tensor = to_tensor(base, place)
        self._watched.append((tensor, base))
        if is_padded:
            return tensor[_BEFORE:-_AFTER].reshape(array.shape)
        return tensor.transpose(list(range(array.ndim))[::-1]) if layout == "transposed" else tensor

    def check_untouched(self) -> None:
        for tensor, before in self._watched:
            watched = np.r_[:_BEFORE, -_AFTER:0] if self.in_place else ...
            if to_array(tensor)[watched].tobytes() != before[watched].tobytes():
                raise StrayWrite("the kernel wrote outside its output")


def strided(array: Array, index: int) -> Array:
    """The same values, with gaps in one dimension and, for the first input, another reversed."""
    if array.ndim == 0:
        return array
    wide = np.repeat(array, 2, axis=-1)
    return wide[::-1].copy()[::-1][..., ::2] if index == 0 else wide[..., ::2]


def overlapping(array: Array, dtype: np.dtype[np.generic]) -> tuple[Array, Array]:
    """A copy of the array, and an output that starts a little way into it."""
    memory = np.zeros(array.size * max(array.itemsize, dtype.itemsize) + 16, np.uint8)
    source = memory[: array.nbytes].view(array.dtype).reshape(array.shape)
    source[...] = array
    return source, memory[16 : 16 + array.size * dtype.itemsize].view(dtype).reshape(array.shape)


class Fenced:
    """An array in the middle of larger memory."""

    def __init__(self, array: Array) -> None:
        self._memory = _padded(array)
        self.array = self._memory[_BEFORE:-_AFTER].reshape(array.shape)

    def check_fence(self) -> None:
        if not (self._memory[np.r_[:_BEFORE, -_AFTER:0]] == 1).all():
            raise StrayWrite("the kernel wrote outside its output")
