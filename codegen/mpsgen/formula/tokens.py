"""A formula's text to tokens."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<space>   (?: \s | \\\n | \#[^\n]* )+ )
    | (?P<number>  (?: [0-9]+ \.? [0-9]* | \.[0-9]+ ) (?: [eE] [-+]? [0-9]+ )? )
    | (?P<name>    [A-Za-z_] [A-Za-z0-9_]* )
    | (?P<string>  "[A-Za-z0-9_]*" | '[A-Za-z0-9_]*' )
    | (?P<symbol>  \*\* | // | [<>=!]= | && | \|\| | . )
    """,
    re.VERBOSE,
)
_KEYWORDS = ("and", "or", "not", "if", "else")


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    # For the first token of a line, its indentation; otherwise None.
    indent: int | None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def ends_operand(self) -> bool:
        return self.kind != "symbol" or self.text in (")", "]")

    @property
    def starts_operand(self) -> bool:
        """Whether it can only start one. A bracket or a sign may also go on with the last."""
        return self.kind != "symbol" or self.text == "not"


def tokenize(text: str) -> Iterator[Token]:
    indent: int | None = 0
    for match in _TOKEN.finditer(text):
        if match.lastgroup == "space":
            gap = match[0].replace("\\\n", "")
            if "\n" in gap or match.start() == 0:
                indent = len(gap.rpartition("\n")[2])
            continue
        kind = "symbol" if match[0] in _KEYWORDS else str(match.lastgroup)
        yield Token(kind, match[0], match.start(), indent)
        indent = None
