"""Judging a kernel's outputs, and keeping the count of what was judged."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array, Tensors, each_array, size_of
from mpsgen.entries.model import Kernel
from mpsgen.verify.case import Case
from mpsgen.verify.checker import measure_of
from mpsgen.verify.results import Failure, Result, Worst
from mpsgen.verify.tensor import judge
from mpsgen.verify.tensor.expected import Expected


class Tally:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.finite_results = 0

    def judge(
        self, kernel: Kernel, case: Case, got: Tensors, expected: Sequence[Expected]
    ) -> Failure | None:
        """One output, which may be a list of tensors."""
        arrays = each_array(got)
        for index, each in enumerate(expected):
            failure = judge.against_exact(kernel, case, arrays[index] if arrays else None, each)
            if failure := failure or judge.check_tolerance(kernel, case, each):
                return failure
            self._count(each)
            if each.dtype == case.dtype and (measure := measure_of(kernel, case)):
                self.record(measure, case, judge.errors(arrays[index], each))
        return None

    def waive(self, waiver: str, expected: Sequence[Expected]) -> None:
        self.result.waive(waiver, sum(each.exact.size for each in expected))

    def record(self, measure: str, case: Case, errors: Array) -> None:
        worst = float(errors.max(initial=0))
        shape = "x".join(map(str, (case.arrays or [errors])[0].shape)) or "0-d"
        self.result.record(measure, Worst(worst, shape if worst else ""))

    def _count(self, expected: Expected) -> None:
        result, size = self.result, size_of(expected.exact)
        result.values += int(expected.is_judged.sum())
        result.drawn += size.size
        result.waive("undefined", expected.undefined.sum())
        result.waive("differs", expected.differs.sum())
        result.waive("overflow or tie", np.isinf(expected.error_scale).sum())
        result.waive(
            "scale", (np.maximum(size, expected.error_scale) < expected.stated_scale).sum()
        )
        self.finite_results += int((expected.is_judged & np.isfinite(size)).sum())
