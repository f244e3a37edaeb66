"""SOT's graph of one Python frame, less all that a program would do unlike eager mode.

Such an op raises `BreakGraphError`. SOT then ends the program, runs the op eagerly, and starts
another program.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from paddle.jit.sot.opcode_translator.executor import function_graph, tracker, variables
from paddle.jit.sot.opcode_translator.executor.variables import find_traceable_vars
from paddle.jit.sot.utils import exceptions

from mpsgen.runtime.capture import layers
from mpsgen.runtime.capture.program import Program

# In eager mode these may return their first argument, or a view of it. A program returns a copy.
_VIEWS = {
    *("__getitem__", "slice", "strided_slice", "narrow", "diagonal", "real", "imag", "unfold"),
    *("split", "chunk", "unbind", "tensor_split", "hsplit", "vsplit", "dsplit"),
    *("reshape", "view", "view_as", "flatten", "unflatten", "ravel", "squeeze", "unsqueeze"),
    *("transpose", "permute", "t", "moveaxis", "swapaxes", "matrix_transpose"),
    *("expand", "expand_as", "broadcast_to", "as_real", "as_complex"),
    *("detach", "contiguous", "astype", "cast", "to", "cpu", "type_as", "float"),
    *("atleast_1d", "atleast_2d", "atleast_3d", "dropout", "dropout2d", "dropout3d"),
    *("Identity", "Flatten", "Unflatten", "Dropout", "Dropout2D", "Dropout3D"),
}
# In-place methods that compute what the method without the underscore does.
_HAVE_PLAIN_FORMS = {"add_", "subtract_", "multiply_", "divide_", "scale_", "clip_", "exp_"}
# A program has no strides to read.
_NEED_STRIDES = {"as_strided", "is_contiguous", "get_strides", "stride"}
# Sizes stay symbolic through these. Python would round a float unlike a program.
_INTEGER_OPERATORS = {"add", "sub", "mul", "floordiv", "mod", "neg"}
_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge", "symbolic_to_bool", "symbolic_not"}
# These take a symbolic size as a size. Others would compute with it as a tensor.
_TAKE_SIZES = {
    *("__getitem__", "setitem", "slice", "strided_slice", "split", "tile", "arange"),
    *("reshape", "view", "expand", "broadcast_to", "interpolate", "upsample", "pad"),
    *("zeros", "ones", "empty", "full"),
}
# Running this few ops eagerly is not worth a warning.
_FEW_OPS = 10


def break_graph(reason: str) -> Exception:
    error: Exception = exceptions.BreakGraphError(exceptions.ForceBreak(reason_str=reason))
    return error


def constant_variable(value: Any, graph: Any) -> Any:
    return variables.VariableFactory.from_value(value, graph, tracker.ConstTracker(value))


def failure_at(code: CodeType, line: int, error: BaseException) -> str:
    """In words, with the first of SOT's errors that led to this one."""
    while isinstance(error.__context__, exceptions.SotErrorBase):
        error = error.__context__
    reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return (
        f"Paddle cannot trace line {max(line, code.co_firstlineno)} of {code.co_filename}: {reason}"
    )


def _reader_of(variable: Any) -> Callable[[Any], Any]:
    """Finds the variable's value, starting from a frame. SOT describes the path as source."""
    path = variable.tracker.trace_value_from_frame()
    reader: Callable[[Any], Any] = eval(f"lambda frame: {path.inlined_expr}", dict(path.free_vars))
    return reader


def _name_of(function: Any) -> str:
    if isinstance(function, variables.LayerVariable):
        return type(function.value).__name__
    return function if isinstance(function, str) else str(function.__name__)


def _leaves(*arguments: Any) -> list[Any]:
    """The variables in these, which may be nested."""
    found = []
    for argument in arguments:
        if isinstance(argument, variables.SliceVariable):
            found += _leaves(*map(argument.getattr, ("start", "stop", "step")))
        elif isinstance(argument, variables.ContainerVariable):
            found += _leaves(*argument.flatten_inner_vars())
        else:
            found.append(argument)
    return found


def _is_size(variable: Any) -> bool:
    return isinstance(variable, variables.SymbolicVariable)


def _is_given(variable: Any) -> bool:
    is_constant = isinstance(variable, variables.ConstantVariable)
    return variable is not None and (not is_constant or bool(variable.get_py_value()))


