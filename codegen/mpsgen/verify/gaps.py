"""Telling what mpsgen lacks from what a hand-written kernel does wrong."""

from __future__ import annotations

import re
from functools import cache

from mpsgen import paths

# How the emulator words what it lacks, or what Apple leaves unknown. All else aborts on a Mac.
_UNJUDGED = re.compile(
    r"Metal emulator: ([^.]*(?:emulated|not known|only known|unknown|does not say)[^.\[]*)"
)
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


def in_run(message: str) -> str | None:
    found = _UNJUDGED.search(message)
    return found and f"the emulator cannot judge it: {found[1].strip()}"


def in_build(log: str) -> str | None:
    lacking = [name for name in _UNDECLARED.findall(log) if name in _apples_names()]
    if lacking:
        return f"the emulator lacks Apple's {', '.join(dict.fromkeys(lacking))}"
    if header := _NO_HEADER.search(log):
        return f"neither Paddle's stock wheel nor mpsgen has {header[1]}"
    if "not supported on this architecture and platform" in log:
        return "Linux's Objective-C runtime has no subscripts"
    return None
