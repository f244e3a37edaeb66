"""A report to paste into a pull request's description."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mpsgen.emit.markdown import plain
from mpsgen.verify.report import text
from mpsgen.verify.session import Report


def _table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield from ("", f"### {title}", "")
        for cells in (headings, ["---"] * len(headings), *rows):
            yield f"| {' | '.join(map(plain, cells))} |"


def _lines(report: Report) -> Iterator[str]:
    results = report.results
    yield from ("## mpsgen verify", "")
    yield from (
        f"- {plain(line)}" for line in (*text.summary(report).splitlines(), text.versions(report))
    )
    rows = [[*text.row(result), text.caveats(result)] for result in results]
    yield from _table("Results", [*text.HEADINGS, "waived"], rows)
    yield from (
        "",
        "ULP is the worst float32 error against the exact value, at the input beside it.",
    )
    failures = [
        (
            f.kernel,
            f.kind,
            f"{f.dtype} {f.case}",
            f.message,
            ", ".join(map(" = ".join, f.inputs.items())),
            f.got,
            f.expected,
        )
        for result in results
        for f in text.shown_failures(result)
    ]
    yield from _table(
        "Failures", ("kernel", "kind", "case", "what", "input", "got", "expected"), failures
    )
    declared = [
        [cell.replace("`", "") for cell in each.values()] for r in results for each in r.declared
    ]
    yield from _table("Declared differences", ("kernel", "kind", "where", "reason"), declared)
    yield from _table("Not checked: gaps in mpsgen", ("op", "gap"), text.gaps(report))
    hashes = sorted({item for result in results for item in result.files.items()})
    yield from _table("Kernel files", ("file", "SHA-256"), hashes)


def as_markdown(report: Report) -> str:
    return "".join(f"{line}\n" for line in _lines(report))
