"""What is done for one pixel. The CPU and CUDA kernels both inline it, and it is all integers, so they agree exactly.

Samples are widened to 16 bits, and luma has 12. Numba widens arithmetic to 64 bits: the casts let LLVM narrow it again.
"""

import numpy as np
from numba.extending import register_jitable
from numpy import int16, int32, int64, uint32

WHITE = 4095
RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))  # row and column of bit p
NEIGHBOURS = 24  # of a 5x5 window. Filters see each less the centre, so that brightness does not matter.
PATCH = 4  # the side of a filter's output
FLAT = 1 << 24  # in place of the code of a window that the gate stops
GATE = 4 * 16**2 * 25**2  # a variance of 4 grey levels squared, in the units of `is_flat`
# Lanczos-3 at a quarter of a pixel before the fourth sample, in 1024ths.
TAPS = np.array([8, -70, 278, 914, -137, 31], np.int32)

inlined = register_jitable(forceinline=True, _nrt=False)


@inlined
def luma(row: np.ndarray, at: int, mix: tuple[int, ...], widen: int) -> int16:
    """`mix` weighs the channels in 256ths."""
    total = int32(0)
    for channel in range(len(mix)):
        total = int32(total + int32(row[at + channel]) * int32(mix[channel]))
    return int16(int32(total * int32(widen)) >> 12)


@inlined
def lanczos(taps: np.ndarray, a: int, b: int, c: int, d: int, e: int, f: int) -> int32:
    """The value between `c` and `d`, a quarter of a pixel from `d`."""
    near = int32(c) * taps[2] + int32(d) * taps[3]
    return int32(
        int32(near + int32(a) * taps[0] + int32(b) * taps[1] + int32(e) * taps[4] + int32(f) * taps[5] + 512) >> 10
    )


@inlined
def is_flat(plane: np.ndarray, y: int, x: int) -> bool:
    """The variance gate, for the window whose top left is at (y, x)."""
    total = squares = int32(0)
    for row in range(5):
        for column in range(5):
            step = int32(int16(plane[y + row, x + column] - plane[y + 2, x + 2]))
            total, squares = int32(total + step), int32(squares + step * step)
    # The second test can overflow only where the first has failed.
    return bool((squares < GATE) & (int32(25 * int64(squares) - int64(total) * int64(total)) < GATE))


@inlined
def _pattern(ring: tuple[int, ...], eight_levels: int16) -> int16:
    bits = int16(0)
    for p in range(8):
        bits = int16(bits | (int16(int16(ring[p] * 8) >= eight_levels) << p))
    return bits


@inlined
def _ring(plane: np.ndarray, y: int, x: int, d: int) -> tuple[tuple[int, ...], int16]:
    up, down, left, right = plane[y + 2 - d], plane[y + 2 + d], x + 2 - d, x + 2 + d
    r = (plane[y + 2, right], up[right], up[x + 2], up[left], plane[y + 2, left], down[left], down[x + 2], down[right])
    return r, int16(r[0] + r[1] + r[2] + r[3] + r[4] + r[5] + r[6] + r[7])


@inlined
def elbp(plane: np.ndarray, y: int, x: int) -> int32:
    """Equation 1 of the paper: each ring against its own mean, then the inner ring against the centre."""
    inner, inner_sum = _ring(plane, y, x, 1)
    outer, outer_sum = _ring(plane, y, x, 2)
    centre = int32(_pattern(inner, int16(plane[y + 2, x + 2] * 8)))
    return int32(int32(_pattern(inner, inner_sum)) | int32(_pattern(outer, outer_sum)) << 8 | centre << 16)


@inlined
def classify(plane: np.ndarray, y: int, x: int) -> int32:
    code = elbp(plane, y, x)
    return int32(FLAT) if is_flat(plane, y, x) else code


@inlined
def address(code: int32, prefixes: np.ndarray, slots: np.ndarray) -> uint32:
    """The slot of a code's filter. An odd entry of `prefixes` leads to 256 slots, one for each outer ring."""
    entry = prefixes[uint32((code >> 8 & 0x1FF00) | (code & 0xFF))]
    return uint32(slots[uint32((entry >> 1) + (code >> 8 & 0xFF & -(entry & 1)))])


@inlined
def settle(estimate: int, detail: int32) -> int16:
    return int16(min(max(int16(int32(estimate) + int32(detail)), int16(0)), int16(WHITE)))


@inlined
def sample(interpolated: int, detail: int, narrow: int) -> int32:
    """A channel of the result, less `narrow` bits: its interpolation in 16 bits, and what luma gained over its own."""
    wide = int32(int32(detail) * 16 + interpolated + (1 << narrow >> 1))
    return int32(min(max(wide, int32(0)), int32(65535)) >> (narrow & 15))
