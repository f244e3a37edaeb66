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
class FileRecord:
    # None if there was no file.
    original: bytes | None
    # The hash of what mpsgen wrote. None if it removed the file.
    installed: str | None
    mode: int | None = None
    # For a kernel, its catalogue: "built-in", or a path from the checkout. Empty if unknown.
    catalogue: str = ""

    def is_as_installed(self, data: bytes | None) -> bool:
        return self.installed == fingerprint(data and with_lf(data))

    def to_json(self) -> dict[str, Any]:
        encoded = None if self.original is None else base64.b64encode(self.original).decode()
        fields = {
            "installed_sha256": self.installed,
            "original_base64": encoded,
            "original_mode": self.mode,
        }
        return fields | {"catalogue": self.catalogue} if self.catalogue else fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> FileRecord:
        encoded, mode = fields["original_base64"], fields["original_mode"]
        original = None if encoded is None else base64.b64decode(encoded, validate=True)
        mode = None if mode is None else int(mode)
        return cls(original, fields["installed_sha256"], mode, str(fields.get("catalogue", "")))


@dataclass
class Record:
    files: dict[str, FileRecord] = field(default_factory=dict)
    # Those that mpsgen made, outermost first.
    folders: list[str] = field(default_factory=list)

    def encode(self) -> bytes:
        files = {name: each.to_json() for name, each in sorted(self.files.items())}
        document = {"format": FORMAT, "files": files, "folders": self.folders}
        return json.dumps(document, indent=1).encode() + b"\n"


def _inside(name: str) -> str:
    if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
        raise ValueError(f"{name} is outside the checkout")
    return name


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
        listed = document["files"].items()
        files = {_inside(name): FileRecord.from_json(fields) for name, fields in listed}
        return Record(files, [*map(_inside, document["folders"])])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise MpsgenError(
            f"{path} is damaged ({error!r})\n"
            "  help: it holds the files that were replaced; restore those with git, then delete it"
        ) from error
