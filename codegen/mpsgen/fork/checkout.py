"""Reading a Paddle checkout: whether it has the MPS back end, and what it already registers."""

from __future__ import annotations

import re
from pathlib import Path

from mpsgen import paths
from mpsgen.errors import MpsgenError

_NEEDED = {
    paths.KERNEL_FOLDER: "the folder of MPS kernels",
    "paddle/phi/backends/mps/mps_context.h": "phi::MPSContext",
}
_FORK = "use a checkout of Paddle-MPS-Dev (github.com/Manfredss/Paddle-MPS-Dev)"
_COMMENTS_AND_STRINGS = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_REGISTRATION = re.compile(r"\bPD_REGISTER_KERNEL\w*\s*\(\s*(\w+)\s*,([^()]*)\)")
_DTYPE_NAMES = {
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


def require_mps_backend(root: Path) -> None:
    if not (root / "paddle/phi").is_dir():
        raise MpsgenError(f"{root} is not a Paddle checkout: it has no paddle/phi\n  help: {_FORK}")
    if lacking := [
        f"\n  {path} ({what})" for path, what in _NEEDED.items() if not (root / path).exists()
    ]:
        raise MpsgenError(
            f"{root} has no MPS back end. It lacks:{''.join(lacking)}\n  help: {_FORK}"
        )


def require_buildable(root: Path) -> None:
    require_mps_backend(root)
    lists = root / "CMakeLists.txt"
    if not lists.is_file() or b"WITH_MPS" not in lists.read_bytes():
        raise MpsgenError(f"{lists} has no WITH_MPS option\n  help: {_FORK}")


def registrations(source: bytes) -> dict[str, set[str]]:
    """The dtypes of each kernel in a file, on either side of any #if."""
    code = _COMMENTS_AND_STRINGS.sub(" ", source.decode(errors="replace"))
    code = re.sub(r"(?m)^\s*#\s*(if|el|endif).*", "", code).replace("\\\n", "")
    found: dict[str, set[str]] = {}
    for name, rest in _REGISTRATION.findall(code):
        types = ("".join(each.split()).split("::")[-1] for each in rest.split(",")[3:])
        found.setdefault(name, set()).update(
            _DTYPE_NAMES.get(each, each.removesuffix("_t")) for each in types
        )
    return found


def registered(root: Path) -> dict[str, dict[str, set[str]]]:
    """By each file's path in the checkout. A file's name does not tell what it registers."""
    files = (path for path in sorted((root / paths.KERNEL_FOLDER).glob("*.mm")) if path.is_file())
    return {path.relative_to(root).as_posix(): registrations(path.read_bytes()) for path in files}
