"""An entry's `requires`."""

from __future__ import annotations

from collections.abc import Mapping

from mpsgen.catalogue.records import Value
from mpsgen.entries.model import Kernel
from mpsgen.verify.pointwise.exact import Evaluation


def meets_requirement(kernel: Kernel, attrs: Mapping[str, Value]) -> bool:
    if not kernel.requires or kernel.is_gradient:
        return True
    numbers = {name: value for name, value in attrs.items() if isinstance(value, int | float)}
    return bool(Evaluation(numbers).value(kernel.requires.root))
