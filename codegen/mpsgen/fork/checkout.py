"""Reading a Paddle checkout: whether it has the MPS back end, and what it already registers."""

from __future__ import annotations

from pathlib import Path

from mpsgen import paths
from mpsgen.build.registrations import registered_in
from mpsgen.errors import MpsgenError

_NEEDED = {
    paths.KERNEL_FOLDER: "the folder of MPS kernels",
    "paddle/phi/backends/mps/mps_context.h": "phi::MPSContext",
}
_FORK = "use a checkout of Paddle-MPS-Dev (github.com/Manfredss/Paddle-MPS-Dev)"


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


def registered(root: Path) -> dict[str, dict[str, set[str]]]:
    """The dtypes of each kernel, by its file's path in the checkout."""
    found = registered_in(root / paths.KERNEL_FOLDER)
    return {path.relative_to(root).as_posix(): kernels for path, kernels in found.items()}
