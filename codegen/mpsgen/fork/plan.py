"""What is to change in a checkout, and the lines that report it."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mpsgen.emit.support import INCLUDE
from mpsgen.errors import MpsgenError, printable
from mpsgen.files import same_text
from mpsgen.fork import transaction
from mpsgen.fork.record import Replaced
from mpsgen.fork.transaction import contents


@dataclass
class Plan:
    root: Path
    changes: dict[str, bytes | None] = field(default_factory=dict)
    modes: dict[str, int | None] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)

    def say(self, verb: str, name: str, note: str = "") -> None:
        self.lines.append(f"{verb:<9} {printable(name)}" + f" ({note})" * bool(note))

    def set_aside(self, name: str, suffix: str, data: bytes) -> str:
        """Keep a version of a file under a name that CMake's glob does not match."""
        aside = f"{name}.{suffix}"
        while contents(self.root, aside) not in (None, data):
            aside += "~"
        self.changes[aside] = data
        return Path(aside).name

    def take_back(self, name: str, past: Replaced) -> bool:
        """Give a file its original again. False if the user has edited it, and it stays."""
        now = contents(self.root, name)
        if now is None or same_text(now, past.original) or past.is_as_installed(now):
            self.changes[name] = past.original
            self.modes[name] = past.mode
            self.say("removed" if past.original is None else "restored", name)
            return True
        notes = ["you edited it"]
        if past.original is not None:
            notes.append(
                f"the original is {self.set_aside(name, 'mpsgen-original', past.original)}"
            )
        if INCLUDE.search(now.decode(errors="replace")):
            notes.append("it will not build without mpsgen's headers")
        self.say("left", name, "; ".join(notes))
        return False

    def diff(self) -> Iterator[str]:
        for name, new in self.changes.items():
            old = contents(self.root, name)
            before, after = (
                (data or b"").decode(errors="replace").splitlines() for data in (old, new)
            )
            labels = (
                "/dev/null" if old is None else f"a/{name}",
                "/dev/null" if new is None else f"b/{name}",
            )
            yield from difflib.unified_diff(before, after, *labels, lineterm="")


def recover(root: Path, dry_run: bool) -> list[str]:
    was_interrupted = transaction.is_interrupted(root)
    if was_interrupted and dry_run:
        raise MpsgenError(
            f"an earlier run in {root} was cut off\n"
            "  help: run without --dry-run, which takes it back first"
        )
    if not dry_run:
        transaction.roll_back(root)
    return ["took back a run that was cut off"] * was_interrupted
