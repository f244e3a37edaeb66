"""Stands in for the fork's mps device: after a tensor is made there, the bridge's kernels run."""

import ctypes
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.runtime.activation import Activation
from mpsgen.runtime.tensors import import_paddle


def pose(activation):
    paddle = import_paddle()
    to_tensor, block, last = paddle.to_tensor, ExitStack(), "cpu"

    def to_tensor_on(data, dtype=None, place=None, stop_gradient=True):
        nonlocal last
        if place == "cpu":
            block.close()
        elif place == "mps" and last == "cpu":
            block.enter_context(activation)
        last = place or last
        return to_tensor(data, dtype, "cpu" if place == "mps" else place, stop_gradient)

    paddle.to_tensor = to_tensor_on
    # The fork has no kernels that return views.
    paddle.set_flags({"FLAGS_use_stride_kernel": False})
    paddle.is_compiled_with_mps = lambda: True
    paddle.mps = SimpleNamespace(is_available=lambda: True)


def start(folder):
    entries = [entry for entry in load() if Path(folder, entry.forward.file_name).exists()]
    pose(Activation(entries, build_entries(entries, "graph", Path(folder))))
    # This registers the kernels under MPS, with Paddle's own macro.
    ctypes.CDLL(str(Path(__file__).with_name("libtoy_phi.so")))
