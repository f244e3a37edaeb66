"""What this machine can do, and how its GPU behaves."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict
from pathlib import Path

import click

from mpsgen.cli import options
from mpsgen.cli.reports import ReportFiles
from mpsgen.entries.compile import load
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
    findings = [doctor.examine(what, check) for what, check in checks.items()]
    for finding in findings:
        verdict = (
            click.style("usable    ", fg="green")
            if finding.usable
            else click.style("not usable", fg="red")
        )
        click.echo(
            f"{finding.what:<9} {verdict}  {textwrap.indent(finding.detail, ' ' * 20).lstrip()}"
        )
    if not (findings[0].usable and any(finding.usable for finding in findings[1:])):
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
    from mpsgen.build.toolchain import require_packages

    reports = ReportFiles([json_file], defs)
    require_packages()
    from mpsgen.workflows.probe import Probe

    experiments = Probe(load(defs), lowering)
    found = list(experiments.observations())
    rows = [("assumed", "result", "observed", "ops that depend on it")]
    for each in found:
        shown = each.ops[:_OPS_SHOWN] if each.holds else each.ops
        more = f" and {len(each.ops) - len(shown)} more" * (len(shown) < len(each.ops))
        rows.append(
            (
                each.assumed,
                "holds" if each.holds else "BROKEN",
                each.observed,
                " ".join(shown) + more,
            )
        )
    place = experiments.library.description
    options.echo([*table(rows), "", f"ran on: {place}; {lowering} lowering"])
    if json_file:
        document = {
            "format": 1,
            "ran_on": place,
            "lowering": lowering,
            "assumptions": [*map(asdict, found)],
        }
        reports.write({json_file: json.dumps(document, indent=2) + "\n"})
    if not all(each.holds for each in found):
        raise SystemExit(1)
