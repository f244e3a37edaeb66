from __future__ import annotations

import os
from pathlib import Path

import click

from mpsgen import paths
from mpsgen.catalogue.loader import catalogue_paths
from mpsgen.cli import options
from mpsgen.emit import metal_sources, output
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.entries.narrowing import Narrowing
from mpsgen.errors import MpsgenError, count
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
@options.dtypes
@options.no_grad
@options.standalone
def generate(
    ops: tuple[str, ...],
    defs: tuple[Path, ...],
    out: Path | None,
    check: bool,
    lowering: Lowering,
    dtypes: tuple[str, ...],
    no_grad: bool,
    standalone: bool,
) -> None:
    """Write a kernel file for each op and each gradient.

    Only changed files are written. With no OP, files that mpsgen wrote for entries that are
    gone from this catalogue are removed. Files that it did not write, and those of another
    catalogue, are never touched.

    With --dtype or --no-grad, the support headers that the kernels use are written too.
    """
    narrowing = Narrowing(dtypes, no_grad)
    entries = narrowing.applied_to(load(defs, ops), are_named=bool(ops))
    options.warn(entries)
    folder = out or Path("generated" if lowering == "graph" else "generated/shader")
    is_home = folder.resolve() == paths.CATALOGUE.parent / "generated"
    if is_home and (narrowing or standalone):
        raise MpsgenError(
            f"{folder} holds the whole kernels of mpsgen's own checkout\n"
            "  help: choose another folder with --out"
        )
    catalogues = catalogue_paths(defs)
    kernels = kernel_files(entries, lowering, standalone=standalone)
    changes = output.plan(
        folder, entries, kernels, whole_of=() if ops else catalogues, with_support=bool(narrowing)
    )
    if is_home and [path.resolve() for path in catalogues] == [paths.CATALOGUE]:
        _add_project_files(changes, load() if ops else entries, folder.resolve().parent)
    stale = [os.path.relpath(path) if is_home else path for path in changes.stale]
    if check:
        options.fail_if_stale(stale, changes.orphans)
    else:
        changes.apply()
        options.echo(f"wrote {path}" for path in stale)
        options.echo(f"removed {path}" for path in changes.orphans)
    totals = f"{count(len(entries), 'op')}, {count(len(kernels), 'kernel')}"
    click.echo(f"{totals}: {folder} is up to date")


def _add_project_files(changes: output.Changes, catalogue: list[Entry], checkout: Path) -> None:
    from mpsgen.emit.project_files import ERRORS_PAGE, project_files

    page = checkout / ERRORS_PAGE
    errors = page.read_text("utf-8") if page.exists() else ""
    for name, text in project_files(catalogue, errors).items():
        changes.compare(checkout / name, text)
    for header, text in metal_sources.embedded_headers().items():
        changes.compare(header, text)
