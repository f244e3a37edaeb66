"""What `active.capture` returns."""

from __future__ import annotations

import threading
import warnings
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from mpsgen.runtime import forking
from mpsgen.runtime.capture import attempt
from mpsgen.runtime.capture.calls import Nest, dense, new_tensor
from mpsgen.runtime.capture.native import Figures, Record, Replayed
from mpsgen.runtime.capture.state import State
from mpsgen.runtime.tensors import import_paddle

# For each model. The latest record is kept, whatever its size.
MOST_RECORDS = 32
MOST_BYTES = 512 * 2**20

# A process makes one recording at a time. Meanwhile, a call that needs one runs op by op.
_RECORDING = threading.Lock()
_thread = threading.local()


class _Known(NamedTuple):
    # None for a call that must run op by op.
    record: Record | None
    results: Nest

    @property
    def size(self) -> int:
        return int(self.record.figures.own_bytes) if self.record else 0

    def replay(self, arguments: Nest) -> tuple[Replayed | None, Any]:
        if not self.record:
            return None, None
        inputs, outputs = [*map(dense, arguments.tensors)], [*map(new_tensor, self.results.forms)]
        addresses = ([tensor.data_ptr() for tensor in each] for each in (inputs, outputs))
        return self.record.replay(*addresses), self.results.holding(outputs)


def _mode() -> Hashable:
    """The settings of Paddle's that change which kernels a call runs."""
    paddle = import_paddle()
    amp = paddle.framework.core._get_amp_attrs()
    return paddle.get_default_dtype(), amp._amp_level, amp._amp_dtype


class Captured:
    """It takes the model's arguments, and returns its results, with no gradient."""

    def __init__(
        self, model: Callable[..., Any], on_kernels: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self.__wrapped__ = model
        #: How many calls were "recorded", "replayed" and run "op by op".
        self.runs: Counter[str] = Counter()
        self._on_kernels = on_kernels
        self._lock = forking.LOCK
        self._state = State(model)
        self._known: OrderedDict[Hashable, _Known] = OrderedDict()
        self._unsettled_calls = 0
        self._has_warned = False

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        arguments = Nest((args, keywords))
        if arguments.unsupported:
            self._warn(f"it is given {arguments.unsupported}")
        elif forking.is_forked_child():
            self._warn("a forked process cannot use the GPU")
        # A model that calls this one while it is recorded must see the launches.
        elif self._unsettled_calls < 2 and not getattr(_thread, "is_recording", False):
            key = arguments.key, _mode()
            known = self._find(key)
            outcome, results = known.replay(arguments) if known else (Replayed.STALE, None)
            if outcome is Replayed.DONE:
                self._count("replayed")
                return results
            # After a bad value the call runs op by op, where its kernel raises the error.
            if outcome is Replayed.STALE and _RECORDING.acquire(blocking=False):
                try:
                    _thread.is_recording = True
                    return self._record(key, arguments)
                finally:
                    _thread.is_recording = False
                    _RECORDING.release()
        self._count("op by op")
        with self._on_kernels(), import_paddle().no_grad():
            return self.__wrapped__(*args, **keywords)

    @property
    def figures(self) -> list[Figures]:
        """Of each record that is kept, the latest last."""
        with self._lock:
            return [known.record.figures for known in self._known.values() if known.record]

    def _count(self, kind: str) -> None:
        with self._lock:
            self.runs[kind] += 1

    def _find(self, key: Hashable) -> _Known | None:
        with self._lock:
            if not self._state.is_current:
                self._state = State(self.__wrapped__)
                self._known.clear()
            if key in self._known:
                self._known.move_to_end(key)
            return self._known.get(key)

    def _record(self, key: Hashable, arguments: Nest) -> Any:
        state = self._state
        with self._on_kernels(), import_paddle().no_grad():
            made = attempt.record(self.__wrapped__, arguments, state)
        self._count("recorded" if made.record else "op by op")
        with self._lock:
            self._unsettled_calls = self._unsettled_calls + 1 if made.may_settle else 0
            self._known.pop(key, None)
            if state is self._state and not made.may_settle:
                self._known[key] = _Known(made.record, made.frame)
            while len(self._known) > MOST_RECORDS or (
                len(self._known) > 1 and sum(k.size for k in self._known.values()) > MOST_BYTES
            ):
                self._known.popitem(last=False)
        if made.cause and self._unsettled_calls != 1:
            self._warn(made.cause, depth=4)
        return made.results

    def _warn(self, cause: str, depth: int = 3) -> None:
        with self._lock:
            is_first, self._has_warned = not self._has_warned, True
        if is_first:
            warnings.warn(f"mpsgen runs this model op by op, because {cause}", stacklevel=depth)
