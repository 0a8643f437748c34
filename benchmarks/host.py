"""Times on this machine, beside scikit-learn on one thread: converting, predicting and training."""

import tempfile
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import regrow

from . import training
from .report import at_least, at_most, finish, print_table

ROWS = 100_000


def seconds(call: Callable[[], object], repeat: int = 5) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeat))


def predicting() -> list[tuple[str, float, float]]:
    X, y = make_classification(ROWS, 20, n_informative=10, n_classes=4, random_state=0)
    Z, z = make_regression(ROWS, 20, random_state=0)
    cases: list[tuple[str, Any, np.ndarray, np.ndarray]] = [
        ("tree, depth 6", DecisionTreeClassifier(max_depth=6), X, y),
        ("tree, depth 10", DecisionTreeClassifier(max_depth=10), X, y),
        ("tree, no depth limit", DecisionTreeClassifier(), X, y),
        ("10 trees, depth 6, 2 classes", RandomForestClassifier(10, max_depth=6), X, y % 2),
        ("30 trees, depth 8", RandomForestClassifier(30, max_depth=8), X, y),
        ("100 trees, depth 10", RandomForestClassifier(100, max_depth=10), X, y),
        ("50 trees, no depth limit", RandomForestClassifier(50), X, y),
        ("10 regression trees, depth 6", RandomForestRegressor(10, max_depth=6), Z, z),
        ("20 regression trees, no depth limit", RandomForestRegressor(20), Z, z),
        ("gradient boosting", GradientBoostingRegressor(), Z, z),
        ("histogram boosting", HistGradientBoostingClassifier(max_iter=30), X, y),
        ("isolation forest", IsolationForest(), X, y),
        ("scaler and logistic regression", make_pipeline(StandardScaler(), LogisticRegression()), X, y),
        ("scaler and MLP, 32 hidden", make_pipeline(StandardScaler(), MLPClassifier((32,), max_iter=20)), X, y),
        ("MLP, 100 and 50 hidden", MLPClassifier((100, 50), max_iter=20), X, y),
    ]
    found = []
    for name, estimator, rows, labels in cases:
        np.random.seed(0)
        compiled = regrow.convert(estimator.fit(rows[:5000], labels[:5000])).compile()
        narrow = rows.astype(np.float32)
        found.append((name, seconds(partial(estimator.predict, narrow)), seconds(partial(compiled.predict, narrow))))
    return found


def converting(trees: int, layout: Any) -> tuple[int, float]:
    forest = RandomForestClassifier(trees, random_state=0).fit(
        *make_classification(3000, 20, n_informative=10, n_classes=4, flip_y=0.05, random_state=0)
    )
    with tempfile.TemporaryDirectory() as folder:
        took = seconds(lambda: regrow.convert(forest, layout=layout).emit(folder), repeat=2)
    return sum(tree.tree_.node_count for tree in forest.estimators_), took


def main() -> None:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        predicted = predicting()
        trained = [(case.name, *training.on_host(case)) for case in training.cases()]
        converted = [
            (layout, *converting(trees, layout))
            for layout, trees in (("auto", 10), ("auto", 100), ("auto", 1000), ("branches", 100))
        ]
    header = ["", "scikit-learn, ms", "Regrow, ms", "gain"]
    print_table(
        f"Predicting {ROWS:,} rows",
        header,
        [[name, f"{a * 1e3:.1f}", f"{b * 1e3:.1f}", f"{a / b:.1f}x"] for name, a, b in predicted],
    )
    print_table("Fitting a tree", header, [[name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.1f}x"] for name, a, b in trained])
    print_table(
        "Converting and emitting a forest",
        ["layout", "nodes", "seconds"],
        [[name, f"{nodes:,}", f"{took:.2f}"] for name, nodes, took in converted],
    )
    print()
    at_least("predicting, the least gain", min(a / b for _, a, b in predicted), 2)
    at_least("fitting, the least gain", min(a / b for _, a, b in trained), 2)
    at_most(
        "seconds to convert and emit 100,000 nodes", max(took * 100_000 / nodes for _, nodes, took in converted[1:]), 5
    )
    finish()


if __name__ == "__main__":
    main()
