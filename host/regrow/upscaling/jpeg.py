"""Tells from its pixels whether a picture has been through JPEG, at a quality low enough to need its own filters.

JPEG rounds each block's DCT coefficients to multiples of a step, so on its grid none lies between zero and one step.
All 64 places of the grid are tried, since the picture may have been cropped or turned.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .cpu import CpuStages, kernel

_SIDE = 15  # of a window that holds a block at every offset
_BASIS = (np.cos(np.outer([2, 3], np.arange(1, 16, 2)) * np.pi / 16) / 2 / 4).astype(np.float32)  # luma is in 16ths
_GAP = (1.0, 3.0)  # empty in these four coefficients up to quality 90 or so
_ENOUGH = 20  # coefficients in the gap at a usual offset, for their absence at one to mean something


@kernel
def _count_in_gap(windows: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> None:
    """`windows` is 15 x 15 x n, so that each inner loop runs across all of them."""
    for left in range(8):
        for u in range(2):
            for y in range(_SIDE):
                for n in range(windows.shape[2]):
                    total = np.float32(0)
                    for k in range(8):
                        total += _BASIS[u, k] * np.float32(windows[y, left + k, n])
                    rows[y, n] = total
            for top in range(8):
                for v in range(2):
                    found = np.int32(0)
                    for n in range(windows.shape[2]):
                        total = np.float32(0)
                        for k in range(8):
                            total += _BASIS[v, k] * rows[top + k, n]
                        found = np.int32(
                            found + ((abs(total) > np.float32(_GAP[0])) & (abs(total) < np.float32(_GAP[1])))
                        )
                    counts[8 * top + left] += found


@functools.lru_cache(maxsize=16)
def _places(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    blocks = rows * columns
    count = min(blocks, max(128, min(blocks // 32, 2048)))
    return np.divmod(np.sort(np.random.default_rng(0).choice(blocks, count, replace=False)), columns)


def looks_like_jpeg(pixels: np.ndarray, stages: CpuStages) -> bool:
    """`pixels` is H x W x 1 or 3."""
    rows, columns = ((side - _SIDE) // 8 + 1 for side in pixels.shape[:2])
    if min(rows, columns) < 1:
        return False
    strides = (8 * pixels.strides[0], 8 * pixels.strides[1], *pixels.strides)
    sampled = as_strided(pixels, (rows, columns, _SIDE, _SIDE, pixels.shape[2]), strides, writeable=False)[
        _places(rows, columns)
    ]
    luma = stages.luma(np.ascontiguousarray(sampled).reshape(1, -1, pixels.shape[2]))
    windows, counts = luma.reshape(-1, _SIDE, _SIDE).transpose(1, 2, 0).copy(), np.zeros(64, np.int32)
    _count_in_gap(windows, np.empty(windows.shape[1:], np.float32), counts)
    counts.sort()
    return bool(counts[32] >= _ENOUGH and counts[0] < 0.4 * counts[32])
