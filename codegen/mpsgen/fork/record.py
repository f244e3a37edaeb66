"""The install record: what mpsgen wrote into a checkout, and what was there before."""

from __future__ import annotations

import base64
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from mpsgen.errors import MpsgenError
from mpsgen.files import with_lf

FORMAT = 1
RECORD = ".mpsgen-install.json"


def fingerprint(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Replaced:
    # None where there was no file, or where mpsgen removed it.
    original: bytes | None
    installed: str | None
    mode: int | None = None
    # For a kernel, its catalogue: "built-in", or a path from the checkout. Empty if unknown.
    catalogue: str = ""

    def is_as_installed(self, data: bytes | None) -> bool:
        return self.installed == fingerprint(data and with_lf(data))


@dataclass
class Record:
    files: dict[str, Replaced] = field(default_factory=dict)
    # Those that mpsgen made, outermost first.
    folders: list[str] = field(default_factory=list)

    def encode(self) -> bytes:
        files = {
            name: {
                "installed_sha256": each.installed,
                "original_base64": None
                if each.original is None
                else base64.b64encode(each.original).decode(),
                "original_mode": each.mode,
            }
            | ({"catalogue": each.catalogue} if each.catalogue else {})
            for name, each in sorted(self.files.items())
        }
        return (
            json.dumps(
                {"format": FORMAT, "files": files, "folders": self.folders}, indent=1
            ).encode()
            + b"\n"
        )


def _inside(name: str) -> str:
    if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
        raise ValueError(f"{name} is outside the checkout")
    return name


def _replaced(fields: dict[str, Any]) -> Replaced:
    original, mode = fields["original_base64"], fields["original_mode"]
    decoded = None if original is None else base64.b64decode(original, validate=True)
    catalogue = str(fields.get("catalogue", ""))
    return Replaced(
        decoded, fields["installed_sha256"], None if mode is None else int(mode), catalogue
    )


def read(path: Path) -> Record:
    if not path.exists():
        return Record()
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise MpsgenError(
                f"{path} has format {document['format']!r}, and this mpsgen reads format {FORMAT}\n"
                "  help: upgrade mpsgen"
            )
        files = {_inside(name): _replaced(fields) for name, fields in document["files"].items()}
        return Record(files, [*map(_inside, document["folders"])])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise MpsgenError(
            f"{path} is damaged ({error!r})\n"
            "  help: it holds the files that were replaced; restore those with git, then delete it"
        ) from error
