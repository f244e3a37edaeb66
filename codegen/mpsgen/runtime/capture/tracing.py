"""Traces one Python frame with SOT. Nothing runs meanwhile, so a failure has no side effects."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from paddle.base import framework
from paddle.jit.sot import infer_meta
from paddle.jit.sot.opcode_translator.custom_code import CustomCode
from paddle.jit.sot.opcode_translator.executor import opcode_executor
from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
from paddle.jit.sot.opcode_translator.executor.virtual_frame import VirtualFrame
from paddle.jit.sot.utils import exceptions

from mpsgen.runtime.capture import corrections
from mpsgen.runtime.capture.graph import Graph, failure_at
from mpsgen.runtime.capture.program import Program
from mpsgen.runtime.patching import replaced

Frame = Any
#: For each code object, the values that SOT has seen for each size. Two make a size symbolic.
SeenSizes = dict[Any, Any]

#: Runs a frame as it is, and all that it calls.
UNTRACED = CustomCode(None, True)
#: Runs a frame as it is, but traces the functions that it calls.
ONLY_CALLEES_TRACED = CustomCode(None, False)

# Each attempt but the last ends by making a symbolic size a constant.
_MOST_ATTEMPTS = 8
# These are given a tensor only to keep it, as a model's class of outputs does.
_ONLY_STORE = ("__setitem__", "__setattr__")


@dataclass(frozen=True)
class Trace:
    #: What runs in place of the frame.
    code: CustomCode
    #: Whether the trace is right for a new frame of the same function.
    fits: Callable[[Frame], bool]
    #: Whether it is one program, and then the frame's side effects.
    is_one_program: bool = False
    failure: str = ""
    program: Program | None = None

    @property
    def cause(self) -> str:
        """Why the frame runs op by op, if it does."""
        return self.failure or (self.program.cause if self.program else "")


def _always(frame: Frame) -> bool:
    return True


class _Executor(opcode_executor.OpcodeExecutor):  # type: ignore[misc]
    def compile_return(self, result: Any) -> Any:
        self._graph.is_complete = True
        return super().compile_return(result)


def _new_threads_stay_eager() -> Any:
    """A thread's first use of Paddle copies the latest mode of any thread, and SOT's is static."""
    start, eager = framework.GlobalThreadLocal.__init__, framework._dygraph_tracer()

    def start_eager(state: Any) -> None:
        start(state)
        state._dygraph_tracer_ = eager

    return replaced(framework.GlobalThreadLocal, __init__=start_eager)


@contextmanager
def _sot_adjusted(seen_sizes: SeenSizes) -> Iterator[None]:
    with (
        warnings.catch_warnings(),
        _new_threads_stay_eager(),
        corrections.applied(),
        replaced(OpcodeExecutorCache(), code_symbolic_inputs=seen_sizes),
        # The keys of these caches lack the default dtype, and keep layers alive.
        replaced(infer_meta.InferMetaCache(), cache={}),
        replaced(infer_meta.LayerInferMetaCache(), cache={}),
    ):
        warnings.simplefilter("ignore")
        yield


def _failed(graph: Graph, error: Exception, cause: str) -> Trace:
    fits: Callable[[Frame], bool] = _always
    # Running the frame as it is is always right. The guard only lets other calls be traced.
    with suppress(Exception):
        fits = graph.guard_fn
    code = ONLY_CALLEES_TRACED if isinstance(error, exceptions.FallbackError) else UNTRACED
    return Trace(code, fits, failure=cause)


def _attempt(frame: Frame, is_outermost: bool) -> Trace | None:
    """None if a symbolic size has become a constant, so that the frame must be traced again."""
    graph = Graph(frame, is_outermost=is_outermost)
    executor = None
    try:
        executor = _Executor(VirtualFrame.from_real_frame(frame, graph), graph)
        executor.check_code_simulatable()
        code, guard = executor.transform(frame)
        is_one_program = graph.is_complete and code.code is not None
        made = Trace(code, graph.with_own_guards(guard), is_one_program, graph.cause, graph.program)
    except Exception as error:
        line = executor._current_line if executor else frame.f_code.co_firstlineno
        # A helper that is given no tensor does none of the model's work.
        matters = not executor or graph.has_tensors(executor.vframe.locals.values())
        matters &= frame.f_code.co_name not in _ONLY_STORE
        made = _failed(graph, error, failure_at(frame.f_code, line, error) if matters else "")
    finally:
        if executor:
            executor.cleanup()
    return made if graph.need_cache else None


def trace(frame: Frame, seen_sizes: SeenSizes, *, is_outermost: bool) -> Trace:
    with _sot_adjusted(seen_sizes):
        for _ in range(_MOST_ATTEMPTS):
            if made := _attempt(frame, is_outermost):
                return made
    return Trace(
        UNTRACED, _always, failure=f"Paddle cannot trace the sizes in {frame.f_code.co_name}"
    )
