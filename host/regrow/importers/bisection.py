"""Finds the exact edge of a monotonic test by halving the range of floats."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from regrow_codegen.trees.splits import keys_of, values_of


def largest_where(
    holds: Callable[[np.ndarray], np.ndarray], dtype: DTypeLike, shape: tuple[int, ...] = (1,)
) -> np.ndarray:
    """The largest float for which each test holds: -inf if none does, and inf if all finite ones do."""
    infinity = np.full(shape, np.inf, dtype)
    low, high = keys_of(-infinity), keys_of(infinity)
    with np.errstate(all="ignore"):
        while (open_ := high - low > 1).any():
            middle = np.where(open_, low + (high - low) // 2, keys_of(np.zeros_like(infinity)))
            passed = holds(values_of(middle, infinity.dtype))
            low, high = np.where(open_ & passed, middle, low), np.where(open_ & ~passed, middle, high)
    return np.where(high == keys_of(infinity), np.inf, values_of(low, infinity.dtype)).astype(np.float64)
