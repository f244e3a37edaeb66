from __future__ import annotations

import json
import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from mpsgen import __version__
from mpsgen.errors import printable
from mpsgen.tables import table
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.session import Report

HEADINGS = (
    "op",
    "result",
    "cases",
    "dtypes",
    "reference",
    "ULP",
    "at",
    "CPU's ULP",
    "at",
    "harsh",
    "16-bit",
    "gradient",
)
WIDTH = 100


def ulp_text(ulp: float) -> str:
    return f"{ulp:.2f}" if ulp < 100 else f"{ulp:.1e}".replace("e+0", "e").replace("e+", "e")


def best_reference(result: Result) -> str:
    """The best independent reference that the op's definition was compared with."""
    found = result.reference.values()
    return next((each for each in ("float64", "CPU", "documented") if each in found), "nothing")


def _share(count: int, total: int) -> str:
    percent = 100 * count / total
    return "<0.1%" if percent < 0.1 else f"{percent:.1f}%"


def caveats(result: Result) -> str:
    """What a pass does not cover."""
    parts = [
        f"{name} {_share(count, result.drawn)}" for name, count in sorted(result.excused.items())
    ]
    if alone := [dtype for dtype, reference in result.reference.items() if reference == "none"]:
        dtypes = "" if len(alone) == len(result.reference) else f" for {', '.join(alone)}"
        parts.insert(0, f"no independent reference{dtypes}")
    return "; ".join(parts)


def row(result: Result) -> list[str]:
    def ulp(measure: str) -> str:
        return ulp_text(result.worst[measure].ulp) if measure in result.worst else "-"

    def at(measure: str) -> str:
        return result.worst[measure].at if measure in result.worst else ""

    return [
        *(result.op, result.status, str(result.cases), str(len(result.dtypes))),
        best_reference(result),
        *(ulp("ours"), at("ours"), ulp("cpu"), at("cpu")),
        *map(ulp, ("harsh", "16-bit", "gradient")),
    ]


def failure_lines(failure: Failure, names_kind: bool = False) -> Iterator[str]:
    where = ", ".join(filter(None, (failure.dtype, failure.case and f"case '{failure.case}'")))
    # After a crash, the message goes on with what the kernel printed.
    message, *printed = failure.message.split("\n")
    yield f"{failure.kernel}{f' ({where})' if where else ''}: {printable(message)}"
    for line in printed:
        yield f"  output:   {printable(line)}"
    if names_kind:
        yield f"  kind:     {failure.kind}"
    if failure.inputs:
        inputs = (f"{name} = {value}" for name, value in failure.inputs.items())
        yield f"  input:    {', '.join(inputs)}"
    for name, exact, rounded in failure.steps:
        yield f"  step:     {name} = {exact}" + f" (in float32, {rounded})" * (exact != rounded)
    if failure.got:
        yield f"  got:      {failure.got}"
        yield f"  expected: {failure.expected}"
    if failure.advice:
        yield f"  help:     {failure.advice}"
    yield f"  repeat:   {failure.command}"


def summary(report: Report) -> str:
    statuses = [result.status for result in report.results]
    counts = f"{statuses.count('pass')} passed, {statuses.count('fail')} failed"
    if "skip" in statuses:
        counts += f", {statuses.count('skip')} skipped"
    values = sum(result.values for result in report.results)
    skipped = sum(result.skipped for result in report.results)
    note = f"; {skipped} cases cannot run there" * bool(skipped)
    makers = {
        "hand-written" if r.hand_written else f"{report.lowering} lowering" for r in report.results
    }
    made = " and ".join(sorted(makers))
    return f"{counts}: {values:,} values, {made}\nran on: {report.ran_on}{note}"


def versions(report: Report) -> str:
    return "; ".join(f"{name}: {version}" for name, version in report.versions.items())


def shown_failures(result: Result) -> list[Failure]:
    """A generated kernel's first failure. Of a hand-written one, the first of each kind."""
    firsts: dict[object, Failure] = {}
    for failure in result.failures:
        firsts.setdefault(result.hand_written and (failure.kernel, failure.kind), failure)
    return list(firsts.values())


def gaps(report: Report) -> list[tuple[str, str]]:
    """What was not checked, because mpsgen lacks something."""
    found = [(result.op, gap) for result in report.results for gap in result.gaps]
    return found + [(name, "the catalogue has no entry for it") for name in report.unknown]


def _table(report: Report) -> list[str]:
    """Where the whole is too wide, the worst inputs are left to the other reports."""
    rows = [list(HEADINGS), *map(row, report.results)]
    if sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True)) - 2 > WIDTH:
        rows = [
            [cell for cell, h in zip(each, HEADINGS, strict=True) if h != "at"] for each in rows
        ]
        rows[0] = [{"CPU's ULP": "CPU's", "gradient": "grad"}.get(each, each) for each in rows[0]]
    return list(table(rows))


def _notes(title: str, notes: Sequence[tuple[str, str]]) -> Iterator[str]:
    if notes:
        yield from ("", title)
    for name, note in notes:
        yield from textwrap.wrap(
            printable(f"{name}: {note}"),
            WIDTH,
            initial_indent="  ",
            subsequent_indent=" " * 6,
            break_on_hyphens=False,
        )


def _left_to_reports(report: Report) -> Iterator[str]:
    """One line in place of the lists that say what a pass does not cover."""
    declared = sum(len(result.declared) for result in report.results)
    waived = sum(bool(result.excused) for result in report.results)
    if declared or waived:
        yield (
            f"declared differences: {declared}; ops with waived values: {waived}; "
            "--report and --json list them"
        )


def lines(report: Report) -> Iterator[str]:
    """For the terminal: a row for each op, what failed or was not checked, and a summary."""
    results = report.results
    yield from _table(report)
    yield from _notes(
        "not checked: these are gaps in mpsgen, and no fault of the kernel", gaps(report)
    )
    for result in results:
        shown = shown_failures(result)
        for failure in shown:
            yield from ("", *failure_lines(failure, result.hand_written))
        if more := len(result.failures) - len(shown):
            yield f"  and {more} more in {result.op}, which --json lists"
    yield from ("", *_left_to_reports(report), *textwrap.wrap(versions(report), WIDTH))
    yield summary(report)


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return "inf" if value == math.inf else value


def as_json(report: Report) -> str:
    ops = [
        {"op": result.op, "status": result.status}
        | _finite({k: v for k, v in asdict(result).items() if k != "plot"})
        for result in report.results
    ]
    document = {
        "format": 1,
        "mpsgen": __version__,
        "place": report.ran_on.split()[0],
        "ran_on": report.ran_on,
        "lowering": report.lowering,
        "exhaustive": report.exhaustive,
        "passed": report.passed,
        "versions": report.versions,
        "without_entry": report.unknown,
        "ops": ops,
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"
