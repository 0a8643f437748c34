"""The grids of rg_codes.h, on which samples are stored in 8 or 16 bits."""

import numpy as np

MAX_OFFSET = 2**22  # keeps every step exact in a float32


def fit_grid(low: np.ndarray, high: np.ndarray, steps: int, integers: bool) -> tuple[int, ...]:
    """Per feature, the finest grid that covers the range with a margin, as a grid word.

    Users' readings stray beyond the factory's. 16 bits can afford eight times the range, and 8 bits an eighth more.
    """
    size = np.maximum(np.abs(low), np.abs(high))
    span = np.where(high > low, (high - low) * (8 if steps > 256 else 1.125), np.maximum(size, 1))
    finest = np.maximum(span / (steps - 2), size / (MAX_OFFSET - steps))
    exponent = np.ceil(np.log2(finest)).clip(0 if integers else -120, 120).astype(np.int64)
    offset = np.round(np.ldexp(low / 2 + high / 2, -exponent)).astype(np.int64) - steps // 2
    return tuple(((offset << 8 | exponent & 0xFF) & 0xFFFF_FFFF).tolist())


def _parts(grid: tuple[int, ...] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    words = np.array(grid, np.uint32)
    return words.view(np.int32) >> 8, words.astype(np.int8).astype(np.int32)


def to_steps(grid: tuple[int, ...] | np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where values lie on their grids, in steps and fractions of one."""
    offset, exponent = _parts(grid)
    return np.ldexp(values.astype(np.float64), -exponent) - offset


def from_steps(grid: tuple[int, ...] | np.ndarray, steps: np.ndarray) -> np.ndarray:
    offset, exponent = _parts(grid)
    return np.ldexp(steps.astype(np.float64) + offset, exponent)
