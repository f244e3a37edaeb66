"""The families of primitives. Each folder here is one, and is found by scanning.

A family has `primitives.py`, and as it needs them `graph.py`, `shader.py` and `reference.py`.
Importing this package registers every primitive.
"""

from __future__ import annotations

import importlib
import importlib.util
import pkgutil
from functools import cache
from typing import Any, NamedTuple

from mpsgen.formula.primitive import PRIMITIVES

NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
FAMILY_OF: dict[str, str] = {}


class Selector(NamedTuple):
    """A row of a family's `graph.py`."""

    # Apple's selector, less `name:`; or a C++ call with {0}, {1} for the tensors.
    text: str
    macos: float = 12.0
    # The support header that declares that call.
    header: str = ""
    # For a reduction of floats, Apple's selector up to `axis:`. A short file calls it directly.
    along_axis: str = ""


class Reducer(NamedTuple):
    """A reduction's row of a family's `shader.py`."""

    # The Metal struct that takes a row's terms.
    struct: str
    # The C++ function that gives the schedule, and the support header that has it.
    # The function may name the stage's number of `{passes}` and of `{reductions}`.
    schedule: str
    header: str


@cache
def gathered(module: str, table: str) -> dict[str, Any]:
    """One table, such as `SELECTORS` in `graph`, from every family that has it."""
    found: dict[str, Any] = {}
    for family in NAMES:
        if importlib.util.find_spec(name := f"{__name__}.{family}.{module}"):
            found |= getattr(importlib.import_module(name), table, {})
    return found


def _register() -> None:
    for family in NAMES:
        for primitive in importlib.import_module(f"{__name__}.{family}.primitives").PRIMITIVES:
            assert primitive.name not in PRIMITIVES, primitive.name
            PRIMITIVES[primitive.name] = primitive
            FAMILY_OF[primitive.name] = family


_register()
