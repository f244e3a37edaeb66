"""Where SOT simulates Python unlike Python, or leaves out a guard.

Each function here replaces one of SOT's while a captured model is traced, and at no other time.
Its first argument is the one that it replaces.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FunctionType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

from paddle.jit.dy2static.program_translator import StaticFunction
from paddle.jit.pir_translated_layer import PirTranslatedLayer
from paddle.jit.sot.opcode_translator.executor import tracker as trackers
from paddle.jit.sot.opcode_translator.executor import variables
from paddle.jit.sot.opcode_translator.executor.mutable_data import MutableDictLikeData
from paddle.jit.sot.opcode_translator.executor.opcode_executor import (
    OpcodeExecutorBase,
    call_break_graph_decorator,
)
from paddle.jit.sot.opcode_translator.executor.opcode_inline_executor import OpcodeInlineExecutor
from paddle.jit.sot.opcode_translator.executor.variables.basic import SuperVariable
from paddle.jit.sot.opcode_translator.executor.variables.callable import (
    FunctoolsLruCacheWrapperVariable,
)
from paddle.jit.sot.utils import exceptions

from mpsgen.runtime.capture.extensions import EXTENSIONS
from mpsgen.runtime.capture.graph import break_graph, constant_variable, failure_at
from mpsgen.runtime.patching import replaced
from mpsgen.runtime.tensors import import_paddle

paddle = import_paddle()
_PLAIN_METHODS = FunctionType | MethodDescriptorType | WrapperDescriptorType


class Wrapper:
    """A callable whose `__wrapped__` is traced in its place."""


def _from_value(make: Any, value: Any, graph: Any, tracker: Any) -> Any:
    """Looks through a captured model, and through `to_static`, for which SOT would lose `self`."""
    if not isinstance(value, Wrapper | StaticFunction):
        return make(value, graph, tracker)
    name = "__wrapped__" if isinstance(value, Wrapper) else "dygraph_function"
    inner = trackers.GetAttrTracker(variables.ObjectVariable(value, graph, tracker), name)
    return _from_value(make, getattr(value, name), graph, inner)


def _store_nonlocal(store: Any, executor: Any, instruction: Any) -> None:
    """SOT would drop an assignment to a variable of a closure from outside the trace."""
    old = executor.vframe.cells[instruction.argval].cell_content()
    outside = trackers.CellTracker | trackers.FunctionClosureTracker
    is_free = instruction.argval in executor.vframe.code.co_freevars
    if is_free and isinstance(getattr(old, "tracker", None), outside):
        raise exceptions.FallbackError(f"it assigns to the nonlocal {instruction.argval}")
    store(executor, instruction)


def _store_global(store: Any, executor: Any, instruction: Any) -> None:
    """From an inlined function, SOT would assign to a global of the caller's module."""
    raise break_graph(f"it assigns to the global {instruction.argval}")


def _compare_identity(compare: Any, executor: Any, instruction: Any) -> Any:
    """SOT takes two names for two tensors."""
    operands = executor.stack.peek[1], executor.stack.peek[2]
    if not all(isinstance(each, variables.TensorVariable) for each in operands):
        return compare(executor, instruction)

    def refuse(executor: Any, instruction: Any) -> None:
        raise break_graph("two tensors may be the same")

    return call_break_graph_decorator(push_n=1)(refuse)(executor, instruction)


def _jump_on_none(jump: Any, executor: Any, instruction: Any) -> Any:
    """SOT would break the graph at `if mask is None`, as if that read the tensor's values."""
    if isinstance(executor.stack.top, variables.TensorVariable):
        executor._graph.add_global_guarded_variable(executor.stack.pop())
        executor.stack.push(constant_variable(True, executor._graph))
    return jump(executor, instruction)


