"""The CUDA kernels: a thread for each pixel, around the per-pixel logic that the CPU uses."""

from typing import Any

import numba.cuda
from numpy import int8, int16, int32

from . import pixel
from .gpu_loads import read_only
from .pixel import NEIGHBOURS, PATCH, TAPS

BLOCKS = ((32, 8), (32, 4), (32, 16), (64, 4), (64, 2), (16, 16), (16, 8))  # threads across and down
_TILE_ROWS, _TILE_COLUMNS = 16 + 6, 64 + 6  # the largest block, and the reach of Lanczos
OUTPUTS = PATCH * PATCH

cuda: Any = numba.cuda  # its annotations describe the compiler's side of each call
kernel = cuda.jit(cache=True)
device = cuda.jit(device=True)


@device
def _corner() -> tuple[int, int]:
    return cuda.blockIdx.y * cuda.blockDim.y, cuda.blockIdx.x * cuda.blockDim.x


@device
def _next_to_copy(y: int, x: int, reach: int) -> tuple[int, int]:
    """In place of two ranges with a step, each of which costs a 64-bit division."""
    if x < reach:
        return y, x + cuda.blockDim.x
    return y + cuda.blockDim.y, cuda.threadIdx.x


@device
def _share(plane: Any, reach: int, tile: Any) -> None:
    """The block's threads copy its part of the plane, and `reach` more below and to the right."""
    (top, left), (y, x) = _corner(), (cuda.threadIdx.y, cuda.threadIdx.x)
    while y < cuda.blockDim.y + reach:
        if top + y < plane.shape[0] and left + x < plane.shape[1]:
            tile[y, x] = plane[top + y, left + x]
        y, x = _next_to_copy(y, x, reach)
    cuda.syncthreads()


@device
def _across(taps: Any, row: Any, x: int, right: int) -> int32:
    if right:
        return pixel.lanczos(taps, row[x + 6], row[x + 5], row[x + 4], row[x + 3], row[x + 2], row[x + 1])
    return pixel.lanczos(taps, row[x], row[x + 1], row[x + 2], row[x + 3], row[x + 4], row[x + 5])


@device
def _column(taps: Any, tile: Any, right: int) -> tuple[int32, int32]:
    """The upper and lower values in the left or right half of this thread's pixel."""
    y, x, stretched = cuda.threadIdx.y, cuda.threadIdx.x, cuda.local.array(7, int32)
    for line in range(7):
        stretched[line] = _across(taps, tile[y + line], x, right)
    return _across(taps, stretched, 0, 0), _across(taps, stretched, 0, 1)


@kernel
def luma(samples: Any, mix: tuple[int, ...], widen: int, out: Any) -> None:
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = pixel.luma(samples[y, x], 0, mix, widen)


@kernel
def lanczos(plane: Any, out: Any) -> None:
    tile, taps = cuda.shared.array((_TILE_ROWS, _TILE_COLUMNS), int16), cuda.const.array_like(TAPS)
    _share(plane, 6, tile)
    x, y = cuda.grid(2)
    if 2 * y < out.shape[0] and 2 * x < out.shape[1]:
        for right in range(2):
            out[2 * y, 2 * x + right], out[2 * y + 1, 2 * x + right] = _column(taps, tile, right)


@device
def _neighbour(tile: Any, number: int) -> int32:
    y, x, tap = cuda.threadIdx.y, cuda.threadIdx.x, number + (number >= NEIGHBOURS // 2)
    return int32(tile[y + tap // 5, x + tap % 5] - tile[y + 2, x + 2])


@device
def _two_products(word: int32, first: int32, second: int32) -> int32:
    return int32(int32(int8(word)) * first + int32(int8(word >> 8)) * second)


@kernel
def patches(plane: Any, prefixes: Any, slots: Any, filters: Any, shift: int, out: Any) -> None:
    """The variance, the code and the filter, fused over one shared tile. `out` is 16 x H x W, so stores coalesce."""
    tile = cuda.shared.array((_TILE_ROWS, _TILE_COLUMNS), int16)
    _share(plane, 4, tile)
    x, y = cuda.grid(2)
    if y >= out.shape[1] or x >= out.shape[2]:
        return
    slot = pixel.address(pixel.classify(tile, cuda.threadIdx.y, cuda.threadIdx.x), prefixes, slots)
    sums = cuda.local.array(OUTPUTS, int32)
    for output in range(OUTPUTS):
        sums[output] = 1 << shift >> 1
    if slot:
        for pair in range(NEIGHBOURS // 2):
            first, second = _neighbour(tile, 2 * pair), _neighbour(tile, 2 * pair + 1)
            for half in range(2):
                words = read_only(filters, slot, 8 * pair + 4 * half)
                for word in range(4):
                    sums[8 * half + 2 * word] += _two_products(words[word], first, second)
                    sums[8 * half + 2 * word + 1] += _two_products(words[word] >> 16, first, second)
    for output in range(OUTPUTS):
        out[output, y, x] = int16(sums[output] >> shift)


@kernel
def synthesise(estimate: Any, inset: int, overlapping: Any, step: int, out: Any) -> None:
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        detail, down, across, halve = int32(0), y + step + 1, x + step + 1, step - 1
        for i in range(4 - step):
            for j in range(4 - step):
                row, column = step * i + (down & halve), step * j + (across & halve)
                detail = int32(detail + overlapping[PATCH * row + column, (down >> halve) - i, (across >> halve) - j])
        out[y, x] = pixel.settle(estimate[y + inset, x + inset], detail)


@kernel
def store_luma(estimate: Any, inset: int, out: Any) -> None:
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x, 0] = pixel.sample(0, estimate[y + inset, x + inset], 8)


@kernel
def store_channels(samples: Any, base: Any, estimate: Any, skip: int, inset: int, narrow: int, out: Any) -> None:
    tile, taps = cuda.shared.array((_TILE_ROWS, _TILE_COLUMNS), int32), cuda.const.array_like(TAPS)
    (x, y), (top, left) = cuda.grid(2), _corner()
    for channel in range(out.shape[2]):
        row, column = cuda.threadIdx.y, cuda.threadIdx.x
        while row < cuda.blockDim.y + 6:
            down, across = skip + top + row, skip + left + column
            if down < samples.shape[0] and across < samples.shape[1]:
                tile[row, column] = int32(samples[down, across, channel]) << narrow
            row, column = _next_to_copy(row, column, 6)
        cuda.syncthreads()
        if 2 * y < out.shape[0] and 2 * x < out.shape[1]:
            for right in range(2):
                interpolated = _column(taps, tile, right)
                for lower in range(2):
                    down, across = 2 * y + lower, 2 * x + right
                    detail = estimate[inset + down, inset + across] - base[2 * skip + down, 2 * skip + across]
                    out[down, across, channel] = pixel.sample(interpolated[lower], detail, narrow)
        cuda.syncthreads()
