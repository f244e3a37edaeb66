"""`bench --model`: an exported model on Paddle's CPU kernels, op by op, and captured."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mpsgen.arrays import cast
from mpsgen.errors import MpsgenError, printable
from mpsgen.runtime.activation import Activation
from mpsgen.runtime.capture.calls import Form
from mpsgen.runtime.programs import predictors
from mpsgen.runtime.tensors import import_paddle, to_array, to_tensor
from mpsgen.verify.sides import summary
from mpsgen.workflows.bench import seconds_per_call
from mpsgen.workflows.compare import differences

# By what ran it, then by measure.
Figures = dict[str, dict[str, float]]
Run = Callable[[], Any]

# For a size that the model leaves open, past the batch's.
_OPEN_SIZE = 224


class ExportedModel:
    def __init__(self, folder: Path, shapes: Sequence[tuple[int, ...]]) -> None:
        weights = sorted(folder.glob("*.pdiparams"))
        suffixes = (".json", ".pdmodel")
        programs = (each.with_suffix(suffix) for each in weights for suffix in suffixes)
        program = next(filter(Path.is_file, programs), None)
        if not program or len(weights) > 1:
            raise MpsgenError(
                f"{printable(str(folder))} does not hold exactly one exported model\n"
                "  help: it needs a .pdiparams file, and a .json or .pdmodel file of the same name"
            )
        self._files = str(program), str(weights[0])
        try:
            declared = _declared_inputs(program)
        except (RuntimeError, ValueError, OSError) as error:
            raise self._unusable(error, "export it again with paddle.jit.save") from error
        if shapes and len(shapes) != len(declared):
            raise MpsgenError(
                f"the model has {len(declared)} inputs, and {len(shapes)} shapes are given\n"
                "  help: give --shape once for each input"
            )
        self.shapes = list(shapes) or [
            tuple(
                size if size >= 0 else _OPEN_SIZE if d else 1 for d, size in enumerate(form.shape)
            )
            for form in declared
        ]
        # As integers these are 0, which is a sound index.
        random = np.random.default_rng(0)
        self.inputs = [
            to_tensor(cast(random.random(shape), form.dtype))
            for shape, form in zip(self.shapes, declared, strict=True)
        ]

    def _unusable(self, error: Exception, remedy: str) -> MpsgenError:
        return MpsgenError(
            f"Paddle cannot run {printable(self._files[0])}: {summary(error)}\n  help: {remedy}"
        )

    def function(self) -> Callable[..., Any]:
        """A new predictor, on the kernels that Paddle has now."""
        inference = import_paddle().inference
        try:
            config = inference.Config(*self._files)
            config.disable_glog_info()
            predictor = inference.create_predictor(config)
        except (RuntimeError, ValueError, OSError) as error:
            raise self._unusable(error, "export it again with paddle.jit.save") from error

        def run(*inputs: Any) -> Any:
            try:
                return predictor.run(list(inputs))
            except (RuntimeError, ValueError, IndexError) as error:
                remedy = f"give --shape for each input; these were {self.shapes}"
                raise self._unusable(error, remedy) from error

        return run


def _declared_inputs(file: Path) -> list[Form]:
    paddle = import_paddle()
    if file.suffix == ".pdmodel":
        legacy = paddle.base.core.ProgramDesc(file.read_bytes())
        program = paddle.pir.translate_to_pir(legacy)
    else:
        program = paddle.pir.Program()
        paddle.base.core.deserialize_pir_program(str(file), program)
    inputs = [op for op in program.global_block().ops if op.name() in ("pd_op.data", "pd_op.feed")]
    inputs.sort(key=lambda op: op.attrs().get("col", 0))
    return [Form.of(op.result(0)) for op in inputs]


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

    def figures(self, activation: Activation, *, times: bool) -> Figures:
        """Op by op, and captured: as times, or as the emulator's counts."""
        with activation:
            function = self.model.function()
            captured = activation.capture(function)
            runs = {
                "op by op": partial(function, *self.model.inputs),
                "captured": partial(captured, *self.model.inputs),
            }
            firsts = {name: _timed(run)[1] for name, run in runs.items()}
            figures = {
                name: self._times(run, firsts[name]) if times else _counts(activation, run)
                for name, run in runs.items()
            }
            for name, run in runs.items():
                gaps = map(differences, _timed(run)[0], self._expected)
                worst = max((float(gap.max(initial=0)) for gap in gaps), default=0.0)
                figures[name]["difference_from_cpu"] = float(f"{worst:.1e}")
        for record in captured.figures:
            if times:
                figures["op by op"] |= _milliseconds(mapping=record.op_by_op_mapping_seconds)
                figures["captured"] |= _milliseconds(mapping=record.mapping_seconds)
            else:
                figures["captured"]["temporary_bytes"] = record.temporary_bytes
                figures["captured"]["most_alive_bytes"] = record.most_alive_bytes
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
