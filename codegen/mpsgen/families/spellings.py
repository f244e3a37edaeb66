"""The rows of a family's `graph.py` and `shader.py`."""

from __future__ import annotations

from typing import NamedTuple


class Selector(NamedTuple):
    # Apple's selector, less `name:`; or a C++ call with {0}, {1} for the tensors.
    text: str
    macos: float = 12.0
    # The support header that declares that call.
    header: str = ""
    # For a reduction of floats, Apple's selector up to `axis:`. A short file calls it directly.
    along_axis: str = ""


class Reducer(NamedTuple):
    # The Metal struct that takes a row's terms.
    struct: str
    # The C++ function that gives the schedule, and the support header that has it.
    schedule: str
    header: str
