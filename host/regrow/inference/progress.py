"""Reports on a long loop now and then."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ..pace import Pace

Item = TypeVar("Item")
Note = Callable[[str], None]


def silent(text: str) -> None:
    """The note for a caller that wants none."""


def counted(items: Iterable[Item], total: int, noun: str, note: Note) -> Iterator[Item]:
    """`total` is 0 where it is not known."""
    pace = Pace()
    for done, item in enumerate(items, 1):
        yield item
        if pace.due():
            note(f"{done:,} of {total:,} {noun}" if total >= done else f"{done:,} {noun}")
