"""Direct calls of our kernel or of Paddle's, with the very same arguments."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mpsgen.arrays import Array
from mpsgen.formula.gradient import DOUT
from mpsgen.runtime.direct import Output, Unallocated
from mpsgen.runtime.entry_calls import call_gradient
from mpsgen.verify.tensor.cases import TensorCase
from mpsgen.verify.tensor.runner import Outputs, TensorRunner


def call_forward(
    runner: TensorRunner, case: TensorCase, given: Mapping[str, Output], *, ours: bool
) -> Outputs:
    """The outputs that were written. One that updates an input gets that input's memory."""
    op = runner.entry.op
    outputs: list[Output] = []
    for output in op.outputs:
        updated = case.inputs.get(output.updates)
        if isinstance(updated, np.ndarray):
            outputs.append(updated)
        else:
            outputs.append(
                given.get(output.name, [] if output.is_list else Unallocated(case.dtype))
            )
    inputs, attrs = list(case.inputs.values()), list(case.attrs.values())
    results = runner.bridge().call(op.name, case.dtype, inputs, attrs, outputs, ours=ours)
    return {
        output.name: result
        for output, result in zip(op.outputs, results, strict=True)
        if result is not None and output.name in given
    }


def call_backward(
    runner: TensorRunner, case: TensorCase, outputs: Outputs, dout: Array, *, ours: bool
) -> Outputs:
    """The gradients, by input."""
    first = outputs.get(runner.entry.op.outputs[0].name)
    arrays = {**case.inputs, "out": first, **outputs, DOUT: dout}
    return call_gradient(runner.bridge(), runner.entry, case.dtype, arrays, case.attrs, ours=ours)
