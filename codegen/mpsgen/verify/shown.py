"""One value, as a report prints it."""

from __future__ import annotations

from typing import Any

import numpy as np

from mpsgen.arrays import FLOATS
from mpsgen.lowerings.naming import digits


def shown(value: Any) -> str:
    array = np.asarray(value)
    if array.dtype.name == "float64":
        return f"{float(array):.10g}"
    return digits(float(array)) if array.dtype.name in FLOATS else str(array)
