"""`mpsgen run --capture`: each of Paddle's predictors runs as a captured model."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mpsgen.runtime.capture.captured import Captured
from mpsgen.runtime.patching import replaced
from mpsgen.runtime.tensors import Tensor, import_paddle, to_array, to_tensor


@contextmanager
def capturing(capture: Callable[[Callable[..., Any]], Captured]) -> Iterator[Counter[str]]:
    """Yields a counter of their runs, as `Captured.runs`."""
    predictor_type = import_paddle().base.core.PaddleInferPredictor
    plain_run = predictor_type.run
    models: weakref.WeakKeyDictionary[Any, Captured] = weakref.WeakKeyDictionary()
    runs: Counter[str] = Counter()

    def model_of(predictor: Any) -> Captured:
        if predictor not in models:
            alive = weakref.ref(predictor)
            models[predictor] = capture(lambda *inputs: plain_run(alive(), list(inputs)))
        return models[predictor]

    def run(predictor: Any, inputs: list[Tensor] | None = None) -> Any:
        if inputs is None:
            handles = [*map(predictor.get_input_handle, predictor.get_input_names())]
            # A record knows a tensor only by its shape and dtype.
            if any(handle.lod() for handle in handles):
                runs["op by op"] += 1
                return plain_run(predictor)
        model = model_of(predictor)
        before = model.runs.copy()
        outputs = model(*(inputs or (to_tensor(handle.copy_to_cpu()) for handle in handles)))
        moved = model.runs - before
        runs.update(moved)
        if moved["replayed"]:
            # Only an input's handle can be written to, but it may name any tensor.
            for name, output in zip(predictor.get_output_names(), outputs, strict=True):
                predictor.get_input_handle(name).copy_from_cpu(to_array(output))
        return True if inputs is None else outputs

    with replaced(predictor_type, run=run):
        yield runs
