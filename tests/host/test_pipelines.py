"""A Pipeline's steps reach the device, which takes raw units."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow.rows import as_rows
from regrow.verification import verify
from support import assert_agrees, classes_data, model_edge_rows, with_nan


def forest():
    return RandomForestClassifier(5, max_depth=6, random_state=0)


def sensors():
    X, y = classes_data()
    return (X * [1, 1000, 0.001, 7, 3, 50, 2, 9] + [0, 5, 0, 1e4, -300, 0, 2, 0]).astype(np.float32), y


@pytest.mark.parametrize("last", [forest(), HistGradientBoostingClassifier(max_iter=4)])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [MinMaxScaler(clip=True)],
        [MaxAbsScaler()],
        [RobustScaler(), MinMaxScaler((-3, 9))],
        [SimpleImputer(), StandardScaler(with_mean=False), SelectKBest(k=4)],
        [StandardScaler(), SimpleImputer(strategy="median"), VarianceThreshold(), SelectFromModel(forest())],
        [
            make_column_transformer(
                (StandardScaler(), [3, 1]), ("drop", [0]), (MinMaxScaler(), [1]), remainder="passthrough"
            )
        ],
    ],
)
def test_steps_before_trees_fold_away_exactly(steps, last):
    X, y = sensors()
    pipeline = make_pipeline(*steps, last).fit(with_nan(X).astype(np.float64), y)
    model = regrow.convert(pipeline)
    assert len(model.graph.layers) == 1
    assert_agrees(model.compile(), pipeline, np.vstack([model_edge_rows(model, X), with_nan(X, seed=3), 5 * X]))


def test_a_scaler_folds_for_integer_readings():
    X, y = classes_data()
    X = (X * 4).astype(np.int16)
    pipeline = make_pipeline(StandardScaler(), forest()).fit(X, y)
    rows = np.random.default_rng(0).integers(-15, 15, (5000, 8)).astype(np.int16)
    assert_agrees(regrow.convert(pipeline, input_type="int16").compile(), pipeline, rows)


@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(), StandardScaler(), LogisticRegression()],
        [MinMaxScaler(), SimpleImputer(), SelectKBest(k=5), Ridge()],
        [SimpleImputer(add_indicator=True), RobustScaler(), forest()],
        [SimpleImputer(), StandardScaler(), PCA(4, whiten=True), forest()],
        [SimpleImputer(), StandardScaler(), PCA(4), LogisticRegression()],
        [
            make_column_transformer(
                (make_pipeline(SimpleImputer(), StandardScaler(), PCA(2)), [0, 1, 5]), remainder="passthrough"
            ),
            forest(),
        ],
    ],
)
def test_steps_that_need_a_layer_take_raw_units(steps):
    X, y = sensors()
    pipeline = make_pipeline(*steps).fit(with_nan(X).astype(np.float64), y)
    assert_agrees(regrow.convert(pipeline).compile(), pipeline, with_nan(X, seed=1).astype(np.float64))


def test_an_imputer_replaces_a_marker_in_integer_readings():
    X, y = classes_data()
    X = np.where(np.isnan(with_nan(X)), -999, X * 100).astype(np.int16)
    pipeline = make_pipeline(SimpleImputer(missing_values=-999, add_indicator=True), StandardScaler(), forest()).fit(
        X, y
    )
    assert_agrees(regrow.convert(pipeline, input_type="int16").compile(), pipeline, X)


def household(rows=400):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "room": random.choice(
                np.array(["hall", "kitchen", "거실", "attic", np.nan], object), rows, p=[0.3, 0.3, 0.28, 0.02, 0.1]
            ),
            "watts": np.where(random.random(rows) < 0.1, np.nan, random.normal(500, 200, rows)).astype(np.float32),
            "program": random.choice([10, 20, 45], rows),
        }
    )
    return frame, np.where(
        (frame.room == "kitchen") ^ (frame.watts > 500), "on", np.where(frame.program == 45, "eco", "off")
    )


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("last", [forest(), LogisticRegression()])
@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20, drop="first", sparse_output=False),
        make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2),
    ],
)
def test_encoders_take_text_numbers_missing_and_unknown_values(encoder, last):
    frame, y = household()
    front = make_column_transformer(
        (encoder, ["room", "program"]), (make_pipeline(SimpleImputer(), StandardScaler()), ["watts"])
    )
    pipeline = make_pipeline(front, last).fit(frame, y)
    rows = pd.concat([frame, frame.assign(room="garage"), frame.assign(program=33)])
    model = regrow.convert(pipeline)
    assert_agrees(model.compile(), pipeline, rows)
    assert verify(model, model.compile(), as_rows(model.graph.interface, rows)).disagreements == 0


def test_text_that_the_encoder_would_refuse_is_refused():
    frame, y = household()
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["room"])), forest()).fit(frame, y)
    with pytest.raises(regrow.RegrowError, match=r"'room' is 'garage'.*'kitchen'"):
        regrow.convert(pipeline).compile().predict(frame.assign(room="garage"))


def test_a_search_may_wrap_a_pipeline_or_end_one():
    X, y = sensors()
    inner = make_pipeline(
        StandardScaler(), GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4]}, cv=2)
    )
    search = GridSearchCV(inner, {"standardscaler__with_mean": [True, False]}, cv=2).fit(X, y)
    assert_agrees(regrow.convert(search).compile(), search, X)


def test_data_frame_columns_match_by_name_in_any_order_and_case():
    X, y = classes_data()
    frame = pd.DataFrame(X, columns=[f"axis {n}" for n in range(8)])
    tree = DecisionTreeClassifier(random_state=0).fit(frame, y)
    shuffled = frame.iloc[:, ::-1].rename(columns=str.upper).assign(extra="text")
    np.testing.assert_array_equal(regrow.convert(tree).compile().predict(shuffled), tree.predict(frame))
