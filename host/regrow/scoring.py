"""Scores a recipe on rows that it was not fitted on, and measures what learning on the device would add."""

from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, r2_score

from regrow_codegen.errors import RegrowError

from .boards import Board
from .dataset import Dataset
from .learning import Learning
from .record import Gain, Score
from .splits import Split, in_time
from .training import Recipe, fit, to_model

MOST_ROWS = 100_000  # to fit a fold on; more would barely change the score
ENOUGH_GROUPS, MOST_GROUPS = 6, 24  # that teach a model; each fold takes a build
TESTED_SHARE = 0.5  # of a group's rows


def fit_fold(recipe: Recipe, data: Dataset, rows: np.ndarray, most: int = MOST_ROWS) -> Any:
    if len(rows) > most:
        rows = np.random.default_rng(recipe.seed).choice(rows, most, replace=False)
    return fit(recipe, data, data.features.iloc[rows], data.labels[rows])


def measure(data: Dataset, rows: np.ndarray, answers: np.ndarray) -> float:
    truth = data.labels[rows]
    return float(np.mean(truth == answers) if data.classifies else r2_score(truth, answers))


def score(data: Dataset, split: Split, fitted: list[Any], raw: bool = False) -> Score:
    """`fitted` has an estimator per fold, or if `raw` a compiled model. The folds' answers are pooled."""
    answers, plain = [], []
    for estimator, (seen, unseen) in zip(fitted, split.folds, strict=True):
        answers.append(estimator.predict(data.inputs[unseen] if raw else data.features.iloc[unseen]))
        plain.append(np.full(len(unseen), _usual(data, seen)))
    rows, got = np.hstack([unseen for _, unseen in split.folds]), np.hstack(answers)
    return Score(
        "accuracy" if data.classifies else "r2",
        measure(data, rows, got),
        measure(data, rows, np.hstack(plain)),
        split.held_out,
        confusion_matrix(data.labels[rows], got, labels=np.unique(data.labels)) if data.classifies else None,
    )


def _usual(data: Dataset, rows: np.ndarray) -> Any:
    if not data.classifies:
        return data.labels[rows].mean()
    labels, counts = np.unique(data.labels[rows], return_counts=True)
    return labels[counts.argmax()]


def gain(
    data: Dataset, split: Split, fitted: list[Any], recipe: Recipe, learning: Learning, board: Board | None
) -> Gain | None:
    """Each held-out group teaches the emitted C its first rows of each class, as many as the store holds."""
    assert data.groups is not None
    tested, before, after, taught = [], [], [], list[int]()
    for estimator, (seen, unseen) in zip(fitted, split.folds, strict=True):
        if len(taught) >= ENOUGH_GROUPS:
            break
        try:
            device = to_model(estimator, data.part(seen), recipe, learning, board).compile()
        except RegrowError:  # this fold's model is a little larger than the board, or has too few rows to blend
            continue
        for group in np.unique(data.groups[unseen])[:MOST_GROUPS]:
            early, late = in_time(data, unseen[data.groups[unseen] == group], TESTED_SHARE, data.classifies)
            early = early[np.isin(data.labels[early], device.labels)] if data.classifies else early
            if not len(early) or not len(late):
                continue
            early = early[np.linspace(0, len(early) - 1, min(len(early), device.shape.capacity)).astype(int)]
            device.reset()
            before.append(device.predict(data.inputs[late]))
            device.add_samples(data.inputs[early], data.labels[early])
            device.retrain()
            after.append(device.predict(data.inputs[late]))
            tested.append(late)
            taught.append(len(early))
    if not taught:
        return None
    old, new = (measure(data, np.hstack(tested), np.hstack(answers)) for answers in (before, after))
    return Gain(old, new, len(taught), round(float(np.mean(taught))))
