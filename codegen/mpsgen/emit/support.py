"""Which of the support headers some kernel files use."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from mpsgen import paths

_FOLDER = paths.PADDLE_PATCH / paths.KERNEL_FOLDER
# Support files are named by their path from the kernel folder. Earlier releases also installed
# mpsgen_support.h, which an upgrade has to move out of the way.
_NAME = r"mpsgen/[\w/.-]+|mpsgen_support\.h"
QUOTED_PATH = re.compile(rf'"{paths.KERNEL_FOLDER}/({_NAME})"')
INCLUDE = re.compile(rf"(?m)^#include {QUOTED_PATH.pattern}\r?\n")
# Every header has its code between these two lines.
NAMESPACE_START, NAMESPACE_END = "namespace phi::mpsgen {\n", "}  // namespace phi::mpsgen\n"
STYLE_FILE = "mpsgen/.clang-format"

#: Gives the text of a support file, or None if there is no such file.
Reader = Callable[[str], str | None]


def current_text(name: str) -> str | None:
    """The support file as this version of mpsgen has it."""
    path = _FOLDER / name
    return path.read_text("utf-8") if path.is_file() else None


@lru_cache(256)
def included_by(text: str) -> tuple[str, ...]:
    return tuple(name for name in INCLUDE.findall(text) if ".." not in name)


def headers_for(texts: Iterable[str], read: Reader = current_text) -> dict[str, str]:
    """All that the texts include, directly or not. Each comes after those that it includes."""
    found: dict[str, str] = {}
    seen: set[str] = set()

    def visit(text: str) -> None:
        for name in included_by(text):
            if name not in seen:
                seen.add(name)
                if (header := read(name)) is not None:
                    visit(header)
                    found[name] = header

    for text in texts:
        visit(text)
    return found


def is_support_file(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name))
