"""Verifying a catalogue: build, hand the entries to workers, and gather the results."""

from __future__ import annotations

import os
import platform
import shlex
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from mpsgen import __version__
from mpsgen.build import declarations, toolchain
from mpsgen.build.compiler import Built, CompileError, build, first_error
from mpsgen.build.sources import build_files
from mpsgen.catalogue.loader import Defs
from mpsgen.entries.declared import declared_in
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering
from mpsgen.progress import progress_bar
from mpsgen.verify import gaps, subjects
from mpsgen.verify.pool import SLICES, Job, Pool
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.subjects import Subject


@dataclass(frozen=True)
class Request:
    # Where the entries came from, for the command that repeats a failure.
    defs: Defs = None
    lowering: Lowering = "graph"
    # Take the kernel files from this folder or checkout, in place of generating them.
    kernels: Path | None = None
    # The Python of a Paddle that has the kernels built in.
    fork_python: Path | None = None
    dtypes: tuple[str, ...] = ()
    case: str = ""
    exhaustive: bool = False
    timeout: float = 120.0
    no_grad: bool = False
    # Whether the user named the ops, so that each must be among the files.
    names_ops: bool = True


@dataclass(frozen=True)
class Report:
    ran_on: str
    lowering: Lowering
    exhaustive: bool
    results: list[Result]
    versions: dict[str, str] = field(default_factory=dict)
    # Kernels in the folder for which the catalogue has no entry.
    unknown: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not any(result.failures for result in self.results)


def chosen_subjects(entries: Sequence[Entry], request: Request) -> tuple[list[Subject], list[str]]:
    if not request.kernels:
        return subjects.generated(entries, request.lowering), []
    folder = subjects.kernel_folder(request.kernels)
    return subjects.found_in(folder, entries, request.lowering, are_named=request.names_ops)


def build_subjects(chosen: Sequence[Subject], request: Request) -> dict[str, Built | Result]:
    """By op, its library; or its result, if it is hand-written and does not build."""
    declarations.check([subject.entry for subject in chosen])
    folder = request.kernels and subjects.kernel_folder(request.kernels)
    ours = [subject for subject in chosen if not subject.is_hand_written]
    texts = {name: text for subject in ours for name, text in subject.texts.items()}
    # This also builds what all libraries share, so that a fault there is not blamed on a kernel.
    shared = build_files(texts, folder) if folder else build(texts)

    def library_of(subject: Subject) -> Built | Result:
        if not (folder and subject.is_hand_written):
            return shared
        try:
            return build_files(subject.texts, folder)
        except CompileError as error:
            name = subject.entry.name
            if gap := gaps.in_build(error.log):
                return Result(name, gaps=[gap])
            message = (
                f"{error.what} does not compile: {first_error(error.log).splitlines()[0].strip()}"
            )
            return Result(name, failures=[Failure(name, message, kind="building")])

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return {
            s.entry.name: each
            for s, each in zip(chosen, threads.map(library_of, chosen), strict=True)
        }


def verify(entries: Sequence[Entry], request: Request) -> Report:
    return verify_together(entries, [request])[0]


def verify_together(entries: Sequence[Entry], requests: Sequence[Request]) -> list[Report]:
    """Several sets of kernels, such as both lowerings. Expected values are computed only once.

    The first request says which Paddle, which timeout, and whether the run is exhaustive.
    """
    first = requests[0]
    if first.exhaustive:
        _require_unary(entries)
    if not first.fork_python:
        toolchain.require_packages()
    slices = range(SLICES) if first.exhaustive else [None]
    with Pool(len(entries) * len(slices), str(first.fork_python or sys.executable)) as pool:
        runs = [_prepared(entries, request) for request in requests]
        groups = [
            [(run, replace(run.jobs[name], exhaustive_slice=index)) for run in those]
            for name in (entry.name for entry in entries)
            if (those := [run for run in runs if name in run.jobs])
            for index in slices
        ]
        answers = pool.run([[job for _, job in group] for group in groups], first.timeout)
        shown = progress_bar(
            answers, "verifying", "slice" if first.exhaustive else "op", len(groups)
        )
        for results, group in zip(shown, groups, strict=True):
            for result, (run, _) in zip(results, group, strict=True):
                if run.results.setdefault(result.op, result) is not result:
                    run.results[result.op].merge(result)
    return [_report(run, pool.ran_on) for run in runs]


