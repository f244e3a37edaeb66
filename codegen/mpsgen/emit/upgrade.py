"""Keeps the kernel files in a folder building when the support headers change under them.

A kernel file works only with the headers that it was generated for. If those differ from today's,
they are copied to `mpsgen/old_<hash>/`, and the kernel's include lines are pointed there. The
copies get an inline namespace of the same name, so that both sets link into one library. This needs
neither the kernel's catalogue nor any knowledge of what changed.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mpsgen import paths
from mpsgen.emit import metal_sources, support
from mpsgen.emit.ownership import without_signature
from mpsgen.emit.support import NAMESPACE_END, NAMESPACE_START, Reader, current_text, headers_for

_OLD_FOLDERS = "mpsgen/old_"


@dataclass(frozen=True)
class Upgrade:
    """All names are paths from the kernel folder."""

    #: The kernel files that must now include old headers, with their new text.
    redirected: dict[str, str]
    #: The support files to write: today's, and the copies that this upgrade makes.
    support_files: dict[str, str]
    #: The copies from earlier upgrades that are still included. They stay as they are.
    kept: set[str]


def read_text(path: Path) -> str:
    """Any bytes at all, so that `as_bytes` gives them back."""
    return path.read_bytes().decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def reader_of(folder: Path) -> Reader:
    def read(name: str) -> str | None:
        if not (folder / name).is_file():
            return None
        return without_signature(name, read_text(folder / name).replace("\r\n", "\n"))

    return read


def old_folder_of(text: str) -> str | None:
    """The folder of old headers that a kernel file includes, if it does."""
    old = (name for name in support.included_by(text) if name.startswith(_OLD_FOLDERS))
    return next((name.split("/")[1] for name in old), None)


def plan_upgrade(new: Iterable[str], staying: Mapping[str, str], installed: Reader) -> Upgrade:
    """`new` are the texts of kernel files from this version, and `staying` the folder's others.

    `installed` reads the support files that the folder has now.
    """
    metal_sources.require_current()
    todays = cache(current_text)
    in_use = cache(lambda name: installed(name) or todays(name))

    def is_outdated(kernel: str) -> bool:
        return not old_folder_of(kernel) and any(
            NAMESPACE_START in text and text != todays(name)
            for name, text in headers_for([kernel], in_use).items()
        )

    outdated = {name: text for name, text in staying.items() if is_outdated(text)}
    old_headers = headers_for(outdated.values(), in_use)
    version = "old_" + hashlib.sha256(repr(sorted(old_headers.items())).encode()).hexdigest()[:8]
    copies = {
        f"mpsgen/{version}/{name}": _in_namespace(_redirected(text, version), version)
        for name, text in old_headers.items()
    }

    others = [text for name, text in staying.items() if name not in outdated]
    files = headers_for([*new, *others], todays) | copies
    kept = set(headers_for(filter(old_folder_of, others), installed))
    if files or kept:
        # It lets Paddle's hooks format the headers.
        files[support.STYLE_FILE] = todays(support.STYLE_FILE) or ""
    redirected = {name: _redirected(text, version) for name, text in outdated.items()}
    return Upgrade(redirected, files, kept)


def _redirected(text: str, version: str) -> str:
    return support.QUOTED_PATH.sub(rf'"{paths.KERNEL_FOLDER}/mpsgen/{version}/\1"', text)


def _in_namespace(header: str, version: str) -> str:
    opened = header.replace(NAMESPACE_START, f"{NAMESPACE_START}inline namespace {version} {{\n")
    return opened.replace(NAMESPACE_END, f"}}  // namespace {version}\n{NAMESPACE_END}")
