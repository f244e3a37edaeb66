"""How often each of Paddle's own kernels has run, in any mode. See native/census.mm."""

from __future__ import annotations

import ctypes
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from mpsgen import paths
from mpsgen.build.compiler import build
from mpsgen.errors import MpsgenError
from mpsgen.runtime.library import Library


class Census:
    """Make it before any kernel is swapped in, so that a call that is declined counts here."""

    def __init__(self) -> None:
        source = paths.NATIVE / "census.mm"
        built = build({source.name: source.read_text()})
        # This loads Paddle and the emulator, which the bridge in every library needs.
        Library(built)
        self._native = ctypes.CDLL(str(built.library))
        self._native.CensusStart.restype = ctypes.c_bool
        self._native.CensusCalls.restype = ctypes.c_char_p
        if not self._native.CensusStart():
            raise MpsgenError(
                "this Paddle has too many kernels to count\n"
                "  help: 'mpsgen doctor' names the version that is tested"
            )
        self._before: Counter[str] = Counter()
        self._before = self.calls()

    def calls(self) -> Counter[str]:
        """Since this was made. A kernel that only returns a view has "[view]" after its name."""
        calls: Counter[str] = Counter()
        for word in self._native.CensusCalls().decode().split():
            name, _, count = word.rpartition("=")
            calls[name] += int(count)
        return calls - self._before

    @contextmanager
    def paused(self) -> Iterator[None]:
        """This thread's calls are not the program's own."""
        self._native.CensusPause(True)
        try:
            yield
        finally:
            self._native.CensusPause(False)
