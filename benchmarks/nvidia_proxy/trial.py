"""One recorded call on the GPU: its tensors, its check and its timings."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial

import checks
import launch
import torch
from in_pytorch import Peer
from mpsgen.arrays import each_array, mapped
from mpsgen.entries.model import Entry
from workloads import FUSED, TUNED


def _elapsed(call: Callable[[], object]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1e3


def seconds(call: Callable[[], object]) -> float:
    """The median of 5 batches. A batch is a CUDA graph, so that Python's own time is left out."""
    call()
    repeats = 20 if _elapsed(call) < 1e-3 else 2
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        for _ in range(repeats):
            call()
    finally:
        graph.capture_end()

    def batch() -> float:
        # The timed replay is queued while this one runs.
        graph.replay()
        return _elapsed(graph.replay)

    return statistics.median(batch() for _ in range(5)) / repeats


@cache
def copy_seconds(moved: int) -> float:
    """Of a copy that reads and writes that many bytes in all: the driver's, or a kernel's."""
    source, target = (torch.ones(max(moved // 8, 1), device=launch.DEVICE) for _ in range(2))
    copies = partial(target.copy_, source), partial(torch.neg, source, out=target)
    return min(map(seconds, copies))


def _widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.double() if tensor.is_floating_point() else tensor


def _storage(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


class Trial:
    def __init__(self, entries: dict[str, Entry], recorded: dict, codes: dict) -> None:
        torch.manual_seed(0)
        workload = recorded["workloads"][0]
        self.call = call = workload.call
        self.entry = entries.get(call.op)
        self.is_tuned = workload.group in TUNED
        self.peer, self.exact = (Peer(entries, call, is_exact=each) for each in (False, True))
        self.forward_inputs = self._forward_inputs(recorded["indices"])
        self.inputs = self._gradient_inputs() if call.is_gradient else self.forward_inputs
        inputs = each_array(*(self.inputs[name] for name in call.inputs))
        # No tolerance forgives these values, so an element that nothing writes is found.
        self.outputs = [
            checks.drawn(each._replace(range=(1e4, 2e4)), checks.ORDINARY_RANGE)
            for each in each_array(*call.outputs.values())
        ]
        tensors = [*inputs, *self.outputs]
        used = launch.tensors_used(recorded["dispatches"])
        self.is_written = [number in used for number in range(len(inputs), len(tensors))]
        self.moved = sum(tensors[number].nbytes for number in used)
        self.ours = launch.replay(recorded["dispatches"], tensors, codes)

    def _forward_inputs(self, indices: dict) -> dict:
        call, limits = self.call, checks.ORDINARY_RANGE
        if call.op == FUSED:
            return {"x": [checks.drawn(each, limits) for each in call.inputs["x"]]}
        if self.is_tuned:
            is_elementwise = self.entry.forward.is_elementwise
            limits = checks.elementwise_range(self.entry) if is_elementwise else checks.RANGES[0]
        found = {}
        for each in self.entry.op.inputs:
            # An input that a gradient does not take has the shape of its own gradient.
            form = call.inputs.get(each.name) or call.outputs.get(f"d{each.name}")
            found[each.name] = mapped(partial(checks.drawn, limits=each.range or limits), form)
        if call.op == "grid_sample":
            # These points are exact in float32. A rounded one might fall into the next cell.
            found["grid"].mul_(1024).round_().div_(1024)
        return found | {n: torch.tensor(a, device=launch.DEVICE) for n, a in indices.items()}

    def _exact_inputs(self) -> dict:
        return {name: mapped(_widened, each) for name, each in self.forward_inputs.items()}

    def _gradient_inputs(self) -> dict:
        saved = self.exact.outputs(self._exact_inputs())
        found = dict(self.forward_inputs)
        for name, form in self.call.inputs.items():
            if name in self.forward_inputs:
                continue
            found[name] = mapped(partial(checks.drawn, limits=checks.ORDINARY_RANGE), form)
            if form and name in saved:
                found[name].copy_(saved[name].reshape(form.shape))
        return found

    def check(self) -> float:
        """The worst error in ULP. It raises AssertionError if that is too large."""
        self.ours()
        if self.is_tuned:
            return checks.against_formula(self.entry, self.call, self.inputs, self.outputs)
        assert self.exact.exists, "in_pytorch.py has no function for it"
        if self.call.is_gradient:
            exact = self.exact.backward(self._exact_inputs(), self.inputs["dout"].double())()
        else:
            by_name = self.exact.outputs(self._exact_inputs())
            exact = each_array(*(by_name[name] for name in self.call.outputs))
        # An output that no dispatch writes shares the memory of an input.
        passed_on = self.inputs["dout"] if self.call.is_gradient else None
        kernels = checks.roundings(self.call)
        return max(
            checks.against_float64(got if is_written else passed_on, each, kernels)
            for got, each, is_written in zip(self.outputs, exact, self.is_written, strict=True)
        )

    @cached_property
    def peers(self) -> dict[str, Callable[[], object] | None]:
        """What to time beside ours. Each has run once. None stands for no work at all."""
        if not self.peer.exists:
            return {}
        if self.call.op == FUSED:
            eager = self.peer.forward(self.inputs)
            eager()
            return {"torch": eager, "compiled": self.peer.compiled(self.inputs)}
        if self.call.is_gradient:
            return self._with_copies(self.peer.backward(self.forward_inputs, self.inputs["dout"]))
        theirs = self.peer.forward(self.inputs)
        if not (self.is_tuned and self.entry.forward.is_elementwise):
            return self._with_copies(theirs)
        # PyTorch's function may want more arguments. A view, as conj returns, moves no memory.
        with suppress(TypeError, RuntimeError):
            if not any(self._are_views(theirs())):
                return {"torch": theirs}
        return {}

    def timings(self) -> dict[str, float]:
        own = {"bytes": self.moved, "copy": copy_seconds(self.moved), "ours": seconds(self.ours)}
        return own | {name: seconds(call) if call else 0.0 for name, call in self.peers.items()}

    def _are_views(self, results: list) -> list[bool]:
        given = set(map(_storage, each_array(*self.inputs.values())))
        return [_storage(each) in given for each in results]

    def _with_copies(self, theirs: Callable[[], list]) -> dict:
        """Where PyTorch returns a view and we write a result, it is timed with a copy too."""
        views = self._are_views(theirs())
        copies = [view and written for view, written in zip(views, self.is_written, strict=False)]
        with_views = None if views and all(views) else theirs
        if not any(copies):
            return {"torch": with_views}

        def copying() -> list:
            pairs = zip(theirs(), copies, strict=True)
            return [t.clone(memory_format=torch.contiguous_format) for t, copy in pairs if copy]

        copying()
        return {"torch": copying, "torch_with_views": with_views}
