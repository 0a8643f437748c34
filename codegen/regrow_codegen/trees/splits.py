"""The one lowering of thresholds and NaN directions, for every layout."""

from dataclasses import dataclass

import numpy as np

from ..cdata import float_bits
from ..kinds import InputType
from .nodes import Trees

SIGN = np.uint32(0x8000_0000)


@dataclass(frozen=True, eq=False)
class Splits:
    """Per node, in the terms of rg_split.h."""

    trees: Trees
    input: str  # an rg_input_t
    offset: np.ndarray  # of the feature in a row, in bytes
    limit: np.ndarray  # the largest input that goes left, in the input's own type
    key: np.ndarray  # the threshold as rg_split.h compares it
    nan_right: np.ndarray


def float_below(values: np.ndarray) -> np.ndarray:
    """The largest float32 that is at most each value. Rounding to nearest would move inputs across."""
    with np.errstate(all="ignore"):
        nearest = values.astype(np.float32)
        below = np.where(nearest > values, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return below + np.float32(0)  # -0.0 becomes 0.0, so that both zeros go left


def keys_of(values: np.ndarray) -> np.ndarray:
    """Unsigned numbers that sort as the values do."""
    unsigned = np.dtype(f"u{values.itemsize}")
    bits, sign = values.view(unsigned), unsigned.type(1 << 8 * values.itemsize - 1)
    if values.dtype.kind == "f":
        return np.where(bits & sign, ~bits, bits | sign)
    return bits ^ sign if values.dtype.kind == "i" else bits


def values_of(keys: np.ndarray, dtype: str | np.dtype) -> np.ndarray:
    """The inverse of `keys_of`."""
    sign = keys.dtype.type(1 << 8 * keys.itemsize - 1)
    if np.dtype(dtype).kind == "f":
        return np.where(keys & sign, keys ^ sign, ~keys).view(dtype)
    return (keys ^ sign).view(dtype) if np.dtype(dtype).kind == "i" else keys


def without_splits_below(trees: Trees, lowest: float | np.ndarray) -> Trees:
    """Drops each split whose threshold is under every possible input, with its left subtree."""
    dead = np.flatnonzero(~trees.is_leaf & (trees.threshold < lowest))
    if not len(dead):
        return trees
    edges = np.bincount(dead, minlength=len(trees.feature)) - np.bincount(
        trees.right[dead], minlength=len(trees.feature)
    )
    return trees.keeping(np.cumsum(edges) == 0)


def lower_splits(trees: Trees, dtype: InputType) -> Splits:
    kind = f"RG_{dtype.upper()}"
    if dtype == "float32":
        limit = float_below(trees.threshold)
        key = keys_of(limit)
        if (limit >= 0).all():
            kind, key = "RG_FLOAT32_POSITIVE", float_bits(limit) + np.uint32(1)
    else:
        bounds = np.iinfo(dtype)
        trees = without_splits_below(trees, bounds.min)
        limit = np.floor(trees.threshold).clip(max=bounds.max).astype(dtype)
        key = keys_of(limit)
    offset = trees.feature.clip(0) * limit.itemsize
    return Splits(trees, kind, offset, limit, key, ~trees.nan_left & ~trees.is_leaf)