def _run_inlined(run: Any, executor: Any) -> Any:
    """After a graph break SOT traces the callee on its own, but it silently skips these."""
    try:
        return run(executor)
    except (exceptions.BreakGraphError, exceptions.FallbackError) as error:
        code = executor.vframe.code
        if code.co_filename.startswith(paddle.__path__[0]):
            is_sequential = code is paddle.nn.Sequential.forward.__code__
            is_skipped = code.co_name == "forward" and not is_sequential
        else:
            is_skipped = bool(getattr(code, "co_exceptiontable", None))
        if is_skipped and executor._graph.has_tensors(executor.vframe.locals.values()):
            executor._graph.cause = failure_at(code, executor._current_line, error)
        raise


def _call_function(call: Any, function: Any, /, *args: Any, **keywords: Any) -> Any:
    """SOT takes a default argument for a constant, even a list that the function changes."""
    if function.tracker.is_traceable():
        code, defaults = function.value.__code__, function.value.__defaults__ or ()
        first = code.co_argcount - len(defaults)
        for position in range(max(first, len(args), code.co_posonlyargcount), code.co_argcount):
            if code.co_varnames[position] not in keywords:
                default = function.getattr("__defaults__")[position - first]
                keywords[code.co_varnames[position]] = default
        for name in (function.value.__kwdefaults__ or {}).keys() - keywords.keys():
            keywords[name] = function.getattr("__kwdefaults__")[name]
    return call(function, *args, **keywords)


def _call_cached(call: Any, function: Any, /, *args: Any, **keywords: Any) -> Any:
    """SOT would go around the cache."""
    raise break_graph("it calls a function with a cache")


def _forward_with_hooks(layer: Any, args: Any, keywords: Any) -> Any:
    for hook in layer._forward_pre_hooks.values():
        changed = hook(layer, args)
        if changed is not None:
            args = changed if isinstance(changed, tuple) else (changed,)
    result = layer.forward(*args, **keywords)
    for hook in layer._forward_post_hooks.values():
        changed = hook(layer, args, result)
        if changed is not None:
            result = changed
    return result


def _call_layer(call: Any, layer: Any, /, *args: Any, **keywords: Any) -> Any:
    """SOT cannot simulate the function with which Paddle calls hooks, so it gets a plainer one."""
    real, graph = layer.value, layer.graph
    if isinstance(real, PirTranslatedLayer):
        raise break_graph("a loaded layer is a program already")
    has_plain_hooks = (real._forward_pre_hooks or real._forward_post_hooks) and not (
        real._forward_pre_hooks_with_kwargs_flag or real._forward_post_hooks_with_kwargs_flag
    )
    base, own = paddle.nn.Layer, type(real)
    if has_plain_hooks and (own.__call__, own._build_once) == (base.__call__, base._build_once):
        made_of = trackers.DummyTracker([*args, *keywords.values()])
        return constant_variable(_forward_with_hooks, graph)(
            layer,
            variables.TupleVariable(args, graph, made_of),
            variables.DictVariable(keywords, graph, made_of),
        )
    return call(layer, *args, **keywords)


def _get_attribute(get: Any, variable: Any, name: str, default: Any = None) -> Any:
    """SOT does not guard that an attribute stays absent."""
    if isinstance(variable.attr_proxy.get(name), MutableDictLikeData.Empty):
        variable.graph.guard_on(variable, lambda value: hasattr(value, name))
    return get(variable, name, default)


def _get_inherited(get: Any, parent: Any, name: str, default: Any = None) -> Any:
    """For `super().name`, SOT ignores the object's own class, and may later load `self.name`."""
    owner, graph = parent.obj, parent.graph
    graph.guard_on(owner, type)
    order = owner.get_py_type().__mro__
    if (start := parent.cls.get_py_value()) in order:
        base = next((each for each in order[order.index(start) + 1 :] if name in vars(each)), None)
        if base and isinstance(vars(base)[name], _PLAIN_METHODS):
            function = constant_variable(base, graph).getattr(name)
            made_of = trackers.DummyTracker([owner, function])
            return variables.MethodVariable(owner, function, graph, made_of)
    raise exceptions.FallbackError(f"super().{name} is not a plain method")


