"""State in 16 bits: an output that `updates` an input must land in the caller's own tensor.

An entry may declare its state as float32, but `net.to(dtype="float16")` converts that too.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mpsgen.arrays import cast, each_array, limits, mapped, size_of
from mpsgen.formula.primitive import Rejected
from mpsgen.runtime.tensors import to_array
from mpsgen.verify.case import Case
from mpsgen.verify.checker import Check
from mpsgen.verify.failures import described, failure_at
from mpsgen.verify.layouts import Operands
from mpsgen.verify.results import Failure
from mpsgen.verify.runner import Runner
from mpsgen.verify.sides import Declined
from mpsgen.verify.tensor.cases import TensorCases
from mpsgen.verify.tensor.expected import Expectations

CASE = "state in 16 bits"


def checks(runner: Runner, dtype: str) -> Iterator[Check]:
    entry = runner.entry
    has_state = any(output.updates for output in entry.op.outputs)
    if dtype not in ("float16", "bfloat16") or not has_state or not entry.op.api:
        return
    cases = TensorCases(entry, dtype)
    for choice in cases.space.each_option():
        for case in cases.drawn(choice, 2, lambda count: [3] * count, "positive", name=CASE):
            yield Check(entry.forward, CASE, partial(_check, runner, case), is_generated_only=True)


def _check(runner: Runner, case: Case) -> Failure | None:
    kernel, op = runner.entry.forward, runner.entry.op
    updated = {output.name: output.updates for output in op.outputs if output.updates}
    narrow = {
        name: mapped(partial(cast, dtype=case.dtype), case.inputs[name])
        for name in updated.values()
    }
    case = replace(case, inputs=case.inputs | narrow)
    try:
        expected = Expectations(runner.entry, case).forward
        with runner.ours(kernel, case.dtype) as place:
            tensors = Operands(case.inputs, "dense", place).inputs
            runner.call_api(case, tensors)
    except (Rejected, Declined, NotImplementedError):
        return None
    for each in (each for each in expected if each.name in updated):
        name = updated[each.name]
        [got] = each_array(to_array(tensors[name]))
        if got.dtype.name != case.dtype:
            message = f"the caller's {name} was {case.dtype}, and the call made it {got.dtype.name}"
            return Failure(kernel.name, message, inputs=described(case))
        exact = each.exact.reshape(got.shape)
        size = np.maximum(size_of(exact), float(limits(case.dtype).smallest_normal))
        bound = float(limits(case.dtype).eps) * size + 1e-5 * each.scale.reshape(got.shape)
        with np.errstate(invalid="ignore"):
            wrong = np.isfinite(cast(exact, case.dtype)) & ~(
                size_of(cast(got, "float64") - exact) <= bound
            )
        if wrong.any():
            message = f"the caller's {name} does not hold {each.name} after the call"
            advice = "the output must be written to the input's memory, in the input's dtype"
            return failure_at(kernel, case, wrong, message, got, {"exact": exact}, advice)
    return None
