"""Placing a call's operands in memory as its layout says, and checking for stray writes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import Array, Tensors, each_array, mapped
from mpsgen.runtime.tensors import to_array, to_tensor
from mpsgen.verify.case import Layout

# The elements of padding on each side of an operand that lies at an offset.
_BEFORE, _AFTER = 1, 9
# How far an overlapping output starts into its input, in bytes.
_OVERLAP = 16


class StrayWrite(Exception):
    pass


class Operands:
    """Copies of the inputs: Paddle's tensors at `place`, or arrays for a direct call."""

    def __init__(self, inputs: Mapping[str, Tensors], layout: Layout, place: str = "") -> None:
        self._layout = layout
        self._place = place
        self._is_padded = layout in ("offset", "in place")
        # For each operand: its name, its memory, and what that held before the call.
        self._watched: list[tuple[str, Any, Array]] = []
        self.inputs: dict[str, Any] = {}
        if layout == "adjacent":
            self._place_adjacent(inputs)
            return
        for index, (name, tensors) in enumerate(inputs.items()):
            first = next(other for other in inputs if inputs[other] is tensors)
            if layout == "same" and first != name:
                self.inputs[name] = self.inputs[first]
            else:
                self.inputs[name] = mapped(partial(self.add, name, reverse=index == 0), tensors)

    def add(self, name: str, array: Array, *, reverse: bool = False) -> Any:
        """A view with the array's values. `reverse` gives a strided view one negative stride."""
        if self._is_padded:
            ones = partial(np.ones, dtype=array.dtype)
            memory = self._copy(name, np.concatenate([ones(_BEFORE), array.ravel(), ones(_AFTER)]))
            return memory[_BEFORE:-_AFTER].reshape(array.shape)
        if self._layout == "transposed":
            return self._copy(name, array.T).transpose(list(range(array.ndim))[::-1])
        if self._layout == "strided" and array.ndim:
            step = -1 if reverse else 1
            return self._copy(name, np.repeat(array, 2, axis=-1)[::step])[::step][..., ::2]
        return self._copy(name, array)

    def _place_adjacent(self, inputs: Mapping[str, Tensors]) -> None:
        """Each input starts where the last one ends, so that they share a page and no element."""
        arrays = each_array(*inputs.values())
        memory = np.zeros(sum(array.nbytes + array.itemsize for array in arrays), np.uint8)
        end = 0

        def place(name: str, array: Array) -> Array:
            nonlocal end
            start = end + -end % array.itemsize
            end = start + array.nbytes
            view: Array = memory[start:end].view(array.dtype).reshape(array.shape)
            view[...] = array
            self._watched.append((name, view, array))
            return view

        self.inputs = {name: mapped(partial(place, name), each) for name, each in inputs.items()}

    def _copy(self, name: str, array: Array) -> Any:
        memory = to_tensor(array, self._place) if self._place else np.array(array, order="C")
        self._watched.append((name, memory, array))
        return memory

    def overlapping_output(self, name: str, dtype: np.dtype[np.generic]) -> Array:
        """Moves an input to new memory, and returns an output that starts a little way into it."""
        array = self.inputs[name]
        memory = np.zeros(array.size * max(array.itemsize, dtype.itemsize) + _OVERLAP, np.uint8)
        self.inputs[name] = memory[: array.nbytes].view(array.dtype).reshape(array.shape)
        self.inputs[name][...] = array
        return memory[_OVERLAP:][: array.size * dtype.itemsize].view(dtype).reshape(array.shape)

    def check_writes(self, writable: Collection[str]) -> None:
        """Raises if the call changed any padding, or any operand that is not `writable`."""
        for name, memory, before in self._watched:
            if name in writable and not self._is_padded:
                continue
            after = to_array(memory) if self._place else memory
            padding = np.r_[:_BEFORE, -_AFTER:0]
            if self._is_padded and after[padding].tobytes() != before[padding].tobytes():
                raise StrayWrite("the kernel wrote outside its output")
            if name not in writable and after.tobytes() != before.tobytes():
                raise StrayWrite(f"the kernel wrote outside its output, into its input {name}")
