"""Which of the support headers some kernel files use."""

from __future__ import annotations

import re
from collections.abc import Iterable

from mpsgen import paths
from mpsgen.emit import metal_sources

_FOLDER = paths.PADDLE_PATCH / paths.KERNEL_FOLDER
INCLUDE = re.compile(rf'(?m)^#include "{paths.KERNEL_FOLDER}/(mpsgen[\w/]+\.h)"\r?\n')
_OPTIONAL = re.compile(r"(?s)#if __has_include.*?#endif")
# Files from mpsgen 0.1 include only the main header. What they call shows what else they need.
_IMPLIED = {
    r"mpsgen::RunGraph\(call\b": "mpsgen/graph/run.h",
    r"mpsgen::RunShader\(\s*call,\s*\w+\)": "mpsgen/shader/whole.h",
}
STYLE_FILE = "mpsgen/.clang-format"


def headers_for(texts: Iterable[str]) -> dict[str, str]:
    """By path from the kernel folder. Each header comes after those that it includes."""
    found: dict[str, str] = {}

    def visit(name: str) -> None:
        if name not in found and (_FOLDER / name).is_file():
            text = (_FOLDER / name).read_text("utf-8")
            for included in INCLUDE.findall(_OPTIONAL.sub("", text)):
                visit(included)
            found[name] = text

    for text in texts:
        names = INCLUDE.findall(text)
        implied = [name for call, name in _IMPLIED.items() if names and re.search(call, text)]
        for name in (*names, *implied):
            visit(name)
    return found


def support_files(texts: Iterable[str]) -> dict[str, str]:
    """The headers, and the style that lets Paddle's hooks format them."""
    metal_sources.require_current()
    headers = headers_for(texts)
    return headers and headers | {STYLE_FILE: (_FOLDER / STYLE_FILE).read_text("utf-8")}


def is_support_file(name: str) -> bool:
    return name == paths.SUPPORT_HEADER or name.startswith("mpsgen/")
