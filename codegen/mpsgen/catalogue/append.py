"""Adding an entry to a file, and leaving every byte that was there."""

from __future__ import annotations

import re
import tempfile
import textwrap
from pathlib import Path

import yaml

from mpsgen import files
from mpsgen.catalogue.loader import read_ops
from mpsgen.catalogue.reader import shown_text
from mpsgen.errors import CatalogueError, MpsgenError


def _has_entries(path: Path) -> bool:
    return bool(re.search(r"(?m)^[ \t]*(?!---)[^\s#]", shown_text(path.read_bytes())))


def op_names(path: Path) -> list[str]:
    """The ops in a file or folder, whose formulas may be unfinished."""
    if not path.exists() or not (any(path.glob("*.y*ml")) if path.is_dir() else _has_entries(path)):
        return []
    reading = read_ops(path)
    if reading.problems:
        raise CatalogueError(reading.problems)
    return [op.name for op in reading.ops]


def append_entry(path: Path, op: str, entry: str, heading: str = "") -> int:
    """Returns the line of its formula. `heading` opens a new file."""
    folder = path.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    # Without the lock, the slower of two runs would write over the other's entry.
    with files.locked(folder):
        return _append(path, op, entry, heading)


def _append(path: Path, op: str, entry: str, heading: str) -> int:
    data = path.read_bytes() if path.exists() else heading.encode()
    try:
        encoding = yaml.reader.Reader(data).encoding
    except yaml.reader.ReaderError as error:
        raise MpsgenError(f"{path} is not UTF-8 text\n  help: save it as UTF-8") from error
    text = shown_text(data)
    indent = re.search(r"(?m)^( *)- ", text)
    # One blank line comes before the entry.
    newlines = text[len(text.rstrip()) :].count("\n")
    gap = "\n" * max(2 - newlines, 0) if text.strip() else ""
    added = gap + textwrap.indent(entry, indent[1] if indent else "")
    line = (text + added[: added.index("formula:")]).count("\n") + 1
    data += added.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(encoding)
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, "trial.yaml")
        trial.write_bytes(data)
        reading = read_ops(trial)
        if op not in reading.problems_of or reading.problems:
            raise MpsgenError(
                f"an entry cannot simply be added to the end of {path}\n"
                f"  help: 'mpsgen new {op} --dry-run' prints it, to paste where it belongs"
            )
    files.write_all({path.resolve(): data})
    return line