@dataclass(frozen=True)
class _Run:
    """One request on its way to a report. Jobs and results are by op."""

    request: Request
    chosen: list[Subject]
    unknown: list[str]
    jobs: dict[str, Job]
    results: dict[str, Result]


def _prepared(entries: Sequence[Entry], request: Request) -> _Run:
    chosen, unknown = chosen_subjects(entries, request)
    built = {} if request.fork_python else build_subjects(chosen, request)
    jobs = {
        subject.entry.name: job
        for subject in chosen
        if (job := _job(subject, built.get(subject.entry.name), request))
    }
    results = {name: each for name, each in built.items() if isinstance(each, Result)}
    return _Run(request, chosen, unknown, jobs, results)


def _report(run: _Run, ran_on: str) -> Report:
    request, chosen, results = run.request, run.chosen, run.results
    rows = [
        _completed(results.get(s.entry.name) or Result(s.entry.name), s, request) for s in chosen
    ]
    if not any(result.cases or result.failures or result.gaps for result in rows):
        raise MpsgenError(
            "no case could run\n  help: check --dtype and --case; a failure prints both"
        )
    ran_on = ran_on or (
        "fork" if request.fork_python else "metal" if toolchain.is_mac() else "emulator"
    )
    lowerings = {subject.lowering for subject in chosen}
    lowering = lowerings.pop() if len(lowerings) == 1 else request.lowering
    return Report(ran_on, lowering, request.exhaustive, rows, _versions(request), run.unknown)


def _job(subject: Subject, built: Built | Result | None, request: Request) -> Job | None:
    entry = subject.entry
    wanted = subject.dtypes[entry.name] & set(request.dtypes or entry.op.dtypes)
    dtypes = tuple(name for name in entry.op.dtypes if name in wanted)
    if isinstance(built, Result) or not dtypes:
        return None
    gradient = None if request.no_grad else entry.gradient
    there = subject.dtypes.get(gradient.name, ()) if gradient else ()
    return Job(
        entry.op,
        subject.lowering,
        built,
        # No dtypes means all, and only then must every branch and variant have run.
        dtypes if len(dtypes) < len(entry.op.dtypes) or request.dtypes else (),
        request.case,
        gradient_dtypes=tuple(name for name in entry.op.dtypes if name in there),
        hand_written=subject.is_hand_written,
        is_short=subject.is_short,
    )


def _completed(result: Result, subject: Subject, request: Request) -> Result:
    entry = subject.entry
    beyond = [
        f"the entry has no {', '.join(sorted(more))} for {kernel.name}"
        for kernel in entry.kernels
        if (more := subject.dtypes.get(kernel.name, set()) - set(kernel.dtypes))
    ]
    checked = (
        subject.dtypes.keys() - {each.name for each in entry.kernels if each.is_gradient}
        if request.no_grad
        else subject.dtypes
    )
    dtypes = subject.dtypes[entry.name] & set(request.dtypes or entry.op.dtypes)
    return replace(
        result,
        failures=[replace(f, command=_command(result.op, f, request)) for f in result.failures],
        # Which files a built Paddle was compiled from is not known here.
        files={} if request.fork_python and not request.kernels else subject.hashes,
        hand_written=subject.is_hand_written,
        declared=[each._asdict() for each in declared_in(entry, dtypes) if each.kernel in checked],
        gaps=[*result.gaps, *beyond],
    )


def _versions(request: Request) -> dict[str, str]:
    system = f"macOS {platform.mac_ver()[0]}" if toolchain.is_mac() else platform.system()
    versions = {"mpsgen": __version__, "system": f"{system} {platform.machine()}"}
    if request.fork_python:
        return versions
    return versions | {
        "Paddle": toolchain.paddle_version(),
        "Python": platform.python_version(),
        "compiler": toolchain.version_of(toolchain.compiler()),
    }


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
        "--kernels": request.kernels,
        "--fork-python": request.fork_python,
        "--lowering": request.lowering != "graph" and request.lowering,
        "--timeout": request.timeout != Request.timeout and f"{request.timeout:g}",
        "--dtype": not request.exhaustive and failure.dtype,
        "--case": not request.exhaustive and failure.case,
    }
    words = (word for name, value in options.items() if value for word in (name, str(value)))
    given = [request.defs] if isinstance(request.defs, str | os.PathLike) else request.defs or ()
    defs = (word for path in given for word in ("--defs", str(path)))
    return shlex.join(
        ["mpsgen", "verify", op, *defs, *words, *["--exhaustive"] * request.exhaustive]
    )
