"""Telling what mpsgen lacks from what a hand-written kernel does wrong."""

from __future__ import annotations

import re
from functools import cache

from mpsgen import paths
from mpsgen.runtime import emulator

_UNDECLARED = re.compile(
    r"error: (?:(?:instance|class) method '[-+]|use of undeclared identifier '|unknown type name '"
    r"|property '|no type or protocol named '|unknown receiver '|cannot find protocol declaration "
    r"for ')"
    r"([\w:]+)'"
)
_NO_HEADER = re.compile(r"error: '((?:paddle|Metal|Foundation|Accelerate)[^']*)' file not found")


@cache
def _apples_names() -> set[str]:
    rows = (line.split("\t") for line in paths.APPLE_API.read_text("utf-8").splitlines()[1:])
    return {name for row in rows for name in (row[0], row[2])}


def in_run() -> str | None:
    """For the check that has just failed. Any other refusal of the emulator fails on a Mac too."""
    refusal = emulator.last_refusal()
    if refusal and refusal.is_unsupported:
        return f"the emulator cannot judge it: {refusal.cause}"
    return None


def in_build(log: str) -> str | None:
    lacking = [name for name in _UNDECLARED.findall(log) if name in _apples_names()]
    if lacking:
        return f"the emulator lacks Apple's {', '.join(dict.fromkeys(lacking))}"
    if header := _NO_HEADER.search(log):
        return f"neither Paddle's stock wheel nor mpsgen has {header[1]}"
    if "not supported on this architecture and platform" in log:
        return "Linux's Objective-C runtime has no subscripts"
    return None
