"""Changing many files of a checkout, all or none.

A journal of the old contents reaches the disk first and is removed last. After an error or a
signal it is rolled back at once; after a kill or a power cut, by the next run.
"""

from __future__ import annotations

import contextlib
import signal
import stat
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from mpsgen import files
from mpsgen.errors import MpsgenError
from mpsgen.fork import record
from mpsgen.fork.record import FileRecord, Record, fingerprint

JOURNAL = ".mpsgen-install.journal"

# By path in the checkout. None removes the file.
Changes = Mapping[str, bytes | None]
Modes = Mapping[str, int | None]


def contents(root: Path, name: str) -> bytes | None:
    path = root / name
    if path.is_symlink() or path.is_dir() or root.resolve() not in path.resolve().parents:
        raise MpsgenError(
            f"{path} is not a plain file inside the checkout\n  help: move it away, then try again"
        )
    return path.read_bytes() if path.exists() else None


def snapshot(root: Path, name: str, new: bytes | None) -> FileRecord:
    old = contents(root, name)
    mode = None if old is None else stat.S_IMODE((root / name).stat().st_mode)
    return FileRecord(old, fingerprint(new), mode)


def new_folders(root: Path, names: Iterable[str]) -> list[str]:
    parents = {parent for name in names for parent in Path(name).parents}
    return sorted(parent.as_posix() for parent in parents if not (root / parent).exists())


@contextlib.contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGHUP) if is_main_thread else ()
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _apply(root: Path, changes: Changes, modes: Modes, folders: Iterable[str]) -> None:
    written = {root / name: data for name, data in changes.items() if data is not None}
    files.write_all(written, durable=True)
    for name, data in changes.items():
        if data is None:
            (root / name).unlink(missing_ok=True)
        elif (mode := modes.get(name)) is not None:
            (root / name).chmod(mode)
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()


def commit(root: Path, changes: Changes, modes: Modes, folders: Iterable[str]) -> None:
    """Each of `folders` is removed if nothing is left in it."""
    before = {name: snapshot(root, name, data) for name, data in changes.items()}
    journal = Record(before, new_folders(root, changes))
    with _signals_as_interrupts():
        try:
            files.write_all({root / JOURNAL: journal.encode()}, durable=True)
            _apply(root, changes, modes, folders)
        except BaseException:
            roll_back(root)
            raise
        (root / JOURNAL).unlink()


def roll_back(root: Path) -> None:
    """Undo an unfinished commit. A file that someone has edited since is left."""
    journal = record.read(root / JOURNAL)
    for folder in {root, *((root / name).parent for name in journal.files)}:
        for leftover in folder.glob(f".*{files.TEMPORARY}"):
            leftover.unlink()
    changed = {
        name: each
        for name, each in journal.files.items()
        if fingerprint(contents(root, name)) == each.installed
    }
    originals = {name: each.original for name, each in changed.items()}
    _apply(root, originals, {name: each.mode for name, each in changed.items()}, journal.folders)
    (root / JOURNAL).unlink(missing_ok=True)
