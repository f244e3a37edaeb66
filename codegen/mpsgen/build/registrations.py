"""Which kernels and dtypes the files of a folder register. A file's name does not tell."""

from __future__ import annotations

import re
from pathlib import Path

from mpsgen.build.macros import without_comments

_REGISTRATION = re.compile(r"\bPD_REGISTER_KERNEL\w*\s*\(\s*(\w+)\s*,([^()]*)\)")
_DTYPE_NAMES = {
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


def registrations(source: bytes) -> dict[str, set[str]]:
    """The dtypes of each kernel in a file, on either side of any #if."""
    code = without_comments(source.decode(errors="replace"))
    code = re.sub(r"(?m)^\s*#\s*(if|el|endif).*", "", code).replace("\\\n", "")
    found: dict[str, set[str]] = {}
    for name, rest in _REGISTRATION.findall(code):
        types = ("".join(each.split()).split("::")[-1] for each in rest.split(",")[3:])
        found.setdefault(name, set()).update(
            _DTYPE_NAMES.get(each, each.removesuffix("_t")) for each in types
        )
    return found


def registered_in(folder: Path) -> dict[Path, dict[str, set[str]]]:
    files = (path for path in sorted(folder.glob("*.mm")) if path.is_file())
    return {path: registrations(path.read_bytes()) for path in files}
