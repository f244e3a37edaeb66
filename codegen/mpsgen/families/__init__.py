"""The families of primitives. Each folder here is one, and is found by scanning.

A family has `primitives.py`, and as it needs them `graph.py`, `shader.py` and `reference.py`.
Importing this package registers every primitive.
"""

from __future__ import annotations

import importlib
import importlib.util
import pkgutil
from functools import cache
from typing import Any

from mpsgen.formula.primitive import PRIMITIVES

NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
FAMILY_OF: dict[str, str] = {}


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
