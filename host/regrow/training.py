"""Fits a factory model on a dataset, and gives it learning that suits the board."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from regrow_codegen.errors import RegrowError
from regrow_codegen.kinds import InputType
from regrow_codegen.layers.forest import Layout

from .boards import Board
from .conversion import convert, finished
from .dataset import Dataset
from .firmware import require_fit, shortfall
from .hybrid import Hidden
from .importers.estimators import unwrapped
from .learning import Learning
from .model import Model
from .rows import as_rows

INTERRUPTED = "Training interrupted"  # scikit-learn takes Ctrl-C so, and would hand back half a network
MOST_STEPS = 6_000  # in fitting a network


@dataclass(frozen=True)
class Recipe:
    kind: str = "forest"
    max_depth: int | None = None
    trees: int | None = None
    seed: int = 0
    layout: Layout = "auto"
    input_type: InputType = "float32"
    hidden: tuple[int, ...] = (32,)
    precision: str = "float32"


def fit(recipe: Recipe, data: Dataset, X: Any, y: np.ndarray) -> Any:
    """X and y are the data's rows and labels, or some of them."""
    if recipe.kind not in ("mlp", "hybrid"):
        return _trees(recipe, data.classifies).fit(X, y)
    front = _preparation(data).fit(X)
    network = _fit_mlp(recipe, front.transform(X), y, data.classifies)
    if recipe.kind == "mlp":
        return make_pipeline(front, network)
    hidden = Hidden(network)
    return make_pipeline(front, hidden, _trees(recipe, data.classifies).fit(hidden.transform(front.transform(X)), y))


def _preparation(data: Dataset) -> Any:
    """A network needs features of like size, none missing, and a column per category."""
    numbers = [SimpleImputer(keep_empty_features=True)] * bool(data.features.isna().any(axis=None)) + [StandardScaler()]
    texts = np.array([bool(categories) for categories in data.categories])
    if not texts.any():
        return make_pipeline(*numbers)
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((make_pipeline(*numbers), np.flatnonzero(~texts)), (encoder, np.flatnonzero(texts)))


def _fit_mlp(recipe: Recipe, X: np.ndarray, y: np.ndarray, classifies: bool) -> Any:
    batch = min(len(X), int(np.clip(len(X) // 50, 32, 1024)))
    kind = MLPClassifier if classifies else MLPRegressor
    passes = int(np.clip(MOST_STEPS * batch // len(X), 3, 300))
    network = kind(
        hidden_layer_sizes=recipe.hidden,
        batch_size=batch,
        learning_rate_init=0.003,
        max_iter=passes,
        random_state=recipe.seed,
    )
    # A value is fitted at unit size, and the last layer then takes the real one on.
    centre, size = (0.0, 1.0) if classifies else (y.mean(), y.std() or 1.0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("error", INTERRUPTED)
        try:
            network.fit(X, y if classifies else (y - centre) / size)
        except UserWarning as warning:
            raise (KeyboardInterrupt if str(warning).startswith(INTERRUPTED) else warning) from None
    if classifies:
        return network
    network.coefs_[-1], network.intercepts_[-1] = network.coefs_[-1] * size, network.intercepts_[-1] * size + centre
    return network


def _trees(recipe: Recipe, classifies: bool) -> Any:
    suffix = "Classifier" if classifies else "Regressor"
    if recipe.kind == "boosting":
        boosting = getattr(ensemble, f"HistGradientBoosting{suffix}")
        return boosting(
            max_iter=recipe.trees or 50,
            max_depth=recipe.max_depth or 4,
            categorical_features=None,
            early_stopping=False,
            random_state=recipe.seed,
        )
    settings = {"max_depth": recipe.max_depth or 8, "random_state": recipe.seed}
    if recipe.kind == "tree":
        return getattr(tree, f"DecisionTree{suffix}")(**settings)
    if recipe.kind == "extra-trees":  # a shallow one needs more features to choose from than the default gives it
        return getattr(ensemble, f"ExtraTrees{suffix}")(recipe.trees or 10, max_features=0.5, **settings)
    return getattr(ensemble, f"RandomForest{suffix}")(recipe.trees or 10, **settings)


def to_model(
    estimator: Any, data: Dataset, recipe: Recipe, learning: Learning | None, board: Board | None = None
) -> Model:
    """The estimator was fitted on this data."""
    if data.window:
        estimator = unwrapped(make_pipeline(data.window, estimator))
    try:
        return _converted(estimator, data, recipe, learning, board)
    except RegrowError:
        if board is None or recipe.layout != "auto" or recipe.kind == "mlp":
            raise
        return _converted(estimator, data, replace(recipe, layout="compact"), learning, board)


def _converted(estimator: Any, data: Dataset, recipe: Recipe, learning: Learning | None, board: Board | None) -> Model:
    fixed = convert(estimator, recipe.layout, recipe.input_type)
    as_rows(fixed.graph.interface, data.inputs)  # refuses values that the input type cannot hold
    interface = replace(fixed.graph.interface, target=data.target)
    if not data.window:
        known = tuple(not categories for categories in data.categories)
        interface = replace(interface, categories=data.categories, takes_unknown=known)
    rows = (data.inputs, data.labels)
    learning = learning and replace(learning, factory_data=rows)
    calibration = rows if recipe.precision == "int8" else None
    lacks = partial(shortfall, board) if board else None
    graph = finished(
        replace(fixed.graph, interface=interface), estimator, recipe.precision, calibration, learning, lacks
    )
    if board:
        require_fit(board, graph)
    return Model(graph, fixed.source)
