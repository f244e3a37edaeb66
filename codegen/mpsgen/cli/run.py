from __future__ import annotations

import json
import math
import os
import sys
from contextlib import ExitStack, suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

import mpsgen
from mpsgen.cli import options
from mpsgen.cli.reports import ReportFiles
from mpsgen.errors import quoted
from mpsgen.workflows.script import Script

if TYPE_CHECKING:
    from mpsgen.workflows.compare import Comparison


@click.command(context_settings={"allow_interspersed_args": False})
@options.defs
@options.lowering
@click.option(
    "--op",
    "ops",
    multiple=True,
    callback=options.expand_ops,
    shell_complete=options.complete_op,
    help="Swap in only this op, or the ops in @FILE.",
)
@click.option(
    "--compare", is_flag=True, help="Check each generated call against the CPU kernel, op by op."
)
@click.option(
    "--capture/--no-capture",
    default=True,
    help="Run predictors and static functions fused, with one wait; or else op by op.",
)
@options.json_file
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, as for python -m.")
@click.argument("script")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(
    defs: tuple[Path, ...],
    lowering: str,
    ops: tuple[str, ...],
    compare: bool,
    capture: bool,
    json_file: Path | None,
    is_module: bool,
    script: str,
    arguments: tuple[str, ...],
) -> None:
    """Run an unchanged Paddle script on the generated kernels.

    Afterwards it reports, on standard error, the kernels that stayed on the CPU with their time
    and reason, those that ran generated, and the waits for the GPU. The exit status is the
    script's; or 1, if --compare finds a difference that the catalogue does not declare.
    """
    _require_target(script, is_module)
    # The script may change the working directory.
    json_file = json_file and json_file.absolute()
    inputs = [Path(word) for word in arguments if os.path.isfile(word)]
    report_files = ReportFiles([json_file], defs, [Path(script), *inputs])
    # --compare reads the result of each call as it returns.
    activation = mpsgen.activate(ops, defs, lowering, capture=capture and not compare)
    from mpsgen.runtime.call_counter import CallCounter
    from mpsgen.runtime.listener import listening
    from mpsgen.workflows.run_report import Reporter, RunReport

    reporter = Reporter(activation, defs)
    program = Script(script, arguments, is_module=is_module)
    comparison = None
    # The kernels stay in until the script's threads and exit handlers have ended too.
    block = ExitStack()
    if compare:
        from mpsgen.workflows.compare import Comparison

        comparison = Comparison(activation.library, activation.entries, CallCounter())
        kernels = (kernel for entry in activation.entries for kernel in entry.kernels)
        block.enter_context(listening(activation.library, kernels, comparison.see))
    block.enter_context(activation)
    report: RunReport | None = None

    def print_report() -> None:
        nonlocal report
        block.close()
        # The script may have closed its output.
        with suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()
        report = reporter.report(started_processes=program.started_processes)
        click.echo("\n".join(["", *report.lines()]), err=True)
        if comparison:
            click.echo("\n".join(["", *comparison.lines()]), err=True)

    status = program.run(when_done=print_report)
    # A child that the script has forked ends here too, and has no report.
    if not report:
        raise SystemExit(status)
    if json_file:
        document = report.document() | {"lowering": lowering, "script_status": status}
        if comparison:
            document["compare"] = _findings(comparison)
        report_files.write({json_file: json.dumps(document, indent=2) + "\n"})
    raise SystemExit(status or int(bool(comparison and not comparison.passed)))


def _require_target(script: str, is_module: bool) -> None:
    """Before anything is built."""
    if not is_module:
        click.Path(exists=True).convert(script, None, None)
        return
    top = script.partition(".")[0]
    if not (top.isidentifier() and (PathFinder.find_spec(top, [os.getcwd()]) or find_spec(top))):
        raise click.BadParameter(f"Python has no module {quoted(script)}", param_hint="-m")


def _findings(comparison: Comparison) -> dict[str, object]:
    """JSON has no infinity, so such a difference is null."""
    return {
        kernel: {
            "calls": finding.calls,
            "worst_difference": finding.worst if math.isfinite(finding.worst) else None,
            "verdict": finding.verdict,
        }
        for kernel, finding in sorted(comparison.findings.items())
    }
