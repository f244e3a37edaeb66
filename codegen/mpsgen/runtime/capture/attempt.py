"""One call of a model, recorded."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mpsgen.runtime import static_functions
from mpsgen.runtime.capture import native
from mpsgen.runtime.capture.calls import Nest, is_dense_tensor, on_own_pages, span_of
from mpsgen.runtime.capture.state import State
from mpsgen.runtime.patching import replaced
from mpsgen.runtime.tensors import Tensor, flag_set, import_paddle

# Python's other ways to read a tensor are built on these.
_READERS = ("numpy", "_getitem_from_offset")


@dataclass
class Attempt:
    results: Any
    # The results' frame and forms, without their tensors.
    frame: Nest
    record: native.Record | None = None
    # Why there is no record.
    cause: str = ""
    # Whether the next call may fare better, as after a model has filled a cache.
    may_settle: bool = False


@contextmanager
def _watching_reads(recording: native.Recording) -> Iterator[None]:
    """The guard covers only what the call computes. This covers weights."""
    tensor_type, thread = import_paddle().Tensor, threading.get_ident()

    def watching(read: Callable[..., Any]) -> Callable[..., Any]:
        def watch_and_read(tensor: Tensor, *arguments: Any, **keywords: Any) -> Any:
            if threading.get_ident() == thread and is_dense_tensor(tensor):
                # The tensor may be given other memory. A detached tensor keeps this alive.
                recording.watch(span_of(tensor), tensor.detach())
            return read(tensor, *arguments, **keywords)

        return watch_and_read

    readers: dict[str, Any] = {name: watching(getattr(tensor_type, name)) for name in _READERS}
    with replaced(tensor_type, **readers):
        yield


def _watch_state(recording: native.Recording, state: State) -> None:
    """The GPU reads weights afresh on each replay. Anything else may have reached the host."""
    for array in state.arrays:
        recording.watch(span_of(array), array)
    for tensor in state.tensors:
        span = span_of(tensor)
        # Paddle takes a single element in place of a number, and copies a view with gaps.
        may_reach_host = span.length == tensor.element_size() or not tensor.is_contiguous()
        if may_reach_host or not recording.is_weight(span):
            recording.watch(span, tensor.detach())


def record(model: Callable[..., Any], arguments: Nest, state: State) -> Attempt:
    inputs = [*map(on_own_pages, arguments.tensors)]
    args, keywords = arguments.holding(inputs)
    random_positions = state.random_positions()
    with (
        # A static graph must run on this thread, and on the kernels that are counted.
        flag_set("FLAGS_enable_pir_in_executor_trace_run", True),
        static_functions.rebuilt_for(["the call counter"]),
        native.recording() as recording,
    ):
        for tensor in inputs:
            recording.add_input(span_of(tensor))
        with _watching_reads(recording):
            results = model(*args, **keywords)
        attempt = _conclude(recording, results, state, random_positions)
        has_lost_write = not attempt.record and recording.has_lost_write
    if has_lost_write:
        args, keywords = arguments.holding(arguments.tensors)
        attempt.results = model(*args, **keywords)
    return attempt


def _conclude(
    recording: native.Recording, results: Any, state: State, random_positions: bytes
) -> Attempt:
    frame = Nest(results)
    outputs, frame.tensors = frame.tensors, []
    if cause := recording.cause:
        return Attempt(results, frame, cause=cause)
    if frame.unsupported or not all(tensor.is_contiguous() for tensor in outputs):
        return Attempt(
            results, frame, cause=f"it returns {frame.unsupported or 'a view with gaps'}"
        )
    if state.random_positions() != random_positions:
        return Attempt(results, frame, cause="it draws random numbers")
    for tensor in outputs:
        recording.add_output(span_of(tensor))
        recording.watch(span_of(tensor), tensor.detach())
    if recording.kept:
        gc.collect()
    if kept := recording.kept:
        return Attempt(results, frame, cause=f"it keeps {kept}", may_settle=True)
    _watch_state(recording, state)
    made = recording.finish()
    if made.is_stale or not state.is_current:
        return Attempt(results, frame, cause="it changes its own state", may_settle=True)
    return Attempt(results, frame, made)
