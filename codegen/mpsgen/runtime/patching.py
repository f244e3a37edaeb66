"""Replacing an attribute of Paddle's Python API for the length of a block."""

from __future__ import annotations

from collections.abc import Iterator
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
