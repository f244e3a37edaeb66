"""The far end of a Pool: reads jobs from standard input, and answers each."""

from __future__ import annotations

import importlib
import os
import pickle
import sys
from dataclasses import replace
from functools import cache

from mpsgen.catalogue.loader import read_ops
from mpsgen.entries.compile import compile_reading
from mpsgen.errors import MpsgenError
from mpsgen.runtime.library import Library
from mpsgen.runtime.tensors import import_paddle
from mpsgen.verify.pointwise.checker import PointwiseChecker
from mpsgen.verify.pointwise.exhaustive import sweep
from mpsgen.verify.pool import Job
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.tensor.checker import TensorChecker

_reading = cache(read_ops)
_library = cache(Library)


def serve() -> None:
    # Whatever Paddle or a kernel prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    import_paddle()
    # The emulator needs it, and a worker has time to spare while the kernels are built.
    importlib.import_module("scipy.linalg")
    jobs = os.fdopen(0, "rb")
    while jobs.peek(1):
        job = pickle.load(jobs)
        try:
            answers.write(pickle.dumps(_answer(job)))
        except MpsgenError as error:
            answers.write(pickle.dumps(str(error)))
        answers.flush()


def _answer(job: Job) -> tuple[str, Result]:
    try:
        library = _library(job.built) if job.built else None
    except MpsgenError as error:
        if not (job.hand_written and "undefined symbol" in str(error)):
            raise
        symbol = str(error).partition("undefined symbol: ")[2].split()[0]
        return "", Result(job.op, gaps=[f"neither Paddle's stock wheel nor mpsgen has {symbol}"])
    place = library.description if library else _fork_description()
    [entry] = compile_reading(_reading(job.defs), job.op)
    gradient = entry.gradient and replace(entry.gradient, dtypes=job.gradient_dtypes)
    entry = replace(entry, gradient=gradient if job.gradient_dtypes else None)
    for kernel in entry.kernels if library and not entry.op.is_fused else ():
        assert library
        if job.hand_written and (misfit := library.misfit(kernel.name)):
            return place, Result(job.op, failures=[Failure(kernel.name, misfit, kind="building")])
        library.check_signature(kernel)
        library.check_function(kernel)
    if job.exhaustive_slice is not None:
        return place, sweep(PointwiseChecker(entry, library, job.lowering), job.exhaustive_slice)
    checker = PointwiseChecker if entry.forward.is_elementwise else TensorChecker
    return place, checker(entry, library, job.lowering, job.hand_written).check(
        job.dtypes, job.case, job.half
    )


def _fork_description() -> str:
    paddle = import_paddle()
    if not getattr(paddle, "is_compiled_with_mps", bool)() or not paddle.mps.is_available():
        raise MpsgenError(
            f"the Paddle in {sys.prefix} has no usable mps device\n"
            "  help: build it with WITH_MPS=ON, on Apple Silicon with macOS 12 or later"
        )
    return f"fork (the mps device of Paddle {paddle.__version__}, built with WITH_MPS=ON)"
