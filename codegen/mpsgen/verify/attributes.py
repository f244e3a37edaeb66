"""The values at which an attribute is tested."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mpsgen.catalogue.records import Attribute, Value
from mpsgen.dtypes import DTYPES, WIDE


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
