"""Checks that are not about values: raising when it must, and doing no needless work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mpsgen.dtypes import DTYPES
from mpsgen.formula.lower import integer_divisors
from mpsgen.formula.model import Kernel
from mpsgen.harness.checks.cases import Case
from mpsgen.harness.checks.exact import Evaluation
from mpsgen.harness.checks.results import Failure
from mpsgen.harness.checks.runner import DidNotRun, OutOfReach, Runner
from mpsgen.harness.fused import call_forward

NEVER_WHEN_WARM = (
    *("graphs_built", "graphs_compiled", "shaders_compiled", "pipelines_made"),
    *("queues_made", "objects_alive"),
)


def meets_requirement(kernel: Kernel, case: Case) -> bool:
    attrs = {attr.name: case.attrs.get(attr.name, attr.default) for attr in kernel.attrs}
    numbers = {name: value for name, value in attrs.items() if not isinstance(value, str)}
    return not kernel.requires or bool(Evaluation(numbers).value(kernel.requires.root))


def reason_to_refuse(runner: Runner, kernel: Kernel, case: Case) -> str:
    """Why the kernel must raise on this case, if it must."""
    if not meets_requirement(kernel, case):
        return "its attributes break 'requires'"
    needs = kernel.oldest_macos(case.dtype, runner.lowering)
    if kernel.result_dtype(case.dtype, case.attrs) == "bfloat16":
        needs = DTYPES["bfloat16"].macos
    return f"it needs macOS {needs:g}" if runner.macos() < needs else ""


def must_raise(kernel: Kernel, reason: str, run: Callable[[], object]) -> Failure | None:
    try:
        run()
    except (OutOfReach, DidNotRun):
        raise
    except Exception as error:
        # The emulator's refusal stands for an abort on a Mac.
        if "Metal emulator" in str(error):
            raise
        return None
    return Failure(kernel.name, f"it must raise a Paddle error, because {reason}")


def checks(runner: Runner, case: Case) -> Iterator[tuple[str, Callable[[], Failure | None]]]:
    entry = runner.entry
    kernel, domain = entry.forward, DTYPES[case.dtype].domain
    if reason_to_refuse(runner, kernel, case):
        return
    divisors = {node.name for node in integer_divisors(entry.exact[domain]) if node.is_variable}
    if divisors and domain in ("integer", "bool"):
        inputs = tuple(array.copy() for array in case.inputs)
        for tensor, array in zip(entry.op.inputs, inputs, strict=True):
            if tensor.name in divisors:
                array.flat[-1] = 0
        run = partial(runner.forward, replace(case, inputs=inputs))
        yield "zero divisor", partial(must_raise, kernel, "it divides an integer by zero", run)
    if case.dtype == entry.op.dtypes[0]:
        if entry.axis:
            yield "bad axis", partial(_bad_axis, runner, case)
        yield "warm call", partial(_warm_call, runner, case)
        for fault in ("gpu_fault", "out_of_memory"):
            yield fault.replace("_", " "), partial(_under_fault, runner, case, fault)


def _bad_axis(runner: Runner, case: Case) -> Failure | None:
    rank = case.inputs[0].ndim
    for axis in (rank, -rank - 1):
        attrs = case.attrs | {str(runner.entry.axis): axis}
        run = partial(call_forward, runner.bridge(), runner.entry, case.dtype, case.inputs, attrs)
        if failure := must_raise(runner.entry.forward, f"axis {axis} is out of range", run):
            return failure
    return None


def _warm_call(runner: Runner, case: Case) -> Failure | None:
    library = runner.bridge()
    if not library.emulator:
        raise OutOfReach
    # Large and at an offset too, since each way of binding makes its own objects.
    large = tuple(np.tile(array, (1500, 1)) for array in case.inputs)
    cases = [case] if runner.entry.axis else [case, replace(case, inputs=large, layout="offset")]
    runner.forward(case)
    library.clear_caches()
    with library.emulator.counting() as whole:
        runner.forward(case)
        with library.emulator.counting() as warm:
            runner.forward(case)
        for each in cases:
            runner.forward(each)
        library.clear_caches()
    counts = {name: warm[name] for name in NEVER_WHEN_WARM if warm[name]}
    if counts:
        return Failure(runner.entry.name, f"a warm call does needless work, or leaks: {counts}")
    if whole["objects_alive"]:
        return Failure(runner.entry.name, f"it leaks {whole['objects_alive']} objects")
    return None


def _under_fault(runner: Runner, case: Case, fault: str) -> Failure | None:
    library = runner.bridge()
    if not library.emulator:
        raise OutOfReach
    with library.emulator.counting() as counts, library.emulating(declines_no_copy=1, **{fault: 1}):
        failure = must_raise(
            runner.entry.forward, f"of an emulated {fault}", partial(runner.forward, case)
        )
    if counts["objects_alive"] > 0:
        return Failure(
            runner.entry.name, f"it leaks {counts['objects_alive']} objects when it raises"
        )
    return failure
