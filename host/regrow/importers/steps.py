"""scikit-learn's preprocessing steps, as changes to symbolic columns."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import SelectorMixin

from regrow_codegen.errors import RegrowError
from regrow_codegen.layers.forest import Forest
from regrow_codegen.layers.linear import Linear
from regrow_codegen.layers.recode import Recoding

from ..hybrid import Hidden, Leaves
from ..network import Network
from ..window import Window
from .columns import Builder, Column, Filling, Scaling, narrowed
from .encoders import follow_encoder
from .head import refusal
from .networks import follow_network
from .sklearn_trees import import_forest

Columns = list[Column]


def follow(step: Any, columns: Columns, builder: Builder) -> Columns:
    """The columns that the fitted step makes of these."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return columns
    name = type(step).__name__
    if isinstance(step, Hidden | Network):
        return follow_network(step, columns, builder)
    if isinstance(step, Window):
        if columns is not builder.inputs or len(builder.net.nodes[0].tensor.shape) != 2:
            raise RegrowError("A Window takes the raw samples. Make it the Pipeline's first step.")
        return builder.columns_of(builder.net.add(step.layer(), 0), np.float32)
    if isinstance(step, Leaves):
        return _leaves(step.fitted, columns, builder)
    if type(step).__module__.startswith("sklearn."):
        if isinstance(step, SelectorMixin):
            return [columns[index] for index in step.get_support(indices=True)]
        if name == "FunctionTransformer" and step.func is None:
            return columns
        if name in STEPS:
            return STEPS[name](step, columns, builder)
    raise RegrowError(
        f"The pipeline step {name} cannot be converted. Regrow takes feature selectors and {', '.join(STEPS)}. "
        "Apply other steps in your own code, and convert the rest."
    )


def common_dtype(columns: Columns) -> np.dtype:
    """The type in which a step that computes will hold these columns."""
    dtype = np.result_type(*{column.dtype for column in columns})
    return dtype if dtype == np.float32 else np.dtype(np.float64)


def _pipeline(step: Any, columns: Columns, builder: Builder) -> Columns:
    for _, inner in step.steps:
        columns = follow(inner, columns, builder)
    return columns


def _column_transformer(step: Any, columns: Columns, builder: Builder) -> Columns:
    if step.transformer_weights:
        raise refusal(step, "transformer_weights", "Scale those columns with a scaler instead.")
    joined = []
    for name, inner, _ in step.transformers_:
        chosen = [columns[index] for index in step._transformer_to_input_indices[name]]
        if chosen and not (isinstance(inner, str) and inner == "drop"):
            joined += follow(inner, chosen, builder)
    if getattr(step, "_sklearn_output_config", {}).get("transform", "default") != "default":
        return joined  # a data frame, whose columns keep their own types
    dtype = np.result_type(*{column.dtype for column in joined})
    return [replace(column, dtype=dtype, sparse=step.sparse_output_) for column in joined]


def _scaler(step: Any, columns: Columns, builder: Builder) -> Columns:
    name, zeros = type(step).__name__, np.zeros(len(columns))
    if name == "MinMaxScaler":
        centre, factor = -step.min_.astype(float) / step.scale_, step.scale_
    else:
        centre = step.mean_ if getattr(step, "with_mean", False) else getattr(step, "center_", None)
        centre = zeros if centre is None else centre
        factor = zeros + 1 if step.scale_ is None else 1 / step.scale_.astype(float)
    if not (np.isfinite(centre).all() and np.isfinite(factor).all()):
        raise refusal(step, "a column that was all NaN", "Drop that column, or impute it first.")

    def apply(matrix: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # about the missing feature names
            scaled = step.transform(sparse.csr_matrix(matrix) if columns[0].sparse else matrix)
        return scaled.toarray() if columns[0].sparse else np.asarray(scaled)

    dtype = common_dtype(columns)
    scaling = Scaling(name, apply, dtype, centre.astype(float), factor.astype(float), getattr(step, "clip", False))
    return [column.then(scaling, place, dtype) for place, column in enumerate(columns)]


def _imputer(step: Any, columns: Columns, builder: Builder) -> Columns:
    statistics, marker = step.statistics_, step.missing_values
    kept = [place for place, value in enumerate(statistics) if step.keep_empty_features or not pd.isna(value)]
    dtype = common_dtype(columns)
    text = any(isinstance(value, str) for value in statistics)
    values = statistics.tolist() if text else statistics.astype(step._fill_dtype).astype(dtype).tolist()
    flagged = step.indicator_.features_ if step.add_indicator else []
    raw_only = flagged if pd.isna(marker) else range(len(columns))
    if isinstance(marker, str) or any(columns[at].steps or not columns[at].recoding.is_copy for at in raw_only):
        what = "add_indicator after other steps" if pd.isna(marker) else f"missing_values={marker!r} here"
        raise refusal(step, what, "Put the imputer first, and mark missing values as NaN or a number.")

    key = float("nan") if pd.isna(marker) else float(marker)
    if pd.isna(marker):
        filling = Filling(values)
        imputed = [columns[place].then(filling, place, dtype) for place in kept]
    else:
        builder.refuse_nan(columns)
        imputed = [Column(_listing(columns[place], key, float(values[place]), None), dtype) for place in kept]
    return imputed + [Column(_listing(columns[place], key, 1.0, 0.0), dtype) for place in flagged]


def _listing(column: Column, key: float, value: float, otherwise: float | None) -> Recoding:
    return replace(column.recoding, listed=(key,), replacement=(value,), otherwise=otherwise)


def _pca(step: Any, columns: Columns, builder: Builder) -> Columns:
    weights = step.components_.astype(float)
    if step.whiten:
        weights /= np.sqrt(step.explained_variance_).clip(np.finfo(step.explained_variance_.dtype).eps)[:, None]
    return builder.add_linear(Linear(step.mean_.astype(float), weights, np.zeros(len(weights))), columns)


def _leaves(forest: Any, columns: Columns, builder: Builder) -> Columns:
    name = type(forest).__name__
    if not name.startswith(("DecisionTree", "ExtraTree", "RandomForest")):
        raise RegrowError(f"Leaves takes a decision tree, a random forest or extra trees, and was given a {name}.")
    layer = import_forest(forest).layer
    assert isinstance(layer, Forest)
    return builder.add_forest(Forest(layer.trees, "leaves"), narrowed(columns))


STEPS: dict[str, Callable[[Any, Columns, Builder], Columns]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _column_transformer,
    "StandardScaler": _scaler,
    "MinMaxScaler": _scaler,
    "MaxAbsScaler": _scaler,
    "RobustScaler": _scaler,
    "SimpleImputer": _imputer,
    "PCA": _pca,
    "OrdinalEncoder": follow_encoder,
    "OneHotEncoder": follow_encoder,
}
