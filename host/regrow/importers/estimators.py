"""A fitted estimator or Pipeline as a graph."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph, Interface, Tensor
from regrow_codegen.kinds import InputType
from regrow_codegen.layers.forest import Forest, Layout

from ..hybrid import Hidden, Leaves
from ..network import Network
from ..window import Window
from . import sklearn_trees
from .columns import Builder, Column, narrowed
from .fusing import finish, wiring
from .head import Head, refusal
from .lightgbm_trees import import_lightgbm
from .net import Trace
from .networks import Ending, add_head, is_mlp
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


def with_final_estimator(source: Any, estimator: Any) -> Any:
    return Pipeline([*source.steps[:-1], (source.steps[-1][0], estimator)]) if type(source) is Pipeline else estimator


def parts_of(source: Any) -> list[Any]:
    return [step for _, step in source.steps if hasattr(step, "fit")] if type(source) is Pipeline else [source]


def import_estimator(source: Any, input_type: InputType, layout: Layout) -> Graph:
    """The source is already `unwrapped`."""
    return import_traced(source, input_type, layout)[0]


def import_traced(source: Any, input_type: InputType, layout: Layout) -> tuple[Graph, list[Trace | None]]:
    """Also gives, per layer, where the source has the same tensor."""
    estimator = final_estimator(source)
    importer = IMPORTERS.get(f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__name__}")
    if importer is None and not (is_mlp(estimator) or isinstance(estimator, Network)):
        raise RegrowError(
            f"{type(estimator).__name__} is not supported. Regrow converts fitted decision trees, random forests, "
            "extra trees, gradient boosting, isolation forests, linear and logistic regression, MLPs, XGBoost, "
            "LightGBM, and ONNX and TFLite files, alone or at the end of a Pipeline."
        )
    steps = parts_of(source)[:-1]
    for step in (*steps, estimator):
        _require_fitted(step)
    head = importer and importer(estimator)
    tensor, features, named = _inputs((*steps, estimator)[0], estimator, input_type)

    builder = Builder(tensor)
    columns = builder.inputs
    for step in steps:
        columns = follow(step, columns, builder)
        if isinstance(step, Leaves | Window):
            builder.net.name(builder.net.whole(columns[0].recoding.input), None)
        builder.net.stage += 1
    ending = (
        _add_trees_or_sums(head, estimator, columns, builder, layout) if head else add_head(estimator, columns, builder)
    )
    nodes = finish(builder.net, ending.tensor)
    per_feature = (tuple(map(tuple, builder.categories)), tuple(builder.takes_nan), tuple(builder.takes_unknown))
    interface = Interface(
        tensor,
        features,
        named,
        *(per_feature if features else ((), (), ())),
        ending.task,
        ending.labels,
        output=ending.output,
        appended=ending.appended,
        unread=tuple(sorted(set(range(len(features))) - builder.read)) if steps else (),
    )
    if steps and isinstance(steps[0], Window):
        interface = replace(interface, channels=steps[0].layer().channels, hop=steps[0].stride)
    return Graph(interface, *wiring(nodes)), [node.trace for node in nodes[1:]]


def _inputs(first: Any, last: Any, input_type: InputType) -> tuple[Tensor, tuple[str, ...], bool]:
    """The model's input, its features, and whether their names are the user's."""
    if isinstance(first, Window):
        return Tensor(input_type, (first.layer().length, len(first.layer().channels))), (), False
    network = first.fitted if isinstance(first, Hidden) else first
    if isinstance(network, Network):
        tensor = network.reader().input
        if tensor.scale and input_type not in ("float32", tensor.dtype):
            raise RegrowError(
                f"{network.file} takes {tensor.dtype}, so input_type cannot be {input_type}. Leave it out."
            )
        shape = tensor.shape[1:] if tensor.shape[:1] == (1,) and len(tensor.shape) > 1 else tensor.shape
        return replace(tensor, dtype=tensor.dtype if tensor.scale else input_type, shape=shape), (), False
    count = first.n_features_in_ if hasattr(first, "n_features_in_") else last.n_features_in_
    names = tuple(map(str, getattr(first, "feature_names_in_", ())))
    named = bool(names) and names != tuple(f"Column_{index}" for index in range(count))  # LightGBM's stand-ins
    return Tensor(input_type, (count,)), names if named else tuple(f"x{index}" for index in range(count)), named


def _add_trees_or_sums(head: Head, estimator: Any, columns: list[Column], builder: Builder, layout: Layout) -> Ending:
    if columns[0].sparse and not head.takes_sparse:
        way_out = "Set sparse_threshold=0 on the ColumnTransformer, or sparse_output=False on the encoder."
        raise refusal(estimator, "sparse input, whose zeros it reads as missing,", way_out)
    if isinstance(head.layer, Forest):
        if not head.takes_nan:
            builder.refuse_nan(columns)
        builder.add_forest(replace(head.layer, layout=layout), narrowed(columns) if head.reads_float32 else columns)
    else:
        builder.add_linear(head.layer, columns)
    return Ending(len(builder.net.nodes) - 1, head.task, head.labels)


def _require_fitted(step: Any) -> None:
    try:
        if type(step).__module__.startswith(("sklearn.", "xgboost.", "lightgbm.", "regrow.")):
            check_is_fitted(step)
    except NotFittedError:
        raise RegrowError(f"{type(step).__name__} is not fitted. Call its fit(X, y) before converting it.") from None
