"""The stages of the pipeline on the CPU: vectorised kernels, which release the GIL, on one tile at a time."""

import math
import threading

import numpy as np
from numba import njit
from numpy.typing import DTypeLike

from . import pixel
from .lookup import Lookup
from .pipeline import GREY, mixing
from .pixel import PATCH, TAPS, inlined
from .vectors import GATHERED, OVERREAD, add_patch, gather

kernel = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]


@kernel
def _luma(rows: np.ndarray, mix: tuple[int, ...], widen: int, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        row = rows[y]
        for x in range(out.shape[1]):
            out[y, x] = pixel.luma(row, x * len(mix), mix, widen)


@inlined
def _stretch(row: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(row) - 6):
        a, b, c, d, e, f, g = row[x], row[x + 1], row[x + 2], row[x + 3], row[x + 4], row[x + 5], row[x + 6]
        out[2 * x], out[2 * x + 1] = pixel.lanczos(TAPS, a, b, c, d, e, f), pixel.lanczos(TAPS, g, f, e, d, c, b)


@inlined
def _between(ring: np.ndarray, last: int, upper: np.ndarray, lower: np.ndarray) -> None:
    """Two output rows, from the ring of stretched rows in which row `last` is the newest."""
    a, b, c, d = ring[(last - 6) & 7], ring[(last - 5) & 7], ring[(last - 4) & 7], ring[(last - 3) & 7]
    e, f, g = ring[(last - 2) & 7], ring[(last - 1) & 7], ring[last & 7]
    for x in range(len(upper)):
        upper[x] = pixel.lanczos(TAPS, a[x], b[x], c[x], d[x], e[x], f[x])
    for x in range(len(lower)):
        lower[x] = pixel.lanczos(TAPS, g[x], f[x], e[x], d[x], c[x], b[x])


@kernel
def _lanczos(plane: np.ndarray, ring: np.ndarray, out: np.ndarray) -> None:
    for y in range(plane.shape[0]):
        _stretch(plane[y], ring[y & 7])
        if y >= 6:
            _between(ring, y, out[2 * y - 12], out[2 * y - 11])


@kernel
def _classify(plane: np.ndarray, codes: np.ndarray) -> None:
    for y in range(codes.shape[0]):
        for x in range(codes.shape[1]):
            codes[y, x] = pixel.classify(plane, y, x)


@kernel
def _address(codes: np.ndarray, prefixes: np.ndarray, slots: np.ndarray) -> None:
    for y in range(codes.shape[0]):
        for x in range(codes.shape[1]):
            codes[y, x] = pixel.address(codes[y, x], prefixes, slots)


@kernel
def _filter(
    plane: np.ndarray,
    slots: np.ndarray,
    filters: np.ndarray,
    shift: int,
    step: int,
    queue: np.ndarray,
    steps: np.ndarray,
    out: np.ndarray,
) -> None:
    """Three short loops, since a mispredicted gate or a long chain of dependent steps would cost more than the work."""
    apart = PATCH // step  # a patch that overlapped the one before would wait for its stores
    for y in range(slots.shape[0]):
        waiting = 0
        for first in range(apart):
            for x in range(first, slots.shape[1], apart):
                queue[np.uintp(waiting)] = x
                waiting += slots[y, np.uintp(x)] != 0
        for start in range(0, waiting, len(steps)):
            batch = queue[start : min(start + len(steps), waiting)]
            for at in range(len(batch)):
                gather(plane, y, batch[at], steps, at)
            for at in range(len(batch)):
                add_patch(steps, at, filters, slots[y, batch[at]], shift, out, step * y, step * batch[at])


@kernel
def _settle(estimate: np.ndarray, inset: int, detail: np.ndarray, step: int, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        before, added = estimate[y + inset, inset:], detail[y + step + 1, step + 1 :]
        for x in range(out.shape[1]):
            out[y, x] = pixel.settle(before[x], added[x])


@kernel
def _store_luma(estimate: np.ndarray, inset: int, out: np.ndarray, top: int, left: int) -> None:
    for y in range(estimate.shape[0] - 2 * inset):
        grey, row = estimate[y + inset, inset:], out[top + y, left:]
        for x in range(estimate.shape[1] - 2 * inset):
            row[x] = pixel.sample(0, grey[x], 8)


@kernel
def _store_channels(
    rows: np.ndarray,
    base: np.ndarray,
    estimate: np.ndarray,
    insets: tuple[int, int],
    mix: tuple[int, ...],
    narrow: int,
    rings: np.ndarray,
    out: np.ndarray,
    top: int,
    left: int,
) -> None:
    """Rows 0 to 7 of a channel's ring hold stretched rows, 8 and 9 two finished ones, and 10 the next input."""
    (skip, inset), channels = insets, len(mix)
    width = estimate.shape[1] - 2 * inset
    for y in range(rows.shape[0] - 2 * skip):
        samples = rows[y + skip, skip * channels :]
        for x in range(width // 2 + 6):
            for channel in range(channels):
                rings[channel, 10, x] = np.int32(samples[x * channels + channel]) << (narrow & 15)
        for channel in range(channels):
            _stretch(rings[channel, 10, : width // 2 + 6], rings[channel, y & 7])
            _between(rings[channel], y, rings[channel, 8, :width], rings[channel, 9, :width])
        for half in range(2 if y >= 6 else 0):
            line = 2 * (y - 6) + half
            after, before = estimate[line + inset, inset:], base[line + 2 * skip, 2 * skip :]
            row = out[top + line, left * channels :]
            for x in range(width):
                for channel in range(channels):
                    row[x * channels + channel] = pixel.sample(
                        rings[channel, 8 + half, x], after[x] - before[x], narrow
                    )


class CpuStages(threading.local):
    """Each thread has its own planes, and a result lasts until the same stage runs again."""

    tile = (96, 1280)

    def __init__(self) -> None:
        self._buffers: dict[str, np.ndarray] = {}
        self._odd = False  # each estimate is made from the last, so two planes take turns

    def _plane(self, name: str, *shape: int, dtype: DTypeLike = np.int16) -> np.ndarray:
        size = math.prod(shape)
        if name not in self._buffers or len(self._buffers[name]) < size + OVERREAD:
            self._buffers[name] = np.zeros(size + OVERREAD, dtype)
        return self._buffers[name][:size].reshape(shape)

    def wait(self) -> None:
        pass

    def load(self, tile: np.ndarray) -> np.ndarray:
        return tile

    def luma(self, tile: np.ndarray) -> np.ndarray:
        mix, narrow = mixing(tile)
        out = self._plane("luma", *tile.shape[:2])
        _luma(tile.reshape(len(tile), -1), mix, 1 << narrow, out)
        return out

    def lanczos(self, luma: np.ndarray) -> np.ndarray:
        out = self._plane("base", 2 * luma.shape[0] - 12, 2 * luma.shape[1] - 12)
        _lanczos(luma, self._plane("ring", 8, out.shape[1]), out)
        return out

    def codes(self, plane: np.ndarray) -> np.ndarray:
        out = self._plane("codes", plane.shape[0] - 4, plane.shape[1] - 4, dtype=np.int32)
        _classify(plane, out)
        return out

    def classify(self, plane: np.ndarray, lookup: Lookup) -> np.ndarray:
        out = self.codes(plane)
        _address(out, lookup.prefixes, lookup.slots)
        return out

    def filter(self, plane: np.ndarray, slots: np.ndarray, lookup: Lookup) -> np.ndarray:
        out = self._plane("detail", *(lookup.step * (side - 5) + PATCH for side in plane.shape))
        out.fill(0)
        queue, steps = self._plane("queue", plane.shape[1], dtype=np.uint16), self._plane("steps", 64, GATHERED)
        _filter(plane, slots, lookup.filters, lookup.shift, lookup.step, queue, steps, out)
        return out

    def synthesise(self, estimate: np.ndarray, detail: np.ndarray, lookup: Lookup) -> np.ndarray:
        inset, self._odd = lookup.inset, not self._odd
        out = self._plane("odd" if self._odd else "even", *(side - 2 * inset for side in estimate.shape))
        _settle(estimate, inset, detail, lookup.step, out)
        return out

    def store(
        self, tile: np.ndarray, base: np.ndarray, estimate: np.ndarray, halo: int, out: np.ndarray, top: int, left: int
    ) -> None:
        (mix, narrow), width = mixing(tile), 2 * (tile.shape[1] - 2 * halo)
        inset, rows = (estimate.shape[1] - width) // 2, out.reshape(len(out), -1)
        if mix == GREY and narrow:  # luma holds all of it
            _store_luma(estimate, inset, rows, top, left)
        else:
            rings = self._plane("rings", len(mix), 11, width + 6, dtype=np.int32)
            samples = tile.reshape(len(tile), -1)
            _store_channels(samples, base, estimate, (halo - 3, inset), mix, narrow, rings, rows, top, left)
