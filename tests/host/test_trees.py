"""Trees and forests give scikit-learn's answers, in every layout."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import regrow
from support import LAYOUTS, assert_agrees, classes_data, sklearn_edge_rows, values_data, with_nan

every_layout = pytest.mark.parametrize("layout", LAYOUTS)


@settings(max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(
    kind=st.sampled_from(
        [
            DecisionTreeClassifier,
            RandomForestClassifier,
            ExtraTreesClassifier,
            DecisionTreeRegressor,
            RandomForestRegressor,
            ExtraTreesRegressor,
        ]
    ),
    layout=st.sampled_from(LAYOUTS),
    classes=st.sampled_from([2, 3, 4, 7, 20]),
    depth=st.integers(1, 8),
    trees=st.sampled_from([1, 2, 3, 6, 10, 21]),
    values=st.sampled_from(["signed", "positive", "whole", "tiny", "huge", "missing"]),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_random_models_agree_on_edge_rows(kind, layout, classes, depth, trees, values, weighted, seed):
    X, y = classes_data(200, 7, classes, seed, noise=0.2)
    X = {
        "positive": np.abs(X),
        "whole": X.round(),
        "tiny": X * np.float32(1e-5),
        "huge": X * np.float32(1e30),
        "missing": with_nan(X),
    }.get(values, X)
    estimator = kind(max_depth=depth, random_state=seed)
    if "n_estimators" in estimator.get_params():
        estimator.set_params(n_estimators=trees)
    estimator.fit(X, y, sample_weight=np.random.default_rng(seed).random(len(y)) if weighted else None)
    rows = np.vstack([sklearn_edge_rows(estimator, X), with_nan(X, seed=1), -X])
    assert_agrees(regrow.convert(estimator, layout=layout).compile(), estimator, rows)


@every_layout
@pytest.mark.parametrize("classes", [2, 3, 18])
@pytest.mark.parametrize("trees", [2, 6])
def test_ties_in_the_vote_go_as_scikit_learn_rounds_them(layout, classes, trees):
    random = np.random.default_rng(classes)
    X, y = random.random((20 * classes, 3), np.float32), np.arange(20 * classes) % classes
    forest = RandomForestClassifier(trees, min_samples_leaf=3, max_depth=7, random_state=0).fit(X, y)
    rows = random.random((20_000, 3), np.float32)
    top = np.sort(forest.predict_proba(rows))[:, -2:]
    assert (top[:, 1] - top[:, 0] < 1e-12).sum() > 5
    assert_agrees(regrow.convert(forest, layout=layout).compile(), forest, rows)


@every_layout
def test_a_shallow_forest_on_noisy_labels_votes_softly(layout):
    X, y = classes_data(600, noise=0.6)
    forest = RandomForestClassifier(9, max_depth=2, random_state=0).fit(X, y)
    hard = np.array(
        [np.bincount(votes, minlength=3).argmax() for votes in np.array([tree.predict(X) for tree in forest], int).T]
    )
    assert (hard != forest.predict(X)).any()
    assert_agrees(regrow.convert(forest, layout=layout).compile(), forest, X)


@every_layout
def test_a_row_on_a_threshold_goes_left(layout):
    tree = DecisionTreeClassifier().fit([[1], [2], [3], [4]], [0, 1, 2, 3])
    on = np.float32([1.5, 2.5, 3.5])
    rows = np.concatenate([on, np.nextafter(on, np.float32(9))])[:, None]
    assert regrow.convert(tree, layout=layout).compile().predict(rows).tolist() == [0, 1, 2, 1, 2, 3]


@every_layout
def test_both_zeros_go_left_of_a_zero_threshold(layout):
    tree = DecisionTreeClassifier().fit([[-1], [1]], [0, 1])
    assert regrow.convert(tree, layout=layout).compile().predict(
        np.float32([[0.0], [-0.0], [1e-45], [-1e-45]])
    ).tolist() == [0, 0, 1, 0]


def test_features_between_zero_and_one_are_not_quantised():
    X = np.random.default_rng(0).random((500, 4))
    tree = DecisionTreeClassifier(random_state=0).fit(X, (X[:, 0] * 50).astype(int) % 2)
    assert_agrees(regrow.convert(tree).compile(), tree, X)


@pytest.mark.parametrize(
    "labels",
    [[10, 30, 70], [-5, 0, 2**31 - 1], [2**40, 1, 2], ["cat", "dog", "eel"], [1.0, 2.0, 5.0], [False, True, True]],
)
def test_labels_come_back_as_themselves(labels):
    X, y = classes_data()
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, np.array(labels)[y])
    predicted = regrow.convert(tree).compile().predict(X)
    assert predicted.tolist() == tree.predict(X).tolist()
    assert predicted.dtype.kind == tree.classes_.dtype.kind


@every_layout
@pytest.mark.parametrize("input_type", ["int16", "uint8", "int8"])
def test_integer_inputs_agree_over_their_whole_range(layout, input_type):
    bounds, random = np.iinfo(input_type), np.random.default_rng(0)
    X, y = classes_data()
    # Fitted on a wider range than the type holds, so some thresholds lie outside it.
    forest = RandomForestClassifier(5, max_depth=6, random_state=0).fit(X * (bounds.max / 1.5), y)
    rows = random.integers(bounds.min, bounds.max + 1, (4000, 8))
    rows = np.vstack([rows, random.choice([bounds.min, bounds.max, 0], (500, 8))]).astype(input_type)
    assert_agrees(regrow.convert(forest, layout=layout, input_type=input_type).compile(), forest, rows)


@every_layout
@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), RandomForestClassifier(4), RandomForestRegressor(4)])
def test_a_model_with_no_split_gives_its_one_answer(layout, estimator):
    estimator.fit(np.zeros((6, 2)), [7] * 6)
    assert regrow.convert(estimator, layout=layout).compile().predict([[1, 2]]).tolist() == [7]


def test_seventy_thousand_nodes_and_three_hundred_features_get_wider_indices():
    random = np.random.default_rng(0)
    X = random.random((36_000, 300), np.float32)
    tree = DecisionTreeRegressor(splitter="random", max_features=2, random_state=0).fit(X, random.random(len(X)))
    assert tree.tree_.node_count > 70_000
    model = regrow.convert(tree)
    assert "compact layout" in model.summary()
    assert_agrees(model.compile(), tree, X[:3000])


@pytest.mark.parametrize("layout", ["auto", "branches"])
def test_a_tree_1500_deep_converts(layout):
    X = np.arange(1502, dtype=np.float32)[:, None]
    tree = DecisionTreeClassifier().fit(X, np.arange(1502) % 2)
    assert tree.get_depth() > 1500
    assert_agrees(regrow.convert(tree, layout=layout).compile(), tree, X)


@every_layout
@pytest.mark.parametrize(("trees", "classes"), [(1000, 2), (1000, 3), (1100, 3)])
def test_a_thousand_trees_convert(layout, trees, classes):
    X, y = classes_data(60, classes=classes)
    forest = ExtraTreesClassifier(trees, max_depth=1, random_state=0).fit(X, y)
    assert_agrees(regrow.convert(forest, layout=layout).compile(), forest, classes_data(300, seed=1)[0])


def test_a_search_converts_as_its_best_estimator():
    X, y = values_data()
    search = GridSearchCV(DecisionTreeRegressor(random_state=0), {"max_depth": [1, 5]}, cv=2).fit(X, y)
    assert_agrees(regrow.convert(search).compile(), search, X)


def test_the_default_layout_is_padded_with_two_to_the_depth_less_one_splits(tmp_path):
    tree = DecisionTreeClassifier(max_depth=5, random_state=0).fit(*classes_data())
    model = regrow.convert(tree)
    model.emit(tmp_path)
    assert tree.tree_.node_count < 63
    assert "padded layout" in model.summary()
    assert "model_forest_threshold[1][31]" in (tmp_path / "model.c").read_text()


def test_fitting_the_estimator_again_does_not_change_the_model():
    X, y = classes_data()
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    model, expected = regrow.convert(tree), tree.predict(X)
    tree.fit(X, y[::-1])
    np.testing.assert_array_equal(model.compile().to_sklearn().predict(X), expected)
