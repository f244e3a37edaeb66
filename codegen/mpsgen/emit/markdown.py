"""Putting catalogue text into Markdown, where it must stay text."""

from __future__ import annotations

import re

from mpsgen.errors import printable


def plain(words: str) -> str:
    """Text that stays text: no markup, no link, and no mention."""
    escaped = re.sub(
        r"[\\`*|<>\[\]&~$#!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", printable(words)
    )
    return " ".join(escaped.replace("@", "@\u200b").split())


def code(formula: str) -> str:
    """A code span that fits into a table's cell."""
    one_line = printable(" ".join(formula.split()))
    return "`" + one_line.replace("`", "'").replace("|", r"\|") + "`"
