"""SOT's graph of one Python frame, less all that a program would do unlike eager mode.

Such an op raises `BreakGraphError`. SOT then ends the program, runs the op eagerly, and starts
another program.
"""

from __future__ import annotations

import math
from types import CodeType
from typing import Any

from paddle.jit.sot.opcode_translator.executor import function_graph, variables
from paddle.jit.sot.utils import exceptions

from mpsgen.runtime.capture import layers

# In eager mode these may return their first argument, or a view of it. A program returns a copy.
_VIEWS = {
    *("__getitem__", "slice", "strided_slice", "narrow", "diagonal", "real", "imag", "unfold"),
    *("split", "chunk", "unbind", "tensor_split", "hsplit", "vsplit", "dsplit"),
    *("reshape", "view", "view_as", "flatten", "unflatten", "ravel", "squeeze", "unsqueeze"),
    *("transpose", "permute", "t", "moveaxis", "swapaxes", "matrix_transpose"),
    *("expand", "expand_as", "broadcast_to", "as_real", "as_complex"),
    *("detach", "contiguous", "astype", "cast", "to", "cpu", "dropout"),
    *("Identity", "Flatten", "Unflatten", "Dropout", "Dropout2D", "Dropout3D"),
}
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
_DRAW_RANDOM_NUMBERS = {"bernoulli", "multinomial", "poisson", "randperm", "rrelu", "binomial"}


def break_graph(reason: str) -> Exception:
    error: Exception = exceptions.BreakGraphError(exceptions.ForceBreak(reason_str=reason))
    return error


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


def _writes_in_place(name: str, args: Any, keywords: dict[str, Any]) -> bool:
    return (
        (name.endswith("_") and not name.endswith("__"))
        or name in ("setitem", "set_value", "increment", "__setattr__")
        or (name == "assign" and len(args) > 1)
        or any(_is_given(keywords.get(key)) for key in ("out", "output", "inplace"))
    )


def _side_effect_in(block: Any) -> str:
    """In words. Paddle may drop or reorder a program's ops, so they must have no side effects."""
    for op in block.ops:
        name, attributes = op.name().removeprefix("pd_op."), op.attrs()
        if attributes.get("is_test"):
            continue
        is_dropout_off = attributes.get("dropout_prob") == 0
        if ("seed" in attributes and not is_dropout_off) or name in _DRAW_RANDOM_NUMBERS:
            return f"{name} draws random numbers"
        if name.startswith("batch_norm") and not attributes.get("use_global_stats"):
            return "batch_norm is in training mode"
    return ""


class _Program:
    """A compiled graph, with a size that overrules SOT's `MIN_GRAPH_SIZE`."""

    def __init__(self, run: Any, *, runs_eagerly: bool) -> None:
        self._run = run
        self._runs_eagerly = runs_eagerly

    def __call__(self, inputs: Any) -> Any:
        return self._run(inputs)

    def graph_size(self) -> float:
        return -math.inf if self._runs_eagerly else math.inf


class Graph(function_graph.FunctionGraph):  # type: ignore[misc]
    def __init__(self, code: CodeType, global_names: dict[str, Any], *, is_outermost: bool) -> None:
        super().__init__(code, global_names, training=False)
        #: Those of Paddle's layers that the graph calls.
        self.layers: list[layers.Layer] = []
        #: Whether the frame was traced to its end, with no graph break.
        self.is_complete = False
        #: Why the frame must run op by op, if it must.
        self.cause = ""
        self._is_outermost = is_outermost
        # For each tensor that would be a view in eager mode, the tensor that owns its memory.
        self._bases: dict[str, Any] = {}
        self._viewed: set[str] = set()

    def call_layer(self, layer: Any, weak_ref: bool, /, *args: Any, **keywords: Any) -> Any:
        if not layers.holds_only_paddles_code(layer.value):
            stepped_into = variables.UserDefinedLayerVariable(layer.value, self, layer.tracker)
            return stepped_into(*args, **keywords)
        self.layers.append(layer.value)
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
        if _writes_in_place(name, args, keywords) and not self._can_replace(name, args):
            raise break_graph(f"{name} writes in place")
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

    def _can_replace(self, name: str, args: Any) -> bool:
        """Whether the write is to a temporary of this graph, whose memory nothing shares."""
        if name not in ("setitem", "__setattr__"):
            return False
        target = args[0].id
        if name == "__setattr__":
            return target in self.inner_out
        return target in self.inner_out and target not in self._bases.keys() | self._viewed

    def _loses_a_view(self, outputs: Any) -> bool:
        """Whether code after the graph could write to one tensor, and so change another."""
        bases = [self._base_of(each).id for each in outputs]
        return len(set(bases)) < len(bases) or not self.inner_out.issuperset(
            self._bases[each.id].id for each in outputs if each.id in self._bases
        )

    def compile_graph(self, *results: Any) -> Any:
        run, (statements, inputs, parameters, outputs) = super().compile_graph(*results)
        is_last = self._is_outermost and self.is_complete
        runs_eagerly = not is_last and self._loses_a_view(outputs)
        if statements.statements and not runs_eagerly and self.need_cache:
            # These two build the program now, so that running it never enters static mode.
            run.graph_size()
            run.partial_program._prepare_attributes(in_sot_mode=True)
            self.cause = _side_effect_in(run.concrete_program.main_program.global_block())
            runs_eagerly = bool(self.cause)
            run = run.partial_program.sot_call
        program = _Program(run, runs_eagerly=runs_eagerly or not self.need_cache)
        return program, (statements, inputs, parameters, outputs)
