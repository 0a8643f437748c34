"""scikit-learn's decision trees, forests, gradient boosting and isolation forests."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import get_tags

from regrow_codegen.layers.forest import Forest
from regrow_codegen.trees.nodes import Trees, check_size

from .bisection import largest_where
from .head import Head, refusal, refuse_categorical, refuse_multi_output, task_of


def _tree(tree: Any, values: np.ndarray, features: np.ndarray | None = None) -> Trees:
    return Trees.from_links(
        tree.children_left,
        tree.children_right,
        tree.feature if features is None else features[tree.feature.clip(0)],
        tree.threshold,
        tree.missing_go_to_left,
        tree.weighted_n_node_samples,
        values,
    )


def _require_numeric(estimator: Any) -> None:
    """From scikit-learn 1.10 on, plain trees too can split on categories."""
    if np.any(getattr(estimator, "is_categorical_", None)):
        raise refuse_categorical(estimator)


def import_forest(estimator: Any) -> Head:
    _require_numeric(estimator)
    refuse_multi_output(estimator, estimator.n_outputs_)
    fitted = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    check_size(len(fitted), sum(tree.node_count for tree in fitted), int(fitted[0].max_n_classes))
    trees = Trees.join([_tree(tree, tree.value[:, 0]) for tree in fitted])
    task, labels = task_of(estimator)
    layer = Forest(trees) if task == "classes" else Forest(trees, "identity", gain=1 / trees.count)
    return Head(layer, task, labels, get_tags(estimator).input_tags.allow_nan)


def import_gradient_boosting(estimator: Any) -> Head:
    _require_numeric(estimator)
    start = estimator.init_
    if not (start == "zero" or type(start) in (DummyClassifier, DummyRegressor)) or (
        getattr(start, "strategy", "") in ("stratified", "uniform")
    ):
        raise refusal(estimator, f"init={type(start).__name__}", "Fit it with init=None or init='zero'.")
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))[0]
    members = [member.tree_ for member in estimator.estimators_.T.ravel()]
    trees = Trees.join([_tree(tree, estimator.learning_rate * tree.value[:, 0]) for tree in members])
    task, labels = task_of(estimator)
    if task == "value":
        layer = Forest(trees, "identity", base)
    else:
        # A score of exactly zero is the second class here, unlike in the other libraries.
        gain = 2.0 if estimator.loss == "exponential" else 1.0
        layer = Forest(trees, "softmax", base, gain, cut=-float(np.finfo(float).smallest_normal))
    return Head(layer, task, labels, get_tags(estimator).input_tags.allow_nan)


def import_histogram_boosting(estimator: Any) -> Head:
    _require_numeric(estimator)
    parts = []
    for output in zip(*estimator._predictors, strict=True):
        for nodes in (predictor.nodes for predictor in output):
            left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64))
            columns = ("right", "feature_idx", "num_threshold", "missing_go_to_left", "count", "value")
            parts.append(Trees.from_links(left, *(nodes[column] for column in columns)))
    link = type(estimator._loss.link).__name__
    if link not in ("IdentityLink", "LogLink", "LogitLink", "MultinomialLogit"):
        raise refusal(estimator, f"the link {link}", "Fit it with one of the named losses.")
    base = estimator._baseline_prediction.ravel().astype(np.float64)
    layer = Forest(
        Trees.join(parts), "identity" if link == "IdentityLink" else "exp" if link == "LogLink" else "softmax", base
    )
    return Head(layer, *task_of(estimator), reads_float32=False)


def import_isolation_forest(estimator: Any) -> Head:
    from sklearn.ensemble._iforest import _average_path_length

    _require_numeric(estimator)
    usual = len(estimator.estimators_) * float(_average_path_length([estimator._max_samples])[0])
    if not usual:
        raise refusal(estimator, "one sample per tree", "Fit it on more rows.")
    subsets = estimator._max_features != estimator.n_features_in_
    parts = [
        _tree(member.tree_, depths + remainders - 1.0, features if subsets else None)
        for member, features, depths, remainders in zip(
            estimator.estimators_,
            estimator.estimators_features_,
            estimator._decision_path_lengths,
            estimator._average_path_length_per_tree,
            strict=True,
        )
    ]
    cut = largest_where(lambda path: -(2 ** -(path / usual)) - estimator.offset_ < 0, np.float64)
    layer = Forest(Trees.join(parts), "anomaly", gain=1 / usual, cut=float(cut[0]))
    return Head(layer, "anomaly", (-1, 1), get_tags(estimator).input_tags.allow_nan)
