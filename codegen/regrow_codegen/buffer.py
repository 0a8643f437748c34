"""Places tensors in the shared buffer, reusing the space of those that are no longer needed."""

from collections.abc import Sequence
from dataclasses import dataclass

WORD = 4


@dataclass(frozen=True)
class Need:
    nbytes: int
    first: int  # the layer that writes it
    last: int  # the last layer that reads it


def place(needs: Sequence[Need]) -> tuple[list[int], int]:
    """The offset of each need and the size of the buffer, in words. The largest are placed first."""
    offsets = [0] * len(needs)
    taken: list[tuple[int, int, Need]] = []
    for index, need in sorted(enumerate(needs), key=lambda pair: -pair[1].nbytes):
        words = -(-need.nbytes // WORD)
        for start, end, other in sorted(taken, key=lambda span: span[0]):
            if other.first <= need.last and need.first <= other.last and start < offsets[index] + words:
                offsets[index] = max(offsets[index], end)
        taken.append((offsets[index], offsets[index] + words, need))
    return offsets, max(end for _, end, _ in taken)
