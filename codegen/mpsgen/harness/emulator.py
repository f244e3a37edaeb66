"""The emulator's settings and counts."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mpsgen.harness.toolchain import EMULATOR

COUNTS = (
    *("objects_made", "objects_alive", "queues_made", "graphs_built", "graphs_compiled"),
    *("graph_nodes", "shaders_compiled", "pipelines_made", "dispatches"),
    *("buffers_allocated", "buffers_wrapped", "bytes_copied"),
)


class Emulator:
    def __init__(self, path: Path, compiler: str) -> None:
        # Global, so that kernels and compiled shaders find its symbols.
        self._native = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
        self._native.EmulatorGet.restype = ctypes.c_int64
        self._native.EmulatorSet.restype = ctypes.c_bool
        shaders = path.parent / "shaders" / path.stem
        shaders.mkdir(parents=True, exist_ok=True)
        self._native.EmulatorUseToolchain(
            *map(os.fsencode, (Path(compiler), EMULATOR / "language", shaders))
        )

    def __getitem__(self, name: str) -> int:
        return int(self._native.EmulatorGet(name.encode()))

    def __setitem__(self, name: str, value: int) -> None:
        if not self._native.EmulatorSet(name.encode(), ctypes.c_int64(value)):
            raise KeyError(name)

    def counts(self) -> dict[str, int]:
        return {name: self[name] for name in COUNTS}

    @contextmanager
    def counting(self) -> Iterator[dict[str, int]]:
        """Yields a dictionary that, after the block, holds how far each count moved."""
        before = self.counts()
        moved: dict[str, int] = {}
        yield moved
        moved.update((name, count - before[name]) for name, count in self.counts().items())


_loaded: list[Emulator] = []


def load(path: Path, compiler: str) -> Emulator:
    """A process has one emulator, since Objective-C classes are global."""
    if not _loaded:
        _loaded.append(Emulator(path, compiler))
    return _loaded[0]
