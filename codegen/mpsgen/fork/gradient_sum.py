"""Whether a built fork can sum the gradients of a tensor that is used twice.

Paddle does that sum in its own code, which refuses a place that it does not list. No kernel of
ours can fix it, and every residual network needs it.
"""

from __future__ import annotations

import subprocess
from pathlib import Path

_TIMEOUT_SECONDS = 300
_ONE_USE_WORKS = "one use works"
# One use comes first, so that the sum is not blamed where no backward pass works at all.
_PROGRAM = f"""
import paddle

def check_gradient(function, expected):
    x = paddle.to_tensor([1.0, 2.0], place="mps", stop_gradient=False)
    function(x).backward()
    found = x.grad.numpy().tolist()
    if found != expected:
        raise SystemExit(f"the gradient is {{found}}, not {{expected}}")

check_gradient(lambda x: x * 2, [2.0, 2.0])
print({_ONE_USE_WORKS!r}, flush=True)
check_gradient(lambda x: x * 2 + x * 3, [5.0, 5.0])
"""


def try_gradient_sum(python: Path) -> str:
    """A line for the user."""
    subject = "summing the gradients of a tensor that is used twice"
    try:
        done = subprocess.run(
            [python, "-c", _PROGRAM],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"{subject}: unknown, since the trial did not end in {_TIMEOUT_SECONDS} seconds"
    if done.returncode == 0:
        return f"{subject}: works"
    last_lines = [line for line in done.stderr.splitlines() if line.strip()][-3:]
    quoted = "".join(f"\n    {line}" for line in last_lines or [f"exit status {done.returncode}"])
    if _ONE_USE_WORKS not in done.stdout:
        return f"{subject}: unknown, since a simpler backward pass fails:{quoted}"
    return f"{subject}: fails, so a residual network will not train on this build:{quoted}"
