"""Errors that users see: each has a cause, a place and a remedy."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

EXCERPT_WIDTH = 100


class MpsgenError(Exception):
    """Bad input or a missing tool. The command line prints it and exits with status 2."""


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or start a new line."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def quoted(text: str) -> str:
    return "'" + printable(text if len(text) <= 60 else text[:57] + "...") + "'"


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    near = difflib.get_close_matches(word[:60], sorted(choices), n=3, cutoff=0.65)
    return f"did you mean {' or '.join(map(quoted, near))}?" if near else otherwise


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int
    line_text: str

    def __str__(self) -> str:
        return f"{printable(self.file)}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Problem:
    location: Location
    message: str
    remedy: str
    width: int = 1
    severity: str = "error"

    def __str__(self) -> str:
        column = self.location.column - 1
        start = 0 if column < EXCERPT_WIDTH - 10 else column - EXCERPT_WIDTH // 2
        excerpt = printable(self.location.line_text[start : start + EXCERPT_WIDTH])
        carets = "^" * max(1, min(self.width, len(excerpt) - (column - start)))
        return (
            f"{self.location}: {self.severity}: {self.message}\n"
            f"    {excerpt}\n"
            f"    {' ' * (column - start)}{carets}\n"
            f"  help: {self.remedy}"
        )


class CatalogueError(MpsgenError):
    """Every mistake found in one run, in file order."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(
            dict.fromkeys(problems),
            key=lambda p: (p.location.file, p.location.line, p.location.column),
        )
        summary = f"{count(len(self.problems), 'mistake')} in the catalogue"
        super().__init__("\n".join([*map(str, self.problems), summary]))
