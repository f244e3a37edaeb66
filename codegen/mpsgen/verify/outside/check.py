"""Comparing our kernels with Paddle's on the calls outside an entry."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mpsgen.arrays import Array, Tensors, cast, each_array, mapped
from mpsgen.dtypes import FLOAT_DOMAINS, domain_of
from mpsgen.entries.model import Kernel
from mpsgen.runtime.direct import KernelDeclined, KernelError
from mpsgen.verify.case import Case
from mpsgen.verify.checker import Check
from mpsgen.verify.failures import described
from mpsgen.verify.outside.advice import advice_for
from mpsgen.verify.outside.calls import CASE, outside_calls
from mpsgen.verify.outside.compare import Waivers, first_difference
from mpsgen.verify.outside.cpu import CpuKernels, call_forward
from mpsgen.verify.outside.isolation import run_isolated
from mpsgen.verify.results import Failure, Result
from mpsgen.verify.runner import Outputs, Runner, unallocated_like
from mpsgen.verify.samples import Sampler
from mpsgen.verify.shared import Shared
from mpsgen.verify.sides import SkipCase, summary
from mpsgen.verify.tensor.cases import TensorCases


def checks(runner: Runner, result: Result, dtype: str, shared: Shared | None) -> Iterator[Check]:
    """In the entry's first dtype, since its kernels treat shapes and attributes alike in all."""
    entry = runner.entry
    if dtype != entry.op.dtypes[0] or dtype not in runner.cpu_dtypes[entry.name]:
        return
    outside = _Outside(runner, result, dtype, shared or Shared())
    yield Check(entry.forward, CASE, outside.check_forward, "shapes", is_generated_only=True)
    if entry.gradient and dtype in runner.cpu_dtypes[entry.gradient.name]:
        yield Check(entry.gradient, CASE, outside.check_backward, "shapes", is_generated_only=True)


@dataclass(frozen=True)
class _Call:
    """One kernel's call, on both sides."""

    case: Case
    ours: Callable[[], Outputs]
    # It takes the value around the inputs. It may only run in a child process.
    cpu: Callable[[int], Outputs]
    # The same in float64, or in whichever dtype is the widest.
    wide_cpu: Callable[[], Outputs]
    waivers: Waivers


class _Outside:
    def __init__(self, runner: Runner, result: Result, dtype: str, shared: Shared) -> None:
        self.runner = runner
        self.result = result
        self.dtype = dtype
        self.known = shared.outside_results
        self.cpu: CpuKernels
        # Each call that Paddle takes, with its outputs.
        self.taken: list[tuple[Case, Outputs]] = []

    def check_forward(self) -> Failure | None:
        self.runner.bridge()
        cases = outside_calls(TensorCases(self.runner.entry, self.dtype))
        if not cases:
            raise SkipCase
        self.cpu = CpuKernels(self.runner, cases[0])
        kernel = self.runner.entry.forward
        results = self.on_cpu(kernel, [partial(self.cpu.forward, case) for case in cases])
        self.taken = [(case, each) for case, each in zip(cases, results, strict=True) if each]
        if not self.taken:
            raise SkipCase
        calls = [self.forward_call(case, outputs) for case, outputs in self.taken]
        return self.judge(kernel, calls, [each for _, each in self.taken])

    def check_backward(self) -> Failure | None:
        """Also where the op declined: its gradient then gets the outputs of the CPU's kernel."""
        entry = self.runner.entry
        assert entry.gradient and entry.op.grad
        if not self.taken:
            raise SkipCase
        calls = [
            self.backward_call(case, outputs, out)
            for case, outputs in self.taken
            if isinstance(out := outputs.get(entry.op.grad.output), np.ndarray)
            and domain_of(out.dtype.name) in FLOAT_DOMAINS
        ]
        results = self.on_cpu(entry.gradient, [partial(call.cpu, 0) for call in calls])
        return self.judge(entry.gradient, calls, results)

    def on_cpu(self, kernel: Kernel, calls: list[Callable[[], Outputs]]) -> list[Outputs | None]:
        if kernel.name not in self.known:
            self.known[kernel.name] = run_isolated(calls)
        return self.known[kernel.name]

    def in_reference_dtype(self, case: Case) -> Case:
        kernel = self.runner.entry.forward
        return self.runner.in_dtype(case, self.runner.reference_dtype(kernel, case.dtype) or "")

    def forward_call(self, case: Case, cpu_outputs: Outputs) -> _Call:
        def ours() -> Outputs:
            outputs = {name: mapped(unallocated_like, each) for name, each in cpu_outputs.items()}
            return call_forward(self.runner, case.map_inputs(np.copy), outputs, ours=True)

        return _Call(
            case,
            ours,
            partial(self.cpu.forward, case),
            lambda: self.cpu.forward(self.in_reference_dtype(case)),
            Waivers(self.runner.entry, case),
        )

    def backward_call(self, case: Case, outputs: Outputs, out: Array) -> _Call:
        dout = cast(Sampler(case.dtype, 0).ordinary(out.shape), out.dtype.name)

        def wide_cpu() -> Outputs:
            wide = self.in_reference_dtype(case)
            return self.cpu.backward(wide, self.cpu.forward(wide), cast(dout, wide.dtype))

        return _Call(
            case,
            partial(self.runner.call_gradient, case, outputs, dout, ours=True),
            partial(self.cpu.backward, case, outputs, dout),
            wide_cpu,
            Waivers(self.runner.entry, case, outputs, dout),
        )

    def judge(
        self, kernel: Kernel, calls: Sequence[_Call], cpu_results: Sequence[Outputs | None]
    ) -> Failure | None:
        right: list[Case] = []
        wrong: list[tuple[Case, Failure]] = []
        for call, theirs in zip(calls, cpu_results, strict=True):
            if not theirs:
                continue
            self.result.cases += 1
            try:
                failure = _failure(kernel, call, theirs)
            except KernelDeclined:
                continue
            if failure:
                wrong.append((call.case, failure))
            else:
                right.append(call.case)
        if not wrong:
            return None
        case, failure = wrong[0]
        return replace(
            failure,
            message=f"Paddle takes this call, and {failure.message}; "
            f"{len(wrong)} of {len(wrong) + len(right)} such calls are wrong",
            inputs=described(case) | failure.inputs,
            advice=advice_for(kernel, [case for case, _ in wrong], right),
        )


def _failure(kernel: Kernel, call: _Call, theirs: Outputs) -> Failure | None:
    try:
        ours = call.ours()
    except KernelDeclined:
        raise
    except KernelError as error:
        failure = Failure(kernel.name, f"the kernel raises: {summary(error)}")
        return failure if _is_reproducible(call, theirs) else None
    if not first_difference(kernel, ours, theirs):
        return None
    if not _is_reproducible(call, theirs):
        return None
    [wide] = run_isolated([call.wide_cpu])
    return first_difference(kernel, ours, theirs, wide or {}, call.waivers)


def _is_reproducible(call: _Call, theirs: Outputs) -> bool:
    """False if the CPU kernel reads past an input, so that its result means nothing."""

    def contents(tensors: Tensors) -> list[bytes]:
        return [array.tobytes() for array in each_array(tensors)]

    [again] = run_isolated([partial(call.cpu, 1)])
    return bool(again) and all(
        contents((again or {}).get(name)) == contents(tensors) for name, tensors in theirs.items()
    )
