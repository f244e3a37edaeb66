"""The files that --json and --report name. Writing one never loses a file of the user's."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from mpsgen import files
from mpsgen.catalogue.loader import Defs, catalogue_paths
from mpsgen.errors import MpsgenError, printable

_HELP = "\n  help: name a new file, or an earlier report"
# A file with such a name was meant to hold a report. Any other name is probably a mistake.
_REPORT_SUFFIXES = (".json", ".html")


class ReportFiles:
    """Made before the command starts its work, so that a bad name costs no time."""

    def __init__(
        self, targets: Iterable[Path | None], defs: Defs, inputs: Iterable[Path | None] = ()
    ) -> None:
        """`inputs` are the files and folders that the command reads, besides the catalogues."""
        self._inputs = [_real(path) for path in (*catalogue_paths(defs), *inputs) if path]
        named = [path for path in targets if path and not _is_stream(path)]
        if len(set(map(_real, named))) < len(named):
            raise MpsgenError(
                f"--json and --report both name {printable(str(named[0]))}\n"
                "  help: give each a file of its own"
            )
        for path in named:
            self._check(path)

    def write(self, texts: Mapping[Path, str]) -> None:
        """Links are followed, and a device or a pipe is written to as it is."""
        contents: dict[Path, bytes] = {}
        notices = []
        for path, text in texts.items():
            if _is_standard_output(path):
                click.echo(text, nl=False)
            elif _is_stream(path):
                path.write_bytes(text.encode())
            else:
                self._check(path)
                target = _real(path)
                if _holds_other_data(target):
                    backup = _backup_name(target)
                    contents[backup] = target.read_bytes()
                    notices.append(f"{path} was no report of mpsgen's: it is kept as {backup}")
                contents[target] = text.encode()
        files.write_all(contents)
        for notice in notices:
            click.echo(printable(notice), err=True)

    def _check(self, path: Path) -> None:
        target, shown = _real(path), printable(str(path))
        if target in self._inputs or target.suffix.lower() in (".yaml", ".yml"):
            raise MpsgenError(f"{shown} names a catalogue or an input, not a report{_HELP}")
        if target.is_symlink():
            raise MpsgenError(f"{shown} is a link that leads back to itself{_HELP}")
        if not _holds_other_data(target):
            return
        if any(folder in target.parents for folder in self._inputs):
            raise MpsgenError(f"{shown} is one of the command's inputs{_HELP}")
        if target.suffix.lower() not in _REPORT_SUFFIXES or target.name.startswith("."):
            raise MpsgenError(f"mpsgen did not write {shown}, and so will not replace it{_HELP}")


def _real(path: Path) -> Path:
    """Unlike Path.resolve, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def _is_standard_output(path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def _is_stream(path: Path) -> bool:
    return _is_standard_output(path) or (path.exists() and not path.is_file())


def _holds_other_data(path: Path) -> bool:
    """False if the file is absent, empty, or a report that some mpsgen command wrote."""
    data = files.with_lf(path.read_bytes()) if path.exists() else b""
    if not data or data.startswith(b"## mpsgen verify\n"):
        return False
    if data.startswith(b"<!doctype html>") and b"<title>mpsgen verify</title>" in data[:500]:
        return False
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return True
    return not (isinstance(document, dict) and {"format", "ran_on"} <= document.keys())


def _backup_name(path: Path) -> Path:
    backup = path.with_name(f"{path.name}.mpsgen-original")
    while os.path.lexists(backup):
        backup = backup.with_name(f"{backup.name}~")
    return backup
