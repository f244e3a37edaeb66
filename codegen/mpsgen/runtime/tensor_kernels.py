"""Which of Paddle's kernels a catalogue may make mpsgen call.

A catalogue is data, and may come from anyone. Some kernels write files or talk to other processes,
and Paddle's registry does not mark them. So only those in `tensor-kernels.txt` are called.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

_LIST = Path(__file__).with_name("tensor-kernels.txt")
REMEDY = f"remove the entry; or, if a newer Paddle has added that kernel, list it in {_LIST}"


@cache
def tensor_kernels() -> frozenset[str]:
    lines = _LIST.read_text("utf-8").splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())


def is_tensor_kernel(name: str) -> bool:
    """A kernel's in-place form and its gradients count as the kernel."""
    forward = name.removesuffix("_").removesuffix("_grad")
    return forward.removesuffix("_double").removesuffix("_triple") in tensor_kernels()


def refusal(name: str) -> str:
    return f"mpsgen calls only kernels that are known to just compute tensors, and not {name}"
