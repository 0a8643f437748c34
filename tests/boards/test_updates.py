"""What a board stored, after a new firmware, a push or a reset."""

import contextlib

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow import Learning, RegrowError
from support import assert_agrees, classes_data, sklearn_edge_rows, values_data

X, classes = classes_data(700, noise=0.02)
y = np.array(["rest", "run", "walk"])[classes]


def model_of(rows, labels, seed=0, **settings):
    forest = RandomForestClassifier(4, max_depth=5, random_state=seed).fit(rows, labels)
    return regrow.convert(forest, learning=Learning(factory_data=(rows, labels), **{"capacity": 80, **settings}))


@pytest.fixture
def boot(tmp_path):
    @contextlib.contextmanager
    def booted(model):
        with regrow.simulate(model, flash=tmp_path / "flash") as port, regrow.connect(port, model) as device:
            yield device

    return booted


def teach(device, labels=y):
    device.add_samples(X[600:660], labels[600:660])
    assert device.retrain()


def test_samples_survive_a_new_factory_model_with_other_classes_and_sizes(boot):
    with boot(model_of(X[:300], y[:300], spare_labels=1)) as device:
        teach(device)
        device.add_samples(X[:2], ["climb", "climb"])
        before = device.samples()
    labels = np.where(np.arange(300) < 30, "climb", y[300:600])
    newer = model_of(X[300:600], labels, capacity=200, trees=3, max_depth=6)
    with boot(newer) as device:
        assert (device.state().loaded, device.state().learned) == ("stale", False)
        assert_agrees(device, newer.source.estimator, X[:50])
        np.testing.assert_equal(device.samples(), before)
        assert device.retrain()
    with boot(newer) as device:
        assert (device.state().loaded, device.state().learned) == ("ok", True)
        np.testing.assert_equal(device.samples(), before)


def test_narrow_samples_keep_their_values_on_a_new_grid(boot):
    with boot(model_of(X[:300], y[:300], sample_type="uint8")) as device:
        teach(device)
    newer = model_of(X[:600] * 2 + 1, y[:600], sample_type="uint8")
    for _ in range(2):
        with boot(newer) as device:
            np.testing.assert_allclose(device.samples()[0], X[600:660], atol=0.2)
            device.retrain()


def test_state_for_other_features_is_kept_unread_until_a_reset(boot):
    first, other = model_of(X[:300], y[:300]), model_of(X[:300, :5], y[:300])
    with boot(first) as device:
        teach(device)
    with boot(other) as device:
        assert (device.state().loaded, device.state().samples) == ("foreign", 0)
        with pytest.raises(RegrowError, match=r"other features.*reset"):
            device.add_samples(X[:9, :5], y[:9])
    with boot(first) as device:
        assert device.state().samples == 60
    with boot(other) as device:
        device.reset()
        device.add_samples(X[:9, :5], y[:9])
        assert device.state().samples == 9


def test_a_reset_leaves_no_trace_in_the_flash(boot, tmp_path):
    with boot(model_of(X[:300], y[:300])) as device:
        blank = (tmp_path / "flash").read_bytes()
        teach(device)
        assert (tmp_path / "flash").read_bytes() != blank
        device.reset()
    assert (tmp_path / "flash").read_bytes() == blank


def test_a_pushed_model_answers_as_its_source_and_outlasts_a_reboot(boot):
    flashed, pushed = model_of(X[:300], y[:300]), model_of(X[300:600], y[300:600], seed=1)
    with boot(flashed) as device:
        device.push(pushed)
    with boot(flashed) as device:
        assert_agrees(device, pushed.source.estimator, sklearn_edge_rows(pushed.source.estimator, X))


@pytest.mark.parametrize("kind", [RandomForestRegressor, IsolationForest])
def test_other_tasks_can_be_pushed(kind):
    rows, values = values_data()
    first, second = (kind(n_estimators=4, max_samples=30, random_state=seed).fit(rows, values) for seed in (0, 1))
    compiled = regrow.convert(first, learning=Learning(factory_data=(rows, values), max_depth=10)).compile()
    compiled.push(regrow.convert(second))
    assert_agrees(compiled, second, rows)


def test_a_model_of_another_shape_is_not_pushed():
    compiled = model_of(X[:300], y[:300], trees=2, max_depth=4).compile()
    for estimator, rows, cause in [
        (RandomForestClassifier(3, max_depth=2), X, "room for 2"),
        (DecisionTreeClassifier(max_depth=2), X[:, :4], "features"),
    ]:
        with pytest.raises(RegrowError, match=cause):
            compiled.push(regrow.convert(estimator.fit(rows, y)))
    assert not compiled.state().learned


def test_a_pulled_model_is_a_file_an_estimator_and_a_copy_for_another_board(boot, tmp_path):
    model = model_of(X[:300], y[:300], spare_labels=2)
    labels = np.where(y == "run", "sprint", y)
    with boot(model) as device:
        teach(device, labels)
        expected = device.predict(X)
        device.pull().save(tmp_path / "pulled.regrow")
    pulled = regrow.load(tmp_path / "pulled.regrow")
    assert "sprint" in expected
    np.testing.assert_equal(pulled.samples, (X[600:660], labels[600:660]))
    np.testing.assert_array_equal(pulled.source.estimator.predict(X), expected)
    np.testing.assert_array_equal(pulled.compile().predict(X), expected)
    other = model.compile()
    other.push(pulled)
    np.testing.assert_array_equal(other.predict(X), expected)


def test_a_board_with_another_model_is_refused():
    with regrow.simulate(model_of(X[:300], y[:300])) as port, pytest.raises(RegrowError, match="runs another model"):
        regrow.connect(port, model_of(X[:300], y[:300], seed=1))
