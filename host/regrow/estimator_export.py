"""Builds fitted scikit-learn estimators from the trees that a device learned."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED, Tree

from regrow_codegen.graph import Interface
from regrow_codegen.kinds import Label
from regrow_codegen.layers.forest import Forest
from regrow_codegen.learning.bank import PATH_UNIT, Bank
from regrow_codegen.learning.codes import threshold_codes
from regrow_codegen.learning.shape import Shape
from regrow_codegen.trees.nodes import Trees


def export_estimator(
    bank: Bank,
    shape: Shape,
    interface: Interface,
    labels: Sequence[Label],
    factory: Forest | None,
    template: Any,
    rows: np.ndarray,
    targets: np.ndarray,
) -> Any:
    """A blend becomes a forest that repeats each tree by its weight.

    `template` is the estimator whose rules grew the trees, if one did. The samples give the nodes their counts.
    """
    learned = [_with_samples(trees, shape, rows, targets) for trees in bank.trees]
    kept = (
        [(factory.trees.keeping(factory.trees.tree == index), None) for index in range(factory.trees.count)]
        if factory
        else []
    )
    attributes: dict[str, Any] = {"n_features_in_": shape.features, "n_outputs_": 1}
    if shape.task == "classes":
        # As after `fit`, a class that no leaf holds is not among the estimator's.
        used = np.arange(len(labels))
        if template is not None:
            used = np.flatnonzero(sum(trees.values.sum(axis=0) for trees in bank.trees))
        parts = [
            (replace(trees, values=np.pad(trees.values, ((0, 0), (0, shape.spares)))[:, used]), spread)
            for trees, spread in kept + learned
        ]
        attributes |= {"classes_": np.array(labels)[used], "n_classes_": len(used)}
    elif factory:
        # The factory's mean plus the learned mean, as one mean over all the trees.
        total = len(kept) + len(learned)
        parts = [
            (replace(trees, values=trees.values * total / len(group)), spread)
            for group in (kept, learned)
            for trees, spread in group
        ]
    else:
        parts = list(learned)

    classifies = shape.task == "classes"
    if template is not None and shape.task != "anomaly":
        member = clone(template.estimators_[0] if hasattr(template, "estimators_") else template)
    else:
        member = DecisionTreeClassifier() if classifies else DecisionTreeRegressor()
    entropy = member.criterion in ("entropy", "log_loss")
    members = [
        _fitted(
            clone(member),
            attributes,
            tree_=_tree(trees, shape.features, spread, classifies, entropy),
            max_features_=shape.features,
        )
        for trees, spread in parts
    ]
    if interface.named:
        attributes["feature_names_in_"] = np.array(interface.features, object)
    if shape.task == "anomaly":
        return _isolation_forest(bank, members, attributes)
    repeats = [bank.factory_weight] * len(kept) + [bank.weight] * len(learned)
    members = [each for each, count in zip(members, repeats, strict=True) for _ in range(count)]
    if hasattr(template, "estimators_"):
        forest = clone(template)
    elif len(members) > 1:
        forest = RandomForestClassifier() if classifies else RandomForestRegressor()
    else:
        return _fitted(members[0], attributes)
    return _fitted(forest.set_params(n_estimators=len(members)), attributes, estimators_=members, estimator_=member)


@functools.cache
def _example() -> DecisionTreeClassifier:
    return DecisionTreeClassifier().fit([[0], [1]], [0, 1])


def _fitted(estimator: Any, attributes: dict[str, Any], **more: Any) -> Any:
    # Whatever else this version of scikit-learn sets to None in a fit, such as its encoder of categories.
    example = _example()
    vars(estimator).update(
        {name: None for name, value in vars(example).items() if value is None and name not in example.get_params()}
    )
    vars(estimator).update(attributes, **more)
    return estimator


def _with_samples(trees: Trees, shape: Shape, rows: np.ndarray, targets: np.ndarray) -> tuple[Trees, np.ndarray | None]:
    """The trees with the samples' counts, and each node's variance of the targets.

    A threshold that the device rounded down goes back halfway between its samples, where no input can tell.
    """
    rows = rows.astype(np.float32)
    paths = _tree(trees, shape.features, None, False, False).decision_path(rows).tocsc()
    reached = np.split(paths.indices, paths.indptr[1:-1])
    middle = trees.threshold.copy()
    for node in np.flatnonzero(~trees.is_leaf):
        left, right = (rows[reached[child], trees.feature[node]] for child in (node + 1, trees.right[node]))
        low, high = np.fmax.reduce(left, initial=-np.inf), np.fmin.reduce(right, initial=np.inf)
        if np.isfinite([low, high]).all():
            middle[node] = float(low) / 2 + float(high) / 2
    features = trees.feature.clip(0)
    same = threshold_codes(shape, features, middle) == threshold_codes(shape, features, trees.threshold)
    threshold = trees.threshold if shape.grid else np.where(same, middle, trees.threshold)
    variance = np.array([targets[at].astype(float).var() if len(at) else 0 for at in reached])
    return replace(trees, threshold=threshold, weight=np.diff(paths.indptr).astype(float)), variance


def _tree(trees: Trees, features: int, variance: np.ndarray | None, classifies: bool, entropy: bool) -> Tree:
    count, width = len(trees.feature), trees.values.shape[1]
    weight, values = np.where(trees.weight > 0, trees.weight, 1), np.zeros((count, width))
    values[trees.is_leaf] = trees.values
    for level in reversed(trees.levels):
        nodes = level[~trees.is_leaf[level]]
        left, right = nodes + 1, trees.right[nodes]
        weight[nodes] = weight[left] + weight[right]
        values[nodes] = (values[left] * weight[left, None] + values[right] * weight[right, None]) / weight[nodes, None]
    nodes = np.zeros(count, NODE_DTYPE)
    nodes["left_child"] = np.where(trees.is_leaf, TREE_LEAF, np.arange(count) + 1)
    nodes["right_child"] = trees.right
    nodes["feature"] = np.where(trees.is_leaf, TREE_UNDEFINED, trees.feature)
    nodes["threshold"] = np.where(trees.is_leaf, TREE_UNDEFINED, trees.threshold)
    nodes["missing_go_to_left"] = trees.nan_left
    nodes["n_node_samples"], nodes["weighted_n_node_samples"] = weight.round(), weight
    if classifies:
        terms = -np.log2(np.where(values > 0, values, 1)) if entropy else 1 - values
        nodes["impurity"] = (values * terms).sum(axis=1)
    elif variance is not None:
        nodes["impurity"] = variance
    categories = []
    if "split_kind" in NODE_DTYPE.names:  # from scikit-learn 1.10 on, where -1 marks a leaf, and a numeric feature
        nodes["split_kind"], categories = np.where(trees.is_leaf, -1, 0), [np.full(features, -1, np.intp)]
    tree = Tree(features, np.array([width], np.intp), 1, *categories)
    tree.__setstate__({"max_depth": trees.depth, "node_count": count, "nodes": nodes, "values": values[:, None].copy()})
    return tree


def _isolation_forest(bank: Bank, members: list[Any], attributes: dict[str, Any]) -> IsolationForest:
    from sklearn.ensemble._iforest import _average_path_length

    counts = np.arange(2, 20_000)
    samples = int(counts[np.abs(_average_path_length(counts) * len(members) - bank.usual_path).argmin()])
    usual = len(members) * _average_path_length([samples])[0]
    features = attributes["n_features_in_"]
    return _fitted(
        IsolationForest(n_estimators=len(members)),
        attributes,
        estimators_=members,
        estimators_features_=[np.arange(features)] * len(members),
        max_samples_=samples,
        _max_samples=samples,
        _max_features=features,
        _decision_path_lengths=tuple(member.tree_.value[:, 0, 0] + 1 for member in members),
        _average_path_length_per_tree=tuple(np.zeros(member.tree_.node_count) for member in members),
        offset_=-(2 ** (-(bank.shortest_normal - 0.5 / PATH_UNIT) / usual)),
    )
