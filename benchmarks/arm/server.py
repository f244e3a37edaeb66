"""Runs on ARM: calls Paddle's functions for machine.py. It needs only Paddle and NumPy."""

from __future__ import annotations

import operator
import os
import pickle
import platform
import sys
from typing import Any

# Whatever Paddle prints must not mix with the answers.
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)

import paddle  # noqa: E402


def answer(api: str, inputs: list[Any], attrs: list[Any], dout: Any, wanted: list[int]) -> Any:
    """The result, then the gradient for each wanted input."""
    tensors = [paddle.to_tensor(array) for array in inputs]
    for index in wanted:
        tensors[index].stop_gradient = False
    out = operator.attrgetter(api.removeprefix("paddle."))(paddle)(*tensors, *attrs)
    gradients = []
    if wanted:
        gradients = paddle.grad([out], [tensors[i] for i in wanted], [paddle.to_tensor(dout)])
    return [tensor.numpy() for tensor in (out, *gradients)]


kernels = set(paddle.base.core._get_registered_phi_kernels("function"))
reply: Any = f"Paddle {paddle.__version__} on {platform.machine()}", kernels
while True:
    pickle.dump(reply, answers)
    answers.flush()
    if not sys.stdin.buffer.peek(1):
        break
    try:
        reply = answer(*pickle.load(sys.stdin.buffer))
    except Exception as error:
        reply = str(error)
