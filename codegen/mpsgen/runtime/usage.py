"""Which kernels Paddle's eager mode has called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from mpsgen.runtime.tensors import flag_set, import_paddle


@contextmanager
def kernel_calls() -> Iterator[Counter[str]]:
    """Yields a counter that, after the block, holds the calls by kernel name."""
    core = import_paddle().base.core
    calls: Counter[str] = Counter()
    # Meant for tuning mixed precision, it counts every call by dtype.
    with flag_set("FLAGS_low_precision_op_list", 1):
        core.clear_low_precision_op_list()
        try:
            yield calls
        finally:
            for op, by_dtype in core.get_low_precision_op_list().items():
                calls[core._get_phi_kernel_name(op)] += sum(map(int, by_dtype.split(",")))
