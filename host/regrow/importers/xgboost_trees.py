"""XGBoost's scikit-learn wrappers, read from the booster's JSON."""

import json
from typing import Any, Literal

import numpy as np

from regrow_codegen.layers.forest import Forest
from regrow_codegen.trees.nodes import Trees

from .bisection import largest_where
from .head import Head, refusal, refuse_categorical, refuse_multi_output, task_of

LINKS: dict[str, Literal["identity", "exp", "softmax"]] = {
    "binary:logistic": "softmax",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:absoluteerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:quantileerror": "identity",
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
}


def import_xgboost(estimator: Any) -> Head:
    booster = estimator.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    task, labels = task_of(estimator)
    kind, objective = learner["gradient_booster"]["name"], learner["objective"]["name"]
    if kind != "gbtree":
        raise refusal(estimator, f"booster={kind!r}", "Fit it with booster='gbtree'.")
    if objective not in LINKS or (LINKS[objective] == "softmax") != (task == "classes"):
        raise refusal(estimator, f"objective={objective!r}", f"Use one of {', '.join(LINKS)}.")
    if estimator.missing is not None and not np.isnan(estimator.missing):
        raise refusal(estimator, f"missing={estimator.missing}", "Mark missing values as NaN.")
    refuse_multi_output(estimator, int(learner["learner_model_param"]["num_target"]))

    model = learner["gradient_booster"]["model"]
    if any(weight != 1 for weight in learner["gradient_booster"].get("weight_drop") or model.get("weight_drop", ())):
        raise refusal(estimator, "dropout", "Fit it with rate_drop=0.")
    rounds = int(booster.attr("best_iteration") or booster.num_boosted_rounds() - 1) + 1
    outputs = model["tree_info"][: model["iteration_indptr"][rounds]]
    trees = Trees.join([_tree(estimator, model["trees"][index]) for index in np.argsort(outputs, kind="stable")])
    one = np.float32(1)
    cut = largest_where(lambda score: one / (np.exp(-score.astype(float)).astype(np.float32) + one) <= 0.5, np.float32)
    layer = Forest(trees, LINKS[objective], _base(booster), cut=float(cut[0]), float32_sums=True)
    return Head(layer, task, labels, takes_sparse=False)


def _tree(estimator: Any, tree: dict[str, Any]) -> Trees:
    if any(tree["split_type"]):
        raise refuse_categorical(estimator)
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise refusal(estimator, "multi_strategy='multi_output_tree'", "Use 'one_output_per_tree'.")
    # A split sends values below its condition left. A leaf keeps its value in the same field.
    condition = np.array(tree["split_conditions"], np.float32)
    left, right, feature, nan_left, weight = (
        np.array(tree[key])
        for key in ("left_children", "right_children", "split_indices", "default_left", "sum_hessian")
    )
    return Trees.from_links(
        left, right, feature, np.nextafter(condition, np.float32(-np.inf)), nan_left, weight, condition
    )


def _base(booster: Any) -> np.ndarray:
    """The scores before any tree, to the bit: those of a copy of the first round with its leaves at zero."""
    document = json.loads(booster[:1].save_raw("json"))
    for tree in document["learner"]["gradient_booster"]["model"]["trees"]:
        tree["split_conditions"] = [0.0] * len(tree["split_conditions"])
    blank = type(booster)(model_file=bytearray(json.dumps(document).encode()))
    row = np.zeros((1, booster.num_features()), np.float32)
    return np.ravel(blank.inplace_predict(row, predict_type="margin", validate_features=False)).astype(np.float64)
