"""A compiled graph, as the code that SOT generates calls it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from paddle.jit.sot.symbolic.interpreter import replace_symbol
from paddle.jit.sot.symbolic.statement_ir import Symbol

from mpsgen.runtime.tensors import Tensor, import_paddle, to_array

paddle = import_paddle()

# Other random ops are known by their seed.
_DRAW_RANDOM_NUMBERS = {"bernoulli", "multinomial", "poisson", "randperm", "rrelu", "binomial"}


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


def _call_eagerly(statement: Any, args: Any, keywords: Any) -> Any:
    if statement.type == "layer":
        return statement.layer()(*args, **keywords)
    if statement.type == "method":
        return getattr(args[0], statement.method)(*args[1:], **keywords)
    if statement.api is paddle.static.setitem:
        target, index, value = args
        target[index] = value
        return target
    return statement.api(*args, **keywords)


def _run_eagerly(graph: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
    values = {symbol.name: tensor for symbol, tensor in zip(graph.inputs, inputs, strict=True)}
    for statement in graph.statements:
        results = _call_eagerly(statement, *replace_symbol(statement.inputs, values))
        pairs = zip(*map(paddle.utils.flatten, (statement.outputs, results)), strict=False)
        values |= {symbol.name: value for symbol, value in pairs if isinstance(symbol, Symbol)}
    return [values[symbol.name] for symbol in graph.outputs]


def _are_equal(a: Tensor, b: Tensor) -> bool:
    return a.dtype == b.dtype and np.array_equal(to_array(a), to_array(b), equal_nan=True)


class Program:
    """Its first run is compared with eager mode.

    Many of Paddle's functions have a separate body for programs, and some take a symbolic size
    for -1. If the results differ, the graph's ops run eagerly from then on.
    """

    def __init__(self, graph: Any) -> None:
        """SOT runs the frame's own code in its place, unless `build` is called."""
        #: Why the ops run eagerly, if the user should know.
        self.cause = ""
        self._graph = graph
        self._run: Any = None
        self._is_checked = False

    def build(self, compiled: Any) -> None:
        if not self._graph.statements:
            self._run, self._is_checked = compiled, True
            return
        # These two build the program now, so that running it never enters static mode.
        compiled.graph_size()
        compiled.partial_program._prepare_attributes(in_sot_mode=True)
        self.cause = _side_effect_in(compiled.concrete_program.main_program.global_block())
        if not self.cause:
            self._run = compiled.partial_program.sot_call

    def graph_size(self) -> float:
        """SOT compares this with its `MIN_GRAPH_SIZE`, which must not decide."""
        return math.inf if self._run else -math.inf

    def __call__(self, inputs: Sequence[Tensor]) -> Any:
        if self.cause:
            return _run_eagerly(self._graph, inputs)
        try:
            results = self._run(inputs)
        except Exception as error:
            # If the inputs are to blame, this raises too.
            results = _run_eagerly(self._graph, inputs)
            self.cause = f"Paddle's program for it raised {type(error).__name__}"
            return results
        if not self._is_checked:
            expected = _run_eagerly(self._graph, inputs)
            self._is_checked = True
            if not all(map(_are_equal, results, expected)):
                self.cause = "Paddle's program for it gives other results than eager mode"
                return expected
        return results
