"""Putting the kernels into a checkout, and taking them out again."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mpsgen import paths
from mpsgen.emit.kernel import kernel_files
from mpsgen.emit.paddle_test import paddle_test_file
from mpsgen.entries.compile import select
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, printable
from mpsgen.fork import checkout, record, transaction
from mpsgen.fork.record import RECORD, Record, fingerprint
from mpsgen.fork.transaction import contents
from mpsgen.lowerings import Lowering


@dataclass
class _Plan:
    root: Path
    changes: dict[str, bytes | None] = field(default_factory=dict)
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


def installable(catalogue: list[Entry], ops: Sequence[str]) -> list[Entry]:
    """Paddle has no op that could call a fused kernel, so those stay out."""
    chosen = select(catalogue, ops)
    entries = [entry for entry in chosen if not entry.op.is_fused]
    if not entries or (ops and len(entries) < len(chosen)):
        fused = ", ".join(entry.name for entry in chosen if entry.op.is_fused)
        raise MpsgenError(
            f"Paddle has no op that would call a kernel for {fused}\n"
            "  help: use it as active.ops.<name>"
        )
    return entries


def _recover(root: Path, dry_run: bool) -> list[str]:
    was_interrupted = transaction.is_interrupted(root)
    if was_interrupted and dry_run:
        raise MpsgenError(
            f"an earlier run in {root} was cut off\n"
            "  help: run without --dry-run, which takes it back first"
        )
    if not dry_run:
        transaction.roll_back(root)
    return ["took back a run that was cut off"] * was_interrupted


def _wanted_files(
    catalogue: list[Entry], entries: list[Entry], lowering: Lowering, past: Record
) -> dict[str, bytes | None]:
    wanted: dict[str, bytes | None] = {
        f"{paths.KERNEL_FOLDER}/{name}": text.encode()
        for name, text in kernel_files(entries, lowering).items()
    }
    for header in sorted((paths.PADDLE_PATCH / paths.KERNEL_FOLDER).rglob("*.h")):
        wanted[header.relative_to(paths.PADDLE_PATCH).as_posix()] = header.read_bytes()
    present = {*wanted, *(name for name, each in past.files.items() if each.installed)}
    tested = [e for e in catalogue if f"{paths.KERNEL_FOLDER}/{e.forward.file_name}" in present]
    return wanted | {paths.TEST_FILE: paddle_test_file(tested).encode()}


def install(
    root: Path,
    catalogue: list[Entry],
    ops: Sequence[str],
    lowering: Lowering,
    *,
    force: bool,
    dry_run: bool,
) -> list[str]:
    checkout.require_mps_backend(root)
    entries = installable(catalogue, ops)
    with transaction.locked(root):
        plan = _Plan(root, lines=_recover(root, dry_run))
        past = record.read(root / RECORD)
        wanted = _wanted_files(catalogue, entries, lowering, past)
        notes = _displace(root, wanted, entries)
        foreign = [name for name, new in wanted.items() if _is_foreign(root, name, new, past)]
        if foreign and not force:
            listed = "".join(
                f"\n  {printable(name)}" + f" ({notes[name]})" * bool(notes[name])
                for name in foreign
            )
            raise MpsgenError(
                f"these files are in the way, and mpsgen did not write them as they are:{listed}\n"
                "  help: --force replaces them, and --undo brings them back; or name other ops"
            )
        for name, new in wanted.items():
            _plan_file(plan, past, name, new, notes[name], is_foreign=name in foreign)
        for header in dict.fromkeys(
            k.header for entry in entries for k in entry.kernels if k.header
        ):
            if not (root / "paddle/phi/kernels" / header).exists():
                plan.lines.append(f"warning: the checkout has no {header}, which a kernel includes")
        if dry_run:
            return [*plan.diff(), *plan.lines, "dry run: nothing was changed"]
        if not plan.changes:
            return [*plan.lines, "nothing to change"]
        past.folders += transaction.new_folders(root, plan.changes)
        transaction.commit(root, plan.changes | {RECORD: past.encode()})
        return [
            *plan.lines,
            "run cmake again before you build: it lists the kernel files only then",
        ]


def _is_foreign(root: Path, name: str, new: bytes | None, past: Record) -> bool:
    old = contents(root, name)
    return old not in (None, new) and (
        name not in past.files or past.files[name].installed != fingerprint(old)
    )


def _displace(
    root: Path, wanted: dict[str, bytes | None], entries: list[Entry]
) -> defaultdict[str, str]:
    """Mark for removal other files that register our kernels. Returns notes on what each had."""
    ours = {kernel.name: set(kernel.dtypes) for entry in entries for kernel in entry.kernels}
    notes: defaultdict[str, str] = defaultdict(str)
    for name, kernels in checkout.registered(root).items():
        shared = sorted(kernels.keys() & ours.keys())
        if not shared and name not in wanted:
            continue
        if stranded := sorted(kernels.keys() - ours.keys()):
            raise MpsgenError(
                f"{printable(name)} is in the way of {', '.join(shared) or 'a generated file'}, "
                f"but it also registers {', '.join(stranded)}\n"
                "  help: install those ops too, or move their code to another file"
            )
        parts = [] if name in wanted and len(shared) < 2 else [f"it registers {', '.join(shared)}"]
        for kernel in shared:
            if lost := sorted(kernels[kernel] - ours[kernel]):
                parts.append(f"{kernel} loses {', '.join(lost)}")
        notes[name] = "; ".join(parts)
        wanted.setdefault(name, None)
    return notes


def _plan_file(
    plan: _Plan, past: Record, name: str, new: bytes | None, note: str, *, is_foreign: bool
) -> None:
    old = contents(plan.root, name)
    if old == new:
        plan.say("left", name)
        return
    if name not in past.files:
        past.files[name] = transaction.snapshot(plan.root, name, new)
    elif is_foreign and old is not None:
        note = "; ".join(
            filter(
                None, (note, f"your edit is kept as {plan.set_aside(name, 'mpsgen-edited', old)}")
            )
        )
    past.files[name] = replace(past.files[name], installed=fingerprint(new))
    plan.changes[name] = new
    plan.say("added" if old is None else "removed" if new is None else "replaced", name, note)


def undo(root: Path, *, dry_run: bool) -> list[str]:
    with transaction.locked(root):
        plan = _Plan(root, lines=_recover(root, dry_run))
        if not (root / RECORD).exists():
            return [*plan.lines, f"nothing is installed in {root}"]
        past = record.read(root / RECORD)
        for name, each in past.files.items():
            now = contents(root, name)
            if now in (None, each.original) or fingerprint(now) == each.installed:
                plan.changes[name] = each.original
                plan.say("removed" if each.original is None else "restored", name)
                continue
            notes = ["you edited it"]
            if each.original is not None:
                notes.append(
                    f"the original is {plan.set_aside(name, 'mpsgen-original', each.original)}"
                )
            if paths.SUPPORT_HEADER.encode() in (now or b""):
                notes.append(f"it will not build without {paths.SUPPORT_HEADER}")
            plan.say("left", name, "; ".join(notes))
        if dry_run:
            return [*plan.diff(), *plan.lines, "dry run: nothing was changed"]
        modes = {name: each.mode for name, each in past.files.items()}
        transaction.commit(root, plan.changes | {RECORD: None}, modes, past.folders)
        return plan.lines
