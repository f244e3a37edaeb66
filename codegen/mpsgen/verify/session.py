"""Verifying a catalogue: build, hand the entries to workers, and gather the results."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mpsgen.build import toolchain
from mpsgen.build.sources import build_entries
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering
from mpsgen.progress import progress_bar
from mpsgen.verify.pool import SLICES, Job, Pool
from mpsgen.verify.results import Failure, Result


@dataclass(frozen=True)
class Request:
    defs: Path | None = None
    lowering: Lowering = "graph"
    # Take the kernel files from this folder, in place of generating them.
    kernels: Path | None = None
    # The Python of a Paddle that has the kernels built in.
    fork_python: Path | None = None
    dtypes: tuple[str, ...] = ()
    case: str = ""
    exhaustive: bool = False
    timeout: float = 120.0


@dataclass(frozen=True)
class Report:
    place: str
    lowering: Lowering
    exhaustive: bool
    results: list[Result]

    @property
    def passed(self) -> bool:
        return not any(result.failures for result in self.results)


def verify(entries: Sequence[Entry], request: Request) -> Report:
    if request.exhaustive:
        _require_unary(entries)
    slices = range(SLICES) if request.exhaustive else [None]
    if not request.fork_python:
        toolchain.require_packages()
    with Pool(len(entries) * len(slices), str(request.fork_python or sys.executable)) as pool:
        built = (
            None
            if request.fork_python
            else build_entries(entries, request.lowering, request.kernels)
        )
        jobs = [
            Job(
                entry.name,
                request.defs,
                request.lowering,
                built,
                request.dtypes,
                request.case,
                index,
            )
            for entry in entries
            for index in slices
        ]
        results: dict[str, Result] = {}
        unit = "slice" if request.exhaustive else "op"
        for result in progress_bar(pool.run(jobs, request.timeout), "verifying", unit, len(jobs)):
            if results.setdefault(result.op, result) is not result:
                results[result.op].merge(result)
    for result in results.values():
        result.failures = [
            replace(f, command=_command(result.op, f, request)) for f in result.failures
        ]
    if not any(result.cases or result.failures for result in results.values()):
        raise MpsgenError(
            "no case could run\n  help: check --dtype and --case; a failure prints both"
        )
    place = pool.place or (built.place if built else "fork")
    return Report(place, request.lowering, request.exhaustive, list(results.values()))


def _require_unary(entries: Sequence[Entry]) -> None:
    for entry in entries:
        if (
            len(entry.op.inputs) > 1
            or not entry.forward.is_elementwise
            or "float32" not in entry.op.dtypes
        ):
            raise MpsgenError(
                f"--exhaustive needs a unary elementwise float32 op, and {entry.name} is not one\n"
                "  help: name the ops, as in 'mpsgen verify --exhaustive expm1'"
            )


def _command(op: str, failure: Failure, request: Request) -> str:
    options = {
        "--defs": request.defs,
        "--kernels": request.kernels,
        "--fork-python": request.fork_python,
        "--lowering": request.lowering != "graph" and request.lowering,
        "--dtype": not request.exhaustive and failure.dtype,
        "--case": not request.exhaustive and failure.case,
    }
    words = (word for name, value in options.items() if value for word in (name, str(value)))
    return shlex.join(["mpsgen", "verify", op, *words, *["--exhaustive"] * request.exhaustive])
