from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mpsgen.cli import options
from mpsgen.cli.reports import ReportFiles
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError, count

if TYPE_CHECKING:
    from mpsgen.verify.session import Report


@click.command()
@options.ops
@options.defs
@options.lowering
@options.json_file
@options.report_file
@click.option("--exhaustive", is_flag=True, help="Try all 2^32 float32 inputs of each unary OP.")
@options.dtypes
@options.no_grad
@click.option("--case", default="", help="Only the case of this name, as a failure prints it.")
@click.option(
    "--kernels",
    type=options.PATH,
    help="Judge the files in this folder or checkout as they are, hand-written ones too.",
)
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

    Each result is compared with Paddle's CPU kernel and the exact value. The table gives the worst
    float32 error in ULP and its input, ours beside the CPU's; then ours in the emulator's harsh
    mode, in 16-bit floats, and for the gradient.
    """
    from mpsgen.build.compiler import Built
    from mpsgen.verify import session

    reports = ReportFiles((json_file, report_file), request["defs"], [request["kernels"]])
    entries = load(request["defs"], ops)
    options.warn(entries)
    asked = session.Request(**request, names_ops=bool(ops))
    if not build_only:
        finish(session.verify(entries, asked), reports, json_file, report_file)
        return
    built = session.build_subjects(session.chosen_subjects(entries, asked)[0], asked)
    places = [each.place for each in built.values() if isinstance(each, Built)]
    for name, each in built.items():
        if not isinstance(each, Built):
            click.echo(f"{name}: {[*each.gaps, *(f.message for f in each.failures)][0]}")
    click.echo(f"built {count(len(places), 'op')} for {[*places, 'no place'][0]}; nothing ran")
    if len(places) < len(built):
        raise SystemExit(1)


def finish(
    report: Report, reports: ReportFiles, json_file: Path | None, report_file: Path | None
) -> None:
    from mpsgen.verify.report import markdown, page, text

    options.echo(text.lines(report))
    is_markdown = report_file and report_file.suffix.lower() in (".md", ".markdown")
    outputs = (
        (json_file, text.as_json),
        (report_file, markdown.as_markdown if is_markdown else page.as_html),
    )
    reports.write({path: render(report) for path, render in outputs if path})
    if not report.passed:
        raise SystemExit(1)
    if all(result.status == "skip" for result in report.results):
        raise MpsgenError(
            "nothing could be judged\n  help: what is lacking is mpsgen's, and is listed above"
        )
