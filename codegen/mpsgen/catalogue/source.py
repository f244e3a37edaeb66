"""The YAML nodes of a catalogue file, each with its line and column."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from mpsgen.errors import Location, Problem

# The line breaks that YAML counts.
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


class SourceFile:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.lines = _LINE_BREAK.split(text)

    def at(self, line: int, column: int) -> Location:
        """The location of a zero-based position."""
        line = min(line, len(self.lines) - 1)
        return Location(self.name, line + 1, column + 1, self.lines[line])


@dataclass(frozen=True)
class Piece:
    file: SourceFile = field(repr=False)
    line: int
    column: int

    @property
    def location(self) -> Location:
        return self.file.at(self.line, self.column)

    def problem(self, message: str, remedy: str) -> Problem:
        return Problem(self.location, message, remedy)


@dataclass(frozen=True)
class Text(Piece):
    """A YAML scalar. It stays text until its key says what it should be."""

    value: str
    style: str = ""

    @classmethod
    def of(cls, value: str, name: str = "<built in>") -> Text:
        return cls(SourceFile(name, value), 0, 0, value)

    def problem(self, message: str, remedy: str) -> Problem:
        return Problem(self.locate(0), message, remedy, len(self.value))

    def locate(self, offset: int) -> Location:
        """Where value[offset] was written, allowing for indentation, folding and quotes."""
        lines = self.file.lines
        line, column = (self.line + 1, 0) if self.style in ("|", ">") else (self.line, self.column)
        found = None
        for character in self.value[: offset + 1]:
            if character.isspace():
                continue
            while line < len(lines) and (column := lines[line].find(character, column)) < 0:
                line, column = line + 1, 0
            if line >= len(lines):
                return self.location
            found = (line, column)
            column += 1
        return self.file.at(*found) if found else self.location


@dataclass(frozen=True)
class Items(Piece):
    items: list[Piece]


@dataclass(frozen=True)
class Pairs(Piece):
    pairs: dict[str, tuple[Text, Piece]]
