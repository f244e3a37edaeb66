"""One self-contained HTML page: the table, and a plot of error against input for each op."""

from __future__ import annotations

import math
from pathlib import Path

import jinja2

from mpsgen.verify.report import text
from mpsgen.verify.results import Result
from mpsgen.verify.session import Report

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 30, 512, 190
# Powers of ten. Errors outside them are drawn at the edge.
_LOWEST, _HIGHEST = -1, 8


def _x(sign_and_exponent: int) -> float:
    """Floats in their own order: negative ones, largest first, and then positive ones."""
    is_negative, exponent = divmod(sign_and_exponent, 256)
    return _LEFT + (255.5 - exponent if is_negative else 256.5 + exponent)


def _y(ulp: float) -> float:
    power = min(math.log10(max(ulp, 10.0**_LOWEST)), _HIGHEST)
    return round(_TOP + _HEIGHT * (_HIGHEST - power) / (_HIGHEST - _LOWEST), 1)


def plot(result: Result, ran_on: str) -> str:
    lines = {
        side: " ".join(f"{x},{y}" for x, y in sorted((_x(b), _y(e)) for b, e in enumerate(errors)))
        for side, errors in result.plot.items()
    }
    inputs = [
        (f"{'-' * negative}{label}", _x(256 * negative + 127 + power))
        for negative in (0, 1)
        for label, power in (("1e30", 100), ("1", 0), ("1e-20", -66))
    ]
    return _TEMPLATES.get_template("plot.svg.j2").render(
        op=result.op,
        place=ran_on.split()[0],
        lines=lines,
        bound=result.bound,
        bound_y=_y(result.bound),
        inputs=[*inputs, ("0", _LEFT + 256)],
        errors=[("1" if power == 0 else f"1e{power}", _y(10.0**power)) for power in range(0, 9, 2)],
        left=_LEFT,
        right=_LEFT + _WIDTH,
        top=_TOP,
        bottom=_TOP + _HEIGHT,
    )


def as_html(report: Report) -> str:
    return _TEMPLATES.get_template("page.html.j2").render(
        report=report,
        summary=[*text.summary(report).splitlines(), text.versions(report)],
        gaps=text.gaps(report),
        headings=text.HEADINGS,
        row=text.row,
        caveats=text.caveats,
        failure_lines=text.failure_lines,
        plot=plot,
    )
