"""Typed access to a mapping whose form the schema has checked."""

from __future__ import annotations

from typing import cast

from mpsgen import dtypes
from mpsgen.catalogue.records import Accuracy, Region
from mpsgen.catalogue.source import Items, Pairs, Piece, Text


class Fields:
    def __init__(self, piece: Piece | None) -> None:
        self.pairs = piece.pairs if isinstance(piece, Pairs) else {}

    def get(self, key: str) -> Piece | None:
        return self.pairs[key][1] if key in self.pairs else None

    def __getitem__(self, key: str) -> Text:
        return cast(Text, self.pairs[key][1])

    def text(self, key: str) -> Text | None:
        return self[key] if key in self.pairs else None

    def word(self, key: str, default: str = "") -> str:
        return self[key].value.strip() if key in self.pairs else default

    def flag(self, key: str) -> bool:
        return self.word(key).lower() == "true"

    def items(self, key: str) -> list[Piece]:
        piece = self.get(key)
        if isinstance(piece, Items):
            return piece.items
        return [piece] if piece else []

    def texts(self, key: str) -> list[Text]:
        return cast(list[Text], self.items(key))

    def dtypes(self) -> tuple[str, ...]:
        return dtypes.expand([text.value for text in self.texts("dtypes")] or ["float"])

    def accuracy(self) -> Accuracy:
        fields = Fields(self.get("accuracy"))
        ulp = float(fields.word("ulp", str(Accuracy.ulp)))
        harsh_ulp = float(fields.word("harsh_ulp", "0"))
        return Accuracy(ulp, fields.text("scale"), fields.word("reason"), harsh_ulp)

    def regions(self, key: str) -> tuple[Region, ...]:
        found = map(Fields, self.items(key))
        return tuple(
            Region(each["where"], each.word("reason"), each.dtypes(), tuple(each.texts("of")))
            for each in found
        )
