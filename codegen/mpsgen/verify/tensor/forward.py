"""One case of a forward kernel: ours against the exact value, and that against Paddle's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import each_array, stored
from mpsgen.entries.model import Kernel
from mpsgen.verify.case import Case
from mpsgen.verify.documented import documented_outputs, is_documented
from mpsgen.verify.failures import described, wrong_form
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.sides import CpuRefuses, SkipCase
from mpsgen.verify.tensor import judge
from mpsgen.verify.tensor.expected import Expectations, Expected
from mpsgen.verify.tensor.runner import TensorRunner
from mpsgen.verify.tensor.tally import Tally


def check(runner: TensorRunner, tally: Tally, expectations: Expectations) -> Failure | None:
    kernel, case, expected = runner.entry.forward, expectations.case, expectations.forward
    routes = [runner.outputs(case, expected)] if runner.library else []

    def compare_with_paddle() -> tuple[Failure | None, Result]:
        own = Tally(Result(kernel.name))
        return _against_paddle(runner, own, case, expected), own.result

    wrong_definition = None
    try:
        wrong_definition, figures = expectations.once(kernel.name, compare_with_paddle)
    except CpuRefuses as refusal:
        if case.is_simple:
            advice = "Paddle refuses the simplest call; give 'shapes' one that it takes"
            return Failure(kernel.name, str(refusal), inputs=described(case), advice=advice)
        tally.waive("Paddle refuses", expected)
    else:
        tally.result.merge(figures)
        if expected and runner.also_by_api(case):
            routes.append(runner.outputs_by_api(case, ours=True))
    if not routes:
        raise SkipCase
    by_name = {each.name: each for each in expected}
    for name, got in (item for outputs in routes for item in outputs.items()):
        if name not in by_name and any(array.size for array in each_array(got)):
            return Failure(kernel.name, f"it wrote {name}, though its 'when' does not hold")
        if name in by_name and (failure := tally.judge(kernel, case, got, [by_name[name]])):
            return failure
    return wrong_definition


def _against_paddle(
    runner: TensorRunner, tally: Tally, case: Case, expected: Sequence[Expected]
) -> Failure | None:
    kernel = runner.entry.forward
    widest = runner.reference_dtype(kernel, case.dtype)
    # Where C++ defines no result, the CPU's kernel may not even return.
    is_defined = not any(each.undefined.any() for each in expected)
    if not widest and is_documented(kernel.op):
        return _against_documented(kernel, case, expected)
    if not (widest and is_defined and case.is_plain and expected) or case.rounds_constants:
        return None
    theirs = runner.cpu_forward(runner.in_dtype(case, widest), expected)
    shown = [each for each in expected if each.name in theirs]
    if any(theirs[each.name] is None for each in shown):
        # It leaves an output unwritten, so it does not have this use of the op.
        tally.waive("the CPU lacks it", expected)
        return None
    for each in shown:
        if failure := judge.against_paddle(kernel, case, each_array(theirs[each.name])[0], each):
            return failure
    has_own_kernel = case.dtype in runner.cpu_dtypes[kernel.name]
    if not (case.by_api and has_own_kernel) or case.is_empty:
        return None
    return _against_own_dtype(runner, tally, case, shown)


def _against_documented(kernel: Kernel, case: Case, expected: Sequence[Expected]) -> Failure | None:
    outputs = documented_outputs(kernel.op, [*case.inputs.values(), *case.attrs.values()])
    for values, each in zip(outputs, expected, strict=False):
        theirs = values.reshape(each.exact.shape) if values.size == each.exact.size else values
        source = "Paddle's documented definition"
        if failure := judge.against_paddle(kernel, case, theirs, each, source):
            return failure
    return None


def _against_own_dtype(
    runner: TensorRunner, tally: Tally, case: Case, expected: Sequence[Expected]
) -> Failure | None:
    """The CPU's kernel for the very dtype says which dtypes the outputs have."""
    try:
        theirs = runner.cpu_forward(case, expected)
    except CpuRefuses:
        # It wants another dtype for some input than the GPU's kernels do.
        return None
    for each in (each for each in expected if theirs[each.name] is not None):
        [cpu] = each_array(theirs[each.name])
        ours = stored(each.exact, each.dtype)
        if failure := wrong_form(runner.entry.forward, each.name, ours, cpu, "CPU", case):
            return failure
        if case.dtype == each.dtype == "float32":
            tally.record("cpu", case, np.where(each.differs, 0, judge.errors(cpu, each)))
    return None
