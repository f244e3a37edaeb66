"""Which files a checkout is to hold after an install, and which of an earlier one's must go."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mpsgen import paths
from mpsgen.build.registrations import registrations
from mpsgen.catalogue.loader import BUILT_IN, Defs, catalogue_paths
from mpsgen.emit.kernel import kernel_files
from mpsgen.emit.paddle_test import cases_in, paddle_test_file
from mpsgen.emit.support import is_support_file, support_files
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.entries.narrowing import Narrowing
from mpsgen.errors import MpsgenError
from mpsgen.fork.record import Record
from mpsgen.fork.transaction import contents
from mpsgen.lowerings import Lowering

_KERNELS = f"{paths.KERNEL_FOLDER}/"


@dataclass(frozen=True)
class Order:
    """What the user asks to install."""

    defs: Defs
    ops: Sequence[str]
    lowering: Lowering
    narrowing: Narrowing
    standalone: bool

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


class Wanted:
    """All names are paths in the checkout."""

    def __init__(self, root: Path, order: Order, entries: list[Entry], past: Record) -> None:
        self.root = root
        self.past = past
        texts = kernel_files(entries, order.lowering, standalone=order.standalone)
        self.catalogues = {
            _KERNELS + kernel.file_name: self._label(entry.op.catalogue)
            for entry in entries
            for kernel in entry.kernels
        }
        earlier = [
            name
            for name, each in past.files.items()
            if each.installed and name.endswith(".mm") and name not in self.catalogues
        ]
        #: The files that an earlier install wrote or removed, and that are to be as before it.
        self.outdated = self._outdated_kernels(order, entries, earlier)
        staying = {
            name: data
            for name in earlier
            if (data := contents(root, name)) is not None
            and not (name in self.outdated and past.files[name].is_as_installed(data))
        }

        others = (data.decode(errors="replace") for data in staying.values())
        texts |= support_files([*texts.values(), *others])
        self.files = {_KERNELS + name: text.encode() for name, text in texts.items()}
        kernels = {
            k for data in (*self.files.values(), *staying.values()) for k in registrations(data)
        }
        self.files[paths.TEST_FILE] = self._test_file(entries, kernels).encode()
        self.outdated += [name for name in past.files if self._is_needless(name, kernels)]

    def _label(self, catalogue: Path) -> str:
        path = catalogue.resolve()
        return BUILT_IN if path == paths.CATALOGUE else os.path.relpath(path, self.root.resolve())

    def _outdated_kernels(
        self, order: Order, entries: list[Entry], earlier: list[str]
    ) -> list[str]:
        """A gradient that is gone; and, if a whole catalogue is installed, an entry that is."""
        gradients = {f"{_KERNELS}{entry.name}_grad_kernel.mm" for entry in entries}
        whole = set() if order.ops else set(map(self._label, catalogue_paths(order.defs)))
        return [
            name
            for name in earlier
            if name in gradients or self.past.files[name].catalogue in whole
        ]

    def _test_file(self, entries: list[Entry], kernels: set[str]) -> str:
        cases = cases_in(contents(self.root, paths.TEST_FILE) or b"")
        return paddle_test_file(entries, {op: case for op, case in cases.items() if op in kernels})

    def _is_needless(self, name: str, kernels: set[str]) -> bool:
        """A header that nothing includes, or the removal of a file that is no longer in the way."""
        past = self.past.files[name]
        if past.installed is None:
            return (
                name not in self.files and not registrations(past.original or b"").keys() & kernels
            )
        return is_support_file(name.removeprefix(_KERNELS)) and name not in self.files
