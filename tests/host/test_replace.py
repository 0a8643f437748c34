"""With strategy="replace", the C trainer grows scikit-learn's own trees."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import regrow
from support import assert_agrees, assert_same_tree, classes_data, edge_rows, values_data, with_nan

FEATURES, CLASSES = 6, 4


def learner(estimator, X, y, capacity=200, input_type="float32", **settings):
    learning = regrow.Learning(capacity, strategy="replace", **settings)
    return regrow.convert(clone(estimator).fit(X, y), input_type=input_type, learning=learning).compile()


def retrained(compiled, X, y):
    compiled.reset()
    compiled.add_samples(X, y)
    assert compiled.retrain()
    return compiled.to_sklearn()


def awkward_samples(seed, input_type):
    """Few distinct values, so ties; constant and repeated features; values nearer than 1e-7; NaN."""
    random = np.random.default_rng(seed)
    rows = int(random.integers(2, 200))
    y = random.integers(random.integers(1, CLASSES + 1), size=rows)
    if input_type != "float32":
        bounds = np.iinfo(input_type)
        spans = random.choice([1, 2, 5, 17, bounds.max - bounds.min + 1], FEATURES)
        return (bounds.min + (random.integers(spans, size=(rows, FEATURES)) + y[:, None]) % spans).astype(input_type), y
    kinds = [
        lambda: random.normal(size=rows) + y,
        lambda: random.integers(-2, 3, rows),
        lambda: np.full(rows, 3.5),
        lambda: random.integers(-6, 6, rows) * 6e-8,
        lambda: 1 + random.integers(6, size=rows) * 2.0**-23,
        lambda: 0.01 + random.integers(9, size=rows) * 5e-8,
        lambda: random.choice([0.0, -0.0, 1e-40, -1e30, 1e30], rows),
        lambda: np.where(random.random(rows) < 0.3, np.nan, random.integers(4, size=rows)),
    ]
    X = np.column_stack([kinds[kind]() for kind in random.integers(len(kinds), size=FEATURES)])
    X[:, 5] = X[:, 0] if seed % 3 == 0 else X[:, 5]
    return X.astype(np.float32), y


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(
    ("estimator", "input_type"),
    [
        (DecisionTreeClassifier(max_depth=6, random_state=0), "float32"),
        (DecisionTreeClassifier(max_depth=9, max_features=2, random_state=1), "float32"),
        (DecisionTreeClassifier(max_depth=5, min_samples_leaf=3, min_samples_split=9, random_state=2), "float32"),
        (DecisionTreeClassifier(max_depth=5, min_samples_leaf=0.05, min_samples_split=0.2, random_state=3), "float32"),
        (
            DecisionTreeClassifier(
                max_depth=6, min_impurity_decrease=0.01, min_weight_fraction_leaf=0.03, random_state=4
            ),
            "float32",
        ),
        (DecisionTreeClassifier(max_depth=7, random_state=5), "uint8"),
        (DecisionTreeClassifier(max_depth=7, max_features="sqrt", min_samples_leaf=2, random_state=6), "int8"),
        (DecisionTreeClassifier(max_depth=7, random_state=7), "int16"),
        (ExtraTreeClassifier(max_depth=7, random_state=8), "float32"),
        (ExtraTreeClassifier(max_depth=7, max_features=None, min_samples_leaf=2, random_state=9), "int16"),
        (ExtraTreesClassifier(3, max_depth=6, random_state=10), "float32"),
        (ExtraTreesClassifier(2, max_depth=6, random_state=11), "uint8"),
    ],
)
def test_gini_fits_equal_scikit_learns_node_for_node(estimator, input_type):
    compiled = learner(
        estimator, np.arange(CLASSES * FEATURES).reshape(CLASSES, -1), range(CLASSES), input_type=input_type
    )
    atol = 0 if type(estimator) is DecisionTreeClassifier else 1e-44 if input_type == "float32" else 1
    for seed in range(100):
        X, y = awkward_samples(1000 * estimator.random_state + seed, input_type)
        ours, theirs = retrained(compiled, X, y), clone(estimator).fit(X, y)
        assert type(ours) is type(theirs)
        np.testing.assert_array_equal(ours.classes_, theirs.classes_)
        for mine, expected in zip(*(getattr(each, "estimators_", [each]) for each in (ours, theirs)), strict=True):
            assert_same_tree(mine.tree_, expected.tree_, atol)
        np.testing.assert_array_equal(compiled.predict(X), theirs.predict(X))


def test_thousands_of_samples_use_wider_scores():
    X, y = classes_data(9000, noise=0.3)
    estimator = DecisionTreeClassifier(max_depth=7, random_state=0)
    assert_same_tree(
        retrained(learner(estimator, X, y, 9000), X.round(1), y).tree_, clone(estimator).fit(X.round(1), y).tree_
    )


def first_difference_is_a_tie(ours, theirs):
    """Walks both trees together. Where they part, both splits must leave the same impurity."""
    waiting = [(0, 0)]
    while waiting:
        a, b = waiting.pop()
        assert ours.n_node_samples[a] == theirs.n_node_samples[b]
        sides = [
            [tree.children_left[at], tree.children_right[at]] if tree.feature[at] >= 0 else [at]
            for tree, at in ((ours, a), (theirs, b))
        ]
        left = [
            tree.impurity[side] @ tree.n_node_samples[side] for tree, side in zip((ours, theirs), sides, strict=True)
        ]
        assert left[0] == pytest.approx(left[1], rel=1e-6, abs=1e-6 * theirs.impurity[b] + 1e-9)
        if ours.feature[a] == theirs.feature[b] >= 0 and np.isclose(ours.threshold[a], theirs.threshold[b]):
            waiting += zip(*sides, strict=True)


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(criterion="entropy", max_depth=6, random_state=0),
        DecisionTreeClassifier(criterion="entropy", max_depth=6, min_impurity_decrease=0.02, random_state=0),
        DecisionTreeRegressor(max_depth=6, random_state=0),
        DecisionTreeRegressor(max_depth=6, min_impurity_decrease=0.5, min_samples_leaf=2, random_state=0),
    ],
)
def test_other_criteria_differ_only_between_equal_splits(estimator):
    data = classes_data if isinstance(estimator, DecisionTreeClassifier) else values_data
    compiled = learner(estimator, *data(200))
    for seed in range(30):
        X, y = data(200, seed=seed)
        X, y = with_nan(X) if seed % 2 else X, y.astype(np.float32 if data is values_data else int)
        ours = retrained(compiled, X, y)
        first_difference_is_a_tie(ours.tree_, clone(estimator).fit(X, y).tree_)
        assert_agrees(compiled, ours, X)


def test_extra_regression_trees_equal_scikit_learns():
    X, y = values_data(200)
    estimator = ExtraTreesRegressor(3, max_depth=4, min_samples_leaf=5, random_state=0)
    compiled = learner(estimator, X[:20], y[:20])
    retrained(compiled, X, y)
    assert_agrees(compiled, clone(estimator).fit(X, y.astype(np.float32)), X)


@pytest.mark.parametrize(
    ("estimator", "data"),
    [(RandomForestClassifier(20, max_depth=6), classes_data), (RandomForestRegressor(20, max_depth=6), values_data)],
)
def test_a_bagged_forest_scores_as_scikit_learns_does(estimator, data):
    X, y = data(2000)
    compiled = learner(estimator.set_params(random_state=0), X[:30], y[:30])
    ours = retrained(compiled, X[:200], y[:200])
    assert len({tree.tree_.threshold[0] for tree in ours.estimators_}) > 5
    assert ours.score(X[200:], y[200:]) > clone(estimator).fit(X[:200], y[:200]).score(X[200:], y[200:]) - 0.03
    assert_agrees(compiled, ours, X)


@pytest.mark.parametrize("contamination", ["auto", 0.1])
def test_an_isolation_forest_learns_what_is_normal_without_labels(contamination):
    X = values_data(400)[0]
    compiled = learner(IsolationForest(contamination=contamination, random_state=0), X, None)
    moved = X + 20
    assert (compiled.predict(moved) == -1).all()
    ours = retrained(compiled, moved[:200], None)
    assert (compiled.predict(X) == -1).all()
    assert (compiled.predict(moved[:200]) == -1).mean() == pytest.approx(
        0.1, abs=0.1 if contamination == "auto" else 0.01
    )
    assert_agrees(compiled, ours, np.vstack([moved, X]))


@pytest.mark.parametrize(
    ("input_type", "sample_type", "steps"),
    [("float32", "uint8", 100), ("float32", "int16", 4000), ("int16", "uint8", 100)],
)
def test_narrow_samples_lose_less_than_a_step(input_type, sample_type, steps):
    X, y = classes_data(200)
    X = (X * [1000, 1, 30, 3, 200, 5, 8, 50] + [0, 0, 9000, 0, 0, -20, 0, 0]).astype(input_type)
    estimator = DecisionTreeClassifier(max_depth=6, random_state=0)
    compiled = learner(estimator, X, y, input_type=input_type, sample_type=sample_type, factory_data=(X, y))
    span = np.ptp(X, axis=0)
    X = with_nan(X, 0.02) if input_type == "float32" else X
    ours = retrained(compiled, X, y)
    stored = compiled.samples()[0]
    np.testing.assert_array_equal(np.isnan(stored), np.isnan(X))
    assert (np.nan_to_num(np.abs(stored - X)) <= span / steps / 2).all()
    assert ours.score(X, y) > clone(estimator).fit(X, y).score(X, y) - 0.04
    splits = ours.tree_.feature >= 0
    rows = edge_rows(X.astype(np.float32), ours.tree_.feature[splits], ours.tree_.threshold[splits])
    assert_agrees(compiled, ours, rows if input_type == "float32" else rows.round())


def test_with_no_samples_the_model_stays():
    X, y = classes_data()
    estimator = DecisionTreeClassifier(max_depth=3, random_state=0)
    compiled = learner(estimator, X, y)
    assert not compiled.retrain()
    assert_agrees(compiled, clone(estimator).fit(X, y), X)
