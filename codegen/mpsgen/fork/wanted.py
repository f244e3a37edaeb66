"""Which files a checkout is to hold after an install, and which of an earlier one's must go."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from mpsgen import paths
from mpsgen.build.registrations import registrations
from mpsgen.catalogue.loader import BUILT_IN, Defs, catalogue_paths, read_ops
from mpsgen.emit.kernel import kernel_files
from mpsgen.emit.paddle_test import cases_in, is_our_test, paddle_test_file
from mpsgen.emit.support import current_text, headers_for, is_support_file
from mpsgen.emit.upgrade import as_bytes, old_folder_of, plan_upgrade, read_text, reader_of
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.entries.narrowing import Narrowing
from mpsgen.errors import MpsgenError
from mpsgen.fork.record import Record
from mpsgen.fork.regenerate import entry_like, installed_lowering
from mpsgen.fork.signatures import Fit, Signatures
from mpsgen.fork.transaction import contents
from mpsgen.lowerings import LOWERINGS, Lowering

_KERNELS = f"{paths.KERNEL_FOLDER}/"


@dataclass(frozen=True)
class Selection:
    """What the user asks to install."""

    defs: Defs
    ops: Sequence[str]
    lowering: Lowering
    dtypes: tuple[str, ...]
    no_grad: bool
    standalone: bool

    @property
    def narrowing(self) -> Narrowing:
        return Narrowing(self.dtypes, self.no_grad)

    def entries(self) -> list[Entry]:
        """Paddle has no op that could call a fused kernel, so those stay out."""
        chosen = load(self.defs, self.ops)
        entries = [entry for entry in chosen if not entry.op.is_fused]
        if not entries or (self.ops and len(entries) < len(chosen)):
            fused = ", ".join(entry.name for entry in chosen if entry.op.is_fused)
            raise MpsgenError(
                f"Paddle has no op that would call a kernel for {fused}\n"
                "  help: use it as active.ops.<name>"
            )
        return self.narrowing.applied_to(entries, are_named=bool(self.ops))


def _in_checkout(texts: Mapping[str, str]) -> dict[str, bytes]:
    return {_KERNELS + name: as_bytes(text) for name, text in texts.items()}


class Wanted:
    """All names are paths in the checkout."""

    def __init__(
        self, root: Path, selection: Selection, signatures: Signatures, fit: Fit, past: Record
    ) -> None:
        entries = list(fit.entries)
        self.root = root
        self.past = past
        self.reading = read_ops(selection.defs)
        texts = kernel_files(entries, selection.lowering, standalone=selection.standalone)
        #: The catalogue of each kernel file that is generated.
        self.catalogues = self._catalogues_of(entries)
        earlier = [
            name
            for name, each in past.files.items()
            if each.installed and name.endswith(".mm") and name not in self.catalogues
        ]
        #: The files that an earlier install wrote or removed, and that are to be as before it.
        self.outdated = self._outdated_kernels(selection, fit, earlier)
        staying = {
            name: data
            for name in earlier
            if (data := contents(root, name)) is not None
            and not (name in self.outdated and past.files[name].is_as_installed(data))
        }

        others = self._other_kernels(leaving=set(earlier) - staying.keys())
        again = list(self._entries_to_regenerate(signatures, others))
        regenerated: dict[str, str] = {}
        for lowering in LOWERINGS:
            group = [entry for entry, each in again if each == lowering]
            regenerated |= kernel_files(group, lowering)
            entries += group
        self.catalogues = self._catalogues_of(entries)
        #: Kernel files of an earlier version, generated again for today's headers.
        self.regenerated = _in_checkout(regenerated)

        upgrade = plan_upgrade(
            [*texts.values(), *regenerated.values()],
            {name: text for name, text in others.items() if name not in regenerated},
            self._installed_header,
        )
        self.files = _in_checkout(texts | upgrade.support_files)
        #: Kernel files that stay, but must now include a copy of their old headers.
        self.redirected = _in_checkout(upgrade.redirected)
        self._old_headers = {_KERNELS + name for name in upgrade.kept}
        kernels = {
            k for data in (*self.files.values(), *staying.values()) for k in registrations(data)
        }
        test = self._test_name()
        self.files[test] = self._test_file(entries, kernels).encode()
        if test != paths.TEST_FILE and paths.TEST_FILE in past.files:
            self.outdated.append(paths.TEST_FILE)
        self.outdated += [name for name in past.files if self._is_unneeded(name, kernels)]

    def _other_kernels(self, leaving: set[str]) -> dict[str, str]:
        """By file name, the text of each kernel file that this install does not write or remove."""
        return {
            path.name: read_text(path)
            for path in sorted((self.root / _KERNELS).glob("*.mm"))
            if path.is_file() and _KERNELS + path.name not in {*self.catalogues, *leaving}
        }

    def _entries_to_regenerate(
        self, signatures: Signatures, others: Mapping[str, str]
    ) -> Iterator[tuple[Entry, Lowering]]:
        """The ops whose installed kernels have old headers, and no edit of the user's."""
        redirected = plan_upgrade([], others, self._installed_header).redirected
        old = {name for name, text in others.items() if name in redirected or old_folder_of(text)}
        read_header = cache(reader_of(self.root / _KERNELS))
        is_unedited = cache(self._is_unedited)
        for op in self.reading.ops:
            # An op and its gradient go together, since one reads what the other saves.
            texts = {name: others[name] for name in self._files_of(op.name) if name in others}
            if not texts or texts.keys() - old or self.reading.problems_of[op.name]:
                continue
            if not all(map(is_unedited, [*texts, *headers_for(texts.values(), read_header)])):
                continue
            # A record of release 0.1 names no catalogue.
            owners = {self.past.files[_KERNELS + name].catalogue for name in texts}
            if owners - {"", self._label(op.catalogue)}:
                continue
            if entry := entry_like(op, texts, signatures):
                yield entry, installed_lowering(texts[entry.forward.file_name])

    @cached_property
    def _gradient_names(self) -> dict[str, str]:
        return {op.name: op.grad.name for op in self.reading.ops if op.grad}

    @cached_property
    def _kernel_names(self) -> set[str]:
        return {*self.reading.problems_of, *self._gradient_names.values()}

    def _files_of(self, op: str) -> list[str]:
        """The kernel files that an op may have, also from a time when it had a gradient.

        Its usual name may be another entry's kernel, as `dropout_grad` and `set_value_grad` are.
        """
        kernels = [op, self._gradient_names[op]] if op in self._gradient_names else [op]
        if f"{op}_grad" not in self._kernel_names:
            kernels.append(f"{op}_grad")
        return [f"{kernel}_kernel.mm" for kernel in kernels]

    def _is_unedited(self, name: str) -> bool:
        """Whether an install wrote this file of the kernel folder as it is now, and it stays."""
        name = _KERNELS + name
        recorded = self.past.files.get(name)
        if not recorded or name in self.outdated:
            return False
        return recorded.is_as_installed(contents(self.root, name))

    def _catalogues_of(self, entries: list[Entry]) -> dict[str, str]:
        return {
            _KERNELS + kernel.file_name: self._label(entry.op.catalogue)
            for entry in entries
            for kernel in entry.kernels
        }

    def _installed_header(self, name: str) -> str | None:
        """A user's edit of one of today's headers does not make it an old one."""
        past, todays = self.past.files.get(_KERNELS + name), current_text(name)
        if past and todays and past.is_as_installed(todays.encode()):
            return todays
        return reader_of(self.root / _KERNELS)(name)

    def _label(self, catalogue: Path) -> str:
        path = catalogue.resolve()
        return BUILT_IN if path == paths.CATALOGUE else os.path.relpath(path, self.root.resolve())

    def _outdated_kernels(self, selection: Selection, fit: Fit, earlier: list[str]) -> list[str]:
        """A kernel that no longer fits, a gradient that is gone, or an entry that is gone.

        The last counts only if a whole catalogue is installed.
        """
        left_out = {_KERNELS + name for name in fit.left_out}
        # Another catalogue's kernel of the same name may fit. An old record names no catalogue.
        unwanted = {name for name in left_out & set(earlier) if not self.past.files[name].catalogue}
        unwanted |= {
            _KERNELS + name for entry in fit.entries for name in self._files_of(entry.name)
        }
        whole = set() if selection.ops else set(map(self._label, catalogue_paths(selection.defs)))
        return [
            name for name in earlier if name in unwanted or self.past.files[name].catalogue in whole
        ]

    def _test_name(self) -> str:
        """Ours goes beside a test that we did not write, even one that we replaced earlier."""
        if paths.SECOND_TEST_FILE in self.past.files:
            return paths.SECOND_TEST_FILE
        replaced = self.past.files.get(paths.TEST_FILE)
        versions = (contents(self.root, paths.TEST_FILE), replaced.original if replaced else None)
        is_free = all(data is None or is_our_test(data) for data in versions)
        return paths.TEST_FILE if is_free else paths.SECOND_TEST_FILE

    def _test_file(self, entries: list[Entry], kernels: set[str]) -> str:
        cases: dict[str, str] = {}
        for name in (paths.TEST_FILE, paths.SECOND_TEST_FILE):
            data = contents(self.root, name)
            if data and is_our_test(data):
                cases |= cases_in(data)
        return paddle_test_file(entries, {op: case for op, case in cases.items() if op in kernels})

    def _is_unneeded(self, name: str, kernels: set[str]) -> bool:
        """A header that nothing includes, or the removal of a file that is no longer in the way."""
        past = self.past.files[name]
        if past.installed is None:
            return (
                name not in self.files and not registrations(past.original or b"").keys() & kernels
            )
        is_used = name in self.files or name in self._old_headers
        return is_support_file(name.removeprefix(_KERNELS)) and not is_used
