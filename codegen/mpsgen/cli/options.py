"""What several commands share."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from mpsgen.catalogue.loader import BUILT_IN, read_ops
from mpsgen.cli.op_lists import expand_op_lists
from mpsgen.dtypes import DTYPES
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, quoted
from mpsgen.lowerings import LOWERINGS

PATH = click.Path(path_type=Path, readable=False)
FILE = click.Path(path_type=Path, dir_okay=False, readable=False)


def complete_op(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        ops = read_ops(context.params.get("defs")).ops
    except (MpsgenError, OSError):
        return []
    return [op.name for op in ops if op.name.startswith(start)]


def expand_ops(context: object, parameter: object, words: tuple[str, ...]) -> tuple[str, ...]:
    return expand_op_lists(words)


ops = click.argument(
    "ops", nargs=-1, metavar="[OP | @FILE]...", callback=expand_ops, shell_complete=complete_op
)
defs = click.option(
    "--defs",
    type=PATH,
    multiple=True,
    help="A catalogue file or folder, in place of the built-in one. Repeat it for several; "
    f"'--defs {BUILT_IN}' keeps that one.",
)
dtypes = click.option(
    "--dtype",
    "dtypes",
    multiple=True,
    type=click.Choice(list(DTYPES)),
    help="Only this dtype. Repeat it for several.",
    metavar="DTYPE",
)
no_grad = click.option("--no-grad", is_flag=True, help="Leave the gradients out.")
standalone = click.option(
    "--standalone", is_flag=True, help="Make each kernel file self-contained, with no header."
)
lowering = click.option(
    "--lowering",
    type=click.Choice(LOWERINGS),
    default="graph",
    show_default=True,
    help="An MPSGraph, or one fused Metal shader.",
)
json_file = click.option("--json", "json_file", type=FILE, help="Also write the results as JSON.")
report_file = click.option(
    "--report",
    "report_file",
    type=FILE,
    help="Also write an HTML page with plots; or, for FILE.md, a table for a pull request.",
)


def warn(entries: Iterable[Entry]) -> None:
    for entry in entries:
        for warning in entry.warnings:
            click.echo(str(warning), err=True)


def echo(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)


def fail_if_stale(stale: Iterable[object], orphans: Iterable[Path]) -> None:
    """For --check."""
    lines = [*(f"stale {path}" for path in stale), *(f"orphaned {path}" for path in orphans)]
    if lines:
        echo([*lines, "run the same command without --check to bring them up to date"])
        raise SystemExit(1)


def _parse_shapes(context: object, option: object, texts: tuple[str, ...]) -> list[tuple[int, ...]]:
    shapes = []
    for text in texts:
        sizes = re.findall(r"[^\s,x()\[\]]+", text)
        if not all(re.fullmatch(r"[1-9][0-9]{0,8}", size) for size in sizes):
            raise click.BadParameter(f"{quoted(text)} is no list of sizes, such as 1,3,48,320")
        shapes.append(tuple(map(int, sizes)))
        if math.prod(shapes[-1]) > 2**30:
            raise click.BadParameter(f"{quoted(text)} has more than 2^30 elements")
    return shapes


def model(purpose: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    return click.option("--model", type=folder, metavar="FOLDER", help=purpose)


shapes = click.option(
    "--shape",
    "shapes",
    multiple=True,
    callback=_parse_shapes,
    metavar="1,3,48,320",
    help="With --model, once for each input.  [default: the model's; open sizes are 1, then 224]",
)
