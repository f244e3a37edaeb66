"""Taking the kernels into a Paddle checkout."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mpsgen.cli import options
from mpsgen.cli.reports import ReportFiles
from mpsgen.cli.verify import finish
from mpsgen.errors import MpsgenError
from mpsgen.fork import install as installer
from mpsgen.fork.wanted import Selection


def _checkout_and_selection(command: Callable[..., None]) -> Callable[..., None]:
    """Adds PADDLE_DIR, and an argument or option for each field of a `Selection`."""
    folder = click.Path(path_type=Path, exists=True, file_okay=False)
    checkout = click.argument("paddle_dir", type=folder)
    narrowing = (options.dtypes, options.no_grad, options.standalone)
    for decorator in reversed((checkout, options.ops, options.defs, options.lowering, *narrowing)):
        command = decorator(command)
    return command


_force = click.option(
    "--force",
    is_flag=True,
    help="Replace files that mpsgen did not write. --undo brings them back.",
)


@click.command(short_help="Put the kernels into a Paddle checkout.")
@_checkout_and_selection
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@_force
@click.option("--undo", is_flag=True, help="Restore the checkout, but keep your later edits.")
def install(paddle_dir: Path, dry_run: bool, force: bool, undo: bool, **fields: Any) -> None:
    """Put the kernels, the support headers that they use and a test into a Paddle checkout."""
    selection = Selection(**fields)
    if undo and selection.ops:
        raise MpsgenError("--undo takes back every installed op\n  help: leave out the names")
    if undo:
        options.echo(installer.undo(paddle_dir, dry_run=dry_run))
    else:
        options.echo(installer.install(paddle_dir, selection, force=force, dry_run=dry_run).lines)


@click.command("build-and-verify", short_help="On a Mac: install, build Paddle, and verify.")
@_checkout_and_selection
@click.option("--dry-run", is_flag=True, help="Print the steps, on any machine, and run none.")
@_force
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1),
    help="Compile this many files at once.  [default: all cores]",
)
@click.option(
    "--cmake-flag",
    "-D",
    "flags",
    multiple=True,
    metavar="NAME=VALUE",
    help="Pass a definition, or any flag that starts with a dash, to CMake.",
)
@options.json_file
@options.report_file
def build_and_verify(
    paddle_dir: Path,
    dry_run: bool,
    force: bool,
    jobs: int | None,
    flags: tuple[str, ...],
    json_file: Path | None,
    report_file: Path | None,
    **fields: Any,
) -> None:
    """On a Mac: install, build Paddle with WITH_MPS=ON, and verify on its mps device.

    The build, its log and its Python environment are in PADDLE_DIR/build. Run the same command
    again to resume; nothing there is deleted.
    """
    from mpsgen.fork import build, checkout, gradient_sum, machine
    from mpsgen.verify.session import Request, verify

    selection = Selection(**fields)
    reports = ReportFiles((json_file, report_file), selection.defs, [paddle_dir])
    if not dry_run:
        machine.check_machine()
    # A wrong name or entry is an error in a dry run too.
    selection.entries()
    cmake_flags = [flag if flag.startswith("-") else f"-D{flag}" for flag in flags]
    plan = build.Build(paddle_dir.resolve(), jobs or os.cpu_count() or 1, cmake_flags)
    if dry_run:
        defs = (word for path in fields["defs"] for word in ("--defs", str(path)))
        shared = [*selection.ops, *defs]
        shared += ["--lowering", selection.lowering, *selection.narrowing.options]
        switches = {"--standalone": selection.standalone, "--force": force}
        flags_of_install = [flag for flag, is_on in switches.items() if is_on]
        steps = [
            "check this machine, as 'mpsgen doctor' does",
            shlex.join(["mpsgen", "install", str(paddle_dir), *shared, *flags_of_install]),
            *plan.describe(),
            shlex.join(["mpsgen", "verify", *shared, "--fork-python", str(plan.python)]),
            "try summing the gradients of a tensor that is used twice",
        ]
        options.echo(f"{number}. {step}" for number, step in enumerate(steps, 1))
        return
    checkout.require_buildable(paddle_dir)
    plan.require_python_paths()
    installed = installer.install(paddle_dir, selection, force=force, dry_run=False)
    options.echo(installed.lines)
    try:
        plan.run(click.echo)
    except build.BuildFailed as failure:
        click.echo(str(failure), err=True)
        raise SystemExit(1) from None
    request = {name: fields[name] for name in ("defs", "lowering", "dtypes", "no_grad")}
    report = verify(installed.entries, Request(**request, fork_python=plan.python))
    try:
        finish(report, reports, json_file, report_file)
    finally:
        # This tests the fork and not the kernels, so it does not change the exit status.
        click.echo(gradient_sum.try_gradient_sum(plan.python))
