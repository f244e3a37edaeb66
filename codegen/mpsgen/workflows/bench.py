"""How fast the kernels are on an Apple GPU; or, on the emulator, how much work they ask for."""

from __future__ import annotations

import bisect
import math
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpsgen.arrays import Tensors, cast, each_array
from mpsgen.build.sources import build_entries
from mpsgen.catalogue.records import Input, Value
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import Shape, square_call
from mpsgen.lowerings import LOWERINGS
from mpsgen.progress import progress_bar
from mpsgen.runtime.entry_calls import call_outputs
from mpsgen.runtime.library import Library
from mpsgen.verify.sides import registered_dtypes
from mpsgen.verify.tensor.evaluation import TensorEvaluation
from mpsgen.workflows import peers

# By op, then by what ran it, then by measure.
Figures = dict[str, dict[str, dict[str, float]]]

COPY = "copy"
_COUNTED = ("dispatches", "graph_nodes", "bytes_copied", "objects_made")
_ROW = 1024


def seconds_per_call(call: Callable[[], object], budget: float) -> float:
    """The median, after one call to warm up."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _copy_entry() -> Entry:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy.yaml")
        path.write_text(f"- {{op: {COPY}, inputs: [x], formula: x}}")
        return load(path)[0]


class _Call(NamedTuple):
    inputs: list[Tensors]
    attrs: dict[str, Value]
    outputs: list[Tensors]


def _shapes(entry: Entry, elements: int) -> tuple[dict[str, Shape], dict[str, Value]]:
    if not entry.shapes and entry.op.inputs:
        shape = (elements // _ROW, _ROW) if elements >= _ROW else (1, elements)
        return {tensor.name: shape for tensor in entry.op.inputs}, entry.op.defaults

    def largest(size: int) -> int:
        shapes, attrs = square_call(entry, size)
        # An op with no input is given its result's shape.
        sizes = shapes.values() or [each for each in attrs.values() if isinstance(each, tuple)]
        return int(max(map(math.prod, sizes), default=size))

    size = bisect.bisect_right(range(1, elements + 1), elements, key=largest)
    return square_call(entry, max(size, 1))


def _input(tensor: Input, shape: Shape, dtype: str) -> Tensors:
    if tensor.is_optional and tensor.is_on_host:
        return None
    dtype = tensor.dtype or dtype
    if tensor.below:
        return np.zeros(shape, dtype)
    random = np.random.default_rng(0)
    # Probabilities lie in the domain of nearly every op.
    values = random.uniform(0.01, 0.99, shape) if "float" in dtype else random.integers(1, 9, shape)
    array = cast(random.random(shape) < 0.5 if tensor.is_condition else values, dtype)
    return [array, array.copy()] if tensor.is_list else array


class Bench:
    def __init__(self, entries: Sequence[Entry], elements: int) -> None:
        self.entries = [replace(entry, gradient=None) for entry in (_copy_entry(), *entries)]
        self.elements = elements
        self.libraries = {each: Library(build_entries(self.entries, each)) for each in LOWERINGS}
        self.library = self.libraries["graph"]

    def call_of(self, entry: Entry, elements: int) -> _Call:
        """With about that many elements in its largest input."""
        shapes, attrs = _shapes(entry, elements)
        dtype = entry.op.dtypes[0]
        inputs = [_input(tensor, shapes[tensor.name], dtype) for tensor in entry.op.inputs]
        # The outputs are made once, so that no call pays for new memory.
        parts = 0
        if entry.op.outputs[0].is_list:
            variables = dict(zip(shapes, inputs, strict=True)) | attrs
            parts = len(TensorEvaluation(variables, dtype).value(entry.exact["float"].root))
        outputs = call_outputs(self.library, entry, dtype, inputs, attrs, parts=parts)
        return _Call(inputs, attrs, outputs)

    def callers(self, entry: Entry, call: _Call) -> dict[str, Callable[[], object]]:
        op = entry.op
        arguments = op.name, op.dtypes[0], call.inputs, list(call.attrs.values()), call.outputs
        callers: dict[str, Callable[[], object]] = {
            name: partial(library.call, *arguments) for name, library in self.libraries.items()
        }
        if op.name == COPY:
            target, source = each_array(*call.outputs, *call.inputs)
            callers["cpu"] = partial(np.copyto, target, source)
        elif not op.is_fused and op.dtypes[0] in registered_dtypes(op.name):
            callers["cpu"] = partial(self.library.call, *arguments, ours=False)
        return callers

    def counts(self) -> Figures:
        emulator = self.library.emulator
        assert emulator
        figures: Figures = {}
        for entry in progress_bar(self.entries, "counting", "op"):
            row = figures[entry.name] = {}
            callers = self.callers(entry, self.call_of(entry, self.elements))
            for lowering in LOWERINGS:
                callers[lowering]()
                with emulator.counting() as counts:
                    callers[lowering]()
                row[lowering] = {name: counts[name] for name in _COUNTED}
        return figures

    def timings(self, budget: float = 0.2) -> Figures:
        figures: Figures = {}
        for entry in progress_bar(self.entries, "timing", "op"):
            row = figures[entry.name] = {}
            for elements in (1, self.elements):
                made = self.call_of(entry, elements)
                size = sum(array.nbytes for array in each_array(*made.inputs, *made.outputs))
                callers = self.callers(entry, made) | peers.callers(entry, each_array(*made.inputs))
                for name, call in callers.items():
                    seconds = seconds_per_call(call, budget)
                    if elements == 1:
                        row[name] = {"latency_us": round(seconds * 1e6, 2)}
                    elif name in row:
                        row[name]["gb_per_s"] = round(size / seconds / 1e9, 3)
        return figures
