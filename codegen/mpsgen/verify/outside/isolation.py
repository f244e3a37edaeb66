"""Running Paddle's CPU kernels in a child process.

On calls that nobody tested, they may crash, never return, or write past their memory.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable, Sequence
from typing import BinaryIO, NoReturn, TypeVar

Result = TypeVar("Result")

# For one small call. The limit that decides is on CPU time, which a busy machine does not change.
_CPU_SECONDS = 0.25
_WALL_SECONDS = 20
_TIMEOUTS = (signal.SIGPROF, signal.SIGALRM)
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT, signal.SIGILL)


def run_isolated(calls: Sequence[Callable[[], Result]]) -> list[Result | None]:
    """Each call's result, or None if it raised, crashed or hung."""
    results: list[Result | None] = []
    while len(results) < len(calls):
        finished, has_hung = _run_in_child(calls[len(results) :])
        results += finished
        # A crash may be due to an earlier call that corrupted the heap. So the call is tried again,
        # as the first of a new child.
        if has_hung or not finished:
            results.append(None)
    return results


def _run_in_child(calls: Sequence[Callable[[], Result]]) -> tuple[list[Result | None], bool]:
    """The results of the calls that finished, and whether the next one ran out of time."""
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        # Python warns of a fork beside threads. The child needs none of their locks.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        os.close(reading)
        _serve(calls, os.fdopen(writing, "wb"))
    os.close(writing)
    results: list[Result | None] = []
    with os.fdopen(reading, "rb") as pipe:
        try:
            while len(results) < len(calls):
                results.append(pickle.load(pipe))
        except (EOFError, pickle.UnpicklingError):
            pass
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return results, -status in _TIMEOUTS and len(results) < len(calls)


def _serve(calls: Sequence[Callable[[], Result]], pipe: BinaryIO) -> NoReturn:
    try:
        # A crash is expected here, so it needs no report and no stack trace.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.disable()
        for number in (*_CRASHES, *_TIMEOUTS):
            signal.signal(number, signal.SIG_DFL)
        for call in calls:
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
            signal.alarm(_WALL_SECONDS)
            try:
                result: Result | None = call()
            except Exception:
                result = None
            # Writing to the pipe may wait for the parent.
            signal.alarm(0)
            pickle.dump(result, pipe)
            pipe.flush()
    finally:
        os._exit(0)
