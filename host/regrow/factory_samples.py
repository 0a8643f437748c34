"""Synthetic samples that stand for the factory's data on a device, without being any of its rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface

from .labels import distinct_labels, match
from .rows import as_rows, listed

FEWEST_ROWS = 3  # in one mean
ROWS_PER_SAMPLE = 60  # clustering more rows than this per sample changes little, and takes long


@dataclass(frozen=True, eq=False)
class FactoryData:
    rows: np.ndarray
    classes: np.ndarray  # all 0 for the other tasks
    low: np.ndarray  # the range of each feature, less its wildest outliers
    high: np.ndarray


def read_factory_data(interface: Interface, data: Any) -> FactoryData:
    paired = isinstance(data, tuple | list) and len(data) == 2
    if not paired and interface.task == "classes":
        raise RegrowError("factory_data must be the pair (X, y).")
    X, y = data if paired else (data, None)
    rows = as_rows(interface, X).astype(np.float64)
    if not len(rows) or np.isinf(rows).any():
        raise RegrowError(
            "factory_data has no rows, or has infinite values. Give the rows that the model was fitted on."
        )
    classes = np.zeros(len(rows), int)
    if interface.task == "classes":
        distinct, which = distinct_labels(y, len(rows))
        found = match(interface, distinct, interface.labels)
        if None in found:
            raise RegrowError(
                f"factory_data needs one label for each of its {len(rows):,} rows, from {listed(interface.labels)}."
            )
        classes = np.array(found)[which]
    return _ranged(rows, classes)


def with_rows(data: FactoryData, rows: np.ndarray) -> FactoryData:
    """The same data, after some layers."""
    return _ranged(rows.astype(np.float64), data.classes)


def _ranged(rows: np.ndarray, classes: np.ndarray) -> FactoryData:
    with warnings.catch_warnings(action="ignore"):  # about columns that are all NaN
        least, low, high, most = np.nan_to_num(np.nanquantile(rows, [0, 0.002, 0.998, 1], axis=0))
    reach = np.where(high > low, high - low, np.inf)
    return FactoryData(rows, classes, np.maximum(least, low - reach), np.minimum(most, high + reach))


def synthesise(data: FactoryData, count: int) -> tuple[np.ndarray, np.ndarray]:
    """About `count` rows and their classes. Each is the mean of a cluster of one class's distinct rows."""
    present = np.unique(data.classes)
    share = max(1, count // len(present))
    rows, classes = [], []
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):  # one thread gives the same bytes anywhere
        for index in present:
            means = _cluster_means(data, data.rows[data.classes == index], share)
            rows += means
            classes += [index] * len(means)
    if not rows:
        raise RegrowError(
            f"factory_data needs {FEWEST_ROWS} distinct rows of some class. Give more rows, or use strategy='replace'."
        )
    return np.array(rows), np.array(classes)


def _cluster_means(data: FactoryData, rows: np.ndarray, most: int) -> list[np.ndarray]:
    rows = np.random.default_rng(0).permutation(rows)[: most * ROWS_PER_SAMPLE]
    scaled = ((rows - data.low) / np.where(data.high > data.low, data.high - data.low, 1)).clip(0, 1)
    scaled, distinct = np.unique(
        np.where(np.isnan(scaled), np.nan_to_num(np.nanmean(scaled, axis=0)), scaled), axis=0, return_index=True
    )
    if len(distinct) < FEWEST_ROWS:
        return []
    clusters = KMeans(max(1, min(most, len(scaled) // 4)), n_init=1, max_iter=30, random_state=0).fit(scaled)
    means = []
    for index, centre in enumerate(clusters.cluster_centers_):
        members = np.flatnonzero(clusters.labels_ == index)
        if len(members) < FEWEST_ROWS:
            members = np.argsort(((scaled - centre) ** 2).sum(axis=1), kind="stable")[:FEWEST_ROWS]
        means.append(np.nanmean(rows[distinct[members]], axis=0))
    return means
