"""What the checks of one entry work out once, however many sets of kernels they judge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from mpsgen.formula.primitive import Rejected
from mpsgen.verify.case import Case
from mpsgen.verify.runner import Outputs
from mpsgen.verify.tensor.expected import Expectations

# Each case, with what is expected of it or the reason to refuse it.
Prepared = Iterator[tuple[Case, Expectations | Rejected]]


@dataclass
class Shared:
    # By dtype.
    tensor_cases: dict[str, Prepared] = field(default_factory=dict)
    # By kernel, what Paddle's CPU returns for each call outside the entry.
    outside_results: dict[str, list[Outputs | None]] = field(default_factory=dict)
