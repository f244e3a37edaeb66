"""Taking the kernels into a Paddle checkout."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

import click

from mpsgen.cli import options
from mpsgen.cli.reports import ReportFiles
from mpsgen.cli.verify import finish
from mpsgen.entries.narrowing import Narrowing
from mpsgen.errors import MpsgenError
from mpsgen.fork.wanted import Order
from mpsgen.lowerings import Lowering

paddle_dir = click.argument(
    "paddle_dir", type=click.Path(path_type=Path, exists=True, file_okay=False)
)
force = click.option(
    "--force",
    is_flag=True,
    help="Replace files that mpsgen did not write. --undo brings them back.",
)


@click.command(short_help="Put the kernels into a Paddle checkout.")
@paddle_dir
@options.ops
@options.defs
@options.lowering
@options.dtypes
@options.no_grad
@options.standalone
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@force
@click.option("--undo", is_flag=True, help="Restore the checkout, but keep your later edits.")
def install(
    paddle_dir: Path,
    ops: tuple[str, ...],
    defs: tuple[Path, ...],
    lowering: Lowering,
    dtypes: tuple[str, ...],
    no_grad: bool,
    standalone: bool,
    dry_run: bool,
    force: bool,
    undo: bool,
) -> None:
    """Put the kernels, the support headers that they use and a test into a Paddle checkout."""
    from mpsgen.fork import install as installer

    if undo and ops:
        raise MpsgenError("--undo takes back every installed op\n  help: leave out the names")
    if undo:
        options.echo(installer.undo(paddle_dir, dry_run=dry_run))
    else:
        order = Order(defs, ops, lowering, Narrowing(dtypes, no_grad), standalone)
        options.echo(installer.install(paddle_dir, order, force=force, dry_run=dry_run).lines)


@click.command("build-and-verify", short_help="On a Mac: install, build Paddle, and verify.")
@paddle_dir
@options.ops
@options.defs
@options.lowering
@options.dtypes
@options.no_grad
@options.standalone
@click.option("--dry-run", is_flag=True, help="Print the steps, on any machine, and run none.")
@force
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
    ops: tuple[str, ...],
    defs: tuple[Path, ...],
    lowering: Lowering,
    dtypes: tuple[str, ...],
    no_grad: bool,
    standalone: bool,
    dry_run: bool,
    force: bool,
    jobs: int | None,
    flags: tuple[str, ...],
    json_file: Path | None,
    report_file: Path | None,
) -> None:
    """On a Mac: install, build Paddle with WITH_MPS=ON, and verify on its mps device.

    The build, its log and its Python environment are in PADDLE_DIR/build. Run the same command
    again to resume; nothing there is deleted.
    """
    from mpsgen.fork import build, checkout, gradient_sum, machine
    from mpsgen.fork import install as installer
    from mpsgen.verify.session import Request, verify

    reports = ReportFiles((json_file, report_file), defs, [paddle_dir])
    if not dry_run:
        machine.check_machine()
    order = Order(defs, ops, lowering, Narrowing(dtypes, no_grad), standalone)
    # A wrong name or entry is an error in a dry run too.
    order.entries()
    cmake_flags = [flag if flag.startswith("-") else f"-D{flag}" for flag in flags]
    plan = build.Build(paddle_dir.resolve(), jobs or os.cpu_count() or 1, cmake_flags)
    shared = [*ops, *(word for path in defs for word in ("--defs", str(path)))]
    shared += ["--lowering", lowering, *order.narrowing.options]
    flags_of_install = [*["--standalone"] * standalone, *["--force"] * force]
    if dry_run:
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
    installed = installer.install(paddle_dir, order, force=force, dry_run=False)
    options.echo(installed.lines)
    try:
        plan.run(click.echo)
    except build.BuildFailed as failure:
        click.echo(str(failure), err=True)
        raise SystemExit(1) from None
    request = Request(defs, lowering, fork_python=plan.python, dtypes=dtypes, no_grad=no_grad)
    report = verify(installed.entries, request)
    try:
        finish(report, reports, json_file, report_file)
    finally:
        # It tells of the fork and not of the kernels, so it has no part in the exit status.
        click.echo(gradient_sum.try_gradient_sum(plan.python))
