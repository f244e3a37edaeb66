"""Counts the calls of Paddle's own kernels, in any mode. See native/counter/call_counter.mm."""

from __future__ import annotations

import ctypes
import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mpsgen.build.compiler import build
from mpsgen.build.sources import native_sources
from mpsgen.errors import MpsgenError
from mpsgen.runtime import forking
from mpsgen.runtime.library import SLOTS, Library

#: After the name of a kernel that only returns a view.
VIEW = "[view]"


class KernelTotal(NamedTuple):
    name: str
    dtype: str
    calls: int
    #: Of the calls that were made while the counter was timing.
    seconds: float


@functools.cache
def _library() -> ctypes.CDLL:
    built = build(native_sources("counter"))
    native = Library(built).native
    native.CallCounterStart.restype = ctypes.c_bool
    native.CallCounterCalls.restype = ctypes.c_char_p
    return native


def start() -> None:
    """From now on the counter sees each of Paddle's kernels that is not swapped out."""
    native = _library()
    # No kernel is swapped in or out meanwhile.
    with forking.LOCK:
        if not native.CallCounterStart(SLOTS):
            raise MpsgenError(
                "this Paddle has too many kernels to count\n"
                "  help: 'mpsgen doctor' names the version that is tested"
            )


def set_timing(is_on: bool) -> None:
    _library().CallCounterTime(is_on)


def totals() -> list[KernelTotal]:
    """Of each kernel that this process has called since the counter started."""
    rows = map(str.split, _library().CallCounterCalls().decode().splitlines())
    return [
        KernelTotal(name, dtype, int(calls), int(nanoseconds) / 1e9)
        for name, dtype, calls, nanoseconds in rows
    ]


def all_calls() -> Counter[str]:
    """The calls in `totals`, by name."""
    calls: Counter[str] = Counter()
    for total in totals():
        calls[total.name] += total.calls
    return calls


class CallCounter:
    """Make it before any kernel is swapped in, so that a call that is declined counts here."""

    def __init__(self) -> None:
        start()
        self._native = _library()
        self._before = all_calls()

    def calls(self) -> Counter[str]:
        """Since this was made."""
        return all_calls() - self._before

    @contextmanager
    def paused(self) -> Iterator[None]:
        """This thread's calls are not the program's own."""
        self._native.CallCounterPause(True)
        try:
            yield
        finally:
            self._native.CallCounterPause(False)
