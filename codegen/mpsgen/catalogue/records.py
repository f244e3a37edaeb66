"""What an entry says, once it has been checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from mpsgen.catalogue.source import Text

Value = float | int | bool | str

DEFAULT_ULP = 4.0


@dataclass(frozen=True)
class Input:
    name: str
    is_condition: bool = False


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    default: Value
    source: Text
    samples: tuple[Value, ...] | None = None
    fixed: bool = False


@dataclass(frozen=True)
class Accuracy:
    ulp: float = DEFAULT_ULP
    scale: Text | None = None
    reason: str = ""
    harsh_ulp: float = 0.0


@dataclass(frozen=True)
class Region:
    where: Text
    reason: str
    dtypes: tuple[str, ...]


@dataclass(frozen=True)
class Gradient:
    kernel: str | None
    header: str | None
    takes: tuple[str, ...]
    of: tuple[str, ...]
    attrs: tuple[str, ...]
    formulas: Mapping[str, Text]
    legacy_axis: bool
    accuracy: Accuracy
    differs: tuple[Region, ...]
    source: Text
    complex_formulas: Mapping[str, Text] = field(default_factory=dict)


@dataclass(frozen=True)
class Op:
    name: str
    kernel: str | None
    header: str | None
    api: str | None
    inputs: tuple[Input, ...]
    attrs: tuple[Attribute, ...]
    dtypes: tuple[str, ...]
    formula: Text
    exact: Text | None
    requires: Text | None
    match: str
    accuracy: Accuracy
    differs: tuple[Region, ...]
    undefined: tuple[Region, ...]
    grad: Gradient | None
    note: str
    # The scalar values of the entry by key, for messages that point at one.
    sources: Mapping[str, Text]

    @property
    def is_fused(self) -> bool:
        """Whether Paddle has no kernel of this name, so only `active.ops` can call it."""
        return self.kernel is None

    @property
    def defaults(self) -> dict[str, Value]:
        return {attr.name: attr.default for attr in self.attrs}
