"""`@FILE` on the command line: a file that names ops."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from mpsgen.errors import MpsgenError, printable, quoted

_FORM = "an op list holds op names, with spaces, commas or lines between them; # starts a comment"


def expand_op_lists(words: Iterable[str]) -> tuple[str, ...]:
    """The words, with each `@FILE` replaced by the names in that file."""
    names: list[str] = []
    for word in words:
        if word == "@":
            raise MpsgenError("'@' names no file\n  help: write @FILE, with no space between")
        if word.startswith("@"):
            names += read_op_list(Path(os.path.expanduser(word[1:])))
        else:
            names.append(word)
    return tuple(names)


def read_op_list(path: Path) -> list[str]:
    shown = printable(str(path))
    try:
        data = path.read_bytes()
    except OSError as error:
        raise MpsgenError(
            f"cannot read the op list {shown}: {error.strerror}\n  help: check the path after the @"
        ) from error
    # This knows UTF-8, UTF-16 and UTF-32. A comment in any other encoding does no harm.
    text = data.decode(json.detect_encoding(data), errors="replace")
    names = []
    for number, line in enumerate(text.splitlines(), start=1):
        for word in re.findall(r"""[^\s,;"']+""", line.partition("#")[0]):
            if not re.fullmatch(r"\w+", word):
                raise MpsgenError(
                    f"{shown}:{number}: {quoted(word)} is no op name\n  help: {_FORM}"
                )
            names.append(word)
    # To a command, no names would mean the whole catalogue.
    if not names:
        raise MpsgenError(f"{shown} names no op\n  help: {_FORM}")
    return names
