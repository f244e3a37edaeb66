"""Python that real models use, and at which SOT would end a program.

As in corrections.py, each function replaces one of Paddle's, which is its first argument.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import ContextDecorator, ExitStack
from types import UnionType
from typing import Any

from paddle.jit.sot.opcode_translator.executor import tracker, variables
from paddle.jit.sot.opcode_translator.executor.opcode_executor import OpcodeExecutorBase
from paddle.jit.sot.utils import exceptions
from paddle.static import input as static_input

from mpsgen.runtime.capture.graph import break_graph, constant_variable
from mpsgen.runtime.tensors import import_paddle

paddle = import_paddle()
_core = paddle.framework.core


class _WithoutAutoCast(ContextDecorator):
    """Stands for `auto_cast(False)` where casting is off already. It can be entered many times."""

    def __init__(self) -> None:
        self._blocks: list[ExitStack] = []

    def __enter__(self) -> None:
        self._blocks.append(ExitStack())
        self._blocks[-1].enter_context(paddle.amp.auto_cast(False))

    def __exit__(self, *exception: object) -> None:
        self._blocks.pop().close()


def _leave_block(kind: object, error: object, traceback: object) -> None:
    pass


def _enter_block(missing: None, executor: Any, instruction: Any) -> None:
    """SOT has no `with`. These two blocks change nothing in a captured call."""
    if executor.stack.pop().get_py_type() not in (paddle.no_grad, _WithoutAutoCast):
        raise exceptions.FallbackError("it has a with block")
    executor.stack.push(constant_variable(_leave_block, executor._graph))
    executor.stack.push(constant_variable(None, executor._graph))


def _constant(variable: Any) -> object:
    """Its value, which the trace then depends on. None if it is no constant."""
    if not isinstance(variable, variables.ConstantVariable):
        return None
    variable.graph.add_global_guarded_variable(variable)
    return variable.get_py_value()


def _call_function(call: Any, function: Any, /, *args: Any, **keywords: Any) -> Any:
    real, graph = function.value, function.graph
    given = [*args, *keywords.values()]
    if real is paddle.amp.auto_cast and len(given) == 1 and set(keywords) <= {"enable"}:
        is_off = _core._get_amp_attrs()._amp_level == _core.AmpLevel.O0
        if is_off and _constant(given[0]) is False:
            return constant_variable(_WithoutAutoCast(), graph)
    if real is paddle.device.get_all_custom_device_type:
        # Paddle loads its plugins once, as it is imported.
        names = [constant_variable(name, graph) for name in real()]
        return variables.ListVariable(names, graph, tracker.DummyTracker([]))
    # A configuration class often has a __getattribute__ of its own, which ends in object's.
    is_lookup = len(args) == 2 and real is args[0].get_py_type().__getattribute__
    if is_lookup and isinstance(name := _constant(args[1]), str):
        return _attribute(args[0], name)
    return call(function, *args, **keywords)


def _attribute(owner: Any, name: str) -> Any:
    if hasattr(owner.get_py_type(), "__getattr__"):
        raise break_graph("__getattribute__ would not fall back on __getattr__")
    if not owner.hasattr(name).get_py_value():
        raise exceptions.SotCapturedExceptionFactory.create(origin_exc=AttributeError(name))
    return owner.getattr(name)


def _is_type(variable: Any) -> bool:
    return isinstance(getattr(variable, "value", None), type | UnionType)


def _call_builtin(call: Any, function: Any, /, *args: Any, **keywords: Any) -> Any:
    """SOT has no union of types, as in `isinstance(x, tuple | list)`."""
    if function.value is not operator.or_ or not all(map(_is_type, args)):
        return call(function, *args, **keywords)
    for each in args:
        function.graph.add_global_guarded_variable(each)
    return constant_variable(args[0].value | args[1].value, function.graph)


def _set_tensor_attribute(assign: Any, tensor: Any, name: str, value: Any) -> Any:
    """SOT would count it as a write, even if it changes nothing."""
    if name == "stop_gradient" and _constant(value) is tensor.meta.unwrap_unsafe().stop_gradient:
        tensor.graph.add_global_guarded_variable(tensor)
        return constant_variable(None, tensor.graph)
    return assign(tensor, name, value)


def _assign(assign: Any, tensor: Any, index: Any, value: Any) -> Any:
    """For `x[mask] = 0`, eager mode calls masked_fill. A program would list the mask's indices."""
    is_mask = isinstance(index, paddle.pir.Value) and index.dtype == paddle.pir.core.DataType.BOOL
    if is_mask and isinstance(value, int | float) and index.shape == tensor.shape[: index.ndim]:
        trailing = list(range(index.ndim, tensor.ndim))
        mask = index.unsqueeze(trailing) if trailing else index
        return paddle.masked_fill(tensor, mask, paddle.full([], value, tensor.dtype))
    return assign(tensor, index, value)


EXTENSIONS: list[tuple[Any, str, Callable[..., Any]]] = [
    (OpcodeExecutorBase, "BEFORE_WITH", _enter_block),
    (variables.UserDefinedFunctionVariable, "call_function", _call_function),
    (variables.BuiltinVariable, "call_function", _call_builtin),
    (variables.TensorVariable, "setattr", _set_tensor_attribute),
    (static_input, "_setitem_static", _assign),
]
