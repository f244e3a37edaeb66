"""Counts the calls of Paddle's own kernels, in any mode. See native/capture/call_counter.mm."""

from __future__ import annotations

import ctypes
import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mpsgen import paths
from mpsgen.build import cache
from mpsgen.build.compiler import build
from mpsgen.errors import MpsgenError
from mpsgen.runtime.library import Library, slots_held


def sources() -> dict[str, str]:
    """The files of the library that holds the call counter and `capture`. Few commands need it."""
    folder = paths.NATIVE / "capture"
    # The build knows a file by its text, so the text must change with the headers.
    stamp = f"// {cache.digest(sorted(folder.glob('*.h')))}\n"
    return {path.name: path.read_text() + stamp for path in sorted(folder.glob("*.mm"))}


@functools.cache
def library() -> tuple[Path, ctypes.CDLL]:
    built = build(sources())
    # This loads Paddle and the emulator, which the bridge in every library needs.
    Library(built)
    native = ctypes.CDLL(str(built.library))
    native.CallCounterStart.restype = ctypes.c_bool
    native.CallCounterCalls.restype = ctypes.c_char_p
    return built.library, native


def start() -> None:
    """From now on the counter sees each of Paddle's kernels that is not swapped out."""
    _, native = library()
    with slots_held() as slots:
        if not native.CallCounterStart(slots):
            raise MpsgenError(
                "this Paddle has too many kernels to count\n"
                "  help: 'mpsgen doctor' names the version that is tested"
            )


class CallCounter:
    """Make it before any kernel is swapped in, so that a call that is declined counts here."""

    def __init__(self) -> None:
        start()
        _, self._native = library()
        self._before: Counter[str] = Counter()
        self._before = self.calls()

    def calls(self) -> Counter[str]:
        """Since this was made. A kernel that only returns a view has "[view]" after its name."""
        calls: Counter[str] = Counter()
        for word in self._native.CallCounterCalls().decode().split():
            name, _, count = word.rpartition("=")
            calls[name] += int(count)
        return calls - self._before

    @contextmanager
    def paused(self) -> Iterator[None]:
        """This thread's calls are not the program's own."""
        self._native.CallCounterPause(True)
        try:
            yield
        finally:
            self._native.CallCounterPause(False)
