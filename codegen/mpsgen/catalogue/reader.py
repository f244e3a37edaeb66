"""Bytes to a tree of YAML nodes with positions, within fixed limits.

The tree is built from PyYAML's events because its loaders keep the last of two equal keys, guess
types, and expand aliases without bound.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from mpsgen.catalogue.source import Items, Pairs, Piece, SourceFile, Text
from mpsgen.errors import CatalogueError, MpsgenError, Problem, quoted

MAX_FILE_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_EXPANDED_CHARACTERS = 2_000_000
MAX_NESTING = 20

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = (f"nesting is over the limit of {MAX_NESTING} levels", "check the brackets")


def read(path: Path, problems: list[Problem]) -> list[Piece]:
    """The documents of one file. Mistakes are added to `problems`."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise MpsgenError(
            f"cannot read {path}: {error.strerror}\n"
            "  help: give --defs a YAML file, or a folder of them"
        ) from error
    file = SourceFile(str(path), shown_text(data))
    try:
        if len(data) > MAX_FILE_BYTES:
            message = f"the file is over the limit of {MAX_FILE_BYTES:,} bytes"
            remedy = "split it into several files in one folder"
            raise CatalogueError([Problem(file.at(0, 0), message, remedy)])
        return _Composer(file, data, problems).documents()
    except CatalogueError as error:
        problems.extend(error.problems)
        return []


def shown_text(data: bytes) -> str:
    """For quoting a line in a message. PyYAML decodes the file itself."""
    return data.decode(json.detect_encoding(data), "replace")


class _Composer:
    def __init__(self, file: SourceFile, data: bytes, problems: list[Problem]) -> None:
        self.file = file
        self.data = data
        self.problems = problems
        self.events: Iterator[Any] = yaml.parse(data, Loader=_LOADER)
        self.anchors: dict[str, tuple[Piece, int, int]] = {}
        self.values = 0
        self.characters = 0

    def documents(self) -> list[Piece]:
        try:
            found = [self.compose(e, 0) for e in self.events if isinstance(e, yaml.NodeEvent)]
        except yaml.MarkedYAMLError as error:
            raise CatalogueError([self.explain(error)]) from error
        except yaml.reader.ReaderError as error:
            lines = SourceFile("", shown_text(self.data[: error.position])).lines
            location = self.file.at(len(lines) - 1, len(lines[-1]))
            message = f"YAML cannot read this character: {error.reason}"
            remedy = "delete it, or save the file as UTF-8"
            raise CatalogueError([Problem(location, message, remedy)]) from error
        found = [piece for piece in found if not (isinstance(piece, Text) and not piece.value)]
        if not found:
            remedy = "add an entry that starts with '- op: NAME', or run 'mpsgen new NAME'"
            raise CatalogueError([Problem(self.file.at(0, 0), "the file is empty", remedy)])
        return found

    def explain(self, error: yaml.MarkedYAMLError) -> Problem:
        mark = error.problem_mark or error.context_mark
        location = self.file.at(mark.line, mark.column) if mark else self.file.at(0, 0)
        if "\t" in location.line_text[: location.column]:
            location = self.file.at(location.line - 1, location.line_text.index("\t"))
            return Problem(location, "YAML does not allow a tab here", "indent with spaces")
        # Pasted from a web page, it looks like a space, and YAML reports the next line.
        for line in range(max(location.line - 2, 0), location.line):
            if (column := self.file.lines[line].find("\xa0")) >= 0:
                message = "YAML does not take a no-break space for a space"
                return Problem(self.file.at(line, column), message, "type a plain space")
        if "nesting" in str(error.problem):
            # libyaml reads ahead, and may meet its own limit first.
            return Problem(location, *_TOO_DEEP)
        remedy = "check the indentation, brackets and quotes; put a long formula under 'formula: |'"
        if error.context and error.context_mark:
            remedy += f" ({error.context} from line {error.context_mark.line + 1})"
        return Problem(location, f"this is not valid YAML: {error.problem}", remedy)

    def compose(self, event: Any, depth: int) -> Piece:
        here = (self.file, event.start_mark.line, event.start_mark.column)
        if depth > MAX_NESTING:
            raise CatalogueError([Piece(*here).problem(*_TOO_DEEP)])
        if isinstance(event, yaml.AliasEvent):
            return self.follow_alias(str(event.anchor), Piece(*here))
        values, characters = self.values, self.characters
        self.count(Piece(*here), 1, len(getattr(event, "value", "")))
        piece: Piece
        if isinstance(event, yaml.ScalarEvent):
            piece = Text(*here, event.value, event.style or "")
        elif isinstance(event, yaml.SequenceStartEvent):
            piece = Items(*here, self.children(depth))
        else:
            piece = Pairs(*here, self.pair_up(self.children(depth)))
        if event.anchor:
            self.anchors[event.anchor] = (piece, self.values - values, self.characters - characters)
        return piece

    def children(self, depth: int) -> list[Piece]:
        found = []
        while isinstance(event := next(self.events), yaml.NodeEvent):
            found.append(self.compose(event, depth + 1))
        return found

    def follow_alias(self, name: str, where: Piece) -> Piece:
        if name not in self.anchors:
            remedy = f"define it earlier with {quoted('&' + name)}"
            raise CatalogueError([where.problem(f"unknown alias {quoted(name)}", remedy)])
        piece, values, characters = self.anchors[name]
        self.count(where, values, characters)
        return piece

    def count(self, where: Piece, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_EXPANDED_CHARACTERS:
            message = (
                f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values "
                f"or {MAX_EXPANDED_CHARACTERS:,} characters"
            )
            raise CatalogueError([where.problem(message, "use fewer aliases, or split the file")])

    def pair_up(self, children: list[Piece]) -> dict[str, tuple[Text, Piece]]:
        merged: dict[str, tuple[Text, Piece]] = {}
        own: dict[str, tuple[Text, Piece]] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Text):
                self.problems.append(key.problem("a key must be a name", "write 'name: value'"))
            elif key.value == "<<":
                for source in value.items if isinstance(value, Items) else [value]:
                    if not isinstance(source, Pairs):
                        remedy = "give it an alias of a mapping, as in '<<: *common'"
                        self.problems.append(key.problem("'<<' cannot merge this", remedy))
                        continue
                    for name, pair in source.pairs.items():
                        merged.setdefault(name, pair)
            elif key.value in own:
                remedy = f"keep one; the first is on line {own[key.value][0].line + 1}"
                self.problems.append(key.problem(f"duplicate key {quoted(key.value)}", remedy))
            else:
                own[key.value] = (key, value)
        return merged | own
