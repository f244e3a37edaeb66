"""Putting the kernels into a checkout, and taking them out again."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mpsgen import paths
from mpsgen.catalogue.loader import BUILT_IN
from mpsgen.emit.ownership import require_no_clash
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, printable
from mpsgen.files import locked
from mpsgen.fork import checkout, transaction
from mpsgen.fork.plan import Plan, with_note
from mpsgen.fork.record import RECORD
from mpsgen.fork.signatures import Signatures
from mpsgen.fork.wanted import Selection, Wanted


class Installed(NamedTuple):
    # Those that fit the checkout.
    entries: list[Entry]
    lines: list[str]


def install(root: Path, selection: Selection, *, force: bool, dry_run: bool) -> Installed:
    asked = selection.entries()
    checkout.require_mps_backend(root)
    signatures = Signatures(root)
    fit = signatures.fit(asked, are_named=bool(selection.ops))
    with locked(root):
        plan = Plan(root, dry_run=dry_run)
        record = plan.record
        record_before = record.encode()
        if not force:
            remedy = "--force replaces what is listed; or name other ops"
            require_no_clash(fit.entries, _installed_from(plan), remedy)
        wanted = Wanted(root, selection, signatures, fit, record)
        redirected = _plan_files(plan, wanted, fit.entries, force=force)
        plan.lines += fit.lines
        if redirected:
            plan.lines.append(
                f"note: {len(redirected)} kernel files keep the headers of an earlier version, and "
                "so lack later fixes; install their ops again to bring them up to date"
            )
        # The checkout's headers may have changed under a kernel that this run does not generate.
        for name in record.files:
            is_earlier = name.endswith(".mm") and (name not in plan.changes or name in redirected)
            if is_earlier and not signatures.would_compile(transaction.contents(root, name) or b""):
                plan.lines.append(
                    f"warning: {printable(name)}, from an earlier install, no longer fits the "
                    "checkout's headers and will not compile; install its op again, or remove it"
                )
        if dry_run:
            return Installed(fit.entries, list(plan.dry_run_lines()))
        if not plan.changes and record.encode() == record_before:
            return Installed(fit.entries, [*plan.lines, "nothing to change"])
        record.folders += transaction.new_folders(root, plan.changes)
        plan.commit(record.encode())
        reminder = "run cmake again before you build: it lists the kernel files only then"
        return Installed(fit.entries, [*plan.lines, reminder])


def _plan_files(plan: Plan, wanted: Wanted, entries: list[Entry], *, force: bool) -> list[str]:
    """Returns the kernel files that are to include a copy of their old headers."""
    recorded = plan.record.files
    files: dict[str, bytes | None] = dict(wanted.files)
    notes = _displace(plan.root, files, entries)
    for name in sorted(wanted.regenerated.keys() - files.keys()):
        files[name] = wanted.regenerated[name]
        notes[name] = "generated again for this version"
    redirected = sorted(wanted.redirected.keys() - files.keys())
    for name in redirected:
        notes[name] = "it is to include a copy of its old headers"
        if name in recorded and plan.is_foreign(name, wanted.redirected[name]):
            # The user's edit stays in the file, so the record must not call it ours.
            plan.changes[name] = wanted.redirected[name]
            plan.say("updated", name, notes[name])
        else:
            files[name] = wanted.redirected[name]
    foreign = [name for name, new in files.items() if plan.is_foreign(name, new)]
    if foreign and not force:
        listed = "".join(f"\n  {with_note(name, notes[name])}" for name in foreign)
        raise MpsgenError(
            f"these files are in the way, and mpsgen did not write them as they are:{listed}\n"
            "  help: --force replaces them, and --undo brings them back; or name other ops"
        )
    for name, new in files.items():
        plan.write(name, new, notes[name])
    for name in recorded.keys() & wanted.catalogues.keys():
        recorded[name] = replace(recorded[name], catalogue=wanted.catalogues[name])
    for name in wanted.outdated:
        if name not in plan.changes:
            plan.restore(name)
    return redirected


def _installed_from(plan: Plan) -> dict[str, Path]:
    """By file name, the catalogue of each installed kernel that is still there."""
    return {
        Path(name).name: paths.CATALOGUE
        if each.catalogue == BUILT_IN
        else (plan.root.resolve() / each.catalogue).resolve()
        for name, each in plan.record.files.items()
        if each.catalogue and (plan.root / name).exists()
    }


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
        if others := sorted(kernels.keys() - ours.keys()):
            raise MpsgenError(
                f"{printable(name)} is in the way of {', '.join(shared) or 'a generated file'}, "
                f"but it also registers {', '.join(others)}\n"
                "  help: install those ops too, or move their code to another file"
            )
        parts = [] if name in wanted and len(shared) < 2 else [f"it registers {', '.join(shared)}"]
        for kernel in shared:
            if lost := sorted(kernels[kernel] - ours[kernel]):
                parts.append(f"{kernel} loses {', '.join(lost)}")
        notes[name] = "; ".join(parts)
        wanted.setdefault(name, None)
    return notes


def undo(root: Path, *, dry_run: bool) -> list[str]:
    with locked(root):
        plan = Plan(root, dry_run=dry_run)
        if not (root / RECORD).exists():
            return [*plan.lines, f"nothing is installed in {root}"]
        for name in list(plan.record.files):
            plan.restore(name)
        if dry_run:
            return list(plan.dry_run_lines())
        plan.commit(None)
        return plan.lines
