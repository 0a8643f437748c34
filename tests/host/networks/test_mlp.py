"""scikit-learn's MLPs, in float32 and int8, and hybrids of them with trees."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow import Hidden, Learning, Leaves, RegrowError
from regrow.verification import verify
from support import assert_agrees, classes_data, values_data, with_nan

X, y = classes_data()
Z, z = values_data()
WORDS = np.array(["idle", "walk", "run"])


def mlp(*hidden, kind=MLPClassifier, **settings):
    return kind(hidden_layer_sizes=hidden, max_iter=40, learning_rate_init=0.02, random_state=0, **settings)


def forest(kind=RandomForestClassifier):
    return kind(4, max_depth=4, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "rows", "labels"),
    [
        (mlp(37, 9), X, WORDS[y]),
        (mlp(5, activation="tanh"), X, y % 2 * 10),
        (mlp(5, activation="logistic", kind=MLPRegressor), Z, z),
        (mlp(5, activation="identity", kind=MLPRegressor), Z, np.column_stack([z, -z])),
        (make_pipeline(StandardScaler(), mlp(8)), (X * 30 + 101_325).astype(float), y),
        (make_pipeline(SimpleImputer(), MinMaxScaler(), mlp(8)), with_nan(X), y),
        (make_pipeline(Hidden(mlp(8)), forest()), X, y),
        (make_pipeline(Leaves(forest()), mlp(6)), X, y),
        (make_pipeline(Leaves(forest(RandomForestRegressor)), StandardScaler(), mlp(6, kind=MLPRegressor)), Z, z),
        (make_pipeline(StandardScaler(), Hidden(mlp(8, 6)), Leaves(forest()), mlp(4)), X, y),
        (make_pipeline(Hidden(mlp(8)), StandardScaler(), LogisticRegression()), X, y),
    ],
)
def test_mlps_and_hybrids_agree_with_scikit_learn_in_raw_units(estimator, rows, labels, tmp_path):
    regrow.convert(estimator.fit(rows, labels)).save(tmp_path / "m.regrow")
    model = regrow.load(tmp_path / "m.regrow")
    assert_agrees(model.compile(), model.source.estimator, rows)


def test_columns_that_are_reordered_encoded_or_dropped_reach_the_right_weights():
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(kind=WORDS[y], note="any text")
    columns = make_column_transformer(
        (StandardScaler(), ["c", "a"]), (OneHotEncoder(), ["kind"]), ("passthrough", ["b"])
    )
    estimator = make_pipeline(columns, mlp(6)).fit(frame, y)
    assert_agrees(regrow.convert(estimator).compile(), estimator, frame)


def test_int8_keeps_its_accuracy_with_one_feature_a_thousand_times_the_others_and_reports_the_loss():
    rows = X * np.array([1000, *[1] * 7], np.float32)
    estimator = make_pipeline(StandardScaler(), mlp(16)).fit(rows, y)
    model = regrow.convert(estimator, precision="int8", calibration=(rows, y))
    answers, loss = model.compile().predict(rows), model.graph.loss
    assert (loss.score_before, loss.score_after) == (estimator.score(rows, y), np.mean(answers == y))
    assert loss.changed == np.mean(answers != estimator.predict(rows)) <= 0.01
    assert f"{loss.score_after:.4f}" in model.summary()
    assert verify(model, model.compile(), rows).disagreements == 0


def test_int8_loses_under_a_point_on_unscaled_breast_cancer():
    rows, labels = load_breast_cancer(return_X_y=True)
    estimator = MLPClassifier((32,), random_state=0).fit(rows[::2], labels[::2])
    answers = regrow.convert(estimator, precision="int8", calibration=rows[::2]).compile().predict(rows[1::2])
    assert np.mean(answers == labels[1::2]) > estimator.score(rows[1::2], labels[1::2]) - 0.01


@pytest.mark.parametrize(
    ("input_type", "size", "middle"),
    [("int16", 900, 9000), ("uint8", 15, 128), ("int8", 15, 0), ("int8", [1, 20] * 4, 0)],
)
def test_int8_takes_raw_integers(input_type, size, middle):
    limits = np.iinfo(input_type)
    rows = (X * size + middle).clip(limits.min, limits.max).astype(input_type)
    estimator = make_pipeline(StandardScaler(), mlp(8)).fit(rows, y)
    compiled = regrow.convert(estimator, input_type=input_type, precision="int8", calibration=rows).compile()
    assert np.abs(compiled.predict_proba(rows) - estimator.predict_proba(rows)).mean() < 0.005


def test_an_int8_regressor_keeps_a_target_far_from_zero():
    estimator = mlp(16, kind=MLPRegressor).fit(Z, z - 40)
    estimator.intercepts_[-1] += 1e4
    compiled = regrow.convert(estimator, precision="int8", calibration=Z).compile()
    np.testing.assert_allclose(compiled.predict(Z), estimator.predict(Z), atol=0.015 * np.ptp(z))


def test_verify_names_the_first_layer_that_differs():
    model = regrow.convert(make_pipeline(StandardScaler(), mlp(8, 7, 6)).fit(X, y))
    layers = list(model.graph.layers)
    layers[2] = replace(layers[2], bias=layers[2].bias + 0.3)
    spoilt = regrow.Model(replace(model.graph, layers=tuple(layers)), model.source)
    assert verify(spoilt, spoilt.compile(), X).first_layer == "dense2"
    assert verify(model, model.compile(), X).first_layer is None


def test_a_hybrids_trees_regrow_from_the_frozen_layers_output():
    hybrid = make_pipeline(Hidden(mlp(8)), DecisionTreeClassifier(max_depth=3, random_state=0)).fit(X, y)
    model = regrow.convert(hybrid, learning=Learning(strategy="replace"))
    compiled, taught = model.compile(), (y[:100] + 1) % 3
    compiled.add_samples(X[:100], taught)
    assert compiled.retrain()
    expected = DecisionTreeClassifier(max_depth=3, random_state=0).fit(compiled.samples()[0], taught)
    np.testing.assert_allclose(compiled.samples()[0], hybrid[0].transform(X[:100]), atol=1e-5)
    np.testing.assert_array_equal(compiled.predict(X), expected.predict(hybrid[0].transform(X)))
    assert_agrees(compiled, compiled.to_sklearn(), X)
    other = model.compile()
    other.push(compiled.pull())
    np.testing.assert_array_equal(other.predict(X), compiled.predict(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"precision": "int8"}, "needs calibration"),
        ({"calibration": X}, "Give both"),
        ({"precision": "int8", "calibration": X[:, :3]}, "8 features"),
        ({"learning": Learning(strategy="replace", trees=3)}, "trees is for trees"),
        ({"learning": Learning(strategy="replace", layers=[5])}, "ends with 2"),
        ({"learning": Learning()}, "needs factory_data"),
    ],
)
def test_settings_that_do_not_suit_a_network_are_refused(settings, message):
    with pytest.raises(RegrowError, match=message):
        regrow.convert(mlp(4).fit(X, y), **settings)


def test_several_labels_per_row_are_refused():
    with pytest.raises(RegrowError, match="several labels"):
        regrow.convert(mlp(4).fit(X, np.eye(3, dtype=int)[y]))
