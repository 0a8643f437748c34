"""The compact layout: a table of the real splits only."""

import numpy as np

from ..cdata import Table, bit_flags, narrow
from .nodes import Trees
from .splits import Splits


def walks_abreast(trees: Trees, inputs: int) -> bool:
    """Whether rg_compact_walk_abreast can take the trees, and gains more than keying the row costs it."""
    return inputs <= 512 and trees.depth > 0 and np.diff(trees.starts).max() < 2**21


def compact_tables(splits: Splits) -> tuple[list[Table], np.ndarray]:
    """The tables of the splits, and the leaf number at each position that a walk can return."""
    trees = splits.trees
    nodes = np.flatnonzero(~trees.is_leaf)
    tables = [
        Table("first_node", narrow((trees.starts - np.arange(trees.count + 1)) // 2), "per tree, then the end"),
        Table("feature", narrow(splits.offset[nodes]), "per split, depth first: the input's byte offset"),
        Table("left_size", narrow((trees.right[nodes] - nodes - 2) // 2), "splits in the left subtree"),
    ]
    keys = splits.key[nodes]
    palette, choice = np.unique(keys, return_inverse=True)
    if palette.nbytes + narrow(choice).nbytes < keys.nbytes:
        tables.append(Table("palette", palette, "the distinct thresholds, as rg_split.h describes"))
        tables.append(Table("threshold", narrow(choice), "per split: its place in the palette"))
    else:
        tables.append(Table("threshold", keys, "per split, as rg_split.h describes"))
    if splits.limit.dtype.kind == "f":
        tables.append(Table("nan_right", bit_flags(splits.nan_right[nodes]), "one bit per split"))
    return tables, np.arange(len(trees.values))
