from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress_bar(
    items: Iterable[T], doing: str, unit: str, total: int | None = None
) -> Iterator[T]:
    """On a terminal only, and only once the work has taken a moment."""
    with tqdm(items, doing, total, unit=unit, leave=False, delay=0.5, disable=None) as bar:
        yield from bar
