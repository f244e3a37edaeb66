from __future__ import annotations

import runpy
import sys
import textwrap
import traceback
from collections import Counter
from pathlib import Path

import click

import mpsgen
from mpsgen.cli import options


@click.command(context_settings={"allow_interspersed_args": False})
@options.defs
@options.lowering
@click.option(
    "--op", "ops", multiple=True, shell_complete=options.complete_op, help="Swap in only this op."
)
@click.argument("script", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(
    defs: Path | None, lowering: str, ops: tuple[str, ...], script: Path, arguments: tuple[str, ...]
) -> None:
    """Run an unchanged Paddle script on the generated kernels.

    Afterwards it lists, on standard error, the kernels that ran generated and those that stayed
    on the CPU. Paddle counts the latter in eager mode only. The exit status is the script's.
    """
    activation = mpsgen.activate(ops, defs, lowering)
    from mpsgen.runtime.usage import kernel_calls

    with activation, kernel_calls() as calls:
        status = _run_script(script, arguments)
    sys.stdout.flush()
    click.echo(f"\nran on: {activation.place}", err=True)
    generated = Counter(activation.calls)
    on_cpu = (calls - generated) | Counter(activation.declined)
    for title, counts in (("ran generated", generated), ("stayed on the CPU", on_cpu)):
        listed = ", ".join(f"{name}\xa0({count})" for name, count in sorted(counts.items()))
        lines = textwrap.fill(f"{title}: {listed or 'none'}", 100, subsequent_indent="  ")
        click.echo(lines.replace("\xa0", " "), err=True)
    raise SystemExit(status)


def _run_script(script: Path, arguments: tuple[str, ...]) -> str | int | None:
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as leaving:
        return leaving.code
    except Exception as error:
        # The script's own frames, as Python would show them.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(script):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0
