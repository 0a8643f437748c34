"""Lays out the confusion matrix and the search's trade-off, for the page to draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..record import Trial

MOST_CLASSES = 24
LEFT, RIGHT, TOP, BOTTOM = 64, 1020, 24, 330  # of the plot


@dataclass(frozen=True)
class Confusion:
    labels: list[str]
    counts: list[list[int]]
    totals: list[int]  # per true label, over all the classes
    hidden: int  # classes that there is no room for


@dataclass(frozen=True)
class TradeOff:
    points: list[tuple[float, float, Trial]]
    frontier: list[tuple[float, float]]  # the corners of the best score within each size
    sizes: list[tuple[float, str]]  # the axes' marks
    scores: list[tuple[float, float]]


def confusion(counts: np.ndarray, labels: Sequence[Any]) -> Confusion:
    """Of too many classes, those that are most often mistaken."""
    counts, totals = counts[: len(labels), : len(labels)], counts.sum(axis=1)
    shown = np.sort(np.argsort(counts.diagonal() - totals[: len(counts)], kind="stable")[:MOST_CLASSES])
    names = [str(labels[at]) for at in shown]
    return Confusion(names, counts[np.ix_(shown, shown)].tolist(), totals[shown].tolist(), len(counts) - len(shown))


def trade_off(trials: Sequence[Trial]) -> TradeOff:
    logs = [math.log10(max(trial.flash, 1)) for trial in trials]
    first, last = math.floor(min(logs)), math.floor(max(logs)) + 1
    values = [max(trial.score, -1) for trial in trials]  # R squared has no floor
    step = next((size for size in (0.01, 0.02, 0.05, 0.1, 0.2) if max(values) - min(values) < 7 * size), 0.5)
    low, high = math.floor(min(values) / step), math.ceil(max(values) / step)
    low -= low == high

    def across(log: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (log - first) / (last - first), 1)

    def down(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value / step - low) / (high - low), 1)

    points = [(across(log), down(value), trial) for log, value, trial in zip(logs, values, trials, strict=True)]
    frontier: list[tuple[float, float]] = []
    for x, y in sorted(point[:2] for point in points):
        if not frontier or y < frontier[-1][1]:
            frontier += [(x, frontier[-1][1]), (x, y)] if frontier else [(x, y)]
    sizes = [
        (across(power), f"{10 ** (power % 3)} {('B', 'kB', 'MB', 'GB')[power // 3]}")
        for power in range(first, last + 1)
    ]
    scores = [(down(mark * step), mark * step) for mark in range(low, high + 1)]
    return TradeOff(points, [*frontier, (RIGHT, frontier[-1][1])], sizes, scores)
