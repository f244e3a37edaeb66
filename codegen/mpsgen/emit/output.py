"""Bringing a folder of generated files up to date, without touching anyone else's."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from mpsgen import files, paths
from mpsgen.emit import ownership
from mpsgen.emit.kernel import is_ours, signature
from mpsgen.emit.support import included_by, is_support_file
from mpsgen.emit.upgrade import as_bytes, plan_upgrade, read_text, reader_of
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
        if files.same_text(_read(path), as_bytes(text)):
            self.current += 1
        else:
            self.stale[path] = as_bytes(text)

    def apply(self) -> None:
        for folder in self.folders:
            files.remove_leftovers(folder)
        files.write_all(self.stale)
        for path in self.orphans:
            path.unlink(missing_ok=True)
            # A folder of support files goes with its last file.
            for folder in path.parents:
                if folder in self.folders or not folder.is_dir() or any(folder.iterdir()):
                    break
                folder.rmdir()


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
    if is_support_file(name):
        return ownership.is_our_support_file(name, data)
    return is_ours(name, data)


def _label(catalogue: Path, folder: Path) -> str:
    """The comment by which a catalogue knows its own files. The built-in one needs none."""
    if catalogue.resolve() == paths.CATALOGUE:
        return ""
    return _LABEL + quote(os.fsencode(os.path.relpath(catalogue.resolve(), folder.resolve())))


def _catalogue_of(path: Path) -> Path | None:
    """The catalogue that a generated kernel file came from, if the file tells."""
    head = path.read_text("utf-8", "replace")[:2000]
    # A file from mpsgen 0.1 has these words whichever catalogue it is from.
    if "// Do not edit. Change the entry" in head:
        return None
    label = next((line for line in head.splitlines() if line.startswith(_LABEL)), None)
    if label is None:
        return paths.CATALOGUE
    relative = os.fsdecode(unquote_to_bytes(label.removeprefix(_LABEL).replace("%00", "")))
    return Path(os.path.realpath(path.parent.resolve() / relative))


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

    existing = [path for path in sorted(folder.glob("*.mm")) if _is_generated(folder, path.name)]
    owners = {path.name: owner for path in existing if (owner := _catalogue_of(path))}
    ownership.require_no_clash(
        entries, owners, "rename one op, delete what is listed, or choose another folder with --out"
    )

    changes = Changes(folders={folder})
    whole = {catalogue.resolve() for catalogue in whole_of}
    gradients = {f"{entry.name}_grad_kernel.mm" for entry in entries}
    for path in existing:
        if path.name not in texts and (path.name in gradients or owners.get(path.name) in whole):
            changes.orphans.append(path)
    if _is_checkout(folder):
        _require_current_headers(folder, texts)
    # Headers that are there already must keep up with the kernels.
    if with_support or (_generated_support_files(folder) and not _is_checkout(folder)):
        texts |= _plan_support(folder, texts, changes)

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


def _generated_support_files(folder: Path) -> list[str]:
    found = (*folder.glob("mpsgen*.h"), *folder.glob("mpsgen/**/*"))
    names = sorted(path.relative_to(folder).as_posix() for path in found)
    return [name for name in names if is_support_file(name) and _is_generated(folder, name)]


def _kernel_texts(folder: Path) -> dict[str, str]:
    return {path.name: read_text(path) for path in sorted(folder.glob("*.mm")) if path.is_file()}


def _plan_support(folder: Path, kernels: Mapping[str, str], changes: Changes) -> dict[str, str]:
    """The other files to write. Support files that no kernel uses any more become orphans."""
    staying = {
        name: text
        for name, text in _kernel_texts(folder).items()
        if name not in kernels and folder / name not in changes.orphans
    }
    upgrade = plan_upgrade(kernels.values(), staying, reader_of(folder))
    if not _is_checkout(folder):
        needed = upgrade.support_files.keys() | upgrade.kept
        unused = (name for name in _generated_support_files(folder) if name not in needed)
        changes.orphans += [folder / name for name in unused]
    # An exact copy with no signature, such as `install` makes, is current and stays as it is.
    return upgrade.redirected | {
        name: ownership.signed_support_file(name, text)
        for name, text in upgrade.support_files.items()
        if not files.same_text(_read(folder / name), as_bytes(text))
    }


def _require_current_headers(checkout_folder: Path, kernels: Mapping[str, str]) -> None:
    """Only `install` upgrades a checkout, since it must be able to undo that."""
    if not any(map(included_by, kernels.values())):
        return
    if plan_upgrade([], _kernel_texts(checkout_folder), reader_of(checkout_folder)).redirected:
        raise MpsgenError(
            f"{printable(str(checkout_folder))} has the headers of another version of mpsgen\n"
            "  help: use 'mpsgen install', which upgrades a checkout"
        )


def _is_checkout(folder: Path) -> bool:
    """There the headers are `install`'s."""
    return folder.resolve().as_posix().endswith(paths.KERNEL_FOLDER)
