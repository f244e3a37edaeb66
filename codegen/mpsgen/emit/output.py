"""Bringing a folder of generated files up to date, without touching anyone else's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mpsgen import files
from mpsgen.emit.kernel import signature
from mpsgen.errors import MpsgenError, printable


@dataclass
class Changes:
    stale: dict[Path, bytes] = field(default_factory=dict)
    orphans: list[Path] = field(default_factory=list)
    current: int = 0
    folders: set[Path] = field(default_factory=set)

    def compare(self, path: Path, text: str) -> None:
        self.folders.add(path.parent)
        if _read(path) == text.encode():
            self.current += 1
        else:
            self.stale[path] = text.encode()

    def apply(self) -> None:
        for folder in self.folders:
            files.remove_leftovers(folder)
        files.write_all(self.stale)
        for path in self.orphans:
            path.unlink(missing_ok=True)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_generated(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    return signature(path.name).encode() in (_read(path) or b"")[:2000].splitlines()


def plan(folder: Path, kernels: Mapping[str, str], *, whole: bool) -> Changes:
    """What it takes for `folder` to hold `kernels` and, if `whole`, no others of ours."""
    changes = Changes()
    foreign = [
        path
        for path in (folder / name for name in kernels)
        if (path.exists() or path.is_symlink()) and not is_generated(path)
    ]
    if foreign:
        listed = "".join(f"\n  {printable(str(path))}" for path in foreign)
        raise MpsgenError(
            f"mpsgen did not write, and so will not replace:{listed}\n"
            "  help: move or delete what is listed, or choose another folder with --out"
        )
    for name, text in kernels.items():
        changes.compare(folder / name, text)
    if whole:
        others = (path for path in sorted(folder.glob("*.mm")) if path.name not in kernels)
        changes.orphans = [path for path in others if is_generated(path)]
    return changes
