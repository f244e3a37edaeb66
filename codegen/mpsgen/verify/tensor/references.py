"""Independent references for tensor ops whose float64 CPU kernel shares the float32 one's artefact.

Paddle clips x - max at -64 in every dtype, so only SciPy can show that a lower value is right.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mpsgen.arrays import Array, cast

# A class this far below the largest is masked. It keeps the CPU's clip, and so stays finite.
_MASKED, _CLIP = -1e20, -64


def _log_softmax(x: Array, axis: int) -> Array:
    import scipy.special

    wide = np.atleast_1d(cast(x, "float64"))
    shifted = wide - wide.max(axis, keepdims=True)
    return np.asarray(scipy.special.log_softmax(np.where(shifted < _MASKED, _CLIP, shifted), axis))


def _cross_entropy(call: Mapping[str, Any]) -> Array | None:
    if not call["use_softmax"]:
        return None
    axis, label = call["axis"], call["label"]
    surprise = -_log_softmax(call["logits"], axis)
    if call["soft_label"]:
        return np.asarray((cast(label, "float64") * surprise).sum(axis, keepdims=True))
    is_ignored = label == call["ignore_index"]
    picked = np.take_along_axis(surprise, np.where(is_ignored, 0, label), axis)
    return np.where(is_ignored, 0, picked)


# By op and output. Each takes the call's inputs and attributes, by the built-in entry's names.
_REFERENCES: dict[tuple[str, str], Callable[[Mapping[str, Any]], Array | None]] = {
    ("log_softmax", "out"): lambda call: _log_softmax(call["x"], call["axis"]),
    ("cross_entropy_with_softmax", "loss"): _cross_entropy,
}


def scipy_result(op: str, output: str, call: Mapping[str, Any]) -> Array | None:
    """None if there is no reference for this call."""
    if (op, output) not in _REFERENCES:
        return None
    try:
        with np.errstate(all="ignore"):
            return _REFERENCES[op, output](call)
    except (KeyError, ValueError):
        # Another catalogue names the arguments differently, or the input is empty.
        return None
