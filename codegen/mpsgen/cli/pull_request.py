"""A folder with all that a pull request needs: the kernels, their test and a description."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpsgen import paths
from mpsgen.build import toolchain
from mpsgen.catalogue.loader import catalogue_paths
from mpsgen.cli import options
from mpsgen.emit import description, output
from mpsgen.emit.kernel import kernel_files
from mpsgen.emit.paddle_test import is_our_test, paddle_test_file
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.entries.narrowing import Narrowing
from mpsgen.errors import MpsgenError, count, printable
from mpsgen.files import write_text

if TYPE_CHECKING:
    from mpsgen.verify.session import Report

_DEFAULT_DTYPES = ("float32",)


@click.command("pull-request", short_help="Write verified kernels, their test and a description.")
@options.ops
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder to write, in the layout of a Paddle checkout.",
)
@options.defs
@options.dtypes
@click.option("--grad", is_flag=True, help="Add the gradient kernels.")
@click.option("--check", is_flag=True, help="Write and run nothing; fail if the folder is stale.")
def pull_request(
    ops: tuple[str, ...],
    out: Path,
    defs: tuple[Path, ...],
    dtypes: tuple[str, ...],
    grad: bool,
    check: bool,
) -> None:
    """Write self-contained kernels and their test, verify them, and describe the result.

    The kernels are forward and float32, unless --grad or --dtype says otherwise. If one fails,
    the folder is left with no PULL_REQUEST.md, and the exit status is 1.
    """
    if not ops:
        raise click.UsageError("name the ops of the pull request, or a list of them as @FILE")
    entries = _entries(defs, ops, Narrowing(dtypes or _DEFAULT_DTYPES, no_grad=not grad))
    options.warn(entries)
    changes = _plan(out, entries, defs)
    command = _command(entries, defs, dtypes, grad)
    page = out / description.FILE
    if check:
        _check(changes, page, entries, command)
        return

    from mpsgen.verify import session
    from mpsgen.verify.report import text

    toolchain.require_packages()
    # However this run ends, an earlier description must not be left beside its files.
    page.unlink(missing_ok=True)
    changes.apply()
    options.echo(f"removed {path}" for path in changes.orphans)
    report = session.verify(entries, session.Request(defs=defs, kernels=out))
    options.echo(text.lines(report))
    if unproven := [result.op for result in report.results if result.status != "pass"]:
        click.echo(f"\nwrote no {description.FILE}: {', '.join(unproven)} did not pass")
        raise SystemExit(1)
    write_text(page, description.text(entries, command, _outcome(report)))
    kernels = count(sum(len(entry.kernels) for entry in entries), "kernel")
    click.echo(f"\nwrote {kernels}, their test and {page}")


def _entries(defs: Sequence[Path], ops: Sequence[str], narrowing: Narrowing) -> list[Entry]:
    entries = load(defs, ops)
    if fused := [entry.name for entry in entries if entry.op.is_fused]:
        raise MpsgenError(
            f"Paddle has no op that would call a kernel for {', '.join(fused)}\n"
            "  help: leave it out of the pull request"
        )
    gradients = [e.gradient.name for e in entries if e.gradient and e.gradient.name in ops]
    if gradients and narrowing.no_grad:
        raise MpsgenError(f"{gradients[0]} is a gradient kernel\n  help: add --grad")
    return narrowing.applied_to(entries, are_named=True)


def _plan(out: Path, entries: Sequence[Entry], defs: Sequence[Path]) -> output.Changes:
    """Removes the kernels that an earlier run wrote, and that this one does not ask for."""
    if (out / "CMakeLists.txt").exists() and (out / "paddle/phi").is_dir():
        raise MpsgenError(
            f"{printable(str(out))} is a Paddle checkout\n"
            "  help: choose another folder with --out; 'mpsgen install' writes into a checkout"
        )
    test = out / paths.SECOND_TEST_FILE
    _require_ours(test, is_our_test, "mpsgen did not write")
    _require_ours(out / description.FILE, description.is_unedited, "you wrote or edited")
    changes = output.plan(
        out / paths.KERNEL_FOLDER,
        entries,
        kernel_files(entries, "graph", standalone=True),
        whole_of=catalogue_paths(defs),
        with_support=False,
    )
    changes.compare(test, paddle_test_file(entries))
    return changes


def _require_ours(path: Path, is_ours: Callable[[bytes], bool], cause: str) -> None:
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file() or not is_ours(path.read_bytes()):
        raise MpsgenError(
            f"{cause} {printable(str(path))}, so it will not be replaced\n"
            "  help: move or delete it, or choose another folder with --out"
        )


def _command(
    entries: Sequence[Entry], defs: Sequence[Path], dtypes: Sequence[str], grad: bool
) -> list[str]:
    """The shell words that repeat this run. They hold no path of the author's machine."""
    words = ["mpsgen pull-request", *sorted(entry.name for entry in entries)]
    for path in defs:
        name = Path(os.path.abspath(path)).name
        words.append(f"--defs {shlex.quote(printable(name))}")
    words += [f"--dtype {dtype}" for dtype in dtypes]
    if grad:
        words.append("--grad")
    return [*words, "--out pr"]


def _outcome(report: Report) -> description.Outcome:
    from mpsgen.verify.report import text

    return description.Outcome(
        place=report.ran_on,
        system=report.versions["system"],
        without_reference=[
            each.op for each in report.results if text.best_reference(each) == "nothing"
        ],
        gaps=[f"{op}: {gap}" for op, gap in text.gaps(report)],
    )


def _check(
    changes: output.Changes, page: Path, entries: Sequence[Entry], command: Sequence[str]
) -> None:
    stale = list(changes.stale)
    written = page.read_text("utf-8", "replace") if page.exists() else ""
    current = description.text(entries, command, description.Outcome())
    if description.without_outcome(written) != description.without_outcome(current):
        stale.append(page)
    options.fail_if_stale(stale, changes.orphans)
    click.echo(f"{page.parent} is up to date")
