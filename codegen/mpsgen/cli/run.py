from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import click

import mpsgen
from mpsgen.cli import options
from mpsgen.errors import quoted
from mpsgen.runtime import forking
from mpsgen.workflows.script import Script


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
@click.option("--compare", is_flag=True, help="Check each generated call against the CPU kernel.")
@click.option(
    "--capture/--no-capture",
    default=True,
    help="Run predictors and static functions fused, with one wait; or else op by op.",
)
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, as for python -m.")
@click.argument("script")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(
    defs: tuple[Path, ...],
    lowering: str,
    ops: tuple[str, ...],
    compare: bool,
    capture: bool,
    is_module: bool,
    script: str,
    arguments: tuple[str, ...],
) -> None:
    """Run an unchanged Paddle script on the generated kernels.

    Afterwards it lists, on standard error, the kernel calls that ran generated and those that
    stayed on the CPU. The exit status is the script's; or 1, if --compare finds a difference that
    the catalogue does not declare.
    """
    _require_target(script, is_module)
    # --compare reads the result of each call as it returns.
    activation = mpsgen.activate(ops, defs, lowering, capture=capture and not compare)
    from mpsgen.runtime.call_counter import CallCounter
    from mpsgen.runtime.listener import listening

    call_counter = CallCounter()
    program = Script(script, arguments, is_module=is_module)
    comparison = None
    # The kernels stay in until the script's threads and exit handlers have ended too.
    block = ExitStack()
    if compare:
        from mpsgen.workflows.compare import Comparison

        comparison = Comparison(activation.library, activation.entries, call_counter)
        kernels = (kernel for entry in activation.entries for kernel in entry.kernels)
        block.enter_context(listening(activation.library, kernels, comparison.see))
    block.enter_context(activation)

    def report() -> None:
        block.close()
        # The script may have closed its output.
        with suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()
        click.echo(f"\nran on: {activation.place}", err=True)
        _list_calls("ran generated", activation.calls)
        _list_calls("stayed on the CPU", call_counter.calls())
        click.echo(f"waits for the GPU: {activation.waits}", err=True)
        if program.started_processes:
            click.echo(
                "the script started other processes: their kernel calls are not counted", err=True
            )
        if comparison:
            click.echo("\n".join(["", *comparison.lines()]), err=True)

    status = program.run(when_done=report)
    if forking.is_forked_child():
        raise SystemExit(status)
    raise SystemExit(status or int(bool(comparison and not comparison.passed)))


def _require_target(script: str, is_module: bool) -> None:
    """Before anything is built."""
    if not is_module:
        click.Path(exists=True).convert(script, None, None)
        return
    top = script.partition(".")[0]
    if not (top.isidentifier() and (PathFinder.find_spec(top, [os.getcwd()]) or find_spec(top))):
        raise click.BadParameter(f"Python has no module {quoted(script)}", param_hint="-m")


def _list_calls(title: str, counts: Mapping[str, int]) -> None:
    listed = ", ".join(f"{name}\xa0({count})" for name, count in sorted(counts.items()))
    lines = textwrap.fill(f"{title}: {listed or 'none'}", 100, subsequent_indent="  ")
    click.echo(lines.replace("\xa0", " "), err=True)