def _load_method(load: Any, executor: Any, name: str) -> None:
    """SOT would pass the object that `super()` returns as `self`."""
    parent = executor.stack.top
    load(executor, name)
    if isinstance(parent, SuperVariable) and executor.stack.top is parent:
        executor.stack.pop()
        executor.stack.push(parent.obj)


def _has_attribute(has: Any, variable: Any, name: str) -> Any:
    """Nor that it stays present."""
    variable.graph.guard_on(variable, lambda value: hasattr(value, name))
    return has(variable, name)


def _guard_dictionary(make_guards: Any, dictionary: Any) -> Any:
    """SOT guards the number of keys, but not their order."""
    dictionary.graph.guard_on(dictionary, list)
    return make_guards(dictionary)


def _is_symbolic(decide: Any, value: int, source: Any, seen: Any) -> Any:
    """SOT would turn any integer that changes into a tensor, which computes otherwise."""
    is_size = variables.SymbolicVariable.find_tensor_shape_source(source)
    return decide(value, source, seen) if is_size else False


def _divide(divide: Any, tensor: Any, divisor: Any) -> Any:
    """A program would multiply by a number's reciprocal, which rounds twice."""
    if isinstance(divisor, int | float):
        if not (paddle.is_floating_point(tensor) or paddle.is_complex(tensor)):
            tensor = tensor.astype("float32")
        divisor = paddle.full([], divisor, tensor.dtype)
    return divide(tensor, divisor)


def _power(power: Any, tensor: Any, exponent: Any) -> Any:
    """A program would round a number to the tensor's dtype."""
    if isinstance(exponent, int | float) and paddle.is_floating_point(tensor):
        return paddle.pow(tensor, exponent)
    return power(tensor, exponent)


_CORRECTIONS: list[tuple[Any, str, Callable[..., Any]]] = [
    (variables.VariableFactory, "from_value", _from_value),
    (OpcodeExecutorBase, "STORE_DEREF", _store_nonlocal),
    (OpcodeExecutorBase, "IS_OP", _compare_identity),
    *(
        (OpcodeExecutorBase, name, _jump_on_none)
        for name in vars(OpcodeExecutorBase)
        if name.startswith("POP_JUMP") and name.endswith("NONE")
    ),
    (OpcodeInlineExecutor, "STORE_GLOBAL", _store_global),
    (OpcodeInlineExecutor, "DELETE_GLOBAL", _store_global),
    (OpcodeInlineExecutor, "inline_call", _run_inlined),
    (variables.UserDefinedFunctionVariable, "call_function", _call_function),
    (FunctoolsLruCacheWrapperVariable, "call_function", _call_cached),
    (variables.LayerVariable, "call_function", _call_layer),
    (variables.VariableBase, "getattr", _get_attribute),
    (SuperVariable, "getattr", _get_inherited),
    (OpcodeExecutorBase, "load_method", _load_method),
    (variables.VariableBase, "hasattr", _has_attribute),
    (variables.DictVariable, "make_stringified_guard", _guard_dictionary),
    (variables.SymbolicVariable, "should_create_symbolic_variable", _is_symbolic),
    (paddle.pir.Value, "__truediv__", _divide),
    (paddle.pir.Value, "__pow__", _power),
]


def _as_method(correction: Callable[..., Any], original: Any) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(*args: Any, **keywords: Any) -> Any:
        return correction(original, *args, **keywords)

    return method


@contextmanager
def applied() -> Iterator[None]:
    with ExitStack() as patches:
        for owner, name, correction in (*_CORRECTIONS, *EXTENSIONS):
            method: Any = _as_method(correction, getattr(owner, name, None))
            if isinstance(vars(owner).get(name), staticmethod):
                method = staticmethod(method)
            patches.enter_context(replaced(owner, **{name: method}))
        yield
