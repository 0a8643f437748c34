"""A table laid out for the kernels: every turn of each filter, and the way from any code to its nearest filter."""

from dataclasses import dataclass

import numpy as np

from .bank import Table
from .pixel import NEIGHBOURS, PATCH
from .symmetry import NEIGHBOUR_MOVES, TURNS, images, moves

_CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Lookup:
    prefixes: np.ndarray  # with `slots`, as pixel.address reads them
    slots: np.ndarray
    owners: np.ndarray  # for each slot, 8 times its filter's number in the table, plus its turn. Slot 0 adds nothing.
    filters: np.ndarray  # int8, a row for each slot: 12 pairs of neighbours x 16 outputs x 2
    shift: int
    step: int

    @property
    def inset(self) -> int:
        """What this pass takes off each side of the estimate: its windows reach 2, and its patches 1."""
        return 3 if self.step == 1 else 0


def lay_out(table: Table, backoff: bool = True) -> Lookup:
    """Without `backoff`, a code with no filter of its own adds nothing to Lanczos, as in the paper."""
    owners, levels, first = [np.zeros(2, np.int64)], [], 1
    for length, keys in enumerate(table.keys, 1):
        turned, where = np.unique(images(keys, length, back=True), return_index=True)
        symmetry, number = np.divmod(where, max(len(keys), 1))
        used, slots = np.unique((first + number) * TURNS + symmetry % TURNS, return_inverse=True)
        levels.append((turned, (slots + sum(map(len, owners))) * (backoff or length == 3)))
        owners.append(used)
        first += len(keys)
    joined = np.concatenate(owners)
    return Lookup(*_index(levels, int(backoff)), joined, _turn_filters(table, joined), table.shift, table.step)


def _index(levels: list[tuple[np.ndarray, np.ndarray]], any_code: int) -> tuple[np.ndarray, np.ndarray]:
    (bytes1, slots1), (bytes2, slots2), (bytes3, slots3) = levels
    coarse = np.full((256, 256), any_code, np.int32)
    coarse[bytes1] = slots1[:, None]
    coarse.flat[bytes2] = slots2
    split, block = np.unique(bytes3 >> 8, return_inverse=True)
    fine = np.repeat(coarse.flat[split][:, None], 256, axis=1)
    fine[block, bytes3 & 0xFF] = slots3
    plain = np.arange(coarse.max() + 1)
    entries = coarse << 1
    entries.flat[split] = (len(plain) + 256 * np.arange(len(split))) << 1 | 1
    prefixes = np.append(entries.T, np.int32(0))  # the last is for pixel.FLAT
    return prefixes, np.concatenate([plain, fine.ravel()]).astype(np.uint16)


def _turn_filters(table: Table, owners: np.ndarray) -> np.ndarray:
    side, size = table.weights.shape[2], NEIGHBOURS * PATCH * PATCH
    stored = np.pad(table.weights.reshape(len(table.weights), -1), ((0, 0), (0, 1)))  # a zero, for what 3x3 leaves
    room = np.zeros(len(owners) * size + _CACHE_LINE, np.int8)
    filters = room[-room.ctypes.data % _CACHE_LINE :][: len(owners) * size].reshape(-1, size)
    for turn, (neighbours, outputs) in enumerate(zip(NEIGHBOUR_MOVES, moves(side), strict=True)):
        sources = np.full((NEIGHBOURS, PATCH, PATCH), -1)
        sources[neighbours[:, None], outputs // side, outputs % side] = np.arange(stored.shape[1] - 1).reshape(
            NEIGHBOURS, -1
        )
        chosen = np.flatnonzero(owners % TURNS == turn)
        in_pairs = sources.reshape(-1, 2, PATCH * PATCH).swapaxes(1, 2).ravel()
        filters[chosen] = np.take(stored[owners[chosen] // TURNS], in_pairs, axis=1)
    filters[0] = 0
    return filters
