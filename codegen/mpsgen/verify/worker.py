"""The far end of a Pool: reads jobs from standard input, and answers each."""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import sys
from dataclasses import replace
from functools import cache

from mpsgen.build.compiler import Built
from mpsgen.entries.compile import compile_op
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering
from mpsgen.runtime.library import Library, LoadError
from mpsgen.runtime.tensors import import_paddle
from mpsgen.verify import worker_log
from mpsgen.verify.checker import Checker
from mpsgen.verify.pointwise.checker import PointwiseChecker
from mpsgen.verify.pointwise.exhaustive import sweep
from mpsgen.verify.pool import Job
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.shared import Shared
from mpsgen.verify.tensor.checker import TensorChecker


@cache
def _library(built: Built) -> Library:
    library = Library(built)
    library.poison_outputs()
    return library


def serve() -> None:
    # Whatever Paddle or a kernel prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Importing Paddle and checking make many objects, but few cycles for the collector to find.
    gc.set_threshold(20_000)
    import_paddle()
    # The emulator needs it, and a worker has time to spare while the kernels are built.
    importlib.import_module("scipy.linalg")
    # The collector would otherwise walk all of Paddle's objects, again and again.
    gc.freeze()
    jobs = os.fdopen(0, "rb")
    shared: Shared | None = None
    while jobs.peek(1):
        job = pickle.load(jobs)
        if job.next_is_same_op and shared is None:
            shared = Shared()
        try:
            answers.write(pickle.dumps(_answer(job, shared)))
        except MpsgenError as error:
            answers.write(pickle.dumps(str(error)))
            shared = None
        answers.flush()
        if not job.next_is_same_op:
            shared = None


def checker_for(
    entry: Entry,
    library: Library | None,
    lowering: Lowering,
    hand_written: bool = False,
    shared: Shared | None = None,
) -> Checker:
    if entry.forward.is_elementwise:
        return PointwiseChecker(entry, library, lowering, hand_written, shared)
    return TensorChecker(entry, library, lowering, hand_written, shared)


def _answer(job: Job, shared: Shared | None) -> tuple[str, Result]:
    name = job.op.name
    try:
        library = _library(job.built) if job.built else None
    except LoadError as error:
        if not job.hand_written:
            raise
        gap = f"it needs something that neither Paddle's stock wheel nor mpsgen has: {error.reason}"
        return "", Result(name, gaps=[gap])
    ran_on = library.description if library else _fork_description()
    entry = compile_op(job.op, [])
    assert entry
    gradient = entry.gradient and replace(entry.gradient, dtypes=job.gradient_dtypes)
    entry = replace(entry, gradient=gradient if job.gradient_dtypes else None)
    for kernel in entry.kernels if library and not entry.op.is_fused else ():
        assert library
        if job.hand_written and (misfit := library.misfit(kernel.name)):
            return ran_on, Result(name, failures=[Failure(kernel.name, misfit, kind="building")])
        library.check_signature(kernel)
        library.check_function(kernel)
    if job.exhaustive_slice is not None:
        return ran_on, sweep(PointwiseChecker(entry, library, job.lowering), job.exhaustive_slice)
    checker = checker_for(entry, library, job.lowering, job.hand_written, shared)
    checker.runner.is_short = job.is_short
    checker.announce = worker_log.announce
    return ran_on, checker.check(job.dtypes, job.case)


def _fork_description() -> str:
    paddle = import_paddle()
    if not getattr(paddle, "is_compiled_with_mps", bool)() or not paddle.mps.is_available():
        raise MpsgenError(
            f"the Paddle in {sys.prefix} has no usable mps device\n"
            "  help: build it with WITH_MPS=ON, on Apple Silicon with macOS 12 or later"
        )
    return f"fork (the mps device of Paddle {paddle.__version__}, built with WITH_MPS=ON)"
