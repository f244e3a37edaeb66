"""A worker's standard error: which case it is running, and what a crash printed."""

from __future__ import annotations

import json
import os
import re
from typing import NamedTuple

_MARKER = "\x1empsgen case: "
# Where a stack dump starts: that of Paddle's signal handler, or of an Objective-C exception.
_STACK_DUMP = re.compile(r"(?m)^(-+\nC\+\+ Traceback|\*\*\* First throw call stack)")
# Apple's messages start with the path of a source file on Apple's own build machine.
_APPLE_FOLDER = re.compile(r"/(?:AppleInternal|Library/Caches/com\.apple\.xbs)/\S*/")
_MOST_LINES = 8
_LONGEST_LINE = 600


class RunningCase(NamedTuple):
    kernel: str = ""
    dtype: str = ""
    case: str = ""


def announce(running: RunningCase) -> None:
    """Unbuffered, so that the line survives an abort."""
    os.write(2, f"\n{_MARKER}{json.dumps(running)}\n".encode())


def last_case(log: str) -> tuple[RunningCase, list[str]]:
    """The case that was announced last, and the final lines that it printed."""
    running = RunningCase()
    _, marker, output = log.rpartition(_MARKER)
    if marker:
        fields, _, output = output.partition("\n")
        running = RunningCase(*json.loads(fields))
    output = _APPLE_FOLDER.sub("", _STACK_DUMP.split(output)[0])
    lines = [line.strip()[:_LONGEST_LINE] for line in output.splitlines() if line.strip()]
    return running, lines[-_MOST_LINES:]
