"""Reports on a long loop, every two seconds."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Note = Callable[[str], None]
_EVERY_SECONDS = 2


def silent(text: str) -> None:
    """The note for a caller that wants none."""


def counted(items: Iterable[Item], total: int, noun: str, note: Note) -> Iterator[Item]:
    """`total` is 0 where it is not known."""
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last >= _EVERY_SECONDS:
            last = time.monotonic()
            note(f"{done:,} of {total:,} {noun}" if total >= done else f"{done:,} {noun}")
