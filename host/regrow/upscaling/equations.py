"""Least squares for a table: the normal equations of each filter, summed as samples stream by, and their solution."""

import numpy as np
from numba import njit

from .bank import MAX_SHIFT, Table
from .cpu import kernel
from .lookup import lay_out
from .pixel import FLAT, NEIGHBOURS
from .symmetry import NEIGHBOUR_MOVES, TURNS, WINDOW_MOVES, images, moves, to_keys

_BATCH = 48  # samples of one filter that wait, to be added by one matrix product
_SPREAD = 1.15  # of the Gaussian by which overlapping patches are averaged, in pixels
_ROUNDING = 0.1  # of the prior, towards equal doubt in every direction


@kernel
def tally(codes: np.ndarray, errors: np.ndarray, step: int, weight: float, totals: np.ndarray) -> None:
    """Adds to each code the error that its filter could mend."""
    for y in range(codes.shape[0]):
        for x in range(codes.shape[1]):
            totals[codes[y, x]] += weight * abs(errors[step * y + 1, step * x + 1])


def choose_keys(totals: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """Every key of one byte that was seen, and the `most` longer ones with the greatest totals."""
    codes = np.flatnonzero(totals[:FLAT])
    least = np.concatenate([images(part, 3).min(axis=0) for part in np.array_split(to_keys(codes), 64)])
    levels = []
    for shift in (16, 8, 0):
        keys, which = np.unique(least >> shift, return_inverse=True)
        levels.append((keys, np.bincount(which, totals[codes])))
    ranked = np.sort(np.concatenate([levels[1][1], levels[2][1]]))
    floor = ranked[-most - 1] if len(ranked) > most else 0
    return (levels[0][0], *(keys[total > floor] for keys, total in levels[1:]))


@njit(cache=True, nogil=True)
def _add_samples(
    plane: np.ndarray,
    errors: np.ndarray,
    owners: np.ndarray,
    step: int,
    every: int,
    root: np.float32,
    offsets: np.ndarray,
    waiting: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    product = np.empty((waiting.shape[2], waiting.shape[2]), np.float32)
    seen, wanted = plane.ravel(), errors.ravel()
    for y in range(owners.shape[0]):
        for x in range(y // every % every, owners.shape[1], every):
            if owners[y, x] < 0:
                continue
            owner, turn = divmod(owners[y, x], TURNS)
            at, corner = y * plane.shape[1] + x, step * (y * errors.shape[1] + x)
            centre, place = plane[y + 2, x + 2], counts[owner] % _BATCH
            for k in range(NEIGHBOURS):
                waiting[owner, place, k] = root * np.float32(seen[np.uintp(at + offsets[turn, k])] - centre)
            for k in range(NEIGHBOURS, waiting.shape[2]):
                waiting[owner, place, k] = root * np.float32(wanted[np.uintp(corner + offsets[turn, k])])
            counts[owner] += 1
            if place == _BATCH - 1:
                np.dot(waiting[owner].T, waiting[owner], product)
                for row in range(NEIGHBOURS):
                    for column in range(len(product)):
                        sums[owner, row, column] += product[row, column]


class Equations:
    """A sample counts for the longest key that matches it, turned to face as that key does."""

    def __init__(self, keys: tuple[np.ndarray, ...], step: int) -> None:
        self.keys, self.side = keys, step + 2
        filters, columns = 1 + sum(map(len, keys)), NEIGHBOURS + self.side**2
        self.lookup = lay_out(Table(keys, np.zeros((filters, NEIGHBOURS, self.side, self.side), np.int8), 0))
        self._owners = np.append(-1, self.lookup.owners[1:]).astype(np.int32)
        self._waiting = np.zeros((filters, _BATCH, columns), np.float32)
        self._sums = np.zeros((filters, NEIGHBOURS, columns))
        self.counts = np.zeros(filters, np.int64)

    def add(self, plane: np.ndarray, slots: np.ndarray, errors: np.ndarray, weight: float) -> None:
        """The patch of the window at plane[y, x] should mend errors[step * y, step * x] onwards."""
        step, patch = self.lookup.step, moves(self.side)
        offsets = np.hstack(
            [
                WINDOW_MOVES // 5 * plane.shape[1] + WINDOW_MOVES % 5,
                patch // self.side * errors.shape[1] + patch % self.side,
            ]
        )
        every = 3 - step  # windows on the result are four times as many, and much alike
        owners, root = self._owners[slots], np.float32(weight**0.5)
        _add_samples(plane, errors, owners, step, every, root, offsets, self._waiting, self.counts, self._sums)

    def solve(self, prior: float) -> Table:
        """Each filter is drawn towards that of its key less a byte, as by `prior` samples."""
        left = self._waiting * (np.arange(_BATCH) < self.counts[:, None] % _BATCH)[..., None]
        sums, counts = self._sums + left[..., :NEIGHBOURS].mT @ left, self.counts.astype(float)
        keys = (np.zeros(1, np.int64), *self.keys)
        numbers = np.split(np.arange(len(sums)), np.cumsum([len(level) for level in keys[:-1]]))
        parents = [numbers[at][np.searchsorted(keys[at], keys[at + 1] >> 8)] for at in range(3)]
        for length in (3, 2, 1):
            np.add.at(sums, parents[length - 1], sums[numbers[length]])
            np.add.at(counts, parents[length - 1], counts[numbers[length]])
        for length, own in enumerate(numbers):
            alike = images(keys[length], length) == keys[length] if length else np.ones((2 * TURNS, 1), bool)
            sums[own] = self._symmetric(sums[own], alike)
        grams, targets, same = sums[..., :NEIGHBOURS], sums[..., NEIGHBOURS:], np.eye(NEIGHBOURS)
        weights = np.zeros_like(targets)
        weights[0] = np.linalg.solve(grams[0] + same, targets[0])
        for own, parent in zip(numbers[1:], parents, strict=True):
            typical = grams[parent] / np.maximum(counts[parent], 1)[:, None, None]
            spread = np.trace(typical, axis1=1, axis2=2)[:, None, None] / NEIGHBOURS
            pull = prior * (typical + same * _ROUNDING * spread) + same
            weights[own] = np.linalg.solve(grams[own] + pull, targets[own] + pull @ weights[parent])
        return self._table(weights.reshape(-1, NEIGHBOURS, self.side, self.side))

    def _symmetric(self, sums: np.ndarray, alike: np.ndarray) -> np.ndarray:
        """Averages each filter's sums over the symmetries that leave its key as it is."""
        total = np.zeros_like(sums)
        for symmetry, chosen in enumerate(alike):
            rows = NEIGHBOUR_MOVES[symmetry % TURNS]
            columns = np.append(rows, NEIGHBOURS + moves(self.side)[symmetry % TURNS])
            total[chosen] += sums[chosen][:, rows[:, None], columns]
        return total / alike.sum(axis=0)[:, None, None]

    def _table(self, weights: np.ndarray) -> Table:
        step, taper = self.lookup.step, np.exp(-(((np.arange(self.side) - (self.side - 1) / 2) / _SPREAD) ** 2) / 2)
        for phase in range(step):
            taper[phase::step] /= taper[phase::step].sum()
        weights = weights * np.outer(taper, taper)
        shift = int(np.clip(np.log2(127 / (np.quantile(np.abs(weights), 0.9999) + 1e-9)), 0, MAX_SHIFT))
        return Table(self.keys, _rounded(weights * 2**shift), shift)


def _rounded(weights: np.ndarray) -> np.ndarray:
    """Neighbours move together, so each passes its rounding error to the next, back and forth along the rows."""
    order = [tap - (tap > 12) for row in range(5) for tap in range(5 * row, 5 * row + 5)[:: (-1) ** row] if tap != 12]
    rounded, owed = np.empty(weights.shape, np.int8), np.zeros_like(weights[:, 0])
    for tap in order:
        rounded[:, tap] = np.clip(np.rint(weights[:, tap] + owed), -127, 127)
        owed += weights[:, tap] - rounded[:, tap]
    return rounded
