from __future__ import annotations

import json
import math
from collections.abc import Iterator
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
    "held to",
    "ULP",
    "at",
    "CPU's ULP",
    "at",
    "harsh",
    "16-bit",
    "gradient",
)
FAILURES_SHOWN = 1


def ulp_text(ulp: float) -> str:
    return f"{ulp:.2f}" if ulp < 100 else f"{ulp:.1e}".replace("e+0", "e").replace("e+", "e")


def held_to(result: Result) -> str:
    """The best independent reference that the op's definition met."""
    found = result.reference.values()
    return next((each for each in ("float64", "CPU") if each in found), "nothing")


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
        held_to(result),
        *(ulp("ours"), at("ours"), ulp("cpu"), at("cpu")),
        *map(ulp, ("harsh", "16-bit", "gradient")),
    ]


def failure_lines(failure: Failure) -> Iterator[str]:
    where = ", ".join(filter(None, (failure.dtype, failure.case and f"case '{failure.case}'")))
    yield f"{failure.kernel}{f' ({where})' if where else ''}: {printable(failure.message)}"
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
    return f"{counts}: {values:,} values, {report.lowering} lowering\nran on: {report.place}{note}"


def lines(report: Report) -> Iterator[str]:
    yield from table([HEADINGS, *map(row, report.results)])
    if rows := [(result.op, words) for result in report.results if (words := caveats(result))]:
        yield from ("", *table([("op", "share of values excused, and by what"), *rows]))
    for result in report.results:
        for failure in result.failures[:FAILURES_SHOWN]:
            yield from ("", *failure_lines(failure))
        if more := result.failures[FAILURES_SHOWN:]:
            yield f"  and {len(more)} more in {result.op}, which --json lists"
    yield from ("", summary(report))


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
        "place": report.place.split()[0],
        "ran_on": report.place,
        "lowering": report.lowering,
        "exhaustive": report.exhaustive,
        "passed": report.passed,
        "ops": ops,
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"
