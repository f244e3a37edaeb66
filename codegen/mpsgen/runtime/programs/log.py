"""What the segments of whole programs held. See native/program/log.h."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mpsgen.runtime.library import Library


@dataclass(frozen=True)
class Segment:
    # Why the host had to wait here.
    reason: str
    temporary_bytes: int
    most_alive_bytes: int
    mapping_seconds: float
    waiting_seconds: float
    # For each launch, the kernels that have a step in it.
    launches: list[list[str]]


def _parse(line: str) -> Segment:
    reason, temporary, alive, mapping, waiting, *launches = line.split("\t")
    kernels = [launch.split() for launch in launches]
    return Segment(reason, int(temporary), int(alive), float(mapping), float(waiting), kernels)


@contextmanager
def logging_segments(library: Library) -> Iterator[list[Segment]]:
    """The list is filled when the block ends."""
    segments: list[Segment] = []
    library.native.ProgramStopLog.restype = ctypes.c_char_p
    library.native.ProgramStartLog()
    try:
        yield segments
    finally:
        segments += map(_parse, library.native.ProgramStopLog().decode().splitlines())
