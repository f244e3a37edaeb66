"""The shapes that a catalogue value can have. Each both checks YAML and describes itself as JSON
Schema, which is why the schema cannot drift from the loader."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from mpsgen.catalogue.source import Items, Pairs, Piece, Text
from mpsgen.errors import Problem, did_you_mean, quoted

Schema = dict[str, Any]


class Shape:
    wanted = ""
    piece: type[Piece] = Text

    def check(self, piece: Piece, name: str, problems: list[Problem]) -> None:
        if isinstance(piece, self.piece):
            self.check_contents(piece, name, problems)
        else:
            problems.append(piece.problem(f"{name} has the wrong form", f"write {self.wanted}"))

    def check_contents(self, piece: Any, name: str, problems: list[Problem]) -> None:
        raise NotImplementedError

    def schema(self) -> Schema:
        raise NotImplementedError


@dataclass
class Word(Shape):
    """A scalar that matches a pattern."""

    pattern: str
    wanted: str
    json_types: tuple[str, ...] = ("string",)

    def matches(self, text: str) -> bool:
        return bool(re.fullmatch(self.pattern, text))

    def check_contents(self, piece: Text, name: str, problems: list[Problem]) -> None:
        if not self.matches(piece.value):
            fault = f"cannot be {quoted(piece.value)}" if piece.value.strip() else "is empty"
            problems.append(piece.problem(f"{name} {fault}", f"write {self.wanted}"))

    def schema(self) -> Schema:
        return {"type": list(self.json_types), "pattern": f"^(?:{self.pattern})$"}


class Choice(Shape):
    def __init__(self, *options: str) -> None:
        self.options = options
        self.wanted = "one of " + ", ".join(options)

    def check_contents(self, piece: Text, name: str, problems: list[Problem]) -> None:
        if piece.value not in self.options:
            remedy = did_you_mean(piece.value, self.options, f"write {self.wanted}")
            problems.append(piece.problem(f"{name} cannot be {quoted(piece.value)}", remedy))

    def schema(self) -> Schema:
        return {"enum": list(self.options)}


@dataclass
class ListOf(Shape):
    item: Shape
    wanted: str
    least: int = 0
    most: int = 32
    piece = Items

    def check_contents(self, piece: Items, name: str, problems: list[Problem]) -> None:
        if not self.least <= len(piece.items) <= self.most:
            message = f"{name} takes {self.least} to {self.most} items, not {len(piece.items)}"
            problems.append(piece.problem(message, f"write {self.wanted}"))
        for item in piece.items[: self.most]:
            self.item.check(item, f"an item of {name}", problems)

    def schema(self) -> Schema:
        items = self.item.schema()
        return {"type": "array", "items": items, "minItems": self.least, "maxItems": self.most}


@dataclass
class MapOf(Shape):
    """A mapping whose keys the author chooses."""

    key: Word
    value: Shape
    wanted: str
    least: int = 0
    most: int = 16
    piece = Pairs

    def check_contents(self, piece: Pairs, name: str, problems: list[Problem]) -> None:
        if not self.least <= len(piece.pairs) <= self.most:
            message = f"{name} takes {self.least} to {self.most} names, not {len(piece.pairs)}"
            problems.append(piece.problem(message, f"write {self.wanted}"))
        for key, value in list(piece.pairs.values())[: self.most]:
            self.key.check(key, f"a name in {name}", problems)
            self.value.check(value, quoted(key.value), problems)

    def schema(self) -> Schema:
        return {
            "type": "object",
            "propertyNames": self.key.schema(),
            "additionalProperties": self.value.schema(),
            "minProperties": self.least,
            "maxProperties": self.most,
        }


@dataclass
class Key:
    shape: Shape
    doc: str
    required: bool = False


@dataclass
class Record(Shape):
    """A mapping with fixed keys."""

    keys: dict[str, Key]
    wanted: str
    piece = Pairs

    def check_contents(self, piece: Pairs, name: str, problems: list[Problem]) -> None:
        suggested = ""
        for key, value in piece.pairs.values():
            if key.value in self.keys:
                self.keys[key.value].shape.check(value, quoted(key.value), problems)
            else:
                remedy = did_you_mean(key.value, self.keys, f"use one of {', '.join(self.keys)}")
                problems.append(key.problem(f"unknown key {quoted(key.value)}", remedy))
                suggested += remedy
        for word, spec in self.keys.items():
            if spec.required and word not in piece.pairs and quoted(word) not in suggested:
                remedy = f"add '{word}:' with {spec.shape.wanted}"
                problems.append(piece.problem(f"{name} has no '{word}'", remedy))

    def schema(self) -> Schema:
        return {
            "type": "object",
            "properties": {
                word: {"description": key.doc, **key.shape.schema()}
                for word, key in self.keys.items()
            },
            "required": [word for word, key in self.keys.items() if key.required],
            "additionalProperties": False,
        }


@dataclass
class Either(Shape):
    """A short scalar form, or a mapping or a list that says more."""

    short: Shape
    long: Shape

    def __post_init__(self) -> None:
        self.wanted = f"{self.short.wanted}, or {self.long.wanted}"

    def check(self, piece: Piece, name: str, problems: list[Problem]) -> None:
        shape = self.long if isinstance(piece, self.long.piece) else self.short
        shape.check(piece, name, problems)

    def schema(self) -> Schema:
        return {"anyOf": [self.short.schema(), self.long.schema()]}
