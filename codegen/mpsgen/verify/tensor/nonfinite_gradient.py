"""A gradient's formula against Paddle's kernel, with one NaN or one infinity in an input.

Training code looks for overflow in the gradients. So ours must show a NaN that the CPU shows, and
must stay finite where the CPU does, as it does for a class that is masked with -inf.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mpsgen.arrays import Array, is_float, widened
from mpsgen.entries.model import Kernel
from mpsgen.verify.case import Case
from mpsgen.verify.failures import failure_at
from mpsgen.verify.results import Failure
from mpsgen.verify.tensor.expected import Expectations, Expected
from mpsgen.verify.tensor.runner import TensorRunner


def check(
    runner: TensorRunner, kernel: Kernel, simple: Case, dout: Array, cpu_dtype: str
) -> Failure | None:
    for value, case in _cases(runner, simple):
        for cpu, each in runner.cpu_gradient(Expectations(runner.entry, case), dout, cpu_dtype):
            if failure := _judge(kernel, case, value, cpu, each):
                return failure
    return None


def _cases(runner: TensorRunner, simple: Case) -> Iterator[tuple[float, Case]]:
    for tensor in runner.entry.op.inputs:
        array = simple.inputs[tensor.name]
        if tensor.is_on_host or not (isinstance(array, np.ndarray) and is_float(array)):
            continue
        for value in (np.nan, np.inf, -np.inf):
            changed = array.copy()
            changed.flat[array.size // 2] = value
            yield value, replace(simple, inputs=simple.inputs | {tensor.name: changed})


def _judge(
    kernel: Kernel, case: Case, value: float, cpu: Array, expected: Expected
) -> Failure | None:
    ours_is_finite, cpu_is_finite = np.isfinite(expected.exact), np.isfinite(widened(cpu))
    if np.isnan(value):
        # One NaN is enough to be seen. The CPU may spread it further, by multiplying it by 0.
        wrong = ~cpu_is_finite & ours_is_finite.all()
        message = f"{expected.name} hides an input's NaN, which Paddle's gradient shows"
    else:
        wrong = cpu_is_finite & ~ours_is_finite
        message = f"with {value} in an input, {expected.name} is not finite, but Paddle's is"
    wrong = wrong & ~(expected.differs & np.isnan(value))
    if not wrong.any():
        return None
    advice = "follow the CPU in the gradient's formula"
    return failure_at(kernel, case, wrong, message, expected.exact, {"CPU": cpu}, advice)
