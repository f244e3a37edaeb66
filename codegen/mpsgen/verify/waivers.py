"""An entry may waive a check, by a region or by a scale. This says where, and how far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from mpsgen.arrays import Array
from mpsgen.catalogue.records import Region
from mpsgen.entries.model import Contract, Kernel
from mpsgen.entries.shape_forms import Shape
from mpsgen.formula.nodes import Formula, Node
from mpsgen.verify.case import Case
from mpsgen.verify.failures import failure_at
from mpsgen.verify.results import Failure

# A tolerance may be at most this many times what the result's error scale calls for.
MOST_SLACK = 256


def broadcast_or_max(value: Array, shape: Shape) -> Array:
    """A region or a scale that does not broadcast to the result holds for all of it."""
    fits = value.ndim <= len(shape) and all(
        size in (1, whole) for size, whole in zip(value.shape[::-1], shape[::-1], strict=False)
    )
    return np.broadcast_to(value if fits else value.max(initial=0), shape)


def within(
    value_of: Callable[[Node], Array],
    shape: Shape,
    dtype: str,
    regions: Iterable[tuple[Region, Formula]],
    of: str | None = None,
) -> Array:
    """The elements that any of the regions covers. For a gradient, `of` names its input."""
    inside = np.zeros(shape, bool)
    for region, formula in regions:
        if region.concerns(dtype, of):
            inside |= broadcast_or_max(value_of(formula.root), shape)
    return inside


def stated_scale(value_of: Callable[[Node], Array], shape: Shape, contract: Contract) -> Array:
    size = np.abs(value_of(contract.scale.root)) if contract.scale else 0.0
    return broadcast_or_max(np.where(np.isfinite(size), size, 0), shape)


def covers_ordinary_values(source: str) -> tuple[str, str]:
    """A failure's message and advice."""
    message = f"'differs' covers ordinary values on which {source} disagrees with the definition"
    return message, "fix the definition, and narrow the region to the CPU's artefact"


def tolerance_too_wide(
    kernel: Kernel, case: Case, wrong: Array, got: Array, expected: Mapping[str, Array]
) -> Failure:
    message = "the scale or the bound under 'accuracy' dwarfs the result"
    advice = "set 'scale' to the size of the values that cancel, and keep 'ulp' small"
    return failure_at(kernel, case, wrong, message, got, expected, advice)
