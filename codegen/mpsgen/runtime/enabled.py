"""`mpsgen.enable`: the one activation that is on outside any `with` block."""

from __future__ import annotations

import atexit

from mpsgen.runtime import forking
from mpsgen.runtime.activation import Activation

_current: Activation | None = None


def enable(activation: Activation) -> None:
    """It takes the place of any earlier one, which stays on if this one cannot start."""
    global _current
    with forking.LOCK:
        activation.__enter__()
        disable()
        _current = activation
        # Exit handlers run latest first, so this one runs while Paddle still has its kernels.
        atexit.register(disable)


def disable() -> None:
    global _current
    with forking.LOCK:
        activation, _current = _current, None
        if activation:
            atexit.unregister(disable)
            activation.__exit__()
