"""The emulator's settings and counts."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mpsgen.build.toolchain import EMULATOR


class _Argument(ctypes.Structure):
    _fields_ = (
        ("bytes", ctypes.c_void_p),
        ("length", ctypes.c_int64),
        ("is_buffer", ctypes.c_bool),
    )


_Watcher = ctypes.CFUNCTYPE(
    None, *[ctypes.c_char_p] * 2, *[ctypes.c_uint] * 3, ctypes.POINTER(_Argument), ctypes.c_int64
)


class Dispatch(NamedTuple):
    source: str
    function: str
    groups: int
    group_size: int
    threadgroup_bytes: int
    # For a buffer, its address and length. For inline bytes, those.
    arguments: list[tuple[int, int] | bytes]


class Refusal(NamedTuple):
    """A call that the emulator would not run."""

    cause: str
    # True if the emulator lacks it, or Apple leaves it unknown. Otherwise it fails on a Mac too.
    is_unsupported: bool


def _sgemm() -> ctypes.c_void_p:
    """SciPy's, so that no product of the emulator goes through Paddle's own libraries."""
    from scipy.linalg import cython_blas

    capsule = ctypes.py_object(cython_blas.__pyx_capi__["sgemm"])
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    name = get_name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return ctypes.c_void_p(get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name))


class Emulator:
    def __init__(self, path: Path, compiler: str) -> None:
        # Global, so that kernels and compiled shaders find its symbols.
        self._native = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
        self._native.EmulatorGet.restype = ctypes.c_int64
        self._native.EmulatorSet.restype = ctypes.c_bool
        self._native.EmulatorCounts.restype = ctypes.c_char_p
        self._native.EmulatorTakeFunctions.restype = ctypes.c_char_p
        self._native.EmulatorLastRefusal.restype = ctypes.c_char_p
        self._native.EmulatorUseBlas(_sgemm())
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
        return {name: self[name] for name in self._native.EmulatorCounts().decode().split()}

    def refusal(self, *, forget: bool) -> Refusal | None:
        is_unsupported = ctypes.c_bool()
        cause = self._native.EmulatorLastRefusal(forget, ctypes.byref(is_unsupported))
        return Refusal(cause.decode(errors="replace"), is_unsupported.value) if cause else None

    def take_functions(self) -> dict[str, bool]:
        """The shader functions compiled since the last call, and whether each has run."""
        words = self._native.EmulatorTakeFunctions().decode().split()
        return {word[:-2]: word.endswith("=1") for word in words}

    @contextmanager
    def counting(self) -> Iterator[dict[str, int]]:
        """Yields a dictionary that, after the block, holds how far each count moved."""
        before = self.counts()
        moved: dict[str, int] = {}
        yield moved
        moved.update((name, count - before[name]) for name, count in self.counts().items())

    @contextmanager
    def watching(self, see: Callable[[Dispatch], None]) -> Iterator[None]:
        """`see` gets each dispatch while its memory is there to read. No shader or graph runs."""

        def watch(
            source: bytes, name: bytes, groups: int, size: int, shared: int, given: Any, count: int
        ) -> None:
            arguments = [
                (a.bytes, a.length) if a.is_buffer else ctypes.string_at(a.bytes, a.length)
                for a in given[:count]
            ]
            see(Dispatch(source.decode(), name.decode(), groups, size, shared, arguments))

        watcher = _Watcher(watch)
        self._native.EmulatorWatchDispatches(watcher)
        try:
            yield
        finally:
            self._native.EmulatorWatchDispatches(None)


_loaded: list[Emulator] = []


def load(path: Path, compiler: str) -> Emulator:
    """A process has one emulator, since Objective-C classes are global."""
    if not _loaded:
        _loaded.append(Emulator(path, compiler))
    return _loaded[0]


def last_refusal() -> Refusal | None:
    """What the emulator has last refused since `forget_refusal`. None on a Mac."""
    return _loaded[0].refusal(forget=False) if _loaded else None


def forget_refusal() -> None:
    if _loaded:
        _loaded[0].refusal(forget=True)
