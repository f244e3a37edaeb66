"""What `mpsgen run` reports: first the kernels that stayed on the CPU, then those that did not."""

from __future__ import annotations

import ctypes
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

from mpsgen.catalogue.loader import Defs, read_ops
from mpsgen.dtypes import DTYPES
from mpsgen.runtime import call_counter, forking
from mpsgen.runtime.activation import Activation
from mpsgen.runtime.call_counter import KernelTotal
from mpsgen.tables import table

# Paddle's kernels that compute nothing from a model's data. So do its views.
_SETUP_KERNELS = frozenset(
    {
        *("shape", "shape64", "numel", "is_empty"),
        *("full", "full_like", "full_int_array", "full_with_tensor", "full_batch_size_like"),
        *("empty", "empty_like", "assign_value", "fill", "arange", "arange_tensor", "eye"),
        *("uniform", "uniform_inplace", "gaussian", "gaussian_inplace"),
        *("truncated_gaussian_random", "coalesce_tensor", "load", "load_combine"),
        *("data", "feed", "fetch", "share_buffer", "share_data"),
    }
)
# With fewer eager calls than this, a whole program would save too little to be worth a hint.
_MANY_EAGER_CALLS = 20
# The cause in one of the errors with which a kernel declines a call.
_DECLINE_CAUSE = re.compile(r"MPS kernel \w+: (.+?)\.(?: Run this op| \(at )")


@dataclass
class CpuKernel:
    kernel: str
    reason: str
    calls: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class RunReport:
    ran_on: str
    #: Slowest first. A kernel is there once for each of its reasons.
    cpu: list[CpuKernel]
    #: Views, shapes, constants and initial weights, which stay on the CPU too.
    setup_calls: dict[str, int]
    setup_seconds: float
    generated_calls: dict[str, int]
    #: Calls of generated kernels that a whole program left to the host, to save a wait.
    host_calls: dict[str, int]
    #: How many of the generated calls came from eager mode.
    eager_calls: int
    waits: int
    launches: int
    started_processes: bool

    def document(self) -> dict[str, object]:
        return {"format": 1, **asdict(self)}

    def lines(self) -> Iterator[str]:
        yield f"stayed on the CPU{', slowest first:' if self.cpu else ': no arithmetic'}"
        if self.cpu:
            rows = [(k.kernel, str(k.calls), _duration(k.seconds), k.reason) for k in self.cpu]
            yield from (f"  {row}" for row in table([("kernel", "calls", "time", "why"), *rows]))
        if self.setup_calls:
            title = f"views, shapes, constants and initial weights, {_duration(self.setup_seconds)}"
            yield f"  {title}: {_listed(self.setup_calls)}"
        yield _wrapped(f"ran generated: {_listed(self.generated_calls)}")
        if self.host_calls:
            title = "shapes and small constants, computed on the host"
            yield _wrapped(f"{title}: {_listed(self.host_calls)}")
        yield f"ran on: {self.ran_on}"
        yield f"waits for the GPU: {self.waits}; launches: {self.launches}"
        if self.eager_calls >= max(_MANY_EAGER_CALLS, self.waits / 2):
            yield (
                f"  help: {self.eager_calls} calls were eager, and each waits. A model waits once "
                "under paddle.jit.to_static, or active.capture"
            )
        if self.started_processes:
            yield (
                "the script started other processes: their kernel calls are not counted, and a "
                "forked child stays on the CPU"
            )


class Reporter:
    """Make it before the script runs, which may change the working directory."""

    def __init__(self, activation: Activation, defs: Defs) -> None:
        self._activation = activation
        self._native = activation.library.native
        self._native.BridgeHostCalls.restype = ctypes.c_int64
        self._native.BridgeEagerCalls.restype = ctypes.c_int64
        self._native.BridgeDeclineMessages.restype = ctypes.c_char_p
        self._selected = {k.name: k for entry in activation.entries for k in entry.kernels}
        ops = read_ops(defs).ops
        self._catalogue = {op.name for op in ops} | {op.grad.name for op in ops if op.grad}
        call_counter.set_timing(True)

    def report(self, *, started_processes: bool) -> RunReport:
        """Of all that this process has run."""
        cpu: dict[tuple[str, str], CpuKernel] = {}
        setup_calls: Counter[str] = Counter()
        setup_seconds = 0.0
        for total in call_counter.totals():
            if total.name in _SETUP_KERNELS or total.name.endswith(call_counter.VIEW):
                setup_calls[total.name] += total.calls
                setup_seconds += total.seconds
                continue
            key = total.name, self._reason(total)
            row = cpu.setdefault(key, CpuKernel(*key))
            row.calls += total.calls
            row.seconds += total.seconds
        calls = Counter(self._activation.calls)
        on_host = Counter({name: self._native.BridgeHostCalls(name.encode()) for name in calls})
        return RunReport(
            ran_on=self._activation.place,
            cpu=sorted(cpu.values(), key=lambda row: row.seconds, reverse=True),
            setup_calls=dict(setup_calls),
            setup_seconds=setup_seconds,
            generated_calls=dict(calls - on_host),
            host_calls=dict(calls & on_host),
            eager_calls=self._native.BridgeEagerCalls(),
            waits=self._activation.waits,
            launches=self._activation.launches,
            started_processes=started_processes,
        )

    def _reason(self, total: KernelTotal) -> str:
        """Why Paddle's kernel took these calls."""
        if total.name not in self._catalogue:
            return "no entry"
        if total.dtype not in DTYPES:
            return f"the GPU has no {total.dtype}"
        if total.name not in self._selected:
            return "not selected by --op"
        if total.dtype not in self._selected[total.name].dtypes:
            return f"its entry has no {total.dtype}"
        if forking.is_forked_child():
            return "a forked child cannot use the GPU"
        messages = self._native.BridgeDeclineMessages(total.name.encode(), total.dtype.encode())
        if text := messages.decode().strip():
            causes = _DECLINE_CAUSE.findall(text) or [text]
            return f"declined because {'; '.join(dict.fromkeys(causes))}"
        return "Paddle chose another kernel of that name, such as oneDNN's"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.2f} ms"


def _listed(calls: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in sorted(calls.items())) or "none"


def _wrapped(line: str) -> str:
    """A count stays on the line of its name."""
    lines = textwrap.fill(line.replace(" (", "\xa0("), 100, subsequent_indent="  ")
    return lines.replace("\xa0", " ")
