"""Verifying one entry, a dtype at a time. Elementwise and tensor entries supply the checks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

from mpsgen.entries.model import Entry, Kernel
from mpsgen.errors import MpsgenError
from mpsgen.runtime.library import Library
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.sides import OutOfReach, summary

# The kernel, the case's name, and what runs it.
Check = tuple[Kernel, str, Callable[[], Failure | None]]
# By dtype, the heading under which the worst error is reported.
MEASURES = {"float32": "ours", "float16": "16-bit", "bfloat16": "16-bit", "complex64": "complex"}


class Checker(ABC):
    def __init__(self, entry: Entry, library: Library | None) -> None:
        self.entry = entry
        self.library = library
        self.result = Result(entry.name, entry.contract.accuracy.ulp)

    @abstractmethod
    def checks(self, dtype: str) -> Iterator[Check]: ...

    @abstractmethod
    def reference_for(self, dtype: str) -> str:
        """What the definition is held to: "float64", "CPU" or "none"."""

    def check(self, dtypes: tuple[str, ...] = (), only: str = "") -> Result:
        before = self.calls()
        for dtype in self.entry.op.dtypes:
            if dtype in dtypes or not dtypes:
                self.result.dtypes.append(dtype)
                self.result.reference[dtype] = self.reference_for(dtype)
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
