"""Finding the Python function that reaches a kernel, by trying those with a similar name."""

from __future__ import annotations

import inspect
import multiprocessing
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mpsgen.arrays import cast
from mpsgen.catalogue.records import Input, Value
from mpsgen.runtime.call_counter import CallCounter
from mpsgen.runtime.tensors import import_paddle, to_tensor
from mpsgen.verify.api import lookup

_SECONDS = 10


def find_api(
    op: str, dtype: str, inputs: Sequence[Input], attrs: dict[str, Value]
) -> tuple[str, dict[str, Value]]:
    """Its path, or nothing; and those defaults that it states for the attributes."""
    paddle = import_paddle()
    public = [
        f"{module.__name__}.{name}"
        for module in (paddle, paddle.nn.functional)
        for name in module.__all__
        if name.replace("_", "") == op.replace("_", "") and not name.endswith("_")
    ]
    for path in (*public, f"paddle._C_ops.{op}", f"paddle._C_ops.{op}_"):
        if not (function := lookup(path)):
            continue
        theirs = _parameters(function)[len(inputs) :]
        pairs = list(zip(attrs, theirs, strict=False))
        if path in public and (len(pairs) < len(attrs) or _is_reordered(pairs)):
            continue
        stated = {n: p.default for n, p in pairs if _is_alike(p.default, attrs[n])}
        if _reaches(op, function, dtype, inputs, list((attrs | stated).values())):
            return path, stated
    return "", {}


def _parameters(function: Any) -> list[inspect.Parameter]:
    """The positional ones. Empty if the function does not tell."""
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        return [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD and p.name != "name"]
    return []


def _is_reordered(pairs: Sequence[tuple[str, inspect.Parameter]]) -> bool:
    ours = [name for name, _ in pairs]
    return any(theirs.name != name and theirs.name in ours for name, theirs in pairs)


def _is_alike(default: object, value: Value) -> bool:
    return type(default) is type(value) or (type(default) is int and type(value) is float)


def _argument(tensor: Input, dtype: str) -> Any:
    ones = to_tensor(cast(np.ones((1, 1)), tensor.dtype or dtype))
    return None if tensor.is_optional else [ones, ones] if tensor.is_list else ones


def _attribute(value: Value) -> Any:
    dtypes = {**vars(import_paddle()), "undefined": None}
    is_dtype = value == "undefined" or isinstance(dtypes.get(str(value)), import_paddle().dtype)
    return dtypes[str(value)] if is_dtype else list(value) if isinstance(value, tuple) else value


def _reaches(
    op: str, function: Any, dtype: str, inputs: Sequence[Input], values: list[Value]
) -> bool:
    """In a child process, since a guessed argument aborts some of Paddle's functions."""
    counter = CallCounter()

    def attempt() -> None:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        with suppress(Exception):
            function(*(_argument(each, dtype) for each in inputs), *map(_attribute, values))
        calls = counter.calls()
        os._exit(0 if calls[op] or calls[f"{op}[view]"] else 1)

    child = multiprocessing.get_context("fork").Process(target=attempt)
    child.start()
    child.join(_SECONDS)
    child.kill()
    child.join()
    return child.exitcode == 0
