from __future__ import annotations

import os
from pathlib import Path

import click

from mpsgen import paths
from mpsgen.cli import options
from mpsgen.emit import output
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load, select
from mpsgen.entries.model import Entry
from mpsgen.lowerings import Lowering


@click.command()
@options.ops
@options.defs
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder to write.  [default: generated, or generated/shader]",
)
@click.option("--check", is_flag=True, help="Write nothing; fail if a file is stale or orphaned.")
@options.lowering
def generate(
    ops: tuple[str, ...], defs: Path | None, out: Path | None, check: bool, lowering: Lowering
) -> None:
    """Write a kernel file for each op and each gradient.

    Only changed files are written. With no OP, files that mpsgen wrote for entries that are
    gone are removed. Files that it did not write are never touched.
    """
    catalogue = load(defs)
    entries = select(catalogue, ops)
    options.warn(entries)
    folder = out or Path("generated" if lowering == "graph" else "generated/shader")
    # Another catalogue must not empty the folder of the built-in one.
    is_home = folder.resolve() == paths.CATALOGUE.parent / "generated"
    is_built_in = not defs or defs.resolve() == paths.CATALOGUE
    changes = output.plan(
        folder, kernel_files(entries, lowering), whole=not ops and (is_built_in or not is_home)
    )
    kernels = changes.current + len(changes.stale)
    if is_home and is_built_in:
        _add_project_files(changes, catalogue, folder.resolve().parent)

    if not check:
        changes.apply()
    for path in changes.stale:
        click.echo(f"{'stale' if check else 'wrote'} {os.path.relpath(path) if is_home else path}")
    for path in changes.orphans:
        click.echo(f"{'orphaned' if check else 'removed'} {path}")
    if check and (changes.stale or changes.orphans):
        click.echo("run the same command without --check to bring them up to date")
        raise SystemExit(1)
    click.echo(
        f"{options.count(len(entries), 'op')}, {options.count(kernels, 'kernel')}: "
        f"{folder} is up to date"
    )


def _add_project_files(changes: output.Changes, catalogue: list[Entry], checkout: Path) -> None:
    from mpsgen.emit.project_files import ACCURACY_PAGE, project_files

    page = checkout / ACCURACY_PAGE
    for name, text in project_files(
        catalogue, page.read_text("utf-8") if page.exists() else ""
    ).items():
        changes.compare(checkout / name, text)
