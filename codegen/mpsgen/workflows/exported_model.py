"""A model that `paddle.jit.save` has exported, with random inputs for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mpsgen.arrays import cast
from mpsgen.errors import MpsgenError, printable
from mpsgen.runtime.tensors import import_paddle, to_tensor
from mpsgen.verify.sides import summary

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
            tuple(size if size >= 0 else _OPEN_SIZE if d else 1 for d, size in enumerate(shape))
            for shape, _ in declared
        ]
        # As integers these are 0, which is a sound index.
        random = np.random.default_rng(0)
        self.inputs = [
            to_tensor(cast(random.random(shape), dtype))
            for shape, (_, dtype) in zip(self.shapes, declared, strict=True)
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


def _declared_inputs(file: Path) -> list[tuple[list[int], str]]:
    """The shape and the dtype of each."""
    paddle = import_paddle()
    if file.suffix == ".pdmodel":
        legacy = paddle.base.core.ProgramDesc(file.read_bytes())
        program = paddle.pir.translate_to_pir(legacy)
    else:
        program = paddle.pir.Program()
        paddle.base.core.deserialize_pir_program(str(file), program)
    inputs = [op for op in program.global_block().ops if op.name() in ("pd_op.data", "pd_op.feed")]
    inputs.sort(key=lambda op: op.attrs().get("col", 0))
    values = (op.result(0) for op in inputs)
    return [(list(each.shape), str(each.dtype).removeprefix("paddle.")) for each in values]
