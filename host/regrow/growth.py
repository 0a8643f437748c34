"""An estimator's parameters as the rules by which a device grows its trees."""

import numbers
from typing import Any

import numpy as np
import sklearn

from regrow_codegen.errors import RegrowError
from regrow_codegen.learning.plan import Growth

INT_MAX = 2**31 - 1
CRITERIA = ("gini", "entropy", "log_loss", "squared_error", "friedman_mse")
BLEND_CONTAMINATION = 0.05  # for "auto", whose own rule takes the rows to be one cluster
MOST_BLEND_FEATURES = 20  # searched per node; more gained nothing in the measurements


def tree_seeds(random_state: object, trees: int, forest: bool) -> tuple[int, ...]:
    """The states in which scikit-learn's splitters would start. Without an integer seed, those of seed 0."""
    seed = int(random_state) if isinstance(random_state, numbers.Integral) else 0
    seeds = np.random.RandomState(seed).randint(INT_MAX, size=trees).tolist() if forest else [seed]
    return tuple(int(np.random.RandomState(each).randint(0, INT_MAX)) for each in seeds)


def isolating_growth(estimator: Any, trees: int, samples: int, blends: bool) -> Growth:
    automatic = BLEND_CONTAMINATION if blends else 0.0
    contamination = automatic if estimator.contamination == "auto" else float(estimator.contamination)
    seeds = tree_seeds(estimator.random_state, trees, forest=True)
    subsample = min(int(estimator.max_samples_), samples) if estimator.max_samples != "auto" else min(256, samples)
    return Growth(seeds, 1, random_splits=True, subsample=max(subsample, 2), contamination=contamination)


def blending_growth(trees: int, features: int, min_leaf: int) -> Growth:
    """Extra trees, whose random thresholds make their mean smooth. A lone tree is better off with best splits."""
    searched = min(features, MOST_BLEND_FEATURES) if trees > 1 else features
    return Growth(tree_seeds(0, trees, forest=True), searched, random_splits=trees > 1, min_leaf=min_leaf)


def replacing_growth(estimator: Any, trees: int) -> Growth:
    """The estimator's own rules. One that the device cannot follow is refused by name."""
    parameters, name = estimator.get_params(), type(estimator).__name__
    forest = hasattr(estimator, "estimators_")
    random_splits = name.startswith("ExtraTrees") or parameters.get("splitter") == "random"
    honoured: dict[str, Any] = {
        "class_weight": None,
        "max_leaf_nodes": None,
        "ccp_alpha": 0,
        "monotonic_cst": None,
        "max_samples": None,
    }
    if random_splits:
        honoured["bootstrap"] = False
    refused = [
        key for key, value in honoured.items() if key in parameters and not np.array_equal(parameters[key], value)
    ]
    refused += ["criterion"] * (parameters["criterion"] not in CRITERIA)
    if refused:
        raise RegrowError(
            f"strategy='replace' cannot honour {name}'s {', '.join(f'{key}={parameters[key]!r}' for key in refused)} "
            "on the device. Leave that at its default, or use strategy='blend'."
        )

    def count_and_fraction(value: Any, least: int) -> tuple[int, float]:
        return (min(int(value), 2**14), 0.0) if isinstance(value, numbers.Integral) else (least, float(value))

    return Growth(
        tree_seeds(estimator.random_state, trees, forest or trees > 1),
        int((estimator.estimators_[0] if forest else estimator).max_features_),
        parameters["criterion"] in ("entropy", "log_loss"),
        random_splits,
        bool(parameters.get("bootstrap", trees > 1 and not random_splits)),
        *count_and_fraction(parameters["min_samples_split"], 2),
        *count_and_fraction(parameters["min_samples_leaf"], 1),
        float(parameters["min_weight_fraction_leaf"]),
        float(parameters["min_impurity_decrease"]),
        nan_drawn_first=random_splits and tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10),
    )
