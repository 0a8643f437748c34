"""LightGBM's scikit-learn wrappers, read from the booster's text form."""

from typing import Any, Literal

import numpy as np

from regrow_codegen.layers.forest import Forest
from regrow_codegen.trees.nodes import Trees

from .bisection import largest_where
from .head import Head, refusal, refuse_categorical, task_of

LINKS: dict[str, Literal["identity", "exp", "softmax"]] = {
    "binary": "softmax",
    "multiclass": "softmax",
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
}
NEAR_ZERO = float(np.float32(1e-35))  # LightGBM reads any value up to this size as zero
CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8  # bits of decision_type


def import_lightgbm(estimator: Any) -> Head:
    text = estimator.booster_.model_to_string().partition("end of trees")[0]
    header, *blocks = (dict(line.partition("=")[::2] for line in block.splitlines()) for block in text.split("\nTree="))
    objective, *options = header.get("objective", "custom").split()
    task, labels = task_of(estimator)
    if objective not in LINKS or "sqrt" in options or (LINKS[objective] == "softmax") != (task == "classes"):
        raise refusal(estimator, f"objective={header.get('objective', 'custom')!r}", f"Use one of {', '.join(LINKS)}.")
    if estimator.booster_.pandas_categorical:
        raise refuse_categorical(estimator)
    outputs = int(header["num_tree_per_iteration"])
    trees = Trees.join([_tree(estimator, block) for output in range(outputs) for block in blocks[output::outputs]])
    gain = float(options[0].removeprefix("sigmoid:")) if objective == "binary" else 1.0
    if "average_output" in header:
        gain *= outputs / trees.count
    cut = largest_where(lambda score: 1 / (1 + np.exp(-gain * score)) <= 0.5, np.float64)
    layer = Forest(trees, LINKS[objective], np.zeros(outputs), gain, float(cut[0]))
    return Head(layer, task, labels, reads_float32=False)


def _tree(estimator: Any, block: dict[str, str]) -> Trees:
    def column(name: str, dtype: type = float) -> np.ndarray:
        return np.array(block.get(name, "").split(), dtype)

    values, decision, threshold = column("leaf_value"), column("decision_type", int), column("threshold")
    if block.get("is_linear") == "1":
        raise refusal(estimator, "linear_tree=True", "Fit it with linear_tree=False.")
    if (decision & CATEGORICAL).any():
        raise refuse_categorical(estimator)
    if (decision & ZERO_IS_MISSING).any():
        raise refusal(estimator, "zero_as_missing=True", "Mark missing values as NaN.")
    nan_left = np.where(decision & NAN_IS_MISSING, (decision & DEFAULT_LEFT) > 0, threshold >= 0)
    edge = np.where(threshold < 0, np.nextafter(-NEAR_ZERO, -1), NEAR_ZERO)
    threshold = np.where(np.abs(threshold) <= NEAR_ZERO, edge, threshold)
    # Splits and leaves are numbered apart, and a child below zero is the complement of a leaf's number.
    splits, leaves = len(threshold), (0, len(values))
    left, right = (column(f"{side}_child", int) for side in ("left", "right"))
    left, right = (
        np.pad(np.where(side < 0, splits + ~side, side), leaves, constant_values=-1) for side in (left, right)
    )
    feature, threshold, nan_left = (
        np.pad(part, leaves) for part in (column("split_feature", int), threshold, nan_left)
    )
    return Trees.from_links(left, right, feature, threshold, nan_left, np.ones(len(left)), np.pad(values, (splits, 0)))
