"""Replacing an attribute of Paddle's Python API for the length of a block."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def replaced(owner: object, **values: object) -> Iterator[None]:
    """`owner` is a module or a class. An attribute that it only inherits is inherited again."""
    with ExitStack() as restore:
        for name, value in values.items():
            own = dict(vars(owner))
            setattr(owner, name, value)
            if name in own:
                restore.callback(setattr, owner, name, own[name])
            else:
                restore.callback(delattr, owner, name)
        yield


class SharedPatch:
    """Blocks may end in any order, so the first one applies it and the last one removes it."""

    def __init__(self, apply: Callable[[ExitStack], None]) -> None:
        self._apply = apply
        self._lock = threading.Lock()
        self._open_count = 0
        self._patches = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._open_count:
                self._apply(self._patches)
            self._open_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._open_count -= 1
                if not self._open_count:
                    self._patches.close()
