"""Embedding the hand-written `.metal` files in C++ headers.

Kernels compile their shaders at run time, so they need the Metal source as strings. Each folder
of the support headers that has `.metal` files gets one generated header, in which
`some_name.metal` is the constant `kSomeNameSource`. A folder's `params.h` holds structs that the
host and the shaders both compile, so those are embedded too, as `kFolderParamsSource`.
"""

from __future__ import annotations

from pathlib import Path

from mpsgen import paths, templates
from mpsgen.errors import MpsgenError, printable

HEADER = "embedded_metal.h"
SUPPORT_FOLDER = paths.PADDLE_PATCH / paths.KERNEL_FOLDER / "mpsgen"


def embedded_headers(root: Path = SUPPORT_FOLDER) -> dict[Path, str]:
    """The text that each generated header under `root` should have."""
    sources: dict[Path, dict[str, str]] = {header: {} for header in root.glob(f"*/{HEADER}")}
    # The pattern leaves out editors' hidden lock files.
    for file in sorted(root.glob("*/[!.]*.metal")):
        text = file.read_text("utf-8")
        sources.setdefault(file.with_name(HEADER), {})[_constant(file.stem)] = text
    for file in root.glob("*/params.h"):
        constant = _constant(f"{file.parent.name}_params")
        sources.setdefault(file.with_name(HEADER), {})[constant] = _namespace_body(file)
    return {
        header: templates.render("shader/embedded_metal.h", sources=constants)
        for header, constants in sources.items()
    }


def _constant(name: str) -> str:
    return f"k{name.title().replace('_', '')}Source"


def _namespace_body(header: Path) -> str:
    after_opening = header.read_text("utf-8").partition("namespace phi::mpsgen {\n\n")[2]
    return after_opening.rpartition("\n}  // namespace")[0]


def require_current() -> None:
    """Raise if a `.metal` file or a `params.h` has changed since it was embedded."""
    for header, text in embedded_headers(SUPPORT_FOLDER).items():
        if not header.is_file() or header.read_text("utf-8") != text:
            raise MpsgenError(
                f"{printable(str(header))} is stale: it differs from the sources beside it\n"
                "  help: run 'mpsgen generate' at the root of mpsgen's checkout"
            )
