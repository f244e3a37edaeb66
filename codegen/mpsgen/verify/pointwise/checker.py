"""Verifying one elementwise entry: every dtype, forward and backward."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mpsgen.arrays import FLOATS, Array, cast, flushed, is_float, is_subnormal, size_of, summed_to
from mpsgen.entries.model import Entry, Kernel, Output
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
from mpsgen.verify.pointwise.judge import Verdict, judge, measured_error
from mpsgen.verify.pointwise.reference import (
    Reference,
    forward_reference,
    gradient_reference,
    without_undefined,
)
from mpsgen.verify.pointwise.runner import PointwiseRunner
from mpsgen.verify.results import Failure
from mpsgen.verify.samples import Sampler
from mpsgen.verify.sides import CpuRefuses, SkipCase
from mpsgen.verify.ulp import CONTRACT_ULP

# Gives the CPU's result and the reference for a case's inputs.
References = Callable[[Case], tuple[Array | None, Reference]]
# Gives the result of the CPU's float64 kernel.
WideResult = Callable[[Case], Array | None]
_GRADIENT_VALUES = 2**13


class PointwiseChecker(Checker):
    runner: PointwiseRunner

    def __init__(
        self, entry: Entry, library: Library | None, lowering: Lowering, hand_written: bool = False
    ) -> None:
        super().__init__(PointwiseRunner(entry, library, lowering), hand_written)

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
            yield from outside.checks(self.runner, self.result, dtype)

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

        def references(case: Case) -> tuple[Array | None, Reference]:
            return self.runner.cpu_forward(case), forward_reference(self.entry, case)

        if case.is_measured and got.dtype.name == case.dtype:
            measure = measure_of(kernel, case)
        wide = self.runner.wide_forward
        return self.compare(kernel, kernel.outputs[0], case, got, references, wide, measure, {})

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
        shape = case.shape
        sampler = Sampler(entry.forward.result_dtype(case.dtype, case.attrs), 0)
        dout = sampler.of_any_size(shape) if case.dout == "any size" else sampler.ordinary(shape)
        for wanted in case.gradient_requests(self.runner.differentiated):
            with self.runner.emulating(case.emulating):
                got = self.runner.gradient(case, dout, wanted, ours=True)
            for output in (output for output in kernel.outputs if output.of in wanted):
                if failure := self.judge_gradient(kernel, output, case, got, dout):
                    return failure
        return None

    def judge_gradient(
        self, kernel: Kernel, output: Output, case: Case, got: dict[str, Array], dout: Array
    ) -> Failure | None:
        entry, name, out = self.entry, str(output.of), got["out"]
        checks_derivative = case.sweeps_values and not self.hand_written
        checks_derivative &= case.is_first_of_domain(kernel.dtypes)
        if checks_derivative and (failure := gradient_check.check(entry, output, case)):
            return failure

        def references(case: Case) -> tuple[Array | None, Reference]:
            cpu = self.runner.cpu_gradient(case, dout, out)
            reference = gradient_reference(entry, case, output, out, dout)
            if "out" in cpu and "out" in output.variables() and out.shape == got[name].shape:
                rounds_apart = np.isfinite(out) & np.isfinite(cpu["out"]) & (out != cpu["out"])
                tips = reference.tied & rounds_apart
                reference = replace(reference, other_out=reference.other_out | tips)
            return cpu.get(name), reference

        def wide(case: Case) -> Array | None:
            return self.runner.wide_gradient(case, dout).get(name)

        measure = measure_of(kernel, case) if case.is_measured else ""
        more = {"out": out, DOUT: dout}
        failure = self.compare(kernel, output, case, got[name], references, wide, measure, more)
        return failure and replace(failure, message=f"{output.name} {failure.message}")

    def compare(
        self,
        kernel: Kernel,
        output: Output,
        case: Case,
        got: Array,
        references: References,
        wide: WideResult,
        measure: str,
        more: dict[str, Array],
    ) -> Failure | None:
        cpu, reference = references(case)
        like = np.empty(reference.exact.shape, (got if cpu is None else cpu).dtype)
        if failure := wrong_form(kernel, "the result", got, like, "the formula and the CPU"):
            return failure
        self.count(case, reference)
        verdict = self.verdict(kernel, case, got, cpu, reference, wide)
        subnormal = _reads(got.shape, case, is_subnormal)
        if (verdict.wrong & subnormal).any():
            # The GPU may take a subnormal input for a zero.
            as_zero = case.map_inputs(flushed)
            again = self.verdict(kernel, as_zero, got, *references(as_zero), wide)
            verdict = verdict.only(~subnormal | again.wrong)
        if measure and is_float(got):
            for side, values in ((measure, got), ("cpu", cpu if measure == "ours" else None)):
                if values is not None:
                    errors = np.where(subnormal, 0, measured_error(values, reference))
                    explain.record_errors(self.result, side, case, errors)
        if self.hand_written:
            verdict = _for_hand_written(verdict, case, has_cpu=cpu is not None)
        if verdict.wrong.any():
            return explain.failure(kernel, output, case, got, cpu, reference, verdict, more)
        if self.hand_written or case.is_harsh:
            return None
        reference = replace(reference, tied=reference.tied | subnormal)
        if case.sweeps_values:
            failure = waiver_checks.check_tolerance(kernel, case, got, reference)
            if not (failure or kernel.is_gradient):
                failure = definition.against_paddle(self.runner, case, got, cpu, reference)
            if failure:
                return failure
        declared = replace(reference, differs=reference.differs & ~subnormal)
        return waiver_checks.check_differs(
            self.entry, kernel, case, got, cpu, declared, wide, more.get("out")
        )

    def count(self, case: Case, reference: Reference) -> None:
        result = self.result
        result.values += reference.exact.size
        result.drawn += reference.exact.size
        result.waive("undefined", min(case.undefined, reference.exact.size))
        result.waive("differs", reference.differs.sum())
        result.waive("scale", (size_of(reference.exact) < reference.stated_scale).sum())

    def verdict(
        self,
        kernel: Kernel,
        case: Case,
        got: Array,
        cpu: Array | None,
        reference: Reference,
        wide: WideResult,
    ) -> Verdict:
        if case.is_harsh and got.dtype.name in FLOATS:
            stated = self.entry.contract.accuracy.harsh_ulp
            # Without a CPU kernel, the contract's relative tolerance stands in.
            bound = stated or (np.inf if cpu is not None else CONTRACT_ULP)
            reference = replace(
                reference,
                bound=bound,
                differs=reference.differs | (reference.finite & bool(stated)),
            )
        match = "close" if kernel.is_gradient else self.entry.op.match
        verdict = judge(got, cpu, reference, match)
        if not case.is_float:
            return verdict
        suspect = verdict.off_cpu & ~verdict.off_exact
        if not suspect.any() or (in_float64 := wide(case)) is None:
            return verdict
        # The CPU's float32 artefacts differ from processor to processor. Where its own float64
        # kernel agrees with us, the fault is not ours.
        stays = judge(got, cast(in_float64, got.dtype.name), reference, match).off_cpu
        self.result.waive("CPU artefact", (suspect & ~stays).sum())
        return Verdict(verdict.off_cpu & stays, verdict.off_exact)


def _for_hand_written(verdict: Verdict, case: Case, *, has_cpu: bool) -> Verdict:
    """The last digits are judged only among the values, so that they fail no shape and no view."""
    if case.only_ordinary is None:
        return Verdict(verdict.off_cpu, verdict.off_exact & (verdict.off_cpu | (not has_cpu)))
    is_special = _reads(
        verdict.wrong.shape, case, lambda a: ~((size_of(a) >= 1e-6) & (size_of(a) <= 1e6))
    )
    return verdict.only(is_special != case.only_ordinary)


def _subsampled(array: Array) -> Array:
    """The special values, which come first, and a part of the rest."""
    return np.concatenate([array[:_GRADIENT_VALUES], array[_GRADIENT_VALUES::5]])


def _reads(shape: tuple[int, ...], case: Case, test: Callable[[Array], Array]) -> Array:
    """The elements of a result, which may be a sum, that read an input that passes the test."""
    found = np.zeros(case.shape, bool)
    for array in case.arrays:
        found |= test(array)
    return np.asarray(summed_to(shape, found) > 0)
