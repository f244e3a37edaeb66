"""The strings that Paddle's own code may pass to an op."""

from __future__ import annotations

import re
from functools import cache

from mpsgen.build.toolchain import paddle_folder
from mpsgen.dtypes import DTYPES, WIDE

# Paddle's layers pass their layout through unchanged, whatever the rank of the kernel's input.
_LAYOUTS = ("NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NLC", "NC", "AnyLayout")
_PACKAGES = ("nn/functional", "tensor", "vision", "optimizer")
_DEFINITION = re.compile(r"^(?=def |class )", re.MULTILINE)
_DOCSTRING = re.compile(r'""".*?"""', re.DOTALL)
_WORD = re.compile(r"""['"]([A-Za-z]\w*)['"]""")


@cache
def strings_for(op: str) -> list[str]:
    """The layouts, and each one-word string in the Python functions that call the op."""
    calls = (f"_C_ops.{op}(", f"_C_ops.{op}_(")
    words = list(_LAYOUTS)
    for source in _sources():
        if not any(call in source for call in calls):
            continue
        for definition in _DEFINITION.split(source):
            if any(call in definition for call in calls):
                words += _WORD.findall(_DOCSTRING.sub("", definition))
    return [word for word in dict.fromkeys(words) if word not in (*DTYPES, *WIDE)]


@cache
def _sources() -> list[str]:
    files = (path for name in _PACKAGES for path in sorted((paddle_folder() / name).glob("*.py")))
    return [path.read_text(encoding="utf-8") for path in files]