def _needs_wide_numbers(leaves: list[Any]) -> bool:
    """A program may hold a Python number as a float32, where eager mode keeps all its bits."""
    tensors = [each for each in leaves if isinstance(each, variables.TensorVariable)]
    dtypes = {
        each.meta.unwrap_unsafe().dtype.name.lower() for each in tensors if not each.meta.is_null()
    }
    constants = [each.value for each in leaves if isinstance(each, variables.ConstantVariable)]
    has_large_integer = any(type(each) is int and abs(each) > 2**24 for each in constants)
    return bool(dtypes & {"float64", "complex128"}) or (
        has_large_integer and bool(dtypes & {"int32", "int64"})
    )


def _writes_in_place(name: str, args: Any, keywords: dict[str, Any]) -> bool:
    return (
        (name.endswith("_") and not name.endswith("__"))
        or name in ("setitem", "set_value", "increment", "__setattr__")
        or (name == "assign" and len(args) > 1)
        or any(_is_given(keywords.get(key)) for key in ("out", "output", "inplace"))
    )


class Graph(function_graph.FunctionGraph):  # type: ignore[misc]
    def __init__(self, frame: Any, *, is_outermost: bool) -> None:
        super().__init__(frame.f_code, frame.f_globals, training=False)
        #: Whether the frame was traced to its end, with no graph break.
        self.is_complete = False
        #: Why the frame must run op by op, if it must.
        self.cause = ""
        self.program: Program | None = None
        self._frame = frame
        self._is_outermost = is_outermost
        # Those of Paddle's layers that the graph calls.
        self._layers: list[layers.Layer] = []
        # Each is a function of a frame, and must give what it gives for this one.
        self._facts: list[Callable[[Any], object]] = []
        # For each tensor that would be a view in eager mode, the tensor that owns its memory.
        self._bases: dict[str, Any] = {}
        self._viewed: set[str] = set()
        # Views whose base was written to afterwards. A program's copy of each is out of date.
        self._stale: set[str] = set()
        self._reads_stale_view = False

    @staticmethod
    def has_tensors(values: Iterable[Any]) -> bool:
        kinds = variables.TensorVariable | variables.LayerVariable
        return any(isinstance(each, kinds) for each in values)

    def guard_on(self, variable: Any, fact: Callable[[Any], object]) -> None:
        """The trace holds only while `fact` of the variable's value stays the same."""
        if variable.tracker.is_traceable():
            read = _reader_of(variable)
            self._facts.append(lambda frame: fact(read(frame)))

    def _guard_on_aliases(self) -> None:
        """A change to a list or an object also shows through each other name for it."""
        changed = [
            each for each in self.side_effects.proxy_variables if each.tracker.is_traceable()
        ]
        kinds = {type(each) for each in changed}
        read = find_traceable_vars([*self.input_variables, *self._global_guarded_variables])
        readers = [_reader_of(each) for each in (*changed, *read) if type(each) in kinds]

        def first_names(frame: Any) -> list[int]:
            values = [read(frame) for read in readers]
            identities = [*map(id, values)]
            return [*map(identities.index, identities)]

        self._facts.append(first_names)

    def with_own_guards(self, guard: Callable[[Any], bool]) -> Callable[[Any], bool]:
        """Call it when the trace has ended."""
        self._guard_on_aliases()
        facts, layer_guard = self._facts, layers.LayerGuard(self._layers)
        expected = [fact(self._frame) for fact in facts]
        # Paddle keeps the graph, and must not keep the call's arguments.
        self._frame = None
        return lambda frame: (
            guard(frame) and layer_guard.holds() and [fact(frame) for fact in facts] == expected
        )

    def call_layer(self, layer: Any, weak_ref: bool, /, *args: Any, **keywords: Any) -> Any:
        if not layers.holds_only_paddles_code(layer.value):
            stepped_into = variables.UserDefinedLayerVariable(layer.value, self, layer.tracker)
            return stepped_into(*args, **keywords)
        self._layers.append(layer.value)
        twin = variables.PaddleLayerVariable(layers.shallow_copy(layer.value), self, layer.tracker)
        return super().call_layer(twin, False, *args, **keywords)

    def symbolic_call(
        self, infer: Any, emit: Any, function: Any, kind: Any, /, *args: Any, **keywords: Any
    ) -> Any:
        name = _name_of(function)
        leaves = _leaves(*args, *keywords.values())
        has_array = any(isinstance(each, variables.NumPyArrayVariable) for each in leaves)
        if kind is function_graph.APIType.NUMPY or (has_array and name != "to_tensor"):
            raise break_graph("NumPy has its own dtypes and rounding")
        if name in _NEED_STRIDES:
            raise break_graph(f"{name} needs strides")
        if name in _HAVE_PLAIN_FORMS and self._is_private(args[0]):
            return self._overwrite(name, args, keywords)
        self._reads_stale_view |= any(each.id in self._stale for each in leaves)
        if _writes_in_place(name, args, keywords):
            self._note_write(name, args)
        if any(map(_is_size, leaves)) and not self._keeps_sizes_symbolic(name, kind, leaves):
            # This marks the sizes as constants, and asks for another trace.
            function_graph.replace_symbolic_var_with_constant_var(list(filter(_is_size, leaves)))
        try:
            result = super().symbolic_call(infer, emit, function, kind, *args, **keywords)
        except exceptions.SotErrorBase:
            raise
        except Exception as error:
            # Eager mode takes more calls than a program does, and raises the usual error.
            raise break_graph(f"{name} cannot be traced") from error
        if _needs_wide_numbers([*leaves, *_leaves(result)]):
            raise break_graph(f"{name} needs numbers wider than float32")
        if name in _VIEWS and isinstance(leaves[0], variables.TensorVariable):
            base = self._base_of(leaves[0])
            self._viewed.add(base.id)
            self._bases |= {view.id: base for view in _leaves(result)}
        return result

    @staticmethod
    def _keeps_sizes_symbolic(name: str, kind: Any, leaves: list[Any]) -> bool:
        if kind is not function_graph.APIType.SYMBOLIC:
            return name in _TAKE_SIZES
        are_integers = all(each.get_py_type() in (int, bool) for each in leaves)
        return name in _COMPARISONS or (name in _INTEGER_OPERATORS and are_integers)

    def _base_of(self, tensor: Any) -> Any:
        return self._bases.get(tensor.id, tensor)

    def _is_private(self, tensor: Any) -> bool:
        """Whether it is a temporary of this graph, whose memory nothing shares."""
        is_shared = tensor.id in self._bases or tensor.id in self._viewed
        return tensor.id in self.inner_out and not is_shared

    def _note_write(self, name: str, args: Any) -> None:
        """SOT can simulate an assignment to a temporary of this graph, but not to its views."""
        is_assignment = name in ("setitem", "__setattr__")
        if not is_assignment or args[0].id not in self.inner_out or args[0].id in self._bases:
            raise break_graph(f"{name} writes in place")
        self._stale |= {view for view, base in self._bases.items() if base.id == args[0].id}

    def _overwrite(self, name: str, args: Any, keywords: dict[str, Any]) -> Any:
        """Simulates `x.add_(y)` as `x = x.add(y)`, for every name that x has."""
        target, result = args[0], self.call_tensor_method(name[:-1], *args, **keywords)
        old, new = target.meta.unwrap_unsafe(), result.meta.unwrap_unsafe()
        if old.guard_str() != new.guard_str():
            raise break_graph(f"{name} changes a shape or a dtype")
        self.add_alias(result, target)
        return target

    def _loses_a_view(self, outputs: Any) -> bool:
        """Whether code after the graph could write to one tensor, and so change another."""
        bases = [self._base_of(each).id for each in outputs]
        return len(set(bases)) < len(bases) or not self.inner_out.issuperset(
            self._bases[each.id].id for each in outputs if each.id in self._bases
        )

    def compile_graph(self, *results: Any) -> Any:
        compiled, (graph, inputs, parameters, outputs) = super().compile_graph(*results)
        self.program = Program(graph)
        is_last = self._is_outermost and self.is_complete
        is_stale = self._reads_stale_view or any(each.id in self._stale for each in outputs)
        if is_stale or (not is_last and self._loses_a_view(outputs)):
            if len(graph.statements) > _FEW_OPS:
                event = "a write to its tensor" if is_stale else "a graph break"
                self.cause = f"a view outlives {event} in {self._frame.f_code.co_filename}"
        elif self.need_cache:
            self.program.build(compiled)
        return self.program, (graph, inputs, parameters, outputs)
