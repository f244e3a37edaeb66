"""Which kernels Paddle's eager mode has called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from mpsgen.runtime.tensors import import_paddle

_FLAG = "FLAGS_low_precision_op_list"


@contextmanager
def kernel_calls() -> Iterator[Counter[str]]:
    """Yields a counter that, after the block, holds the calls by kernel name."""
    paddle = import_paddle()
    core = paddle.base.core
    calls: Counter[str] = Counter()
    before = paddle.get_flags(_FLAG)
    # Meant for tuning mixed precision, it counts every call by dtype.
    paddle.set_flags({_FLAG: 1})
    core.clear_low_precision_op_list()
    try:
        yield calls
    finally:
        for op, by_dtype in core.get_low_precision_op_list().items():
            calls[core._get_phi_kernel_name(op)] += sum(map(int, by_dtype.split(",")))
        paddle.set_flags(before)
