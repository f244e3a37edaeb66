"""Bringing a folder of generated files up to date, without touching anyone else's."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from mpsgen import files, paths
from mpsgen.emit.kernel import is_ours, signature
from mpsgen.emit.support import is_support_file, support_files
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, printable

_LABEL = "// Catalogue: "


@dataclass
class Changes:
    stale: dict[Path, bytes] = field(default_factory=dict)
    orphans: list[Path] = field(default_factory=list)
    current: int = 0
    folders: set[Path] = field(default_factory=set)

    def compare(self, path: Path, text: str) -> None:
        self.folders.add(path.parent)
        if files.same_text(_read(path), text.encode()):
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


def _is_generated(folder: Path, name: str) -> bool:
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return False
    data = path.read_bytes()
    return b"mpsgen" in data if is_support_file(name) else is_ours(name, data)


def _label(catalogue: Path, folder: Path) -> str:
    """The comment by which a catalogue knows its own files. The built-in one needs none."""
    if catalogue.resolve() == paths.CATALOGUE:
        return ""
    return _LABEL + quote(os.fsencode(os.path.relpath(catalogue.resolve(), folder.resolve())))


def _is_from(path: Path, labels: Collection[str]) -> bool:
    head = path.read_text("utf-8", "replace")[:2000]
    label = next((line for line in head.splitlines() if line.startswith(_LABEL)), "")
    # A file from mpsgen 0.1 has these words whichever catalogue it is from.
    return label in labels and "// Do not edit. Change the entry" not in head


def plan(
    folder: Path,
    entries: Sequence[Entry],
    kernels: Mapping[str, str],
    *,
    whole_of: Sequence[Path],
    with_support: bool,
) -> Changes:
    """What it takes for `folder` to hold the entries' kernels, and no others of some catalogues."""
    texts = {}
    for entry in entries:
        label = _label(entry.op.catalogue, folder)
        for name in (kernel.file_name for kernel in entry.kernels):
            line = f"{signature(name)}\n"
            texts[name] = kernels[name].replace(line, f"{line}{label}\n" if label else line, 1)

    changes = Changes()
    labels = {_label(catalogue, folder) for catalogue in whole_of}
    gradients = {f"{entry.name}_grad_kernel.mm" for entry in entries}
    staying: list[Path] = []
    for path in sorted(folder.glob("*.mm")):
        if path.name not in texts and _is_generated(folder, path.name):
            is_orphan = path.name in gradients or _is_from(path, labels)
            (changes.orphans if is_orphan else staying).append(path)
    # Headers that are there already must keep up with the kernels.
    has_support = _is_generated(folder, paths.SUPPORT_HEADER) and not _is_checkout(folder)
    if with_support or has_support:
        others = (path.read_text("utf-8", "replace") for path in staying)
        texts |= support_files([*texts.values(), *others])
        for path in (folder / paths.SUPPORT_HEADER, *sorted(folder.glob("mpsgen/*"))):
            name = path.relative_to(folder).as_posix()
            if name not in texts and _is_generated(folder, name):
                changes.orphans.append(path)

    foreign = [
        folder / name
        for name in texts
        if os.path.lexists(folder / name) and not _is_generated(folder, name)
    ]
    if foreign:
        listed = "".join(f"\n  {printable(str(path))}" for path in foreign)
        raise MpsgenError(
            f"mpsgen did not write, and so will not replace:{listed}\n"
            "  help: move or delete what is listed, or choose another folder with --out"
        )
    for name, text in texts.items():
        changes.compare(folder / name, text)
    return changes


def _is_checkout(folder: Path) -> bool:
    """There the headers are `install`'s."""
    return folder.resolve().as_posix().endswith(paths.KERNEL_FOLDER)
