from __future__ import annotations

from collections.abc import Iterator, Sequence

import click

_COLOURS = {"pass": "green", "holds": "green", "fail": "red", "BROKEN": "red", "skip": "yellow"}


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first row holds the headings. click drops the colour away from a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for index, cells in enumerate(rows):
        yield "  ".join(
            click.style(cell.ljust(width), fg=_COLOURS.get(cell), bold=index == 0)
            for cell, width in zip(cells, [*widths[:-1], 0], strict=True)
        )
