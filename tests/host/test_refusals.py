"""What cannot be done gets a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import regrow
from regrow import Learning, RegrowError
from support import classes_data

X, y = classes_data()


class OwnTree(DecisionTreeClassifier):
    pass


def tree(**settings):
    return DecisionTreeClassifier(**{"max_depth": 3, "random_state": 0, **settings}).fit(X, y)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (DecisionTreeClassifier(), r"DecisionTreeClassifier is not fitted.*fit\("),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()), "StandardScaler is not fitted"),
        (GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1]}), "GridSearchCV is not fitted"),
        (SVC().fit(X, y), "SVC is not supported.*random forests"),
        (OwnTree().fit(X, y), "OwnTree is not supported"),
        (None, "NoneType is not supported"),
        (DecisionTreeRegressor().fit(X, X[:, :2]), "multi-output"),
        (RandomForestClassifier(2).fit(X, np.c_[y, y]), "multi-output"),
        (LinearRegression().fit(X, X[:, :2]), "multi-output"),
        (make_pipeline(PolynomialFeatures(), DecisionTreeClassifier()).fit(X, y), "step PolynomialFeatures"),
        (make_pipeline(MinMaxScaler(clip=True), LogisticRegression()).fit(X, y), "clip=True"),
        (HistGradientBoostingClassifier(max_iter=1, categorical_features=[0]).fit(np.abs(X).round(), y), "categorical"),
        (GradientBoostingClassifier(n_estimators=1, init=LogisticRegression()).fit(X, y), "init=LogisticRegression"),
        ("no such file.skops", "Cannot read no such file.skops"),
    ],
)
def test_a_model_that_cannot_be_converted(source, cause):
    with pytest.raises(RegrowError, match=cause):
        regrow.convert(source)


def test_a_tree_too_deep_to_pad():
    deep = DecisionTreeClassifier().fit(np.arange(40)[:, None], np.arange(40) % 2)
    with pytest.raises(RegrowError, match=r"too deep to pad.*compact"):
        regrow.convert(deep, layout="padded")


@pytest.mark.parametrize(
    "setting", [{"layout": "flat"}, {"input_type": "float64"}, {"precision": "int8"}, {"learning": True}]
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(RegrowError, match=next(iter(setting))):
        regrow.convert(tree(), **setting)


@pytest.mark.parametrize(
    "setting",
    [
        {"capacity": 0},
        {"capacity": 10**6},
        {"trees": 2.5},
        {"strategy": "best"},
        {"sample_type": "half"},
        {"max_depth": 30},
    ],
)
def test_a_wrong_learning_setting_is_named(setting):
    with pytest.raises(RegrowError, match=next(iter(setting))):
        Learning(**setting)


@pytest.mark.parametrize(
    ("estimator", "learning", "cause"),
    [
        (tree(), Learning(), "needs factory_data"),
        (tree(), Learning(factory_data=(X, y + 9)), "one label for each"),
        (tree(), Learning(factory_data=(X, y), max_ram=300), "does not fit.*the limit is 300"),
        (tree(), Learning(strategy="replace", sample_type="uint8"), "needs factory_data"),
        (tree(max_depth=None), Learning(strategy="replace"), "max_depth=None"),
        (tree(class_weight="balanced"), Learning(strategy="replace"), "class_weight"),
        (tree(max_leaf_nodes=5), Learning(strategy="replace"), "max_leaf_nodes"),
        (tree(ccp_alpha=0.01), Learning(strategy="replace"), "ccp_alpha"),
        (
            DecisionTreeRegressor(max_depth=2, criterion="absolute_error").fit(X, y),
            Learning(strategy="replace"),
            "criterion",
        ),
        (ExtraTreesClassifier(2, max_depth=2, bootstrap=True).fit(X, y), Learning(strategy="replace"), "bootstrap"),
        (LogisticRegression().fit(X, y), Learning(factory_data=(X, y)), "LogisticRegression cannot learn"),
    ],
)
def test_learning_that_cannot_be_honoured(estimator, learning, cause):
    with pytest.raises(RegrowError, match=cause):
        regrow.convert(estimator, learning=learning)


def test_rows_of_the_wrong_form():
    named = DecisionTreeClassifier(max_depth=2).fit(pd.DataFrame(X[:, :2], columns=["ax", "ay"]), y)
    compiled = regrow.convert(named, input_type="int8").compile()
    for rows, cause in [
        (np.zeros((3, 5)), "rows of 2 features"),
        (pd.DataFrame({"ax": [1], "az": [2]}), "No column is named 'ay'"),
        ([[1, 200]], "Row 1 has 200 for 'ay'.*int8"),
        ([[0, 0], [0.5, 1]], "Row 2 has 0.5 for 'ax'"),
        ([["a", "b"]], "'ax' takes numbers"),
        ([[1, 2], [3]], "differ in length"),
    ]:
        with pytest.raises(RegrowError, match=cause):
            compiled.predict(rows)
    assert compiled.predict(np.zeros((0, 2))).shape == (0,)


def test_nan_for_a_model_that_has_no_answer_for_it():
    with pytest.raises(RegrowError, match=r"Row 1 has nan for 'x0'.*SimpleImputer"):
        regrow.convert(LogisticRegression().fit(X, y)).compile().predict(np.full((1, 8), np.nan))


def test_a_fixed_model_does_not_learn():
    with pytest.raises(RegrowError, match=r"fixed.*Learning"):
        regrow.convert(tree()).compile().add_samples(X, y)


def test_a_refused_batch_stores_nothing():
    compiled = regrow.convert(tree(), learning=Learning(strategy="replace")).compile()
    for rows, labels, cause in [
        (X[:3], [0, 1, 9], "label 9"),
        (X[:3], [0, 1], "3 rows and 2 labels"),
        (np.r_[X[:2], X[:1] * np.inf], y[:3], "Row 3"),
    ]:
        with pytest.raises(RegrowError, match=cause):
            compiled.add_samples(rows, labels)
    assert compiled.state().samples == 0


def test_a_model_too_big_for_the_board():
    model = regrow.convert(tree(), learning=Learning(10_000, strategy="replace"))
    with (
        pytest.raises(RegrowError, match=r"too big.*RAM where virtual-m0 has 262,144.*smaller capacity"),
        regrow.simulate(model, "virtual-m0"),
    ):
        pass


def test_a_forest_that_splits_on_categories_is_refused():
    forest = RandomForestClassifier(2)
    if "categorical_features" in forest.get_params():  # from scikit-learn 1.10 on
        forest.set_params(categorical_features=[0]).fit(np.abs(X).round(), y % 2)
    else:
        forest.fit(X, y).is_categorical_ = np.arange(X.shape[1]) == 0
    with pytest.raises(RegrowError, match="native categorical splits"):
        regrow.convert(forest)
