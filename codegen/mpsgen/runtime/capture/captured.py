"""What `active.capture` returns."""

from __future__ import annotations

import inspect
import threading
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any

from mpsgen.errors import MpsgenError
from mpsgen.runtime import forking
from mpsgen.runtime.capture import corrections, tracing
from mpsgen.runtime.capture.tracing import Frame, Trace
from mpsgen.runtime.library import Library
from mpsgen.runtime.programs import predictors, runner, static_functions
from mpsgen.runtime.tensors import import_paddle

# Of one function. Paddle never frees a program, so a model that keeps changing must stop tracing.
MOST_TRACES = 32

# SOT and its hook into Python's interpreter serve one thread at a time.
_ONE_CALL_AT_A_TIME = threading.RLock()
_PACKAGE = str(Path(__file__).parents[2])

paddle = import_paddle()
_core = paddle.framework.core


def _call_model(model: Callable[..., Any], args: Any, keywords: Any) -> Any:
    """The outermost frame that is traced."""
    return model(*args, **keywords)


def _mode() -> Hashable:
    """The settings of Paddle's that change which kernels a call runs."""
    amp = _core._get_amp_attrs()
    return paddle.get_default_dtype(), amp._amp_level, amp._amp_dtype


def _keep_watching(code: CodeType) -> None:
    """After ten calls, Paddle ignores a function and its callees unless it is marked."""
    _core.sot_set_with_graph(code)
    for caller, _ in traceback.walk_stack(inspect.currentframe()):
        if caller.f_code is Captured._run.__code__:
            break
        _core.sot_set_with_graph(caller.f_code)


def _fits(trace: Trace, frame: Frame) -> bool:
    # A guard raises if what it reads is gone.
    with suppress(Exception):
        return trace.fits(frame)
    return False


def _with_new_tensors(result: Any, arguments: list[Any]) -> Any:
    """Copies each weight, argument or view of an argument that the model returns."""
    if isinstance(result, paddle.Tensor):
        tensors = (each for each in arguments if isinstance(each, paddle.Tensor))
        if any(map(result._is_shared_buffer_with, tensors)) or not result.stop_gradient:
            return paddle.to_tensor(result.numpy())
    elif type(result) in (list, tuple, dict) and not any(result is each for each in arguments):
        old = list(result.values() if isinstance(result, dict) else result)
        new = [_with_new_tensors(each, arguments) for each in old]
        if any(a is not b for a, b in zip(old, new, strict=True)):
            return type(result)(zip(result, new, strict=True) if isinstance(result, dict) else new)
    return result


@dataclass
class _Call:
    """What happened in one call of the model."""

    used: list[Trace] = field(default_factory=list)
    has_traced: bool = False
    cause: str = ""


class Captured(corrections.Wrapper):
    """It takes the model's arguments, and returns its results, with no gradient."""

    def __init__(
        self,
        model: Callable[..., Any],
        library: Library,
        on_kernels: Callable[[], AbstractContextManager[object]],
    ) -> None:
        if not callable(model):
            raise MpsgenError(
                f"a {type(model).__name__} cannot be captured\n"
                "  help: pass a Layer, or a function of tensors"
            )
        self.__wrapped__ = model
        #: How many calls were "recorded", "replayed" and run "op by op".
        self.runs: Counter[str] = Counter()
        self._library = library
        self._on_kernels = on_kernels
        self._traces: dict[Hashable, list[Trace]] = {}
        self._seen_sizes: tracing.SeenSizes = {}
        self._has_warned = False

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if forking.is_forked_child():
            with paddle.no_grad():
                result = self.__wrapped__(*args, **keywords)
            self._report(_Call(cause="a forked process cannot use the GPU"))
        else:
            with (
                _ONE_CALL_AT_A_TIME,
                self._on_kernels(),
                # The block may have been opened with capture=False.
                runner.programs_on(self._library),
                predictors.run_whole(),
                static_functions.run_whole(),
                paddle.no_grad(),
            ):
                call = _Call()
                result = self._run(call, args, keywords)
                self._report(call)
        return _with_new_tensors(result, [*args, *keywords.values()])

    def _run(self, call: _Call, args: Any, keywords: Any) -> Any:
        outer_hook = _core.set_eval_frame(lambda frame: self._code_for(frame, call))
        try:
            return _call_model(self.__wrapped__, args, keywords)
        except Exception as error:
            _core.set_eval_frame(None)
            if not (call.used and call.used[0].is_one_program):
                raise
            call.cause = f"its program raised {type(error).__name__}"
        finally:
            _core.set_eval_frame(outer_hook)
        # The program failed before any side effect. Eager mode has those that precede its error.
        return self.__wrapped__(*args, **keywords)

    def _code_for(self, frame: Frame, call: _Call) -> Any:
        """Python calls this as each frame starts, and runs the code that it returns."""
        code = frame.f_code
        is_outermost = code is _call_model.__code__
        _keep_watching(code)
        if code.co_filename.startswith(_PACKAGE) and not is_outermost:
            return tracing.UNTRACED
        # A comprehension is given a new iterator each time, so no trace would ever fit.
        if ".0" in code.co_varnames:
            return tracing.ONLY_CALLEES_TRACED
        values = frame.f_locals.values()
        # The blocks of a model share their code, but each has its own traces.
        layers = [each.full_name() for each in values if isinstance(each, paddle.nn.Layer)]
        traces = self._traces.setdefault((code, _mode(), *layers), [])
        trace = next((each for each in traces if _fits(each, frame)), None)
        if not trace:
            if len(traces) >= MOST_TRACES:
                call.cause = f"{MOST_TRACES} calls have differed in more than their tensors' sizes"
                return tracing.UNTRACED
            trace = tracing.trace(frame, self._seen_sizes, is_outermost=is_outermost)
            traces.insert(0, trace)
            call.has_traced = True
        call.used.append(trace)
        return trace.code

    def _report(self, call: _Call) -> None:
        kind = "recorded" if call.has_traced else "replayed"
        cause = next((trace.cause for trace in call.used if trace.cause), call.cause)
        self.runs["op by op" if cause else kind] += 1
        if cause and not self._has_warned:
            self._has_warned = True
            warnings.warn(f"mpsgen runs this model op by op, because {cause}", stacklevel=3)
