"""Writes that are whole or absent."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from mpsgen.errors import MpsgenError

TEMPORARY = ".mpsgen-tmp"


def write_all(contents: Mapping[Path, bytes], *, durable: bool = False) -> None:
    """Stage every file beside its target, then rename them, so a full disk changes nothing."""
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, data in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{path.name}.{os.getpid()}{TEMPORARY}")
            with staged[path].open("wb") as stream:
                stream.write(data)
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            if path.exists():
                shutil.copymode(path, staged[path])
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise MpsgenError(
            f"cannot write {path}: {error.strerror}\n"
            "  help: free some space, or choose a folder that you may write to"
        ) from error
    finally:
        for temporary in staged.values():
            if os.path.lexists(temporary):
                temporary.unlink()


def write_text(path: Path, text: str) -> None:
    write_all({path: text.encode()})
