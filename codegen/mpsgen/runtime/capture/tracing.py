"""Traces one Python frame with SOT. Nothing runs meanwhile, so a failure has no side effects."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from paddle.base import framework
from paddle.jit.sot import infer_meta
from paddle.jit.sot.opcode_translator.custom_code import CustomCode
from paddle.jit.sot.opcode_translator.executor import opcode_executor, tracker, variables
from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
from paddle.jit.sot.opcode_translator.executor.virtual_frame import VirtualFrame
from paddle.jit.sot.utils import exceptions, paddle_api_config

from mpsgen.runtime.capture.graph import Graph, break_graph
from mpsgen.runtime.capture.layers import LayerGuard
from mpsgen.runtime.patching import replaced
from mpsgen.runtime.tensors import import_paddle

Frame = Any
#: For each code object, the values that SOT has seen for each size. Two make a size symbolic.
SeenSizes = dict[Any, Any]

#: Runs a frame as it is, and all that it calls.
UNTRACED = CustomCode(None, True)

# Each attempt but the last ends by making a symbolic size a constant.
_MOST_ATTEMPTS = 8


@dataclass(frozen=True)
class Trace:
    #: What runs in place of the frame.
    code: CustomCode
    #: Whether the trace is right for a new frame of the same function.
    fits: Callable[[Frame], bool]
    #: Whether it is one program, and then the frame's side effects.
    is_one_program: bool = False
    #: Why the frame runs op by op, if it does.
    cause: str = ""


class _Executor(opcode_executor.OpcodeExecutor):  # type: ignore[misc]
    def compile_return(self, result: Any) -> Any:
        self._graph.is_complete = True
        return super().compile_return(result)


def _corrected_opcodes() -> dict[str, Any]:
    """SOT simulates these unlike Python."""
    base = opcode_executor.OpcodeExecutorBase
    store_cell, compare_identity = base.STORE_DEREF, base.IS_OP

    def store_deref(executor: Any, instruction: Any) -> None:
        # SOT would drop the assignment to a variable from outside the trace.
        old = executor.vframe.cells[instruction.argval].cell_content()
        outside = tracker.CellTracker | tracker.FunctionClosureTracker
        is_free = instruction.argval in executor.vframe.code.co_freevars
        if is_free and isinstance(getattr(old, "tracker", None), outside):
            raise exceptions.FallbackError(f"it assigns to the nonlocal {instruction.argval}")
        store_cell(executor, instruction)

    @opcode_executor.call_break_graph_decorator(push_n=1)  # type: ignore[untyped-decorator]
    def is_op(executor: Any, instruction: Any) -> Any:
        # SOT takes two names for two tensors.
        operands = executor.stack.peek[1], executor.stack.peek[2]
        if all(isinstance(each, variables.TensorVariable) for each in operands):
            raise break_graph("two tensors may be the same")
        return compare_identity(executor, instruction)

    return {"STORE_DEREF": store_deref, "IS_OP": is_op}


def _only_sizes_are_symbolic() -> Any:
    """SOT would also turn any integer that changes into a tensor, which computes otherwise."""
    symbolic = variables.SymbolicVariable
    decide = symbolic.should_create_symbolic_variable

    def for_sizes(value: int, source: Any, seen: Any) -> Any:
        return decide(value, source, seen) if symbolic.find_tensor_shape_source(source) else False

    return replaced(symbolic, should_create_symbolic_variable=staticmethod(for_sizes))


def _new_threads_stay_eager() -> Any:
    """A thread's first use of Paddle copies the latest mode of any thread, and SOT's is static."""
    start, eager = framework.GlobalThreadLocal.__init__, framework._dygraph_tracer()

    def start_eager(state: Any) -> None:
        start(state)
        state._dygraph_tracer_ = eager

    return replaced(framework.GlobalThreadLocal, __init__=start_eager)


@contextmanager
def _sot_adjusted(seen_sizes: SeenSizes) -> Iterator[None]:
    paddle = import_paddle()
    already_programs = {*paddle_api_config.break_graph_layer_classes, paddle.jit.TranslatedLayer}
    with (
        warnings.catch_warnings(),
        _new_threads_stay_eager(),
        _only_sizes_are_symbolic(),
        replaced(opcode_executor.OpcodeExecutorBase, **_corrected_opcodes()),
        replaced(variables.callable, break_graph_layer_classes=already_programs),
        replaced(OpcodeExecutorCache(), code_symbolic_inputs=seen_sizes),
        # The keys of these caches lack the default dtype, and keep layers alive.
        replaced(infer_meta.InferMetaCache(), cache={}),
        replaced(infer_meta.LayerInferMetaCache(), cache={}),
    ):
        warnings.simplefilter("ignore")
        yield


def _failed(frame: Frame, graph: Graph, error: Exception) -> Trace:
    lines = str(error).strip().splitlines()
    summary = lines[0].rstrip(".") if lines else type(error).__name__
    cause = f"Paddle cannot trace {frame.f_code.co_name}: {summary}"
    try:
        # Running the frame as it is is always right. The guard only lets other calls be traced.
        fits = graph.guard_fn
    except Exception:
        fits = bool
    # After a FallbackError, the functions that the frame calls can still be traced.
    traces_callees = isinstance(error, exceptions.FallbackError)
    return Trace(CustomCode(None, not traces_callees), fits, cause=cause)


def _attempt(frame: Frame, is_outermost: bool) -> Trace | None:
    graph = Graph(frame.f_code, frame.f_globals, is_outermost=is_outermost)
    executor = None
    try:
        executor = _Executor(VirtualFrame.from_real_frame(frame, graph), graph)
        executor.check_code_simulatable()
        code, guard = executor.transform(frame)
    except Exception as error:
        return _failed(frame, graph, error) if graph.need_cache else None
    finally:
        if executor:
            executor.cleanup()
    if not graph.need_cache:
        return None
    layers = LayerGuard(graph.layers)
    return Trace(
        code,
        lambda frame: guard(frame) and layers.holds(),
        is_one_program=graph.is_complete and code.code is not None,
        cause=graph.cause,
    )


def trace(frame: Frame, seen_sizes: SeenSizes, *, is_outermost: bool) -> Trace:
    with _sot_adjusted(seen_sizes):
        for _ in range(_MOST_ATTEMPTS):
            if made := _attempt(frame, is_outermost):
                return made
    return Trace(UNTRACED, bool, cause=f"Paddle cannot trace the sizes in {frame.f_code.co_name}")
