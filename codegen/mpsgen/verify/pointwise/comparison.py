"""One result of an elementwise kernel, beside the references that it is compared with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from mpsgen.arrays import FLOATS, Array, cast, summed_to
from mpsgen.entries.model import Output
from mpsgen.formula.gradient import DOUT
from mpsgen.verify.case import Case
from mpsgen.verify.failures import failure_at
from mpsgen.verify.pointwise.judge import Verdict, judge
from mpsgen.verify.pointwise.reference import forward_reference, gradient_reference
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.ulp import CONTRACT_ULP


class ComparedResult:
    """For a gradient, `saved` holds the `out` and the `dout` that its kernel was given."""

    def __init__(
        self,
        runner: PointwiseRunner,
        output: Output,
        case: Case,
        got: Array,
        saved: Mapping[str, Array] | None = None,
    ) -> None:
        self.runner, self.entry = runner, runner.entry
        self.kernel = next(each for each in self.entry.kernels if each.is_gradient == bool(saved))
        self.output, self.case, self.got, self.saved = output, case, got, dict(saved or {})
        if not saved:
            self.cpu = runner.cpu_forward(case)
            self.reference = forward_reference(self.entry, case)
            return
        out, dout = saved["out"], saved[DOUT]
        cpu = runner.cpu_gradient(case, dout, out)
        self.cpu = cpu.get(str(output.of))
        self.reference = gradient_reference(self.entry, case, output, out, dout)
        if "out" in cpu and "out" in output.variables() and out.shape == got.shape:
            rounds_apart = np.isfinite(out) & np.isfinite(cpu["out"]) & (out != cpu["out"])
            other_out = self.reference.other_out | (self.reference.tied & rounds_apart)
            self.reference = replace(self.reference, other_out=other_out)

    @cached_property
    def wide(self) -> Array | None:
        """The result of the CPU's float64 kernel."""
        if not self.saved:
            return self.runner.wide_forward(self.case)
        return self.runner.wide_gradient(self.case, self.saved[DOUT]).get(str(self.output.of))

    def with_inputs(self, change: Callable[[Array], Array]) -> ComparedResult:
        """The same result, beside the references for other inputs."""
        case = self.case.map_inputs(change)
        return ComparedResult(self.runner, self.output, case, self.got, self.saved)

    def reads(self, test: Callable[[Array], Array]) -> Array:
        """The elements of the result, which may be sums, with an input that passes the test."""
        found = np.zeros(self.case.shape, bool)
        for array in self.case.arrays:
            found |= test(array)
        return np.asarray(summed_to(self.got.shape, found) > 0)

    def verdict(self, result: Result) -> Verdict:
        """The values that it waives are counted in `result`."""
        case, got, cpu, reference = self.case, self.got, self.cpu, self.reference
        if case.is_harsh and got.dtype.name in FLOATS:
            stated = self.entry.contract.accuracy.harsh_ulp
            # Without a CPU kernel, the contract's relative tolerance stands in.
            bound = stated or (np.inf if cpu is not None else CONTRACT_ULP)
            reference = replace(
                reference,
                bound=bound,
                differs=reference.differs | (reference.finite & bool(stated)),
            )
        match = "close" if self.kernel.is_gradient else self.entry.op.match
        verdict = judge(got, cpu, reference, match)
        if not case.is_float:
            return verdict
        suspect = verdict.off_cpu & ~verdict.off_exact
        if not suspect.any() or self.wide is None:
            return verdict
        # The CPU's float32 artefacts differ from processor to processor. Where its own float64
        # kernel agrees with us, the fault is not ours.
        stays = judge(got, cast(self.wide, got.dtype.name), reference, match).off_cpu
        result.waive("CPU artefact", (suspect & ~stays).sum())
        return Verdict(verdict.off_cpu & stays, verdict.off_exact)

    def failure(
        self, wrong: Array, message: str, expected: Mapping[str, Array | None], advice: str
    ) -> Failure:
        known = {source: array for source, array in expected.items() if array is not None}
        return failure_at(self.kernel, self.case, wrong, message, self.got, known, advice)
