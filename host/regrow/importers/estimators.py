"""A fitted estimator or Pipeline as a graph."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph, Interface, Tensor
from regrow_codegen.kinds import InputType
from regrow_codegen.layers.forest import Forest, Layout

from . import sklearn_trees
from .columns import Builder, Column, Scaling
from .head import Head, refusal
from .lightgbm_trees import import_lightgbm
from .sklearn_linear import import_linear
from .steps import follow
from .xgboost_trees import import_xgboost


def _both(library: str, *stems: str) -> list[str]:
    return [f"{library}.{stem}{kind}" for stem in stems for kind in ("Classifier", "Regressor")]


# By exact class, because a subclass may predict in a way of its own.
IMPORTERS: dict[str, Callable[[Any], Head]] = {
    **dict.fromkeys(
        _both("sklearn", "DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"), sklearn_trees.import_forest
    ),
    **dict.fromkeys(_both("sklearn", "GradientBoosting"), sklearn_trees.import_gradient_boosting),
    **dict.fromkeys(_both("sklearn", "HistGradientBoosting"), sklearn_trees.import_histogram_boosting),
    "sklearn.IsolationForest": sklearn_trees.import_isolation_forest,
    "sklearn.LinearRegression": import_linear,
    **{
        f"sklearn.{name}{cv}": import_linear
        for name in ("LogisticRegression", "Ridge", "Lasso", "ElasticNet")
        for cv in ("", "CV")
    },
    **dict.fromkeys(_both("xgboost", "XGB", "XGBRF"), import_xgboost),
    **dict.fromkeys(_both("lightgbm", "LGBM"), import_lightgbm),
}


def unwrapped(source: Any) -> Any:
    """The source with each search object replaced by its best estimator."""
    if type(source).__module__.startswith("sklearn.model_selection") and hasattr(source, "refit"):
        _require_fitted(source)
        if not hasattr(source, "best_estimator_"):
            raise refusal(source, "refit=False", "Search with refit=True, or fit the best parameters yourself.")
        return unwrapped(source.best_estimator_)
    if type(source) is Pipeline:
        name, last = source.steps[-1]
        last = unwrapped(last)
        steps = [
            *source.steps[:-1],
            *([(f"{name}-{inner}", step) for inner, step in last.steps] if type(last) is Pipeline else [(name, last)]),
        ]
        return Pipeline(steps) if len(steps) > 1 else steps[0][1]
    return source


def final_estimator(source: Any) -> Any:
    return source[-1] if type(source) is Pipeline else source


def import_estimator(source: Any, input_type: InputType, layout: Layout) -> Graph:
    """The source is already `unwrapped`."""
    estimator = final_estimator(source)
    importer = IMPORTERS.get(f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__name__}")
    if importer is None:
        raise RegrowError(
            f"{type(estimator).__name__} is not supported. Regrow converts fitted decision trees, random forests, "
            "extra "
            "trees, gradient boosting, isolation forests, linear and logistic regression, XGBoost and LightGBM, "
            "alone or at the end of a Pipeline."
        )
    steps = [step for _, step in source.steps[:-1] if hasattr(step, "fit")] if estimator is not source else []
    for step in (*steps, estimator):
        _require_fitted(step)
    head = importer(estimator)
    first = (*steps, estimator)[0]
    count = getattr(first, "n_features_in_", estimator.n_features_in_)
    names = tuple(map(str, getattr(first, "feature_names_in_", ())))
    named = bool(names) and names != tuple(f"Column_{index}" for index in range(count))  # LightGBM's stand-ins

    builder = Builder(count, input_type)
    columns = builder.inputs
    for step in steps:
        columns = follow(step, columns, builder)
    if columns[0].sparse and not head.takes_sparse:
        way_out = "Set sparse_threshold=0 on the ColumnTransformer, or sparse_output=False on the encoder."
        raise refusal(estimator, "sparse input, whose zeros it reads as missing,", way_out)
    if isinstance(head.layer, Forest):
        if not head.takes_nan:
            builder.refuse_nan(columns)
        builder.add_forest(replace(head.layer, layout=layout), _narrowed(columns) if head.reads_float32 else columns)
    else:
        builder.add_linear(head.layer, columns)
    interface = Interface(
        Tensor(input_type, (count,)),
        names if named else tuple(f"x{index}" for index in range(count)),
        named,
        tuple(map(tuple, builder.categories)),
        tuple(builder.takes_nan),
        tuple(builder.takes_unknown),
        head.task,
        head.labels,
    )
    return Graph(interface, tuple(builder.layers), tuple(builder.reads))


def _narrowed(columns: list[Column]) -> list[Column]:
    """The rounding to float32 that the trees do first, as one more step to fold."""
    zeros = np.zeros(len(columns))
    rounding = Scaling("float32", lambda matrix: matrix.astype(np.float32), np.dtype(float), zeros, zeros + 1)
    return [
        column.then(rounding, place, np.dtype(np.float32)) if column.steps and column.dtype != np.float32 else column
        for place, column in enumerate(columns)
    ]


def _require_fitted(step: Any) -> None:
    try:
        if type(step).__module__.startswith(("sklearn.", "xgboost.", "lightgbm.")):
            check_is_fitted(step)
    except NotFittedError:
        raise RegrowError(f"{type(step).__name__} is not fitted. Call its fit(X, y) before converting it.") from None
