from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mpsgen import files
from mpsgen.cli import options
from mpsgen.dtypes import DTYPES
from mpsgen.entries.compile import load

if TYPE_CHECKING:
    from mpsgen.verify.session import Report


@click.command()
@options.ops
@options.defs
@options.lowering
@options.json_file
@options.report_file
@click.option("--exhaustive", is_flag=True, help="Try all 2^32 float32 inputs of each unary OP.")
@click.option(
    "--dtype",
    "dtypes",
    multiple=True,
    type=click.Choice(list(DTYPES)),
    help="Only this dtype.",
    metavar="DTYPE",
)
@click.option("--case", default="", help="Only the case of this name, as a failure prints it.")
@click.option("--kernels", type=options.PATH, help="Compile the files in this folder, as they are.")
@click.option(
    "--fork-python", type=options.FILE, help="Use the mps device of this Python's Paddle."
)
@click.option("--build-only", is_flag=True, help="Compile and link, but run nothing.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=120,
    show_default=True,
    help="Seconds after which an op counts as hung.",
)
def verify(
    ops: tuple[str, ...],
    json_file: Path | None,
    report_file: Path | None,
    build_only: bool,
    **request: Any,
) -> None:
    """Compile the kernels, run them in Paddle, and judge them.

    Each result is held to Paddle's CPU kernel and to the exact value. The table gives the worst
    float32 error in ULP and its input, ours beside the CPU's; then ours in the emulator's harsh
    mode, in 16-bit floats, and for the gradient.
    """
    from mpsgen.build.sources import build_entries
    from mpsgen.verify import session

    entries = load(request["defs"], ops)
    options.warn(entries)
    if build_only:
        built = build_entries(entries, request["lowering"], request["kernels"])
        click.echo(f"built {options.count(len(entries), 'op')} for {built.place}; nothing ran")
        return
    finish(session.verify(entries, session.Request(**request)), json_file, report_file)


def finish(report: Report, json_file: Path | None, report_file: Path | None) -> None:
    from mpsgen.verify.report import page, text

    options.echo(text.lines(report))
    outputs = ((json_file, text.as_json), (report_file, page.as_html))
    files.write_all({path: render(report).encode() for path, render in outputs if path})
    if not report.passed:
        raise SystemExit(1)
