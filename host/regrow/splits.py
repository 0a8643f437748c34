"""Chooses the rows to hold out, so that no group and no sample is on both sides."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold, train_test_split

from regrow_codegen.errors import RegrowError

from .dataset import Dataset

FEWEST_ROWS = 25
FEWEST_WINDOWS = 10
FOLDS = 5
HELD_OUT = 0.2

Fold = tuple[np.ndarray, np.ndarray]  # the rows to fit on, and those to test


@dataclass(frozen=True, eq=False)
class Split:
    folds: tuple[Fold, ...]
    held_out: str  # in words


def make_split(data: Dataset, kind: str = "auto", seed: int = 0, folds: int = FOLDS) -> Split | None:
    """`kind` is "group", "time", "random", or "auto" for the first that the data allows. None for too few rows."""
    rows, unit = np.arange(len(data.labels)), "windows" if data.window else "rows"
    if kind == "auto":
        kind = "group" if data.groups is not None else "random" if data.times is None else "time"
    if kind == "group":
        if data.groups is None or (count := len(np.unique(data.groups))) < 2:
            raise RegrowError("Holding out whole groups takes --group, with a column of two different values or more.")
        parts = tuple(GroupKFold(min(folds, count)).split(rows, groups=data.groups))
        return Split(parts, f"{count:,} values of {data.group!r}, each unseen in its turn")
    if kind == "random" and data.window:
        raise RegrowError("Neighbouring windows are alike, so a random split would flatter. Use --split time or group.")
    if len(rows) < (FEWEST_WINDOWS if data.window else FEWEST_ROWS):
        return None
    if kind == "random":
        fold = train_test_split(rows, test_size=HELD_OUT, random_state=seed)
        return Split((fold,), "a random fifth of the rows, when it is held out")
    early, late = in_time(data, rows, HELD_OUT, by_class=False)
    # A file that goes one class after another would leave only its last class to test.
    by_class = data.classifies and set(data.labels[early]) != set(data.labels[late])
    if by_class:
        early, late = in_time(data, rows, HELD_OUT, by_class=True)
    if not len(late) or not len(early):
        return None
    return Split(((early, late),), f"the last fifth of {'each class' if by_class else 'the ' + unit}, in time order")


def in_time(data: Dataset, rows: np.ndarray, share: float, by_class: bool) -> Fold:
    """The earlier of these rows, and that share of the latest. Windows that overlap the latest are in neither."""
    times = np.arange(len(data.labels)) if data.times is None else data.times
    rows = rows[np.argsort(times[rows], kind="stable")]
    parts = [rows[data.labels[rows] == label] for label in np.unique(data.labels[rows])] if by_class else [rows]
    late = np.hstack([part[len(part) - round(share * len(part)) :] for part in parts])
    early = rows[~np.isin(rows, late)]
    if data.window and len(late):
        starts, span = np.sort(times[late]), data.window.length
        apart = np.searchsorted(starts, times[early] + span) == np.searchsorted(starts, times[early] - span, "right")
        early = early[apart]
    return early, late
