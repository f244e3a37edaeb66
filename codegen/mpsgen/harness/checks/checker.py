"""Verifying one entry: every dtype, forward and backward."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from mpsgen.dtypes import DTYPES
from mpsgen.errors import MpsgenError
from mpsgen.formula.functions import Lowering
from mpsgen.formula.gradient import DOUT
from mpsgen.formula.model import Entry, Kernel, Output
from mpsgen.harness.arrays import FLOATS, Array, flushed, is_subnormal
from mpsgen.harness.checks import conduct, explain
from mpsgen.harness.checks.cases import HARSH, VALUES, Case, Cases
from mpsgen.harness.checks.judge import Verdict, judge, measured_error
from mpsgen.harness.checks.reference import (
    Reference,
    forward_reference,
    gradient_reference,
    summed_to,
    without_undefined,
)
from mpsgen.harness.checks.results import Failure, Result
from mpsgen.harness.checks.runner import OutOfReach, Runner, summary
from mpsgen.harness.checks.samples import Sampler
from mpsgen.harness.library import Library

# Gives the CPU's result and the reference for a case's inputs.
References = Callable[[Case], tuple[Array | None, Reference]]
_GRADIENT_VALUES = 2**13
_MEASURES = {"float32": "ours", "float16": "16-bit", "bfloat16": "16-bit", "complex64": "complex"}


class Checker:
    def __init__(self, entry: Entry, library: Library | None, lowering: Lowering) -> None:
        self.entry = entry
        self.library = library
        self.runner = Runner(entry, library, lowering)
        self.result = Result(entry.name, entry.contract.accuracy.ulp)

    def check(self, dtypes: tuple[str, ...] = (), only: str = "") -> Result:
        before = self.calls()
        for dtype in self.entry.op.dtypes:
            if dtype in dtypes or not dtypes:
                self.result.dtypes.append(dtype)
                self.check_dtype(dtype, only)
        self.result.calls = {name: count - before[name] for name, count in self.calls().items()}
        return self.result

    def calls(self) -> dict[str, int]:
        library = self.library
        return {k.name: library.calls(k.name) for k in self.entry.kernels} if library else {}

    def check_dtype(self, dtype: str, only: str) -> None:
        """A kernel's first failure for a dtype is its last: the rest would repeat it."""
        failed: set[str] = set()
        for kernel, name, check in self.checks(dtype):
            if {kernel.name, self.entry.name} & failed or (only and name != only):
                continue
            try:
                failure = check()
                self.result.cases += 1
            except OutOfReach:
                self.result.skipped += 1
                continue
            except MpsgenError:
                raise
            except Exception as error:
                failure = Failure(kernel.name, summary(error))
            if failure:
                self.result.failures.append(replace(failure, dtype=dtype, case=name))
                failed.add(kernel.name)

    def checks(self, dtype: str) -> Iterator[tuple[Kernel, str, Callable[[], Failure | None]]]:
        entry = self.entry
        cases = [kept for case in Cases(entry, dtype) if (kept := without_undefined(entry, case))]
        if not cases:
            return
        self.runner.choose_route(cases[0])
        for case in cases:
            yield entry.forward, case.name, partial(self.forward, case)
            has_gradient = entry.gradient and dtype in entry.gradient.dtypes
            if entry.gradient and has_gradient and case.layout == "dense" and case.name != HARSH:
                yield entry.gradient, case.name, partial(self.gradient, case)
        for name, check in conduct.checks(self.runner, cases[0]):
            yield entry.forward, name, check

    def forward(self, case: Case, measure: str = "") -> Failure | None:
        kernel = self.entry.forward
        with self.setting(case):
            if reason := conduct.reason_to_refuse(self.runner, kernel, case):
                return conduct.must_raise(kernel, reason, partial(self.runner.forward, case))
            got = self.runner.forward(case)

        def references(case: Case) -> tuple[Array | None, Reference]:
            return self.runner.cpu_forward(case), forward_reference(self.entry, case)

        if case.name in (VALUES, HARSH) and got.dtype.name == case.dtype:
            measure = HARSH if case.name == HARSH else _MEASURES.get(case.dtype, "")
        return self.compare(kernel, kernel.outputs[0], case, got, references, measure, {})

    def gradient(self, case: Case) -> Failure | None:
        entry, kernel = self.entry, self.entry.gradient
        assert kernel
        if case.inputs[0].size > 2**14 and case.inputs[0].itemsize != 2:
            case = replace(case, inputs=tuple(_thinned(array) for array in case.inputs))
        shape = np.broadcast_shapes(*(array.shape for array in case.inputs))
        dout = Sampler(entry.forward.result_dtype(case.dtype, case.attrs), 0).ordinary(shape)
        names = [str(output.of) for output in kernel.outputs]
        # Asking for one gradient alone leaves the kernel's other outputs absent.
        for wanted in [
            names,
            *([name] for name in names if len(names) > 1 and case.name == "simple"),
        ]:
            with self.setting(case):
                if any(conduct.reason_to_refuse(self.runner, k, case) for k in entry.kernels):
                    return None
                got = self.runner.gradient(case, dout, wanted, ours=True)
            for output in (output for output in kernel.outputs if output.of in wanted):
                references = partial(self.gradient_references, output, got["out"], dout)
                measure = "gradient" if case.name == VALUES and case.dtype == "float32" else ""
                more = {"out": got["out"], DOUT: dout}
                if failure := self.compare(
                    kernel, output, case, got[str(output.of)], references, measure, more
                ):
                    return replace(failure, message=f"{output.name} {failure.message}")
        return None

    def gradient_references(
        self, output: Output, out: Array, dout: Array, case: Case
    ) -> tuple[Array | None, Reference]:
        cpu = self.runner.cpu_gradient(case, dout, out).get(str(output.of))
        return cpu, gradient_reference(self.entry, case, output, out, dout)

    def setting(self, case: Case) -> AbstractContextManager[None]:
        if not case.emulating:
            return nullcontext()
        if not self.runner.bridge().emulator:
            raise OutOfReach
        return self.runner.bridge().emulating(**case.emulating)

    def compare(
        self,
        kernel: Kernel,
        output: Output,
        case: Case,
        got: Array,
        references: References,
        measure: str,
        more: dict[str, Array],
    ) -> Failure | None:
        cpu, reference = references(case)
        dtype = cpu.dtype.name if cpu is not None else got.dtype.name
        if (got.shape, got.dtype.name) != (reference.exact.shape, dtype):
            shown = f"{got.dtype.name} {list(got.shape)}", f"{dtype} {list(reference.exact.shape)}"
            return Failure(
                kernel.name, "the shape or the dtype is wrong", got=shown[0], expected=shown[1]
            )
        self.result.values += got.size
        verdict = self.verdict(kernel, case, got, cpu, reference)
        subnormal = np.zeros(got.shape, bool)
        for array in case.inputs:
            subnormal |= _reaching(got.shape, is_subnormal(array), more.get(DOUT, got).shape)
        if (verdict.wrong & subnormal).any():
            # The GPU may take a subnormal input for a zero.
            as_zero = replace(case, inputs=tuple(map(flushed, case.inputs)))
            stays = ~subnormal | self.verdict(kernel, case, got, *references(as_zero)).wrong
            verdict = Verdict(verdict.off_cpu & stays, verdict.off_exact & stays)
        is_float = got.dtype.name in FLOATS and DTYPES[case.dtype].domain == "float"
        if measure == "complex" or (measure and is_float):
            for side, values in ((measure, got), ("cpu", cpu if measure == "ours" else None)):
                if values is not None:
                    errors = np.where(subnormal, 0, measured_error(values, reference))
                    explain.record_errors(self.result, side, self.entry, case, errors)
        if not verdict.wrong.any():
            return None
        formula = output.formulas[DTYPES[case.dtype].domain]
        return explain.failure(
            self.entry, kernel, formula, case, got, cpu, reference, verdict, more
        )

    def verdict(
        self, kernel: Kernel, case: Case, got: Array, cpu: Array | None, reference: Reference
    ) -> Verdict:
        if case.name == HARSH and got.dtype.name in FLOATS:
            stated = self.entry.contract.accuracy.harsh_ulp
            # Without a CPU kernel, the contract's rtol stands in: 1e-5 is at least 83 ULP.
            bound = stated or (np.inf if cpu is not None else 83.0)
            reference = replace(
                reference,
                bound=bound,
                differs=reference.differs | (reference.finite & bool(stated)),
            )
        return judge(got, cpu, reference, "close" if kernel.is_gradient else self.entry.op.match)


def _thinned(array: Array) -> Array:
    """The special values, which come first, and a part of the rest."""
    return np.concatenate([array[:_GRADIENT_VALUES], array[_GRADIENT_VALUES::5]])


def _reaching(shape: tuple[int, ...], mask: Array, common: tuple[int, ...]) -> Array:
    return np.asarray(summed_to(shape, np.broadcast_to(mask, common)) > 0)
