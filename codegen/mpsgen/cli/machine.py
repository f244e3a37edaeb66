"""What this machine can do, and how its GPU behaves."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict
from pathlib import Path

import click

from mpsgen.build.toolchain import require_packages
from mpsgen.cli import options
from mpsgen.cli.reports import ReportFiles
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering
from mpsgen.tables import table

_OPS_SHOWN = 6


@click.command(short_help="Say where kernels can run on this machine.")
def doctor() -> None:
    """Say where kernels can run on this machine, and how to install what is missing."""
    from mpsgen.fork.machine import check_machine
    from mpsgen.workflows import doctor

    checks = {
        "generate": doctor.generation,
        "emulator": doctor.emulator,
        "metal": doctor.metal,
        "fork": check_machine,
    }
    usable = set()
    for what, check in checks.items():
        try:
            verdict, detail = click.style("usable    ", fg="green"), check()
            usable.add(what)
        except MpsgenError as error:
            verdict, detail = click.style("not usable", fg="red"), str(error)
        click.echo(f"{what:<9} {verdict}  {textwrap.indent(detail, ' ' * 20).lstrip()}")
    # Kernels must be generated, and have somewhere to run.
    if "generate" not in usable or len(usable) == 1:
        raise SystemExit(2)


@click.command(short_help="Test what the kernels assume of Apple's GPU.")
@options.defs
@options.lowering
@options.json_file
def probe(defs: tuple[Path, ...], lowering: Lowering, json_file: Path | None) -> None:
    """Test each thing that the kernels assume of Apple's GPU stack.

    On the emulator this only shows that the emulator follows the assumptions. On a Mac it
    settles them. The JSON lists every op that depends on each.
    """
    reports = ReportFiles([json_file], defs)
    require_packages()
    from mpsgen.workflows.probe import Probe

    experiments = Probe(load(defs), lowering)
    found = list(experiments.observations())
    rows = [("assumed", "result", "observed", "ops that depend on it")]
    for each in found:
        shown = each.ops[:_OPS_SHOWN] if each.holds else each.ops
        ops = " ".join(shown)
        if len(shown) < len(each.ops):
            ops += f" and {len(each.ops) - len(shown)} more"
        rows.append((each.assumed, "holds" if each.holds else "BROKEN", each.observed, ops))
    place = experiments.library.description
    options.echo([*table(rows), "", f"ran on: {place}; {lowering} lowering"])
    if json_file:
        assumptions = [*map(asdict, found)]
        document = {"format": 1, "ran_on": place, "lowering": lowering, "assumptions": assumptions}
        reports.write({json_file: json.dumps(document, indent=2) + "\n"})
    if not all(each.holds for each in found):
        raise SystemExit(1)
