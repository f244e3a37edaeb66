"""One test case: a call of an op, and how `verify` is to make and check it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from mpsgen.arrays import Array, Tensors, each_array, mapped
from mpsgen.catalogue.records import Value
from mpsgen.dtypes import FLOAT_DOMAINS, Domain, domain_of
from mpsgen.entries.model import IS_0D

# How the inputs lie in memory: see layouts.py. In "same", one tensor is given for several inputs.
Layout = Literal[
    "dense", "offset", "transposed", "strided", "same", "in place", "overlapping", "adjacent"
]
# What the inputs' elements are drawn from: see tensor/values.py.
Values = Literal[
    "whole", "real", "positive", "not finite", "any size", "large mean", "tiny", "near constants"
]
# On these values, no region under `differs` may waive a difference from Paddle.
ORDINARY: tuple[Values, ...] = ("whole", "real", "positive")
# These values expose a formula that cancels needlessly.
ILL_CONDITIONED: tuple[Values, ...] = ("large mean", "tiny")


@dataclass(frozen=True)
class Case:
    name: str
    dtype: str
    inputs: dict[str, Tensors]
    attrs: dict[str, Value]
    values: Values = "real"
    layout: Layout = "dense"
    # The emulator's settings. Elsewhere, a case that has any is left out.
    emulating: dict[str, int] = field(default_factory=dict)
    # The first case. Paddle must take it, and each gradient is also asked for alone.
    is_simple: bool = False

    # For tensor entries. Whether it also runs through Paddle's API, and not only by a direct call.
    by_api: bool = False
    # Whether it is meant to be refused. Only our kernel is given it.
    is_invalid: bool = False
    # Whether the formula's constants are rounded to float32, as in the kernel. An input that equals
    # one is then no tie. Paddle's float64 kernel does not round them, and so is no reference.
    rounds_constants: bool = False

    # For elementwise entries. Whether the inputs cover all kinds of value, to test the definition.
    sweeps_values: bool = False
    # Whether it is drawn for its shapes, and not for its values.
    tests_shapes: bool = False
    # Whether its worst error is the one that the report gives.
    is_measured: bool = False
    # Whether we chose the attributes, not the entry. If Paddle refuses them, the case is left out.
    guesses_attributes: bool = False
    dout: Literal["ordinary", "any size", "not finite"] = "ordinary"
    # How many results had their inputs replaced, because the entry leaves them undefined.
    undefined: int = 0
    # For a hand-written kernel: whether to judge only at ordinary inputs, or only at the others.
    only_ordinary: bool | None = None

    @property
    def arrays(self) -> list[Array]:
        return each_array(*self.inputs.values())

    @property
    def shape(self) -> tuple[int, ...]:
        """For an elementwise op, the shape to which the inputs broadcast."""
        return np.broadcast_shapes(*(array.shape for array in self.arrays))

    @property
    def domain(self) -> Domain:
        return domain_of(self.dtype)

    @property
    def is_float(self) -> bool:
        """Whether the kernel computes in floats, real or complex."""
        return self.domain in FLOAT_DOMAINS

    @property
    def variables(self) -> dict[str, Any]:
        """What a formula may read."""
        return {**self.inputs, **self.attrs, IS_0D: all(array.ndim == 0 for array in self.arrays)}

    def is_first_of_domain(self, dtypes: Iterable[str]) -> bool:
        """A formula is the same for all dtypes of a domain, so it is checked only in the first."""
        return self.dtype == next(each for each in dtypes if domain_of(each) == self.domain)

    def with_arrays(self, arrays: Iterable[Array]) -> Case:
        """The same case with another array for each input, in order."""
        return replace(self, inputs=dict(zip(self.inputs, arrays, strict=True)))

    def map_inputs(self, function: Callable[[Array], Array]) -> Case:
        return replace(self, inputs={name: mapped(function, t) for name, t in self.inputs.items()})

    def gradient_requests(self, names: Sequence[str]) -> list[list[str]]:
        """All the gradients, then each alone, which leaves the kernel's other outputs absent."""
        alone = [[name] for name in names] if len(names) > 1 and self.is_simple else []
        return [list(names), *alone]

    @property
    def kind(self) -> str:
        """See Failure.kind."""
        if not self.is_plain:
            return "systems" if self.emulating else "views"
        if self.values not in ORDINARY or self.only_ordinary is False or self.dout != "ordinary":
            return "special values"
        if self.is_simple or self.sweeps_values:
            return "values"
        has_odd_shape = self.is_empty or any(not 0 < array.ndim < 5 for array in self.arrays)
        return "shapes" if self.tests_shapes or has_odd_shape else "values"

    @property
    def is_generated_only(self) -> bool:
        """Paddle copies a strided view before any kernel gets it, and checks shapes and axes."""
        is_view = self.layout in ("strided", "overlapping", "adjacent", "transposed")
        return bool(self.emulating) or self.is_invalid or is_view

    @property
    def is_plain(self) -> bool:
        """Whether the inputs are dense, and the emulator has its default settings."""
        return self.layout == "dense" and not self.emulating

    @property
    def is_harsh(self) -> bool:
        return "harsh" in self.emulating

    @property
    def is_empty(self) -> bool:
        return any(array.size == 0 for array in self.arrays)

    @property
    def has_several_elements(self) -> bool:
        """Paddle's CPU kernels take shortcuts for one element or none."""
        return not self.is_empty and any(array.size > 1 for array in self.arrays)
