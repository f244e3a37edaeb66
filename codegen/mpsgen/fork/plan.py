"""What is to change in a checkout and in its record, and the lines that report it."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mpsgen.emit.support import INCLUDE
from mpsgen.errors import MpsgenError, printable
from mpsgen.files import same_text
from mpsgen.fork import record, transaction
from mpsgen.fork.record import RECORD, fingerprint
from mpsgen.fork.transaction import contents


def with_note(name: str, note: str) -> str:
    return f"{printable(name)} ({note})" if note else printable(name)


class Plan:
    def __init__(self, root: Path, *, dry_run: bool) -> None:
        """First rolls back any run that was interrupted. The caller holds the checkout's lock."""
        self.root = root
        self.changes: dict[str, bytes | None] = {}
        self.modes: dict[str, int | None] = {}
        self.lines: list[str] = []
        if (root / transaction.JOURNAL).exists():
            if dry_run:
                raise MpsgenError(
                    f"an earlier run in {root} was interrupted\n"
                    "  help: run without --dry-run, which rolls it back first"
                )
            self.lines.append("rolled back a run that was interrupted")
        if not dry_run:
            transaction.roll_back(root)
        self.record = record.read(root / RECORD)

    def say(self, verb: str, name: str, note: str = "") -> None:
        self.lines.append(f"{verb:<9} {with_note(name, note)}")

    def is_foreign(self, name: str, new: bytes | None) -> bool:
        """Whether writing `new` would lose something that mpsgen did not write."""
        old = contents(self.root, name)
        if old is None or same_text(old, new):
            return False
        return name not in self.record.files or not self.record.files[name].is_as_installed(old)

    def write(self, name: str, new: bytes | None, note: str) -> None:
        """None removes the file."""
        old, recorded = contents(self.root, name), self.record.files
        if same_text(old, new):
            self.say("left", name)
            return
        foreign = old if self.is_foreign(name, new) else None
        # A file that does not mention mpsgen is a newer original, and not an edit of ours.
        if name not in recorded or (foreign is not None and b"mpsgen" not in foreign):
            recorded[name] = transaction.snapshot(self.root, name, new)
        elif foreign:
            kept = f"your edit is kept as {self._back_up(name, 'mpsgen-edited', foreign)}"
            note = f"{note}; {kept}" if note else kept
        recorded[name] = replace(recorded[name], installed=fingerprint(new))
        self.changes[name] = new
        self.say("added" if old is None else "removed" if new is None else "replaced", name, note)

    def restore(self, name: str) -> None:
        """Put back a recorded file's original, unless the user has edited the file."""
        now, past = contents(self.root, name), self.record.files[name]
        if now is None or same_text(now, past.original) or past.is_as_installed(now):
            self.changes[name] = past.original
            self.modes[name] = past.mode
            del self.record.files[name]
            self.say("removed" if past.original is None else "restored", name)
            return
        notes = ["you edited it"]
        if past.original is not None:
            notes.append(f"the original is {self._back_up(name, 'mpsgen-original', past.original)}")
        if INCLUDE.search(now.decode(errors="replace")):
            notes.append("it will not build without mpsgen's headers")
        self.say("left", name, "; ".join(notes))

    def _back_up(self, name: str, suffix: str, data: bytes) -> str:
        """Keep a version of a file under a name that CMake's glob does not match."""
        backup = f"{name}.{suffix}"
        while contents(self.root, backup) not in (None, data):
            backup += "~"
        self.changes[backup] = data
        return Path(backup).name

    def commit(self, new_record: bytes | None) -> None:
        changes = self.changes | {RECORD: new_record}
        transaction.commit(self.root, changes, self.modes, self.record.folders)

    def dry_run_lines(self) -> Iterator[str]:
        for name, new in self.changes.items():
            old = contents(self.root, name)
            before, after = (
                (data or b"").decode(errors="replace").splitlines() for data in (old, new)
            )
            old_label = "/dev/null" if old is None else f"a/{name}"
            new_label = "/dev/null" if new is None else f"b/{name}"
            yield from difflib.unified_diff(before, after, old_label, new_label, lineterm="")
        yield from self.lines
        yield "dry run: nothing was changed"
