"""What `verify` is to judge: freshly generated kernels, or the files that a folder holds."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mpsgen import paths
from mpsgen.build.registrations import registered_in
from mpsgen.emit.banner import is_short, lowering_of
from mpsgen.emit.kernel import is_ours, kernel_files
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering


@dataclass(frozen=True)
class Subject:
    """One op."""

    entry: Entry
    lowering: Lowering
    # The bytes of each file, by name.
    files: Mapping[str, bytes]
    # By kernel, the dtypes that are there.
    dtypes: Mapping[str, set[str]] = field(default_factory=dict)

    @property
    def is_hand_written(self) -> bool:
        return not all(is_ours(name, data) for name, data in self.files.items())

    @property
    def is_short(self) -> bool:
        """Whether the op's own file is a generated one with no support code. See emit/short.py."""
        text = self.texts.get(self.entry.forward.file_name, "")
        return not self.is_hand_written and is_short(text)

    @property
    def texts(self) -> dict[str, str]:
        return {name: data.decode(errors="replace") for name, data in self.files.items()}

    @property
    def hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}


def generated(entries: Sequence[Entry], lowering: Lowering) -> list[Subject]:
    texts = kernel_files(entries, lowering)
    return [
        Subject(
            entry,
            lowering,
            {kernel.file_name: texts[kernel.file_name].encode() for kernel in entry.kernels},
            {kernel.name: set(kernel.dtypes) for kernel in entry.kernels},
        )
        for entry in entries
    ]


def kernel_folder(path: Path) -> Path:
    """The path may also be a Paddle checkout."""
    if not path.is_dir():
        raise MpsgenError(
            f"there is no folder {path}\n"
            "  help: give --kernels a folder of .mm files, or a checkout"
        )
    return path / paths.KERNEL_FOLDER if (path / paths.KERNEL_FOLDER).is_dir() else path


def found_in(
    folder: Path, entries: Sequence[Entry], lowering: Lowering, *, are_named: bool
) -> tuple[list[Subject], list[str]]:
    """The entries' kernels, and the names of the other kernels there.

    `lowering` is assumed for a file that does not declare its own.
    """
    file_of: dict[str, Path] = {}
    registered = registered_in(folder)
    known = {kernel.name for entry in entries for kernel in entry.kernels}
    for path, names in registered.items():
        for name in names:
            if file_of.setdefault(name, path) != path and name in known:
                raise MpsgenError(
                    f"both {file_of[name]} and {path} register {name}\n"
                    "  help: remove one, since Paddle would not link with both"
                )
    absent = [entry.name for entry in entries if entry.name not in file_of]
    if absent and (are_named or len(absent) == len(entries)):
        wanted = absent[0] if are_named else "an op of the catalogue"
        raise MpsgenError(
            f"no .mm file in {folder} registers {wanted}\n"
            f"  help: check the folder; 'mpsgen generate --out {folder}' writes the kernels"
        )
    subjects = []
    for entry in (entry for entry in entries if entry.name in file_of):
        own = {k.name: file_of[k.name] for k in entry.kernels if k.name in file_of}
        files = {path.name: path.read_bytes() for path in own.values()}
        declared = lowering_of(files[file_of[entry.name].name].decode(errors="replace"))
        dtypes = {name: registered[path][name] for name, path in own.items()}
        subjects.append(Subject(entry, declared or lowering, files, dtypes))
    judged = {name for subject in subjects for name in subject.dtypes}
    return subjects, [] if are_named else sorted(file_of.keys() - judged)
