"""`mpsgen.activate`: Paddle runs on the generated kernels for the length of a block."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from os import PathLike
from types import SimpleNamespace

from mpsgen.errors import MpsgenError, quoted
from mpsgen.formula.compile import load
from mpsgen.formula.functions import LOWERINGS
from mpsgen.formula.model import Entry
from mpsgen.harness.build import Built
from mpsgen.harness.sources import build_entries


class Activation:
    def __init__(self, entries: list[Entry], built: Built) -> None:
        # These need NumPy, whose absence the build has by now reported in plain words.
        from mpsgen.harness.fused import fused_op
        from mpsgen.harness.library import Library

        self.library = Library(built)
        #: Where the kernels run, in words.
        self.place = self.library.description
        #: The fused ops, as functions.
        self.ops = SimpleNamespace(
            **{e.name: fused_op(self.library, e) for e in entries if e.op.is_fused}
        )
        self._kernels = [kernel for entry in entries for kernel in entry.kernels]
        self._blocks: list[ExitStack] = []
        self._start = self._totals()
        self._end: dict[str, int] | None = self._start

    def _totals(self) -> dict[str, int]:
        return {kernel.name: self.library.calls(kernel.name) for kernel in self._kernels}

    @property
    def calls(self) -> dict[str, int]:
        """How often each generated kernel ran in the block, by kernel name."""
        counts = (
            (name, n - self._start[name]) for name, n in (self._end or self._totals()).items()
        )
        return {name: count for name, count in counts if count}

    def __enter__(self) -> Activation:
        block = ExitStack()
        block.enter_context(self.library.swapped_in(self._kernels))
        if not self._blocks:
            self._start, self._end = self._totals(), None
        self._blocks.append(block)
        return self

    def __exit__(self, *exception: object) -> None:
        self._blocks.pop().close()
        if not self._blocks:
            self._end = self._totals()


def prepare(
    ops: Iterable[str] | None, defs: str | PathLike[str] | None, lowering: str
) -> Activation:
    known = next((name for name in LOWERINGS if name == lowering), None)
    if not known:
        raise MpsgenError(
            f"there is no lowering {quoted(str(lowering))}\n  help: use 'graph' or 'shader'"
        )
    entries = load(defs, ops)
    return Activation(entries, build_entries(entries, known))
