"""Refuses before a long fit what would be refused for its size after it."""

import itertools
from dataclasses import replace

import numpy as np

from regrow_codegen import limits
from regrow_codegen.errors import RegrowError
from regrow_codegen.trees.nodes import check_size

from .dataset import Dataset
from .training import Recipe, fit

DOUBT = 1.5  # a forest's first tree may be this much larger than its usual one


def require_size(recipe: Recipe, data: Dataset) -> None:
    outputs = len(np.unique(data.labels)) if data.classifies else 1
    if data.classifies and not 2 <= outputs <= limits.MAX_CLASSES:
        raise RegrowError(
            f"The column {data.target!r} has {outputs:,} different labels, "
            f"and a classifier takes 2 to {limits.MAX_CLASSES:,}. Check --target."
        )
    features = data.features.shape[1]
    _refuse_past(features, limits.MAX_FEATURES, "features", "Leave some out")
    if recipe.kind in ("mlp", "hybrid"):
        weights = sum(a * b for a, b in itertools.pairwise([features, *recipe.hidden, outputs]))
        _refuse_past(weights, limits.MAX_PARAMETERS, "weights", "Give fewer --hidden units")
    elif recipe.kind == "boosting":
        check_size((recipe.trees or 1) * (outputs if outputs > 2 else 1), 0, 1)
    elif recipe.kind != "tree" and recipe.trees:
        _try_one_tree(recipe, data, recipe.trees, outputs)


def _try_one_tree(recipe: Recipe, data: Dataset, trees: int, outputs: int) -> None:
    most = limits.MAX_BRANCHES_NODES if recipe.layout == "branches" else limits.MAX_NODES
    most = min(most, 2 * limits.MAX_LEAF_VALUES // outputs)
    depth = recipe.max_depth or 8
    too_deep = recipe.layout == "padded" and depth > limits.MAX_PADDED_DEPTH
    if not too_deep and trees * min(2 << depth, 2 * len(data.labels)) <= DOUBT * most:
        return
    first = fit(replace(recipe, trees=1), data, data.features, data.labels)[0].tree_
    if too_deep:
        _refuse_past(first.max_depth, limits.MAX_PADDED_DEPTH, "levels to pad", "Use --layout compact, or --max-depth")
    if trees * first.node_count > DOUBT * most:
        _refuse_past(trees * first.node_count, most, "nodes or so", "Fit fewer or shallower trees")


def _refuse_past(count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise RegrowError(f"The model would have {count:,} {what}; the limit is {limit:,}. {advice}.")
