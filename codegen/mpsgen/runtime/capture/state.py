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
from collections.abc import Callable, Collection, Iterable, Iterator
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
_BOOKKEEPING = {
    # Paddle changes these itself, on a Layer's first call.
    *("_built", "_input_args_names", "_partial_program_layers"),
    # These play no part in a call, and to check them would double the time.
    *("_customized_attrs", "_full_name", "_helper", "_init_in_dynamic_mode", "_loaddict_holder"),
    *("_non_persistable_buffer_names_set", "_op_recorder", "_original_funcs", "_state_dict_hooks"),
    *("_forward_pre_hooks_with_kwargs_flag", "_forward_post_hooks_with_kwargs_flag"),
    "_forward_post_hooks_always_called",
}
_BAGS = (types.SimpleNamespace, argparse.Namespace)
# A longer list is data, not settings, and would take longer to check than a replay.
_LONGEST = 10_000


def _is_users(module: object) -> bool:
    return str(module).partition(".")[0] not in _LIBRARIES


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


class _Live:
    """Values that are read afresh each time that this is iterated."""

    def __init__(self, read: Callable[[], Iterable[object]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[object]:
        return iter(self._read())


def _named(scope: dict[str, object], names: Iterable[str]) -> _Live:
    present = [name for name in names if name in scope]
    return _Live(lambda: map(scope.get, present))


def _variables(function: types.FunctionType) -> list[Iterable[object]]:
    """Its closure, its defaults, and what it names of its globals and of the user's modules."""
    names, cells, empty = [*_names_in(function.__code__)], function.__closure__, types.CellType()
    named = _named(function.__globals__, names)
    closure = _Live(lambda: (cell.cell_contents for cell in cells or () if cell != empty))
    modules = [each for each in (*named, *closure) if isinstance(each, types.ModuleType)]
    settings = [_named(vars(each), names) for each in modules if _is_users(each.__name__)]
    return [named, closure, (function.__defaults__, function.__kwdefaults__), *settings]


def _attributes(thing: object) -> list[Iterable[object]]:
    slots = [
        name
        for kind in type(thing).__mro__
        for name, member in vars(kind).items()
        if isinstance(member, types.MemberDescriptorType)
    ]
    in_slots = _Live(lambda: (getattr(thing, name, None) for name in slots))
    return [getattr(thing, "__dict__", {}).values(), in_slots, (type(thing),)]


class State:
    """It follows attributes, closures and globals from the model, through the user's own code."""

    def __init__(self, model: object) -> None:
        self.tensors: list[Tensor] = []
        self.arrays: list[Array] = []
        self._generators: list[Any] = [random, np.random]
        self._containers: list[Iterable[object]] = []
        self._paddle = import_paddle()
        seen: dict[int, object] = {}
        waiting = [model]
        while waiting:
            thing = waiting.pop()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                for container in self._containers_in(thing):
                    self._containers.append(container)
                    waiting.extend(container)
        self._members = self._members_now()
        self._layouts = self._layouts_now()

    def _containers_in(self, thing: Any) -> list[Iterable[object]]:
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
        elif isinstance(thing, types.FunctionType) and _is_users(thing.__module__):
            return _variables(thing)
        elif isinstance(thing, type):
            return [vars(thing).values(), thing.__bases__] * _is_users(thing.__module__)
        elif isinstance(thing, self._paddle.nn.Layer):
            settings = _named(vars(thing), vars(thing).keys() - _BOOKKEEPING)
            return [vars(thing).keys(), settings, (type(thing),)]
        elif _is_users(type(thing).__module__) or isinstance(thing, _BAGS):
            return _attributes(thing)
        elif callable(thing):
            return [[getattr(thing, name, None) for name in _WRAPPED]]
        return []

    def _members_now(self) -> list[object]:
        return list(chain.from_iterable(self._containers))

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
