"""Finding the Python function that an entry names, and nothing outside Paddle."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from mpsgen.catalogue.records import Op
from mpsgen.errors import CatalogueError, did_you_mean, quoted
from mpsgen.runtime.tensors import import_paddle


def _is_paddles(found: object) -> bool:
    home = found.__name__ if isinstance(found, ModuleType) else getattr(found, "__module__", None)
    return str(home).partition(".")[0] == "paddle"


def lookup(path: str) -> Callable[..., Any] | None:
    """Paddle's modules import others, such as os, so each step of the path is checked."""
    found = import_paddle()
    for name in path.split(".")[1:]:
        found = getattr(found, name, None) if isinstance(found, ModuleType) else None
        if not _is_paddles(found):
            return None
    return found if callable(found) and not isinstance(found, type) else None


def resolve(op: Op) -> Callable[..., Any] | None:
    if not op.api:
        return None
    if function := lookup(op.api):
        return function
    paddle = import_paddle()
    choices = [
        f"{home.__name__}.{name}"
        for home in (paddle, paddle.nn.functional)
        for name in home.__all__
    ]
    remedy = did_you_mean(op.api, choices, "name a function such as paddle.exp")
    raise CatalogueError(
        [op.sources["api"].problem(f"{quoted(op.api)} is not a function of Paddle", remedy)]
    )
