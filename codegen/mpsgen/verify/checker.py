"""Verifying one entry, a dtype at a time. Elementwise and tensor entries supply the checks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from mpsgen.entries.model import Kernel
from mpsgen.errors import MpsgenError
from mpsgen.runtime import emulator
from mpsgen.verify import gaps
from mpsgen.verify.case import Case
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.runner import Runner
from mpsgen.verify.shared import Shared
from mpsgen.verify.sides import SkipCase, summary
from mpsgen.verify.worker_log import RunningCase


class Check(NamedTuple):
    kernel: Kernel
    case: str
    run: Callable[[], Failure | None]
    # See Failure.kind.
    kind: str = "values"
    # Whether a hand-written kernel is spared it: Paddle makes no such call, or no such promise.
    is_generated_only: bool = False


# By dtype, the heading under which the worst error is reported.
_MEASURES = {"float32": "ours", "float16": "16-bit", "bfloat16": "16-bit", "complex64": "complex"}

_ADVICE = {
    "values": "compute in float32, and look for a step that cancels or overflows",
    "special values": "MPSGraph's maximum, minimum and clamp drop a NaN; look for an overflow too",
    "shapes": "look at rank 0, empty tensors, broadcasting, high ranks and the output's dtype",
    "views": "GetMTLBuffer ignores a tensor's offset, and an output may be its own input",
    "leaks": "there is no ARC: release what alloc, new and copy return",
}


def measure_of(kernel: Kernel, case: Case) -> str:
    """The heading under which the case's worst error is reported, if any."""
    if kernel.is_gradient:
        return "gradient" if case.dtype == "float32" and not case.is_harsh else ""
    return "harsh" if case.is_harsh and case.dtype in _MEASURES else _MEASURES.get(case.dtype, "")


class Checker(ABC):
    def __init__(self, runner: Runner, hand_written: bool, shared: Shared | None) -> None:
        self.runner = runner
        self.entry = runner.entry
        self.library = runner.library
        self.result = Result(self.entry.name, self.entry.contract.accuracy.ulp)
        self.hand_written = hand_written
        self.shared = shared
        #: Is told of each case before it runs, so that a crash can be traced to it.
        self.announce: Callable[[RunningCase], None] = lambda running: None

    @abstractmethod
    def checks(self, dtype: str) -> Iterator[Check]: ...

    def check(self, dtypes: tuple[str, ...] = (), only: str = "") -> Result:
        before = self.calls()
        for dtype in self.entry.op.dtypes:
            if dtype in dtypes or not dtypes:
                self.result.dtypes.append(dtype)
                self.result.reference[dtype] = self.runner.reference_for(dtype)
                self.check_dtype(dtype, only)
        self.result.calls = {name: count - before[name] for name, count in self.calls().items()}
        return self.result

    def calls(self) -> dict[str, int]:
        library = self.library
        return {k.name: library.calls(k.name) for k in self.entry.kernels} if library else {}

    def check_dtype(self, dtype: str, only: str) -> None:
        if self.hand_written:
            self._check_every_kind(dtype, only)
            return
        # A generated kernel's first failure for a dtype is its last: the rest would repeat it.
        failed: set[str] = set()
        for check in self.checks(dtype):
            if {check.kernel.name, self.entry.name} & failed or (only and check.case != only):
                continue
            if failure := self._outcome(check, dtype):
                self.result.failures.append(failure)
                failed.add(check.kernel.name)

    def _check_every_kind(self, dtype: str, only: str) -> None:
        """For a hand-written kernel: reports the first failure of each kind, all in one run."""
        failed: set[tuple[str, str]] = set()
        always_wrong: set[str] = set()
        checks = (each for each in self.checks(dtype) if not each.is_generated_only)
        for index, check in enumerate(checks):
            name = check.kernel.name
            if (name, check.kind) in failed or (only and check.case != only):
                continue
            if not (failure := self._outcome(check, dtype)):
                continue
            if gap := gaps.in_run():
                self.result.cases -= 1
                self.result.gaps.append(f"{dtype}{f', case {check.case!r}' * bool(index)}: {gap}")
                if index == 0:
                    self.result.dtypes.remove(dtype)
                    return
                failed.add((name, check.kind))
                continue
            # If the simplest call is wrong, a wrong value says nothing of a shape or a view.
            if name in always_wrong and check.kind in ("shapes", "views") and failure.inputs:
                continue
            if check.case == "simple":
                always_wrong.add(name)
            if (name, failure.kind) not in failed:
                advice = _ADVICE.get(failure.kind, "")
                self.result.failures.append(replace(failure, steps=[], advice=advice))
            failed.add((name, failure.kind))

    def _outcome(self, check: Check, dtype: str) -> Failure | None:
        self.announce(RunningCase(check.kernel.name, dtype, check.case))
        emulator.forget_refusal()
        try:
            failure = check.run()
        except SkipCase:
            self.result.skipped += 1
            return None
        except MpsgenError:
            raise
        except Exception as error:
            failure = Failure(check.kernel.name, summary(error))
        finally:
            self.announce(RunningCase(self.entry.name, dtype))
        self.result.cases += 1
        if not failure:
            return None
        kind = "shapes" if failure.kind == "shapes" else check.kind
        return replace(failure, dtype=dtype, case=check.case, kind=kind)
