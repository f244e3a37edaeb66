"""How fast the kernels are on an Apple GPU; or, on the emulator, how much work they ask for."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mpsgen.formula.compile import load
from mpsgen.formula.functions import LOWERINGS
from mpsgen.formula.model import Entry
from mpsgen.harness import peers
from mpsgen.harness.arrays import Array, cast, dtype_of
from mpsgen.harness.checks.runner import registered_dtypes
from mpsgen.harness.library import Library
from mpsgen.harness.progress import progress_bar
from mpsgen.harness.sources import build_entries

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


class Bench:
    def __init__(self, entries: Sequence[Entry], elements: int) -> None:
        self.entries = [replace(entry, gradient=None) for entry in (_copy_entry(), *entries)]
        self.elements = elements
        self.libraries = {each: Library(build_entries(self.entries, each)) for each in LOWERINGS}
        self.library = self.libraries["graph"]

    def arrays(self, entry: Entry, elements: int) -> list[Array]:
        """The inputs, then the output."""
        shape = (elements // _ROW, _ROW) if elements >= _ROW else (1, elements)
        dtype = entry.op.dtypes[0]
        random = np.random.default_rng(0)
        inputs = [
            random.random(shape) < 0.5
            if tensor.is_condition
            else cast(
                random.uniform(-4, 4, shape) if "float" in dtype else random.integers(1, 9, shape),
                dtype,
            )
            for tensor in entry.op.inputs
        ]
        return [
            *inputs,
            np.zeros(shape, dtype_of(entry.forward.result_dtype(dtype, entry.op.defaults))),
        ]

    def callers(self, entry: Entry, arrays: list[Array]) -> dict[str, Callable[[], object]]:
        op = entry.op
        arguments = op.name, op.dtypes[0], arrays[:-1], list(op.defaults.values()), arrays[-1:]
        callers: dict[str, Callable[[], object]] = {
            name: partial(library.call, *arguments) for name, library in self.libraries.items()
        }
        if op.name == COPY:
            callers["cpu"] = partial(np.copyto, arrays[1], arrays[0])
        elif not op.is_fused and op.dtypes[0] in registered_dtypes(op.name):
            callers["cpu"] = partial(self.library.call, *arguments, ours=False)
        return callers

    def counts(self) -> Figures:
        emulator = self.library.emulator
        assert emulator
        figures: Figures = {}
        for entry in progress_bar(self.entries, "counting", "op"):
            callers = self.callers(entry, self.arrays(entry, self.elements))
            for lowering in LOWERINGS:
                callers[lowering]()
                with emulator.counting() as moved:
                    callers[lowering]()
                figures.setdefault(entry.name, {})[lowering] = {
                    name: moved[name] for name in _COUNTED
                }
        return figures

    def timings(self, budget: float = 0.2) -> Figures:
        figures: Figures = {}
        for entry in progress_bar(self.entries, "timing", "op"):
            row = figures[entry.name] = {}
            for elements in (1, self.elements):
                arrays = self.arrays(entry, elements)
                callers = self.callers(entry, arrays) | peers.callers(entry, arrays[:-1])
                for name, call in callers.items():
                    seconds = seconds_per_call(call, budget)
                    if elements == 1:
                        row[name] = {"latency_us": round(seconds * 1e6, 2)}
                    elif name in row:
                        row[name]["gb_per_s"] = round(
                            sum(a.nbytes for a in arrays) / seconds / 1e9, 3
                        )
        return figures
