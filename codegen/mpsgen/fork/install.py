"""Putting the kernels into a checkout, and taking them out again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mpsgen import paths
from mpsgen.catalogue.loader import BUILT_IN
from mpsgen.emit.ownership import require_no_clash
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, printable
from mpsgen.files import locked, same_text
from mpsgen.fork import checkout, record, transaction
from mpsgen.fork.plan import Plan, recover
from mpsgen.fork.record import RECORD, Record, fingerprint
from mpsgen.fork.signatures import Signatures
from mpsgen.fork.transaction import contents
from mpsgen.fork.wanted import Order, Wanted


class Installed(NamedTuple):
    # Those that fit the checkout.
    entries: list[Entry]
    lines: list[str]


def install(root: Path, order: Order, *, force: bool, dry_run: bool) -> Installed:
    asked = order.entries()
    checkout.require_mps_backend(root)
    signatures = Signatures(root)
    fit = signatures.fit(asked, are_named=bool(order.ops))
    entries = fit.entries
    with locked(root):
        plan = Plan(root, lines=recover(root, dry_run))
        past = record.read(root / RECORD)
        recorded = past.encode()
        if not force:
            remedy = "--force replaces what is listed; or name other ops"
            require_no_clash(entries, _installed_from(root, past), remedy)
        chosen = Wanted(root, order, signatures, fit, past)
        wanted: dict[str, bytes | None] = dict(chosen.files)
        notes = _displace(root, wanted, entries)
        for name in sorted(chosen.regenerated.keys() - wanted.keys()):
            wanted[name] = chosen.regenerated[name]
            notes[name] = "generated again for this version"
        redirected = {name: new for name, new in chosen.redirected.items() if name not in wanted}
        for name, text in redirected.items():
            notes[name] = "it is to include a copy of its old headers"
            if name in past.files and _is_foreign(root, name, text, past):
                # The user's edit stays in the file, so the record must not call it ours.
                plan.changes[name] = text
                plan.say("updated", name, notes[name])
            else:
                wanted[name] = text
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
        for name in past.files.keys() & chosen.catalogues.keys():
            past.files[name] = replace(past.files[name], catalogue=chosen.catalogues[name])
        _take_back_outdated(plan, past, chosen)
        plan.lines += fit.lines
        if redirected:
            plan.lines.append(
                f"note: {len(redirected)} kernel files keep the headers of an earlier version, and "
                "so lack later fixes; install their ops again to bring them up to date"
            )
        _warn_of_misfits(plan, past, signatures, redirected)
        if dry_run:
            return Installed(entries, [*plan.diff(), *plan.lines, "dry run: nothing was changed"])
        if not plan.changes and past.encode() == recorded:
            return Installed(entries, [*plan.lines, "nothing to change"])
        past.folders += transaction.new_folders(root, plan.changes)
        transaction.commit(root, plan.changes | {RECORD: past.encode()}, plan.modes, past.folders)
        reminder = "run cmake again before you build: it lists the kernel files only then"
        return Installed(entries, [*plan.lines, reminder])


def _warn_of_misfits(
    plan: Plan, past: Record, signatures: Signatures, redirected: Container[str]
) -> None:
    """The checkout's headers may have changed under a kernel that this run does not touch."""
    for name in past.files:
        if not name.endswith(".mm") or (name in plan.changes and name not in redirected):
            continue
        if not signatures.would_compile(contents(plan.root, name) or b""):
            plan.lines.append(
                f"warning: {printable(name)}, from an earlier install, no longer fits the "
                "checkout's headers and will not compile; install its op again, or remove it"
            )


def _installed_from(root: Path, past: Record) -> dict[str, Path]:
    """By file name, the catalogue of each installed kernel that is still there."""
    return {
        Path(name).name: paths.CATALOGUE
        if each.catalogue == BUILT_IN
        else (root.resolve() / each.catalogue).resolve()
        for name, each in past.files.items()
        if each.catalogue and (root / name).exists()
    }


def _is_foreign(root: Path, name: str, new: bytes | None, past: Record) -> bool:
    old = contents(root, name)
    if old is None or same_text(old, new):
        return False
    return name not in past.files or not past.files[name].is_as_installed(old)


def _take_back_outdated(plan: Plan, past: Record, chosen: Wanted) -> None:
    for name in (name for name in chosen.outdated if name not in plan.changes):
        if plan.take_back(name, past.files[name]):
            del past.files[name]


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
    plan: Plan, past: Record, name: str, new: bytes | None, note: str, *, is_foreign: bool
) -> None:
    old = contents(plan.root, name)
    if same_text(old, new):
        plan.say("left", name)
        return
    # A file with no trace of ours is no edit of it, but a newer original.
    if name not in past.files or (is_foreign and b"mpsgen" not in (old or b"")):
        past.files[name] = transaction.snapshot(plan.root, name, new)
    elif is_foreign and old is not None:
        kept = f"your edit is kept as {plan.set_aside(name, 'mpsgen-edited', old)}"
        note = f"{note}; {kept}" if note else kept
    past.files[name] = replace(past.files[name], installed=fingerprint(new))
    plan.changes[name] = new
    plan.say("added" if old is None else "removed" if new is None else "replaced", name, note)


def undo(root: Path, *, dry_run: bool) -> list[str]:
    with locked(root):
        plan = Plan(root, lines=recover(root, dry_run))
        if not (root / RECORD).exists():
            return [*plan.lines, f"nothing is installed in {root}"]
        past = record.read(root / RECORD)
        for name, each in past.files.items():
            plan.take_back(name, each)
        if dry_run:
            return [*plan.diff(), *plan.lines, "dry run: nothing was changed"]
        transaction.commit(root, plan.changes | {RECORD: None}, plan.modes, past.folders)
        return plan.lines
