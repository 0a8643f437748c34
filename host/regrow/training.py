"""Fits a factory model on a dataset, and gives it learning that suits the board."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.model_selection import train_test_split

from regrow_codegen.errors import RegrowError
from regrow_codegen.kinds import InputType
from regrow_codegen.layers.forest import Layout
from regrow_codegen.limits import MAX_CLASSES

from .boards import Board
from .conversion import convert
from .dataset import Dataset
from .firmware import require_fit, shortfall
from .learning import Learning
from .model import Model
from .planning import with_learning
from .rows import as_rows

FEWEST_ROWS_TO_SCORE = 25


@dataclass(frozen=True)
class Recipe:
    kind: str = "forest"
    max_depth: int | None = None
    trees: int | None = None
    seed: int = 0
    layout: Layout = "auto"
    input_type: InputType = "float32"


def estimator_for(recipe: Recipe, classifies: bool) -> Any:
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
    return getattr(ensemble, f"RandomForest{suffix}")(recipe.trees or 10, **settings)


def held_out_score(data: Dataset, recipe: Recipe) -> float | None:
    """Accuracy, or R squared, on a random fifth of the rows, of a model fitted on the others."""
    if len(data.labels) < FEWEST_ROWS_TO_SCORE:
        return None
    X, X_test, y, y_test = train_test_split(data.features, data.labels, test_size=0.2, random_state=recipe.seed)
    return float(estimator_for(recipe, data.classifies).fit(X, y).score(X_test, y_test))


def train(data: Dataset, recipe: Recipe, learning: Learning | None, board: Board | None = None) -> Model:
    classes = len(np.unique(data.labels))
    if data.classifies and not 2 <= classes <= MAX_CLASSES:
        raise RegrowError(
            f"The column {data.target!r} has {classes:,} different labels, "
            f"and a classifier takes 2 to {MAX_CLASSES:,}. Check --target."
        )
    estimator = estimator_for(recipe, data.classifies).fit(data.features, data.labels)
    try:
        return _converted(estimator, data, recipe, learning, board)
    except RegrowError:
        if board is None or recipe.layout != "auto":
            raise
        return _converted(estimator, data, replace(recipe, layout="compact"), learning, board)


def _converted(estimator: Any, data: Dataset, recipe: Recipe, learning: Learning | None, board: Board | None) -> Model:
    fixed = convert(estimator, recipe.layout, recipe.input_type)
    as_rows(fixed.graph.interface, data.features)  # refuses values that the input type cannot hold
    known = tuple(not categories for categories in data.categories)
    graph = replace(
        fixed.graph,
        interface=replace(fixed.graph.interface, categories=data.categories, takes_unknown=known, target=data.target),
    )
    if learning is not None:
        learning = replace(learning, factory_data=(data.features.to_numpy(), data.labels))
        graph = with_learning(graph, learning, estimator, True, partial(shortfall, board) if board else None)
    if board:
        require_fit(board, graph)
    return Model(graph, fixed.source)
