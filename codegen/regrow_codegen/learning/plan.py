"""How a device grows its trees, and what it blends them with."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Growth:
    """scikit-learn's parameters, under its meanings. Of a count and its fraction, the larger holds."""

    seeds: tuple[int, ...]  # per tree: the state of the splitter's generator
    max_features: int
    entropy: bool = False
    random_splits: bool = False
    bootstrap: bool = False
    min_split: int = 2
    min_split_fraction: float = 0.0
    min_leaf: int = 1
    min_leaf_fraction: float = 0.0
    min_weight_fraction: float = 0.0
    min_decrease: float = 0.0
    subsample: int = 256  # of an isolation forest
    contamination: float = 0.0  # of an isolation forest; 0 is "auto"
    search: Literal["auto", "sort"] = "auto"  # "sort" saves the RAM of a histogram
    nan_drawn_first: bool = False  # whether a random split draws NaN's side before its threshold


@dataclass(frozen=True, eq=False)
class Blend:
    rows: np.ndarray  # the synthetic factory samples
    targets: np.ndarray  # their classes
    low: np.ndarray  # per feature: the range of the factory's data
    high: np.ndarray
    # Per stance of rg_gate.h. For trees: the weights of an own sample, a factory tree and a learned tree.
    # For a network: those of an own sample and of a factory sample.
    stances: tuple[tuple[int, ...], ...]
    review: bool = False  # whether new trees must beat the factory's on the samples, as rg_review.h checks
