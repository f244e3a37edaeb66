"""Verifying one elementwise entry: every dtype, forward and backward."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mpsgen.arrays import FLOATS, Array, flushed, is_subnormal, size_of
from mpsgen.entries.model import Entry
from mpsgen.formula.gradient import DOUT
from mpsgen.lowerings import Lowering
from mpsgen.runtime.library import Library
from mpsgen.verify import runtime_checks
from mpsgen.verify.attributes import meets_requirement
from mpsgen.verify.case import Case
from mpsgen.verify.checker import Check, Checker, measure_of
from mpsgen.verify.failures import wrong_form
from mpsgen.verify.outside import check as outside
from mpsgen.verify.pointwise import (
    definition,
    explain,
    gradient_check,
    nonfinite_dout,
    refusals,
    subnormal_attributes,
    waiver_checks,
)
from mpsgen.verify.pointwise.cases import Cases
from mpsgen.verify.pointwise.comparison import ComparedResult
from mpsgen.verify.pointwise.judge import Verdict, measured_error
from mpsgen.verify.pointwise.reference import (
    Reference,
    without_undefined,
)
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.results import Failure
from mpsgen.verify.samples import Sampler
from mpsgen.verify.shared import Shared
from mpsgen.verify.sides import CpuRefuses, SkipCase

_GRADIENT_VALUES = 2**13


class PointwiseChecker(Checker):
    runner: PointwiseRunner

    def __init__(
        self,
        entry: Entry,
        library: Library | None,
        lowering: Lowering,
        hand_written: bool = False,
        shared: Shared | None = None,
    ) -> None:
        super().__init__(PointwiseRunner(entry, library, lowering), hand_written, shared)

    def checks(self, dtype: str) -> Iterator[Check]:
        entry = self.entry
        drawn = list(Cases(entry, dtype))
        kept = [without_undefined(entry, case) for case in drawn]
        first = next((case for case in kept if case), None)
        if first:
            self.runner.choose_route(first)
        # First, since a waiver that is too wide leaves the other checks nothing to judge.
        for case in drawn:
            if case.sweeps_values and (entry.undefined or entry.forward.requires):
                run = partial(self.coverage, case)
                yield Check(entry.forward, case.name, run, is_generated_only=True)
        for whole, defined in zip(drawn, kept, strict=True):
            if not defined:
                self.count_unjudged("undefined", whole)
            elif not (defined.guesses_attributes and self.paddle_refuses(defined)):
                parts = (True, False) if self.hand_written and defined.sweeps_values else (None,)
                for part in parts:
                    yield from self.checks_of(replace(defined, only_ordinary=part))
        if first and not refusals.reason_to_refuse(self.runner, entry.forward, first):
            yield from self.runtime_checks(first)
            for case in subnormal_attributes.cases(entry, first):
                run = partial(subnormal_attributes.check, self.runner, case)
                yield Check(entry.forward, case.name, run, "special values", is_generated_only=True)
        # The cases above already have every rank and broadcast, unless `shapes` narrows them.
        if entry.op.attrs or entry.shapes:
            yield from outside.checks(self.runner, self.result, dtype, self.shared)

    def runtime_checks(self, case: Case) -> Iterator[Check]:
        kernel = self.entry.forward
        if by_zero := refusals.with_zero_divisor(self.entry, case):
            reason = "it divides an integer by zero"
            run = partial(self.runner.forward, by_zero)
            must_raise = partial(runtime_checks.must_raise, kernel, reason, run)
            yield Check(kernel, "zero divisor", must_raise, "errors")
        if case.dtype != self.entry.op.dtypes[0]:
            return
        # Large and at an offset too, since each way of binding makes its own objects.
        large = case.map_inputs(lambda a: np.concatenate([a] * 1500) if a.ndim else a)
        large = replace(large, layout="offset")
        runs = [partial(self.runner.forward, each) for each in (case, large)]
        yield from runtime_checks.checks(self.runner, runs, self.hand_written)

    def checks_of(self, case: Case) -> Iterator[Check]:
        check = partial(Check, kind=case.kind, is_generated_only=case.is_generated_only)
        if case.dout == "ordinary":
            yield check(self.entry.forward, case.name, partial(self.forward, case))
        kernel = self.entry.gradient
        if kernel and case.dtype in kernel.dtypes and case.layout == "dense" and not case.is_harsh:
            yield check(kernel, case.name, partial(self.gradient, case))

    def coverage(self, case: Case) -> Failure | None:
        # If Paddle refuses the values, the region is rightly waived.
        with suppress(CpuRefuses):
            if failure := waiver_checks.check_coverage(self.runner, case):
                return failure
        if case.is_float and not refusals.reason_to_refuse(self.runner, self.entry.forward, case):
            return waiver_checks.check_undefined(self.runner, case)
        return None

    def paddle_refuses(self, case: Case) -> bool:
        if not meets_requirement(self.entry.forward, case.attrs):
            return False
        try:
            self.runner.cpu_forward(case)
        except CpuRefuses:
            return True
        except SkipCase:
            pass
        return False

    def count_unjudged(self, waiver: str, case: Case) -> None:
        count = np.broadcast(*case.arrays).size
        self.result.drawn += count
        self.result.waive(waiver, count)

    def forward(self, case: Case, measure: str = "") -> Failure | None:
        kernel = self.entry.forward
        with self.runner.emulating(case.emulating):
            if reason := refusals.reason_to_refuse(self.runner, kernel, case):
                if not meets_requirement(kernel, case.attrs):
                    self.count_unjudged("requires", case)
                return runtime_checks.must_raise(kernel, reason, partial(self.runner.forward, case))
            got = self.runner.forward(case)
        if case.is_measured and got.dtype.name == case.dtype:
            measure = measure_of(kernel, case)
        return self.judge(ComparedResult(self.runner, kernel.outputs[0], case, got), measure)

    def gradient(self, case: Case) -> Failure | None:
        entry, kernel = self.entry, self.entry.gradient
        assert kernel
        with self.runner.emulating(case.emulating):
            if any(refusals.reason_to_refuse(self.runner, k, case) for k in entry.kernels):
                return None
        if case.dout == "not finite":
            return nonfinite_dout.check(self.runner, case)
        if case.sweeps_values and case.arrays[0].size > 2**14 and case.arrays[0].itemsize != 2:
            case = case.map_inputs(_subsampled)
        sampler = Sampler(entry.forward.result_dtype(case.dtype, case.attrs), 0)
        dout = (sampler.of_any_size if case.dout == "any size" else sampler.ordinary)(case.shape)
        measure = measure_of(kernel, case) if case.is_measured else ""
        checks_formula = case.sweeps_values and not self.hand_written
        checks_formula &= case.is_first_of_domain(kernel.dtypes)
        for wanted in case.gradient_requests(self.runner.differentiated):
            with self.runner.emulating(case.emulating):
                got = self.runner.gradient(case, dout, wanted, ours=True)
            saved = {"out": got["out"], DOUT: dout}
            for output in (output for output in kernel.outputs if output.of in wanted):
                if checks_formula and (failure := gradient_check.check(entry, output, case)):
                    return failure
                comparison = ComparedResult(self.runner, output, case, got[str(output.of)], saved)
                if failure := self.judge(comparison, measure):
                    return replace(failure, message=f"{output.name} {failure.message}")
        return None

    def judge(self, comparison: ComparedResult, measure: str) -> Failure | None:
        kernel, case, got = comparison.kernel, comparison.case, comparison.got
        cpu, reference = comparison.cpu, comparison.reference
        like = np.empty(reference.exact.shape, (got if cpu is None else cpu).dtype)
        if failure := wrong_form(kernel, "the result", got, like, "the formula and the CPU"):
            return failure
        self.count(case, reference)
        verdict, subnormal = comparison.verdict(self.result), comparison.reads(is_subnormal)
        if (verdict.wrong & subnormal).any():
            # The GPU may take a subnormal input for a zero.
            as_zero = comparison.with_inputs(flushed).verdict(self.result)
            verdict = verdict.only(~subnormal | as_zero.wrong)
        if measure == "complex" or (measure and got.dtype.name in FLOATS):
            for side, values in ((measure, got), ("cpu", cpu if measure == "ours" else None)):
                if values is not None:
                    errors = np.where(subnormal, 0, measured_error(values, reference))
                    explain.record_errors(self.result, side, case, errors)
        if self.hand_written:
            verdict = _for_hand_written(verdict, comparison)
        if verdict.wrong.any():
            return explain.failure(comparison, verdict)
        if self.hand_written or case.is_harsh:
            return None

        # The kernel follows its entry. What remains is to check the entry.
        comparison.reference = replace(reference, tied=reference.tied | subnormal)
        if case.sweeps_values:
            failure = waiver_checks.check_tolerance(comparison)
            if not (failure or kernel.is_gradient):
                failure = definition.against_paddle(comparison)
        return failure or waiver_checks.check_differs(comparison, reference.differs & ~subnormal)

    def count(self, case: Case, reference: Reference) -> None:
        result = self.result
        result.values += reference.exact.size
        result.drawn += reference.exact.size
        result.waive("undefined", min(case.undefined, reference.exact.size))
        result.waive("differs", reference.differs.sum())
        result.waive("scale", (size_of(reference.exact) < reference.stated_scale).sum())


def _for_hand_written(verdict: Verdict, comparison: ComparedResult) -> Verdict:
    """The last digits are judged only among the values, so that they fail no shape and no view."""
    if (only_ordinary := comparison.case.only_ordinary) is None:
        off_exact = verdict.off_exact & (verdict.off_cpu | (comparison.cpu is None))
        return Verdict(verdict.off_cpu, off_exact)
    is_special = comparison.reads(lambda array: ~definition.has_ordinary_size(array))
    return verdict.only(is_special != only_ordinary)


def _subsampled(array: Array) -> Array:
    """The special values, which come first, and a part of the rest."""
    return np.concatenate([array[:_GRADIENT_VALUES], array[_GRADIENT_VALUES::5]])
