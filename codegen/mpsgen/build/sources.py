"""From entries to a built library."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from mpsgen import files, paths
from mpsgen.build import cache, declarations
from mpsgen.build.compiler import Built, build
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering


def build_entries(
    entries: Sequence[Entry], lowering: Lowering, folder: Path | None = None
) -> Built:
    """Generate the kernels afresh, or take the files in `folder` as they are.

    A folder inside a Paddle checkout brings that checkout's copy of the support header.
    """
    declarations.check(entries)
    if not folder:
        return build(kernel_files(entries, lowering))
    wanted = [folder / kernel.file_name for entry in entries for kernel in entry.kernels]
    if absent := next((file for file in wanted if not file.is_file()), None):
        raise MpsgenError(f"there is no {absent}\n  help: mpsgen generate --out {folder}")
    texts = {file.name: file.read_text(errors="replace") for file in wanted}
    if not (folder / paths.SUPPORT_HEADER).exists():
        return build(texts)
    return build(texts, _support_root(folder))


def _support_root(folder: Path) -> Path:
    """A tree with only the support header, so that it shadows none of the wheel's headers."""
    headers = [folder / paths.SUPPORT_HEADER, *sorted(folder.glob("mpsgen/*.h"))]
    root = cache.folder() / f"support-{cache.digest(headers)}"
    target = root / paths.KERNEL_FOLDER
    files.write_all({target / path.relative_to(folder): path.read_bytes() for path in headers})
    return root
