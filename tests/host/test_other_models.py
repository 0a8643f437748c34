"""Boosting, isolation forests and linear models give their own library's answers."""

import numpy as np
import pytest
from sklearn import ensemble, linear_model

import regrow
from support import LAYOUTS, assert_agrees, classes_data, model_edge_rows, values_data, with_nan


def make(name, **settings):
    library, _, kind = name.rpartition(".")
    module = pytest.importorskip(library, reason=f"needs {library}") if library else ensemble
    quiet = {"lightgbm": {"verbose": -1, "n_jobs": 1}, "xgboost": {"n_jobs": 1}}.get(library, {})
    return getattr(module, kind)(random_state=0, **quiet, **settings)


def check(estimator, layout, X, y, takes_nan=True):
    model = regrow.convert(estimator.fit(X, y), layout=layout)
    rows = model_edge_rows(model, X)
    assert_agrees(model.compile(), estimator, np.vstack([rows, with_nan(X, seed=2)]) if takes_nan else rows)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("layout", LAYOUTS)
class TestBoosting:
    @pytest.mark.parametrize("classes", [2, 4])
    @pytest.mark.parametrize(
        ("name", "settings", "missing"),
        [
            ("GradientBoostingClassifier", {"n_estimators": 12}, False),
            ("HistGradientBoostingClassifier", {"max_iter": 8, "max_depth": 4}, True),
            ("xgboost.XGBClassifier", {"n_estimators": 8, "max_depth": 4}, True),
            ("xgboost.XGBRFClassifier", {"n_estimators": 5, "max_depth": 3}, False),
            ("lightgbm.LGBMClassifier", {"n_estimators": 8, "max_depth": 4}, True),
            (
                "lightgbm.LGBMClassifier",
                {"n_estimators": 5, "max_depth": 4, "boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
                False,
            ),
        ],
    )
    def test_classifiers(self, layout, classes, name, settings, missing):
        X, y = classes_data(300, classes=classes)
        check(make(name, **settings), layout, with_nan(X) if missing else X, y, name != "GradientBoostingClassifier")

    @pytest.mark.parametrize(
        ("name", "settings"),
        [
            ("GradientBoostingRegressor", {"n_estimators": 15, "loss": "huber"}),
            ("HistGradientBoostingRegressor", {"max_iter": 10, "max_depth": 4}),
            ("HistGradientBoostingRegressor", {"max_iter": 10, "max_depth": 4, "loss": "poisson"}),
            ("xgboost.XGBRegressor", {"n_estimators": 10, "max_depth": 4}),
            ("xgboost.XGBRegressor", {"n_estimators": 10, "max_depth": 4, "objective": "reg:gamma"}),
            ("lightgbm.LGBMRegressor", {"n_estimators": 10, "max_depth": 4}),
            ("lightgbm.LGBMRegressor", {"n_estimators": 10, "max_depth": 4, "objective": "tweedie"}),
        ],
    )
    def test_regressors(self, layout, name, settings):
        X, y = values_data()
        check(make(name, **settings), layout, X.round(1), np.abs(y), name != "GradientBoostingRegressor")

    @pytest.mark.parametrize(
        ("name", "settings"),
        [
            ("GradientBoostingClassifier", {"n_estimators": 2}),
            ("GradientBoostingClassifier", {"n_estimators": 2, "loss": "exponential"}),
            ("HistGradientBoostingClassifier", {"max_iter": 2}),
            ("xgboost.XGBClassifier", {"n_estimators": 2}),
            ("lightgbm.LGBMClassifier", {"n_estimators": 2}),
        ],
    )
    def test_a_score_of_exactly_zero_goes_as_the_library_sends_it(self, layout, name, settings):
        X = np.repeat(np.float32([[0], [1], [2]]), 40, axis=0)
        check(make(name, **settings), layout, X, np.r_[[0] * 40, [0, 1] * 20, [1] * 40], takes_nan=False)


def test_xgboost_stops_at_its_best_iteration():
    X, y = classes_data(300, classes=2, noise=0.4)
    estimator = make("xgboost.XGBClassifier", n_estimators=50, early_stopping_rounds=5)
    estimator.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    assert estimator.best_iteration + 1 < estimator.get_booster().num_boosted_rounds()
    assert_agrees(regrow.convert(estimator).compile(), estimator, X)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "settings", [{}, {"contamination": 0.1, "max_features": 0.5}, {"contamination": 0.25, "max_samples": 9}]
)
def test_isolation_forests(layout, settings):
    # With 201 rows, the contamination's percentile is the score of one of them.
    check(make("IsolationForest", n_estimators=12, **settings), layout, values_data(201)[0], None)


@pytest.mark.parametrize("input_type", ["float32", "int16"])
@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (linear_model.LogisticRegression(max_iter=2000), 2),
        (linear_model.LogisticRegression(max_iter=2000), 5),
        (linear_model.LinearRegression(), 0),
        (linear_model.Lasso(5), 0),
    ],
)
def test_linear_models(estimator, classes, input_type):
    X, y = classes_data(3000, classes=classes) if classes else values_data()
    X = (X * [1000, 10, 3, 50, 20, 9, 7, 5][: X.shape[1]]).astype(input_type)
    assert_agrees(regrow.convert(estimator.fit(X, y), input_type=input_type).compile(), estimator, X)


def test_a_linear_model_keeps_its_precision_when_large_terms_cancel():
    X, y = values_data()
    X = (X + 300).astype(np.float64)
    estimator = linear_model.LinearRegression().fit(X, y)
    assert_agrees(regrow.convert(estimator).compile(), estimator, X)
