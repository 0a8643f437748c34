"""The whole of `regrow train` after the table is read: fit or search, score, and record what was found."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import parallel_config

from regrow_codegen.errors import RegrowError

from . import scoring, search
from .budget import Budget
from .dataset import Dataset
from .foresight import require_size
from .learning import Learning
from .model import Model
from .record import Record
from .splits import make_split
from .training import Recipe, fit, to_model

MANY_GROUPS, QUICK_FOLDS = 20, 3  # with so many, fewer folds rank a search's trials as well
SMALLER_FORESTS = ((10, 6), (5, 6), (3, 5))  # trees and their depth
SMALLER_TREES = (6, 5, 4, 3)


@dataclass(frozen=True)
class Order:
    recipe: Recipe
    learning: Learning | None
    budget: Budget
    split: str = "auto"
    candidates: tuple[Recipe, ...] = ()  # to search among, in place of the recipe
    must_learn: bool = False
    may_shrink: bool = False  # whether the recipe's trees may be fewer and shallower, to fit the board


def make_model(data: Dataset, order: Order, progress: search.Progress) -> Model:
    require_size(order.recipe, data)
    recipe, learning, board = order.recipe, order.learning, order.budget.board
    split, record = make_split(data, order.split, recipe.seed), Record(board=board.name if board else "")
    if order.candidates:
        many = data.groups is not None and len(np.unique(data.groups)) >= MANY_GROUPS
        quick = make_split(data, order.split, recipe.seed, QUICK_FOLDS) if many else split
        if quick is None:
            raise RegrowError(f"{len(data.labels)} rows or windows are too few to compare models on. Record more.")
        found = search.search(data, quick, list(order.candidates), order.budget, learning, order.must_learn, progress)
        model, recipe, learning = found.model, found.recipe, found.learning
        record = replace(record, trials=found.trials, build=found.build)
    else:
        model, recipe = _fit_to_board(data, order, progress)
    if split:
        fitted: list[Any] = []
        for seen, _ in split.folds:
            progress("Scoring", len(fitted), len(split.folds))
            with parallel_config("threading", n_jobs=-1):
                fitted.append(scoring.fit_fold(recipe, data, seen))
        if recipe.precision == "int8":
            pairs = zip(fitted, split.folds, strict=True)
            sessions = [to_model(each, data.part(seen), recipe, None).compile() for each, (seen, _) in pairs]
            record = replace(record, score=scoring.score(data, split, sessions, raw=True))
        else:
            record = replace(record, score=scoring.score(data, split, fitted))
        if learning and data.groups is not None and order.split in ("auto", "group"):
            progress("Teaching unseen groups' samples to the C", 0, 1)
            sized = replace(learning, max_ram=model.program.ram * 21 // 20) if order.budget.ram else learning
            record = replace(record, gain=scoring.gain(data, split, fitted, recipe, sized, board))
    model.record = record
    return model


def _fit_to_board(data: Dataset, order: Order, progress: search.Progress) -> tuple[Model, Recipe]:
    recipe, board = order.recipe, order.budget.board
    forests = [replace(recipe, trees=trees, max_depth=depth) for trees, depth in SMALLER_FORESTS]
    trees = [replace(recipe, kind="tree", max_depth=depth) for depth in SMALLER_TREES]
    smaller = (forests * (recipe.kind != "tree") + trees) * order.may_shrink
    progress("Fitting", 0, 1)
    while True:
        with parallel_config("threading", n_jobs=-1):
            estimator = fit(recipe, data, data.features, data.labels)
        try:
            return to_model(estimator, data, recipe, order.learning, board), recipe
        except RegrowError as error:
            if not (board and search.shortage(error)):
                raise
            if not smaller:
                raise RegrowError(f"{error} Or add --search, to find a model that fits.") from error
        recipe = smaller.pop(0)
        progress(f"That is too big for {board.name}. Fitting a {search.name_of(recipe)}", 0, 1)
