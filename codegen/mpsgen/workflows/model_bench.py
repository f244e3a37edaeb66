"""`bench --model`: an exported model on Paddle's CPU kernels, op by op, and as a whole program."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from mpsgen.runtime.activation import Activation
from mpsgen.runtime.programs import predictors
from mpsgen.runtime.programs.log import logging_segments
from mpsgen.runtime.tensors import to_array
from mpsgen.workflows.bench import seconds_per_call
from mpsgen.workflows.compare import differences
from mpsgen.workflows.exported_model import ExportedModel

# By what ran it, then by measure.
Figures = dict[str, dict[str, float]]
Run = Callable[[], Any]


def _timed(run: Run) -> tuple[list[Any], float]:
    start = time.perf_counter()
    results = run()
    seconds = time.perf_counter() - start
    return [*map(to_array, results)], seconds


class ModelBench:
    def __init__(self, model: ExportedModel, budget: float = 1.0) -> None:
        self.model = model
        self.budget = budget
        with predictors.without_onednn():
            self._on_cpu = partial(model.function(), *model.inputs)
        self._expected, self._first_on_cpu = _timed(self._on_cpu)

    def cpu_times(self) -> Figures:
        warm = seconds_per_call(self._on_cpu, self.budget)
        return {"cpu": _milliseconds(warm_call=warm, first_call_extra=self._first_on_cpu - warm)}

    def figures(self, activation: Activation, *, times: bool) -> dict[str, float]:
        """As times, or as the emulator's counts."""
        with activation:
            run = partial(self.model.function(), *self.model.inputs)
            with logging_segments(activation.library) as segments:
                results, first = _timed(run)
            figures = self._times(run, first) if times else _counts(activation, run)
        gaps = map(differences, results, self._expected)
        worst = max((float(gap.max(initial=0)) for gap in gaps), default=0.0)
        figures["difference_from_cpu"] = float(f"{worst:.1e}")
        if segments and times:
            figures |= _milliseconds(mapping=sum(each.mapping_seconds for each in segments))
        elif segments:
            figures["temporary_bytes"] = max(each.temporary_bytes for each in segments)
            figures["most_alive_bytes"] = max(each.most_alive_bytes for each in segments)
        return figures

    def _times(self, run: Run, first: float) -> dict[str, float]:
        warm = seconds_per_call(run, self.budget)
        return _milliseconds(warm_call=warm, first_call_extra=first - warm)


def _milliseconds(**seconds: float) -> dict[str, float]:
    return {f"{name}_ms": round(max(each, 0) * 1e3, 3) for name, each in seconds.items()}


def _counts(activation: Activation, run: Run) -> dict[str, float]:
    assert activation.library.emulator
    with activation.library.emulator.counting() as moved:
        run()
    return {
        "waits": moved["waits"],
        "dispatches": moved["dispatches"],
        "compiled": moved["graphs_compiled"] + moved["shaders_compiled"],
        "buffers_made": moved["buffers_allocated"],
        "buffers_mapped": moved["buffers_wrapped"],
        "bytes_copied": moved["bytes_copied"],
    }
