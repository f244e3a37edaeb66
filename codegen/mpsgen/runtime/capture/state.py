"""What a model can see besides its arguments. If any of it changes, its records are stale."""

from __future__ import annotations

import argparse
import functools
import operator
import pickle
import random
import sys
import types
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from mpsgen.arrays import Array
from mpsgen.runtime.capture.calls import is_dense_tensor
from mpsgen.runtime.tensors import Tensor, import_paddle

# Their own attributes are caches and locks, which say nothing of a model.
_LIBRARIES = sys.stdlib_module_names | {"mpsgen", "numpy", "paddle"}
# Where a library's wrapper keeps what it wraps.
_WRAPPED = ("__wrapped__", "__self__", "__func__", "class_instance")
# What Paddle itself changes in a Layer on its first call.
_BOOKKEEPING = ("_built", "_input_args_names", "_partial_program_layers")
_BAGS = (types.SimpleNamespace, argparse.Namespace)
# A longer list is data, not settings, and would take longer to check than a replay.
_LONGEST = 10_000


def _is_users(thing: type | types.FunctionType) -> bool:
    return str(thing.__module__).partition(".")[0] not in _LIBRARIES


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


class _Variables:
    """The closure and the globals of a function, as they are each time that this is read."""

    def __init__(self, function: types.FunctionType) -> None:
        self._cells = function.__closure__ or ()
        self._globals = function.__globals__
        self._names = [name for name in _names_in(function.__code__) if name in self._globals]

    def __iter__(self) -> Iterator[object]:
        yield from map(self._globals.get, self._names)
        for cell in self._cells:
            if cell != types.CellType():
                yield cell.cell_contents


class _Settings:
    """A Layer's attributes, as they are each time that this is read."""

    def __init__(self, layer: object) -> None:
        self._attributes = vars(layer)
        self._names = [name for name in self._attributes if name not in _BOOKKEEPING]

    def __iter__(self) -> Iterator[object]:
        return map(self._attributes.get, self._names)


class State:
    """It follows attributes, closures and globals from the model, through the user's own code."""

    def __init__(self, model: object) -> None:
        self.tensors: list[Tensor] = []
        self.arrays: list[Array] = []
        self._generators: list[Any] = [random, np.random]
        self._places: list[Iterable[object]] = []
        self._paddle = import_paddle()
        seen: dict[int, object] = {}
        waiting = [model]
        while waiting:
            thing = waiting.pop()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                for place in self._places_in(thing):
                    self._places.append(place)
                    waiting.extend(place)
        self._members = self._members_now()
        self._layouts = self._layouts_now()

    def _places_in(self, thing: Any) -> list[Iterable[object]]:
        """Each can be read again and again, and shows what it then holds."""
        if isinstance(thing, self._paddle.Tensor):
            self.tensors += [thing] * is_dense_tensor(thing)
        elif isinstance(thing, np.ndarray):
            self.arrays.append(thing)
        elif isinstance(thing, random.Random | np.random.RandomState | np.random.Generator):
            self._generators.append(thing)
        elif isinstance(thing, dict | list | tuple | set | deque):
            members: Collection[object] = thing.values() if isinstance(thing, dict) else thing
            return [members] * (len(members) <= _LONGEST)
        elif isinstance(thing, functools.partial):
            return [(thing.func, thing.args, thing.keywords)]
        elif isinstance(thing, types.FunctionType) and _is_users(thing):
            return [_Variables(thing), (thing.__defaults__, thing.__kwdefaults__)]
        elif isinstance(thing, type):
            return [vars(thing).values(), thing.__bases__] * _is_users(thing)
        elif isinstance(thing, self._paddle.nn.Layer):
            return [vars(thing).keys(), _Settings(thing), (type(thing),)]
        elif hasattr(thing, "__dict__") and (_is_users(type(thing)) or isinstance(thing, _BAGS)):
            return [vars(thing).values(), (type(thing),)]
        elif callable(thing):
            return [[getattr(thing, name, None) for name in _WRAPPED]]
        return []

    def _members_now(self) -> list[object]:
        return list(chain.from_iterable(self._places))

    def _layouts_now(self) -> list[object]:
        return [(tensor.data_ptr(), tensor.shape) for tensor in self.tensors]

    @property
    def is_current(self) -> bool:
        now = self._members_now()
        is_same = len(now) == len(self._members) and all(map(operator.is_, now, self._members))
        return is_same and self._layouts_now() == self._layouts

    def random_positions(self) -> bytes:
        """This changes when a random number is drawn."""
        positions = [self._paddle.framework.core.default_cpu_generator().get_state()]
        for generator in self._generators:
            if isinstance(generator, np.random.Generator):
                positions.append(generator.bit_generator.state)
            elif hasattr(generator, "get_state"):
                positions.append(generator.get_state())
            elif not isinstance(generator, random.SystemRandom):
                positions.append(generator.getstate())
        return pickle.dumps(positions)
