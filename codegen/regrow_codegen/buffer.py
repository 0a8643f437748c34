"""Places tensors in the shared buffer, reusing the space of those that are no longer needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

WORD = 4


@dataclass(frozen=True)
class Need:
    nbytes: int
    first: int  # the layer that writes it
    last: int  # the last layer that reads it
    # The needs that it may overwrite as it is written, each with the bytes by which it must then start earlier.
    leads: Mapping[int, int] = field(default_factory=dict)


def place(needs: Sequence[Need]) -> tuple[list[int], int]:
    """The offset of each need and the size of the buffer, in words: the best of a few greedy orders."""
    indices = range(len(needs))
    by_size = sorted(indices, key=lambda index: -needs[index].nbytes)
    passing = [need.first == need.last for need in needs]  # scratch, which fits in the gaps that are left
    orders = [by_size, *(sorted(order, key=passing.__getitem__) for order in (indices, indices[::-1]))]
    rivals = [
        [at for at, other in enumerate(needs) if other.nbytes and other.first <= need.last and need.first <= other.last]
        if need.nbytes
        else []
        for need in needs
    ]
    plans = (_fit(needs, rivals, order, downwards) for order in orders for downwards in (False, True))
    return min(plans, key=lambda plan: plan[1])


def _fit(needs: Sequence[Need], rivals: list[list[int]], order: list[int], downwards: bool) -> tuple[list[int], int]:
    """Gives each need in turn the first place that is clear, counting from the bottom or from the top."""
    words = [-(-need.nbytes // WORD) for need in needs]

    def gap(lower: int, upper: int) -> int:
        """The least distance from the start of one to that of a higher one."""
        return min(words[lower], -(-needs[lower].leads.get(upper, needs[lower].nbytes) // WORD))

    starts: dict[int, int] = {}
    for index in order:
        # Each open interval is where this need must not start.
        barred = [(starts[at] - gap(index, at), starts[at] + gap(at, index)) for at in rivals[index] if at in starts]
        start = -words[index] if downwards else 0
        for low, high in sorted(barred, key=lambda span: -span[1] if downwards else span[0]):
            if low < start < high:
                start = low if downwards else high
        starts[index] = start
    offsets = [starts[index] - min(starts.values()) for index in range(len(needs))]
    return offsets, max(offset + size for offset, size in zip(offsets, words, strict=True))
