"""Telling which generated files mpsgen may replace: its own, and not another catalogue's."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from mpsgen import files, paths
from mpsgen.catalogue.loader import catalogue_files, read_ops
from mpsgen.emit.kernel import signature
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, printable

# Earlier releases copied the support files with no signature, so those are known by their hashes.
_UNSIGNED_RELEASES = Path(__file__).with_name("unsigned-support-files.sha256")


def signed_support_file(name: str, text: str) -> str:
    """The text with a last line that marks it as a copy that `generate` wrote."""
    return f"{text}\n{_support_signature(name)}\n"


def without_signature(name: str, text: str) -> str:
    return text.removesuffix(signed_support_file(name, ""))


def is_our_support_file(name: str, data: bytes) -> bool:
    data = files.with_lf(data)
    if _support_signature(name).encode() in data.splitlines():
        return True
    return f"{hashlib.sha256(data).hexdigest()}  {name}" in _unsigned_releases()


def _support_signature(name: str) -> str:
    line = signature(name)
    return line if name.endswith(".h") else line.replace("//", "#", 1)


@cache
def _unsigned_releases() -> set[str]:
    return set(_UNSIGNED_RELEASES.read_text("utf-8").splitlines())


def require_no_clash(entries: Iterable[Entry], owners: Mapping[str, Path], remedy: str) -> None:
    """Raise if an entry's kernel file exists, and belongs to another catalogue's entry.

    `owners` gives, by file name, the catalogue that each existing kernel file came from. One that
    is gone, or that no longer has the op, gives the file up: that is how an entry moves.
    """
    definitions = cache(_files_by_op)
    clashes = []
    for entry in entries:
        ours = entry.op.catalogue
        for name in (f"{entry.name}_kernel.mm", f"{entry.name}_grad_kernel.mm"):
            owner = owners.get(name)
            if owner is None or owner.resolve() == ours.resolve():
                continue
            # A folder and a file in it are two catalogues that hold the very same entry.
            if definitions(owner).get(entry.name) in (None, definitions(ours).get(entry.name)):
                continue
            clashes.append(f"{name} is from {_shown(owner)}, and {_shown(ours)} would replace it")
    if clashes:
        listed = "".join(f"\n  {printable(line)}" for line in clashes)
        raise MpsgenError(f"two catalogues have an op of the same name:{listed}\n  help: {remedy}")


def _files_by_op(catalogue: Path) -> dict[str, Path]:
    if not catalogue.exists():
        return {}
    try:
        found = catalogue_files(catalogue)
    except MpsgenError:
        # The folder has no catalogue file left.
        return {}
    return {name: file.resolve() for file in found for name in read_ops(file).problems_of}


def _shown(catalogue: Path) -> str:
    return "the built-in catalogue" if catalogue.resolve() == paths.CATALOGUE else str(catalogue)
