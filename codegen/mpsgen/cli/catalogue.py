"""Looking at the catalogue, and adding to it."""

from __future__ import annotations

import fnmatch
import shlex
from collections.abc import Callable
from pathlib import Path

import click

from mpsgen import paths
from mpsgen.build.toolchain import require_packages
from mpsgen.catalogue.append import append_entry, op_names
from mpsgen.catalogue.loader import catalogue_paths, read_ops
from mpsgen.cli import options
from mpsgen.dtypes import short_dtypes
from mpsgen.emit import kernel as emit
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError, count, printable, quoted
from mpsgen.lowerings import Lowering
from mpsgen.lowerings.infix import graph_lines
from mpsgen.tables import table

_SCHEMA_LINE = "# yaml-language-server: $schema=schema.json\n"


@click.command(short_help="Start an entry for one of Paddle's kernels.")
@click.argument("op")
@click.option(
    "--defs",
    type=options.PATH,
    multiple=True,
    help="The file to add to, or a folder for a new OP.yaml.  [default: the checkout's op_defs]",
)
@click.option("--dry-run", is_flag=True, help="Print the entry, and write nothing.")
def new(op: str, defs: tuple[Path, ...], dry_run: bool) -> None:
    """Start an entry for one of Paddle's kernels; only the formula is left."""
    if len(defs) > 1:
        raise MpsgenError("an entry goes into one catalogue\n  help: give --defs once")
    require_packages()
    from mpsgen.workflows.scaffold import entry_text

    if op in op_names(paths.CATALOGUE) and (dry_run or defs):
        message = f"note: the built-in catalogue already has {quoted(op)}: see 'mpsgen show {op}'"
        click.echo(message, err=True)
    if dry_run:
        click.echo(entry_text(op), nl=False)
        return
    if not defs and paths.PACKAGE in paths.CATALOGUE.parents:
        raise MpsgenError(
            f"the built-in catalogue is not in a checkout\n"
            f"  help: mpsgen new {printable(op)} --defs my_ops.yaml"
        )
    [target] = catalogue_paths(defs)
    is_built_in = paths.CATALOGUE in (target.resolve(), target.resolve().parent)
    if op in op_names(paths.CATALOGUE if is_built_in else target):
        raise MpsgenError(
            f"the catalogue already has {quoted(op)}\n  help: 'mpsgen show {op}' says where"
        )
    entry = entry_text(op)
    file = target / f"{op}.yaml" if target.is_dir() else target
    line = append_entry(file, op, entry, _SCHEMA_LINE if is_built_in else "")
    own_defs = [] if is_built_in else ["--defs", str(target)]
    command = shlex.join(["mpsgen", "verify", op, *own_defs])
    click.echo(f"{entry}\nWrite the formula at {file}:{line}, then run: {command}")


@click.command("list")
@click.argument("pattern", default="")
@options.defs
@click.option("--missing", is_flag=True, help="List Paddle's kernels that the catalogue lacks.")
def list_ops(pattern: str, defs: tuple[Path, ...], missing: bool) -> None:
    """Print the catalogue. PATTERN is a part of a name, or has * and ? as in a shell."""

    def matches(name: str) -> bool:
        return pattern.lower() in name or fnmatch.fnmatchcase(name, pattern.lower())

    if missing:
        have = read_ops(defs).problems_of.keys()
        _list_missing(lambda name: matches(name) and name not in have)
        return
    entries = [entry for entry in load(defs) if matches(entry.name)]
    rows = [("op", "arguments", "dtypes", "gradient", "formula")]
    for entry in entries:
        op = entry.op
        *steps, result = emit.written_lines(entry.forward)[0]
        arguments = ", ".join([*entry.forward.tensors, *op.defaults])
        formula = ("... " if steps else "") + result.removeprefix("out = ")
        gradient = "yes" if entry.gradient else ""
        rows.append((op.name, arguments, short_dtypes(op.dtypes), gradient, formula))
    options.echo(table(rows))


def _list_missing(is_wanted: Callable[[str], bool]) -> None:
    require_packages()
    from mpsgen.workflows.paddle_kernels import PaddleKernel, kernel_names

    rows = []
    for kernel in map(PaddleKernel, filter(is_wanted, kernel_names())):
        if kernel.obstacle and kernel.is_dense and not kernel.is_distributed:
            rows.append((kernel.name, f"no entry can describe it: {kernel.obstacle}"))
        elif not kernel.obstacle and (declared := kernel.declaration):
            taken = (name for _, name in declared.inputs + declared.attributes)
            given = (name for _, name in declared.outputs)
            rows.append((kernel.name, f"({', '.join(taken)}) -> {', '.join(given)}"))
    rows.sort(key=lambda row: not row[1].startswith("("))
    options.echo(table([("kernel", "arguments"), *rows]))
    click.echo(
        f"\n{count(len(rows), 'kernel')}, without sparse and distributed ones. "
        "'mpsgen new' starts an entry for any whose\narguments are shown. "
        "That does not say that a formula can compute it: formulas have no loops."
    )


@click.command(short_help="Print an op's formula, graph and source, or a model's segments.")
@click.argument("op", required=False, shell_complete=options.complete_op)
@options.defs
@options.lowering
@options.model("Run an exported model once, and print its segments and what was fused.")
@options.shapes
def show(
    op: str | None,
    defs: tuple[Path, ...],
    lowering: Lowering,
    model: Path | None,
    shapes: list[tuple[int, ...]],
) -> None:
    """Print an op's formula, lowered graph, oldest macOS and source. OP may end in _grad."""
    if bool(op) == bool(model) or (shapes and not model):
        raise click.UsageError("give either an OP or --model; --shape goes only with --model")
    if op:
        _show_op(op, defs, lowering)
    elif model:
        require_packages()
        from mpsgen.workflows.model_segments import describe_segments

        options.echo(describe_segments(model, shapes, defs, lowering))


def _show_op(op: str, defs: tuple[Path, ...], lowering: Lowering) -> None:
    [entry] = load(defs, [op])
    kernel = next(each for each in entry.kernels if each.name == op)
    click.secho(f"{op}, from {entry.op.sources['op'].location}", bold=True)
    for paragraph in emit.written_lines(kernel):
        click.secho("\nformula", bold=True)
        options.echo(f"  {line}" for line in paragraph)
    for stage in emit.lowered_stages(kernel, lowering):
        for domain, formulas in stage.formulas.items():
            for formula in formulas:
                nodes = count(len(formula.operations()), "node")
                heading = f"{stage.title}, lowered to a {lowering} for {domain} dtypes: {nodes}"
                click.secho(f"\n{heading}", bold=True)
                options.echo(f"  {line}" for line in graph_lines(formula))
    for extern in emit.extern_kernels(kernel):
        click.secho(f"\n{extern.name.lstrip('_')}", bold=True)
        click.echo(f"  {extern.runs}")
    click.secho("\noldest macOS", bold=True)
    for dtype in kernel.dtypes:
        click.echo(f"  {dtype}: {emit.oldest_macos(kernel, dtype, lowering):g}")
    click.secho(f"\n{kernel.file_name}", bold=True)
    click.echo(emit.kernel_files([entry], lowering)[kernel.file_name], nl=False)
