"""Recordings and records, as native/capture/ holds them."""

from __future__ import annotations

import ctypes
import enum
import functools
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_int64, c_void_p
from typing import NamedTuple

from mpsgen.errors import MpsgenError
from mpsgen.runtime import call_counter, forking
from mpsgen.runtime.library import set_recorder, slots_held

# By name: the result, and then the arguments.
_SIGNATURES = {
    "CaptureStart": (c_void_p, c_void_p, c_void_p, c_void_p),
    "CaptureEnd": (None, c_void_p),
    "CaptureAddInput": (None, c_void_p, c_void_p, c_int64),
    "CaptureAddOutput": (None, c_void_p, c_void_p, c_int64),
    "CaptureWatch": (c_bool, c_void_p, c_void_p, c_int64),
    "CaptureIsWeight": (c_bool, c_void_p, c_void_p),
    "CaptureCause": (c_char_p, c_void_p),
    "CaptureHasLostWrite": (c_bool, c_void_p),
    "CaptureKept": (c_char_p, c_void_p),
    "CaptureError": (c_char_p,),
    "CaptureNewRecord": (c_void_p, c_void_p, c_void_p),
    "CaptureIsStale": (c_bool, c_void_p),
    "CaptureReplay": (c_int, c_void_p, c_void_p, c_void_p),
    "CaptureDeleteRecord": (None, c_void_p),
}


class Span(NamedTuple):
    address: int
    length: int


class Figures(ctypes.Structure):
    """See its namesake in native/capture/replay.h."""

    _fields_ = (
        ("launches", c_int64),
        ("temporary_bytes", c_int64),
        ("most_alive_bytes", c_int64),
        ("own_bytes", c_int64),
        ("mapping_seconds", c_double),
        ("op_by_op_mapping_seconds", c_double),
    )


class Replayed(enum.IntEnum):
    DONE = 0
    STALE = 1
    BAD_VALUE = 2
    FAILED = 3


@functools.cache
def _native() -> ctypes.CDLL:
    _, native = call_counter.library()
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(native, name)
        function.restype, function.argtypes = result, arguments
    return native


def _failure() -> MpsgenError:
    return MpsgenError(
        f"the GPU could not run a captured model: {_native().CaptureError().decode().strip()}\n"
        "  help: call the model itself, which needs less memory at once and names the kernel"
    )


def _delete_record(pointer: object) -> None:
    # A record holds Metal objects, which a forked child must not even release.
    if not forking.is_forked_child():
        _native().CaptureDeleteRecord(pointer)


class Record:
    def __init__(self, recording: int, held: list[object]) -> None:
        self.figures = Figures()
        self._pointer = _native().CaptureNewRecord(recording, byref(self.figures))
        if not self._pointer:
            raise _failure()
        self._held = held
        # At exit, Paddle's allocator may be gone before the weights are let go.
        weakref.finalize(self, _delete_record, self._pointer).atexit = False

    @property
    def is_stale(self) -> bool:
        return bool(_native().CaptureIsStale(self._pointer))

    def replay(self, inputs: Sequence[int], outputs: Sequence[int]) -> Replayed:
        """From and to those addresses."""
        lists = ((c_void_p * len(each))(*each) for each in (inputs, outputs))
        outcome = Replayed(_native().CaptureReplay(self._pointer, *lists))
        if outcome is Replayed.FAILED:
            raise _failure()
        return outcome


class Recording:
    def __init__(self, pointer: int) -> None:
        self._pointer = pointer
        self._watched: list[object] = []

    def add_input(self, span: Span) -> None:
        """It must start pages that hold nothing else."""
        _native().CaptureAddInput(self._pointer, *span)

    def add_output(self, span: Span) -> None:
        _native().CaptureAddOutput(self._pointer, *span)

    def watch(self, span: Span, owner: object) -> None:
        """The record is stale once that memory changes, unless the call itself has made it."""
        if _native().CaptureWatch(self._pointer, *span):
            self._watched.append(owner)

    def is_weight(self, span: Span) -> bool:
        return bool(_native().CaptureIsWeight(self._pointer, span.address))

    @property
    def cause(self) -> str:
        """Why no replay could stand for the call. Empty if one can."""
        return str(_native().CaptureCause(self._pointer).decode())

    @property
    def has_lost_write(self) -> bool:
        return bool(_native().CaptureHasLostWrite(self._pointer))

    @property
    def kept(self) -> str:
        """A result that is still alive, and is no output. Empty if there is none."""
        return str(_native().CaptureKept(self._pointer).decode())

    def finish(self) -> Record:
        return Record(self._pointer, self._watched)


@contextmanager
def recording() -> Iterator[Recording]:
    """Of this thread's kernel calls. A process may have only one at a time."""
    call_counter.start()
    own_path, _ = call_counter.library()
    listener, recorder = c_void_p(), c_void_p()
    with slots_held() as slots:
        pointer = _native().CaptureStart(slots, byref(listener), byref(recorder))
    try:
        # The recorder does each job through its own library, which must not hand it back.
        set_recorder(listener, recorder, besides=own_path)
        yield Recording(pointer)
    finally:
        set_recorder(None, None, besides=own_path)
        _native().CaptureEnd(pointer)
