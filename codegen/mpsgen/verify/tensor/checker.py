"""Verifying one tensor entry: every dtype, forward and backward."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import tee

from mpsgen.arrays import each_array
from mpsgen.emit.kernel import oldest_macos
from mpsgen.entries.model import Entry, Kernel
from mpsgen.formula.primitive import Rejected
from mpsgen.lowerings import Lowering
from mpsgen.runtime.library import Library
from mpsgen.verify import runtime_checks
from mpsgen.verify.case import Case
from mpsgen.verify.checker import Check, Checker
from mpsgen.verify.outside import check as outside
from mpsgen.verify.outside import state
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.shared import Prepared, Shared
from mpsgen.verify.tensor import backward, coverage, forward, refusals
from mpsgen.verify.tensor.cases import TensorCases
from mpsgen.verify.tensor.evaluation import Coverage
from mpsgen.verify.tensor.expected import Expectations
from mpsgen.verify.tensor.runner import TensorRunner
from mpsgen.verify.tensor.tally import Tally

STEPS = 4


def _expectations(entry: Entry, case: Case) -> Expectations | Rejected:
    try:
        return Expectations(entry, case)
    except Rejected as reason:
        return reason


class TensorChecker(Checker):
    runner: TensorRunner

    def __init__(
        self,
        entry: Entry,
        library: Library | None,
        lowering: Lowering,
        hand_written: bool = False,
        shared: Shared | None = None,
    ) -> None:
        super().__init__(TensorRunner(entry, library, lowering), hand_written, shared)
        self.tally = Tally(self.result)
        self.reached = Coverage()

    def check(self, dtypes: tuple[str, ...] = (), only: str = "") -> Result:
        emulator = self.library and self.library.emulator
        if self.library and emulator:
            self.library.clear_caches()
            emulator.take_functions()
        result = super().check(dtypes, only)
        if not (dtypes or only or result.failures or self.hand_written):
            has_run = emulator.take_functions() if emulator else {}
            gaps = (
                coverage.branches(self.entry, self.reached.branches),
                coverage.variants(self.entry, has_run),
            )
            result.failures += filter(None, gaps)
        return result

    def prepared(self, cases: TensorCases) -> Prepared:
        fresh = ((case, _expectations(self.entry, case)) for case in cases)
        if self.shared is None:
            return fresh
        known = self.shared.tensor_cases
        known[cases.dtype], own = tee(known.get(cases.dtype, fresh))
        return own

    def checks(self, dtype: str) -> Iterator[Check]:
        cases, kernel = TensorCases(self.entry, dtype), self.entry.forward
        self.tally.finite_results = 0
        first: Case | None = None
        for case, expectations in self.prepared(cases):
            if isinstance(expectations, Rejected):
                yield self.refusal(case, expectations)
                continue
            for each in self.entry.kernels:
                if dtype in each.dtypes and (each is kernel or case.layout != "in place"):
                    run = partial(self.run, each, expectations)
                    # Paddle runs a tensor op in place only where the op declares that it may.
                    is_generated_only = case.is_generated_only or case.layout == "in place"
                    yield Check(each, case.name, run, case.kind, is_generated_only)
            if case.by_api and case.values == "real" and self.runner.updates:
                yield Check(kernel, case.name, partial(self.later_steps, expectations))
            self.reached.add(expectations.evaluation.reached)
            # A shared case is kept, but its formula's intermediate values need not be.
            expectations.evaluation.values.clear()
            if not first and any(array.size for array in each_array(*expectations.exact.values())):
                first = case
        if self.runner.macos() < oldest_macos(kernel, dtype, self.runner.lowering):
            return
        yield Check(kernel, "", self.something_was_compared, is_generated_only=True)
        if first and dtype == self.entry.op.dtypes[0]:
            yield from self.runtime_checks(cases, first)
        yield from outside.checks(self.runner, self.result, dtype, self.shared)
        yield from state.checks(self.runner, dtype)

    def runtime_checks(self, cases: TensorCases, first: Case) -> Iterator[Check]:
        for case in cases.invalid(first):
            if isinstance(reason := _expectations(self.entry, case), Rejected):
                yield self.refusal(case, reason)
        expected = Expectations(self.entry, first).forward
        view = replace(first, layout="offset" if self.runner.is_short else "strided")
        runs = [partial(self.runner.forward, each, expected) for each in (first, view)]
        yield from runtime_checks.checks(self.runner, runs, self.hand_written)

    def refusal(self, case: Case, reason: Rejected) -> Check:
        run = partial(refusals.check, self.runner, case, reason)
        return Check(self.entry.forward, case.name, run, "errors", is_generated_only=True)

    def run(self, kernel: Kernel, expectations: Expectations) -> Failure | None:
        check = backward.check if kernel.is_gradient else forward.check
        with self.runner.emulating(expectations.case.emulating):
            try:
                return check(self.runner, self.tally, expectations)
            except RuntimeError as error:
                if refusals.may_decline(self.runner, kernel, expectations.case, error):
                    return None
                raise

    def later_steps(self, expectations: Expectations) -> Failure | None:
        """An optimizer goes on from the state that its own last step has left."""
        for step in range(2, STEPS + 1):
            case = expectations.case
            outputs = self.runner.outputs(case, expectations.forward)
            written = expectations.exact.keys() & self.runner.updates.keys()
            state = {self.runner.updates[name]: outputs[name] for name in written}
            expectations = Expectations(self.entry, replace(case, inputs=case.inputs | state))
            if failure := self.run(self.entry.forward, expectations):
                return replace(failure, message=f"at step {step}, {failure.message}")
        return None

    def something_was_compared(self) -> Failure | None:
        if self.tally.finite_results:
            return None
        message = "nothing was compared: no case gave a finite result"
        advice = "check 'shapes', 'requires' and 'undefined' against the formula"
        return Failure(self.entry.name, message, advice=advice)
