"""What a forked child may do. It must not touch Metal, which does not survive a fork.

Generated kernels pass their calls on to Paddle's CPU kernels there: see native/bridge/slots.mm.
"""

from __future__ import annotations

import os
import threading

#: Guards the runtime's shared state. A fork waits for it, so that a child never inherits a change
#: half made, or a lock whose owner is gone.
LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

_metal_owner: int | None = None


def claim_metal() -> None:
    """Note that this process uses Metal, unless an ancestor already did."""
    global _metal_owner
    if _metal_owner is None:
        _metal_owner = os.getpid()


def is_forked_child() -> bool:
    """Whether this process was forked from one that had started to use Metal."""
    return _metal_owner not in (None, os.getpid())
