"""The values at which an attribute is tested, and whether the entry's `requires` allows them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from mpsgen.catalogue.records import Attribute, Value
from mpsgen.dtypes import DTYPES, WIDE
from mpsgen.entries.model import Kernel
from mpsgen.verify.pointwise.exact import Evaluation


def other_values(attr: Attribute) -> Sequence[Value]:
    """The entry's samples, then those that every attribute gets."""
    default = attr.default
    stated = attr.samples or ()
    added: list[Value]
    if attr.form == "dtype":
        added = [] if stated else [*DTYPES, *WIDE]
    elif isinstance(default, str | tuple):
        added = list(attr.choices)
    elif isinstance(default, bool):
        added = [not default]
    elif isinstance(default, int):
        added = [0, -abs(default) - 1] if stated else [default + 1, 0, -abs(default) - 1]
    else:
        size = abs(default) if math.isfinite(default) else 1.0
        nearby = [] if stated else [default / 2 + 0.125, default * 2 + 1]
        added = [*nearby, 0.0, -size - 0.5]
    return [value for value in dict.fromkeys([*stated, *added]) if value != default]


def meets_requirement(kernel: Kernel, attrs: Mapping[str, Value]) -> bool:
    if not kernel.requires or kernel.is_gradient:
        return True
    numbers = {name: value for name, value in attrs.items() if isinstance(value, int | float)}
    return bool(Evaluation(numbers).value(kernel.requires.root))
