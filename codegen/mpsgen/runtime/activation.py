"""`mpsgen.activate`: Paddle runs on the generated kernels for the length of a block."""

from __future__ import annotations

import os
import sys
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from mpsgen.build.compiler import Built
from mpsgen.build.sources import build_entries
from mpsgen.catalogue.loader import Defs
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.errors import MpsgenError, quoted
from mpsgen.lowerings import LOWERINGS
from mpsgen.runtime import forking

if TYPE_CHECKING:
    from mpsgen.runtime.capture.captured import Captured
    from mpsgen.runtime.library import Library

_HOW_TO_SWITCH_ON = "call mpsgen.enable(), or write 'with mpsgen.activate():'"


class _Totals(NamedTuple):
    calls: Counter[str]
    declined: Counter[str]
    cpu_calls: Counter[str]
    waits: int
    launches: int


class Activation:
    def __init__(self, entries: list[Entry], built: Built, *, capture: bool = False) -> None:
        """With `capture`, the library must have been built for whole programs."""
        # These need NumPy, whose absence the build has by now reported in plain words.
        from mpsgen.runtime.fused import fused_op
        from mpsgen.runtime.library import Library

        self._library = Library(built)
        #: Where the kernels run, in words.
        self.place = self._library.description
        self._ops = SimpleNamespace(
            **{e.name: fused_op(self._library, e) for e in entries if e.op.is_fused}
        )
        self.entries = entries
        self._runs_whole_programs = capture
        self._kernels = [kernel for entry in entries for kernel in entry.kernels]
        self._blocks: list[ExitStack] = []
        self._start = _Totals(Counter(), Counter(), Counter(), 0, 0)
        self._end: _Totals | None = self._start
        self._unused_warning: weakref.finalize[..., Activation] | None = None

    def warn_if_never_used(self, stacklevel: int) -> None:
        """The warning comes when this is dropped, or at exit. `stacklevel` is as for a warning."""
        caller = sys._getframe(stacklevel)
        self._unused_warning = weakref.finalize(
            self, _warn_unused, caller.f_code.co_filename, caller.f_lineno, os.getpid()
        )

    def _note_use(self) -> None:
        if self._unused_warning:
            self._unused_warning.detach()

    @property
    def library(self) -> Library:
        """The built kernels, which may also be called outside a block."""
        self._note_use()
        return self._library

    @property
    def ops(self) -> SimpleNamespace:
        """The fused ops, as functions."""
        self._note_use()
        return self._ops

    def __repr__(self) -> str:
        """A notebook keeps a cell's result, so it shows this and not the warning."""
        if self._blocks:
            return f"<mpsgen kernels, switched on: {self.place}>"
        return f"<mpsgen kernels, switched off: {_HOW_TO_SWITCH_ON}>"

    def _totals(self) -> _Totals:
        from mpsgen.runtime import call_counter
        from mpsgen.runtime.library import all_launches, all_waits

        names = [kernel.name for kernel in self._kernels]
        return _Totals(
            Counter({name: self.library.calls(name) for name in names}),
            Counter({name: self.library.declined(name) for name in names}),
            call_counter.all_calls(),
            all_waits(),
            all_launches(),
        )

    @property
    def calls(self) -> dict[str, int]:
        """How often each generated kernel ran in the block, by kernel name."""
        return dict((self._end or self._totals()).calls - self._start.calls)

    @property
    def declined(self) -> dict[str, int]:
        """How often each one passed a call on to Paddle's CPU kernel."""
        return dict((self._end or self._totals()).declined - self._start.declined)

    @property
    def cpu_calls(self) -> dict[str, int]:
        """How often each of Paddle's own kernels ran in the block, declined calls included.

        A kernel that only returns a view has "[view]" after its name.
        """
        return dict((self._end or self._totals()).cpu_calls - self._start.cpu_calls)

    @property
    def waits(self) -> int:
        """How often the host waited for the GPU in the block."""
        return (self._end or self._totals()).waits - self._start.waits

    @property
    def launches(self) -> int:
        """How many shaders and graphs were encoded in the block."""
        return (self._end or self._totals()).launches - self._start.launches

    def capture(self, model: Callable[..., Any]) -> Captured:
        """A Layer, or a function of tensors, as a callable for inference that waits only once.

        Paddle's tracer turns the model into a program, which later calls run. A model that cannot
        be traced runs op by op, with one warning.
        """
        from mpsgen.runtime.capture.captured import Captured

        return Captured(model, self.library, lambda: nullcontext() if self._blocks else self)

    def __enter__(self) -> Activation:
        from mpsgen.runtime import call_counter
        from mpsgen.runtime.programs import predictors, runner, static_functions

        self._note_use()
        # For `cpu_calls`, and since a whole program must see Paddle's own kernels too.
        call_counter.start()
        with forking.LOCK, ExitStack() as block:
            if not self._blocks:
                self._start, self._end = self._totals(), None
            block.enter_context(self.library.swapped_in(self._kernels))
            block.enter_context(static_functions.rebuilt_for(k.name for k in self._kernels))
            block.enter_context(predictors.without_onednn())
            block.enter_context(
                runner.programs_on(self.library if self._runs_whole_programs else None)
            )
            if self._runs_whole_programs:
                block.enter_context(predictors.run_whole())
                block.enter_context(static_functions.run_whole())
            self._blocks.append(block.pop_all())
        return self

    def __exit__(self, *exception: object) -> None:
        with forking.LOCK:
            self._blocks.pop().close()
            if not self._blocks:
                self._end = self._totals()


def _warn_unused(file: str, line: int, process: int) -> None:
    # A forked child inherits the activation, and with it this warning.
    if os.getpid() == process:
        message = f"mpsgen.activate() switched nothing on: {_HOW_TO_SWITCH_ON}"
        warnings.warn_explicit(message, RuntimeWarning, file, line)


def prepare(ops: Iterable[str] | None, defs: Defs, lowering: str, capture: bool) -> Activation:
    known = next((name for name in LOWERINGS if name == lowering), None)
    if not known:
        raise MpsgenError(
            f"there is no lowering {quoted(str(lowering))}\n  help: use 'graph' or 'shader'"
        )
    entries = load(defs, ops)
    return Activation(entries, build_entries(entries, known, programs=True), capture=capture)
