"""The default strategy: it learns a user, keeps what the factory knew, and declines what would not help."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import regrow
from support import assert_agrees, classes_data, values_data, with_nan

X, y = load_digits(return_X_y=True)
FACTORY, TAUGHT, TESTED = slice(516, None), slice(0, 200), slice(200, 516)


@pytest.fixture(
    scope="module",
    params=[
        DecisionTreeClassifier(max_depth=8, random_state=0),
        RandomForestClassifier(10, max_depth=8, random_state=0),
    ],
)
def model(request):
    learning = regrow.Learning(factory_data=(X[FACTORY], y[FACTORY]))
    return regrow.convert(request.param.fit(X[FACTORY], y[FACTORY]), learning=learning)


def taught(model, rows, labels):
    compiled = model.compile()
    compiled.add_samples(rows, labels)
    return compiled, compiled.retrain()


def accuracy(compiled, labels=y):
    return np.mean(compiled.predict(X[TESTED]) == labels[TESTED])


def test_teaching_helps_and_scikit_learn_reproduces_the_result(model):
    compiled, learned = taught(model, X[TAUGHT], y[TAUGHT])
    assert learned
    assert accuracy(compiled) > accuracy(model.compile()) + 0.02
    assert_agrees(
        compiled,
        compiled.to_sklearn(),
        np.vstack([X, with_nan(X.astype(np.float32)), np.random.default_rng(0).integers(17, size=(3000, 64))]),
    )


@pytest.mark.parametrize("label", [1, 3, 8])
def test_one_class_alone_does_not_make_it_forget_the_others(model, label):
    compiled, _ = taught(model, X[TAUGHT][y[TAUGHT] == label], y[TAUGHT][y[TAUGHT] == label])
    assert accuracy(compiled) >= accuracy(model.compile()) - 0.015


def test_a_plan_that_fits_an_uno_is_not_harmed_by_one_class_alone():
    tree = DecisionTreeClassifier(max_depth=8, random_state=0).fit(X[FACTORY], y[FACTORY])
    learning = regrow.Learning(64, (X[FACTORY], y[FACTORY]), max_depth=4, sample_type="uint8")
    model = regrow.convert(tree, learning=learning)
    for label in range(10):
        compiled, _ = taught(model, X[TAUGHT][y[TAUGHT] == label], y[TAUGHT][y[TAUGHT] == label])
        assert accuracy(compiled) >= accuracy(model.compile()) - 0.015, label


def test_a_fifth_of_the_labels_wrong_does_no_harm(model):
    compiled, _ = taught(
        model, X[TAUGHT], np.where(np.arange(200) % 5 == 0, (y[TAUGHT] + np.arange(200) % 9 + 1) % 10, y[TAUGHT])
    )
    assert accuracy(compiled) >= accuracy(model.compile())


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (X[:3], y[:3]),
        (np.tile(X[:2], (100, 1)), [5, 6] * 100),
        (X[TAUGHT], np.random.default_rng(0).integers(10, size=200)),
    ],
    ids=["few", "repeated", "random"],
)
def test_samples_that_cannot_help_leave_the_model_as_it_is(model, rows, labels):
    compiled, learned = taught(model, rows, labels)
    assert not learned
    assert_agrees(compiled, model.source.estimator, X)


def test_a_declined_retraining_keeps_the_learned_model_in_service(model):
    compiled, _ = taught(model, X[TAUGHT], y[TAUGHT])
    before = compiled.predict_proba(X)
    compiled.add_samples(X[600:1200], np.random.default_rng(0).integers(10, size=600))
    assert not compiled.retrain()
    np.testing.assert_array_equal(compiled.predict_proba(X), before)


def test_a_user_who_contradicts_the_factory_is_learned(model):
    habit = (y + 1) % 10
    compiled, learned = taught(model, X[TAUGHT], habit[TAUGHT])
    assert learned
    assert accuracy(compiled, habit) > 0.7


def test_a_user_far_outside_the_factorys_range_is_learned(model):
    compiled, learned = taught(model, X[TAUGHT] * 3 + 100, y[TAUGHT])
    assert learned
    assert np.mean(compiled.predict(X[TESTED] * 3 + 100) == y[TESTED]) > 0.6


def test_reset_goes_back_to_the_factory_with_no_samples(model):
    compiled, _ = taught(model, X[TAUGHT], y[TAUGHT])
    compiled.reset()
    assert compiled.state().samples == 0
    assert_agrees(compiled, model.source.estimator, X)


def test_each_compiled_model_has_its_own_state(model):
    other = model.compile()
    taught(model, X[TAUGHT], y[TAUGHT])
    assert other.state().samples == 0


def test_no_factory_row_is_shipped(model):
    shipped = model.graph.layers[-1].blend.rows
    assert len(shipped) > 200
    assert np.abs(shipped[:, None] - X[FACTORY][None]).sum(axis=2).min() > 1


@pytest.mark.parametrize("names", [np.arange(10) * 11, np.array([*"abcdefghi", "아홉"])])
def test_a_spare_label_takes_a_class_that_the_factory_never_saw(names):
    known = (np.arange(len(y)) >= 516) & (y != 9)
    forest = RandomForestClassifier(10, max_depth=8, random_state=0).fit(X[known], names[y[known]])
    model = regrow.convert(forest, learning=regrow.Learning(factory_data=(X[known], names[y[known]]), spare_labels=1))
    assert_agrees(model.compile(), forest, X)
    compiled, _ = taught(model, X[:70], names[y[:70]])
    assert compiled.classes_.tolist() == names.tolist()
    assert np.mean(compiled.predict(X[70:130][y[70:130] == 9]) == names[9]) > 0.6
    assert_agrees(compiled, compiled.to_sklearn(), X)
    with pytest.raises(regrow.RegrowError, match="0 spare labels left"):
        compiled.add_samples(X[:1], [names[0] * 2 if names.dtype.kind == "U" else 1])


def test_a_full_store_evicts_the_oldest_of_its_largest_class():
    rows = np.arange(40, dtype=np.float32)[:, None]
    tree = DecisionTreeClassifier(max_depth=2).fit(rows[:3], ["rare", "some", "usual"])
    compiled = regrow.convert(tree, learning=regrow.Learning(7, strategy="replace")).compile()
    compiled.add_samples(rows, ["rare"] + ["some"] * 5 + ["usual"] * 34)
    kept, labels = compiled.samples()
    assert kept.ravel().tolist() == [0, 3, 4, 5, 37, 38, 39]
    assert labels.tolist() == ["rare"] + ["some"] * 3 + ["usual"] * 3


def test_a_regressor_learns_its_users_offset_and_declines_noise():
    rows, values = values_data(2500)
    forest = RandomForestRegressor(10, max_depth=8, random_state=0).fit(rows[:1500], values[:1500])
    model = regrow.convert(forest, learning=regrow.Learning(factory_data=(rows[:1500], values[:1500])))
    compiled, learned = taught(model, rows[1500:1700], values[1500:1700] + 12)
    errors = [np.sqrt(np.mean((each.predict(rows[1700:]) - values[1700:] - 12) ** 2)) for each in (forest, compiled)]
    assert learned
    assert errors[1] < 0.55 * errors[0]
    assert_agrees(compiled, compiled.to_sklearn(), rows)
    assert not taught(model, rows[1500:1700], values[:200])[1]


def test_an_isolation_forest_adds_its_users_normal_to_the_factorys():
    rows = values_data(1000)[0]
    model = regrow.convert(
        IsolationForest(contamination=0.02, random_state=0).fit(rows), learning=regrow.Learning(factory_data=rows)
    )
    compiled, learned = taught(model, rows[:200] + 8, None)
    assert learned
    assert [np.mean(compiled.predict(rows[200:] + shift) == 1) > 0.8 for shift in (0, 8, -12)] == [True, True, False]


def test_a_pipeline_of_scalers_learns_in_raw_units():
    rows, labels = classes_data(900)
    rows = rows * 100 + 5000
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=2, random_state=0)).fit(
        rows[:300], labels[:300]
    )
    compiled, _ = taught(
        regrow.convert(pipeline, learning=regrow.Learning(factory_data=(rows[:300], labels[:300]))),
        rows[300:500],
        labels[300:500],
    )
    assert np.mean(compiled.predict(rows[500:]) == labels[500:]) > pipeline.score(rows[500:], labels[500:])
    assert_agrees(compiled, compiled.to_sklearn(), rows)


@pytest.mark.parametrize("max_ram", [60_000, 12_000, 3000])
def test_max_ram_is_kept_and_what_was_asked_for_stays(max_ram):
    rows, labels = classes_data(900)
    forest = RandomForestClassifier(10, max_depth=6, random_state=0).fit(rows, labels)
    model = regrow.convert(forest, learning=regrow.Learning(100, (rows, labels), max_ram=max_ram))
    assert max_ram / 4 < model.program.ram <= max_ram
    assert model.graph.learner.shape.capacity == 100
