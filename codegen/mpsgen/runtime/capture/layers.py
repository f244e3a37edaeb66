"""Paddle's own layers, which SOT calls without following what they read."""

from __future__ import annotations

import copy
import operator
from itertools import chain
from typing import Any

from mpsgen.runtime.tensors import Tensor

Layer = Any


def holds_only_paddles_code(layer: Layer) -> bool:
    """Otherwise SOT must step into the layer, to follow the user's code in it."""
    return all(
        type(each).__module__.startswith("paddle.nn.")
        and "forward" not in vars(each)
        and not (each._forward_pre_hooks or each._forward_post_hooks)
        for each in layer.sublayers(include_self=True)
    )


def shallow_copy(layer: Layer) -> Layer:
    """It shares the weights. SOT changes the layers that it calls, so it is given these."""
    twin = object.__new__(type(layer))
    for name, value in vars(layer).items():
        vars(twin)[name] = copy.copy(value) if isinstance(value, dict | list | set) else value
    for name, sublayer in layer._sub_layers.items():
        twin._sub_layers[name] = None if sublayer is None else shallow_copy(sublayer)
    return twin


class LayerGuard:
    """Notices a new attribute, hook, sublayer or parameter in any of some layers."""

    def __init__(self, layers: list[Layer]) -> None:
        every = {id(each): each for top in layers for each in top.sublayers(include_self=True)}
        # These views are live: they show later changes.
        self._containers: list[Any] = []
        self._tensors: list[Tensor] = []
        for layer in every.values():
            self._containers.append(vars(layer).values())
            for value in vars(layer).values():
                if isinstance(value, dict | list):
                    self._containers.append(value.values() if isinstance(value, dict) else value)
            weights = chain(layer._parameters.values(), layer._buffers.values())
            self._tensors += [each for each in weights if each is not None]
        self._lengths = [*map(len, self._containers)]
        self._items = [*chain.from_iterable(self._containers)]
        self._types = self._tensor_types()

    def _tensor_types(self) -> list[object]:
        return [(tensor.shape, tensor.dtype) for tensor in self._tensors]

    def holds(self) -> bool:
        return (
            self._lengths == [*map(len, self._containers)]
            and all(map(operator.is_, self._items, chain.from_iterable(self._containers)))
            and self._types == self._tensor_types()
        )
