"""Training a network on the device, against PyTorch and against users who teach badly."""

import functools

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regrow
from regrow import Learning, RegrowError
from support import assert_agrees, classes_data, values_data
from torch_export import Calling, export, last_step, nn, normal_rows, torch

X, y = classes_data(900, noise=0)
SHIFTED = X + np.float32([2, -2, 2, -2, 2, -2, 2, -2])
OPTIMISERS = {
    "sgd": lambda parameters, rate: torch.optim.SGD(parameters, rate),
    "momentum": lambda parameters, rate: torch.optim.SGD(parameters, rate, momentum=0.9),
    "adam": torch.optim.Adam,
}


def dense(outputs=3):
    return nn.Sequential(
        nn.Linear(5, 19),
        nn.ReLU(),
        nn.Linear(19, 8),
        nn.Tanh(),
        nn.Linear(8, 6),
        nn.LeakyReLU(0.1),
        nn.Linear(6, outputs),
    )


def torch_weights(module):
    """As `weights()` has them. PyTorch's GRU has its reset gate first."""
    found = []
    for part in module.modules():
        values = {name: value.detach().numpy().T.copy() for name, value in part.named_parameters(recurse=False)}
        if isinstance(part, nn.Linear):
            found.append({"weights": values["weight"], "bias": values["bias"]})
        elif values:
            order = np.arange(len(values["bias_ih_l0"]))
            order = order.reshape(3, -1)[[1, 0, 2]].ravel() if isinstance(part, nn.GRU) else order
            names = {
                "input_weights": "weight_ih",
                "state_weights": "weight_hh",
                "input_bias": "bias_ih",
                "state_bias": "bias_hh",
            }
            found.append({ours: values[f"{theirs}_l0"][..., order] for ours, theirs in names.items()})
    return found


def trained_by_both(module, shape, folder, steps, optimiser, rate, forward=None, trained=None, **settings):
    """The device's weights and PyTorch's, after the same steps."""
    rows = normal_rows(shape, steps)
    outputs = module(torch.tensor(rows[:1])).shape[1]
    means = rows.reshape(steps, -1, shape[-1]).mean(axis=1)
    labels = means[:, :3].argmax(axis=1) if outputs > 1 else means[:, 0]
    settings = {
        "layers": "all",
        "optimiser": optimiser,
        "learning_rate": rate,
        "epochs": 1,
        "shuffle": False,
    } | settings
    compiled = regrow.convert(
        export(module, shape, folder), learning=Learning(100, strategy="replace", **settings)
    ).compile()
    compiled.add_samples(rows, labels)
    assert compiled.retrain()
    stepper = OPTIMISERS[optimiser]((trained or module).parameters(), rate)
    for row, label in zip(torch.tensor(rows), torch.tensor(labels), strict=True):
        stepper.zero_grad()
        scores = (forward or module)(row[None])[0]
        (nn.functional.cross_entropy(scores, label) if outputs > 1 else (scores[0] - label) ** 2 / 2).backward()
        stepper.step()
    return compiled.weights(), torch_weights(module)


def assert_same_weights(ours, theirs, atol):
    for mine, other in zip(ours, theirs, strict=True):
        for name in other:
            np.testing.assert_allclose(mine[name], other[name], atol=atol, err_msg=name)


KINDS = {
    "dense": lambda: (dense(), (5,)),
    "value": lambda: (dense(1), (5,)),
    "rnn": lambda: (last_step(nn.RNN(3, 9, batch_first=True), 3), (6, 3)),
    "gru": lambda: (last_step(nn.GRU(3, 7, batch_first=True), 3), (6, 3)),
}


@pytest.mark.parametrize("kind", ["dense", "rnn", "gru"])
def test_gradients_are_pytorchs(kind, tmp_path):
    """One step at a rate of 1 takes just the gradient from each weight."""
    torch.manual_seed(0)
    assert_same_weights(*trained_by_both(*KINDS[kind](), tmp_path, 1, "sgd", 1.0), atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "optimiser"),
    [
        ("dense", "sgd"),
        ("dense", "momentum"),
        ("dense", "adam"),
        ("value", "sgd"),
        ("rnn", "momentum"),
        ("gru", "sgd"),
        ("gru", "adam"),
    ],
)
def test_weights_after_a_hundred_steps_are_pytorchs(kind, optimiser, tmp_path):
    torch.manual_seed(0)
    module, shape = KINDS[kind]()
    start = torch_weights(module)
    ours, theirs = trained_by_both(module, shape, tmp_path, 100, optimiser, 0.05 if optimiser == "sgd" else 0.005)
    assert_same_weights(ours, theirs, atol=2e-5)
    assert all(np.abs(new[name] - old[name]).max() > 1e-3 for new, old in zip(ours, start, strict=True) for name in old)


def test_only_the_chosen_layers_move(tmp_path):
    torch.manual_seed(0)
    module = dense()
    chosen = nn.ModuleList([module[2], module[6]])
    assert_same_weights(
        *trained_by_both(module, (5,), tmp_path, 50, "sgd", 0.05, trained=chosen, layers=[1, -1]), atol=1e-5
    )


def test_the_gradient_goes_back_only_through_the_last_steps(tmp_path):
    torch.manual_seed(0)
    module, shape = KINDS["gru"]()
    cell, head = module.parts

    def truncated(x):
        return head(cell(x[:, 4:], cell(x[:, :4])[1].detach())[0][:, -1])

    assert_same_weights(*trained_by_both(module, shape, tmp_path, 50, "sgd", 0.1, truncated, truncate=2), atol=1e-5)


@functools.cache
def factory(classes=3):
    mlp = MLPClassifier((16,), max_iter=60, learning_rate_init=0.01, random_state=0)
    return make_pipeline(StandardScaler(), mlp).fit(X, y % classes)


@functools.cache
def model(classes=3, precision="float32", **settings):
    learning = Learning(factory_data=(X, y % classes), **settings)
    return regrow.convert(
        factory(classes), precision=precision, calibration=X if precision == "int8" else None, learning=learning
    )


def taught(rows, labels, **settings):
    compiled = model(**settings).compile()
    compiled.add_samples(rows, labels)
    return compiled, compiled.retrain()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"classes": 2},
        {"precision": "int8"},
        {"sample_type": "uint8"},
        {"layers": "all"},
        {"layers": "all", "optimiser": "adam"},
        {"optimiser": "momentum"},
    ],
    ids=str,
)
def test_a_user_who_differs_is_learned_and_a_reset_forgets_them(settings):
    labels = y % settings.get("classes", 3)
    before = model(**settings).compile().predict(SHIFTED[200:])
    compiled, accepted = taught(SHIFTED[:200], labels[:200], **settings)
    assert accepted
    assert np.mean(compiled.predict(SHIFTED[200:]) == labels[200:]) > np.mean(before == labels[200:]) + 0.05
    np.testing.assert_allclose(compiled.pull().compile().predict_proba(X), compiled.predict_proba(X), atol=1e-5)
    compiled.reset()
    np.testing.assert_array_equal(compiled.predict(SHIFTED[200:]), before)


def test_what_was_learned_comes_back_as_an_mlp_and_can_be_pushed():
    compiled, _ = taught(SHIFTED[:200], y[:200], layers="all")
    assert_agrees(compiled, compiled.to_sklearn(), X)
    np.testing.assert_array_equal(compiled.samples()[0], SHIFTED[:200])
    other = model(layers="all").compile()
    other.push(compiled.pull())
    np.testing.assert_array_equal(other.predict_proba(X), compiled.predict_proba(X))
    with pytest.raises(RegrowError, match="Flash it"):
        other.push(model())


def test_noise_is_declined_and_one_class_alone_does_no_harm():
    assert not taught(X[:200], np.random.default_rng(0).integers(3, size=200))[1]
    assert not taught(X[:3], y[:3])[1]
    compiled, _ = taught(X[y == 0][:100], y[y == 0][:100])
    assert np.mean(compiled.predict(X) == y) > factory().score(X, y) - 0.015


@pytest.mark.parametrize("classes", [2, 3])
def test_a_spare_label_learns_a_new_class(classes):
    new = (X[:, :1] * 0 + np.float32([6, 6, -6, -6, 6, 6, -6, -6]) + X / 4)[:120]
    compiled = model(classes, spare_labels=2).compile()
    assert_agrees(compiled, factory(classes), X)
    compiled.add_samples(new[:60], [77] * 60)
    assert compiled.retrain()
    assert np.mean(compiled.predict(new[60:]) == 77) > 0.95
    assert np.mean(compiled.predict(X) == y % classes) > 0.9
    assert_agrees(compiled, compiled.to_sklearn(), X)


def test_a_regressor_learns_a_users_offset_whatever_the_units():
    Z, z = values_data(600)
    estimator = MLPRegressor(hidden_layer_sizes=(16,), max_iter=150, learning_rate_init=0.02, random_state=0).fit(Z, z)
    estimator.coefs_[0] *= 300
    estimator.intercepts_[0] *= 300
    estimator.coefs_[1] /= 300
    compiled = regrow.convert(estimator, learning=Learning(factory_data=(Z, z))).compile()
    compiled.add_samples(Z[:200], z[:200] + 12)
    assert compiled.retrain()
    assert abs(np.mean(compiled.predict(Z[200:]) - z[200:]) - 12) < 3


def test_no_seed_diverges_and_a_run_that_does_keeps_the_model_in_service():
    compiled = model(layers="all").compile()
    for seed in range(100):
        rows = np.random.default_rng(seed).choice(len(X), 40)
        compiled.reset()
        compiled.add_samples(SHIFTED[rows] * 10.0 ** (seed % 3), y[rows])
        compiled.retrain()
        assert np.mean(compiled.predict(X) == y) > 0.6
    wild, accepted = taught(X[:100] * 1e3, y[:100], layers="all", strategy="replace", learning_rate=1e6)
    assert not accepted
    assert_agrees(wild, factory(), X)


def test_a_float_head_learns_on_a_frozen_int8_body_from_a_file(tmp_path):
    torch.manual_seed(0)
    body = Calling(lambda x, a, b: b(a(x).relu().mean(2)), nn.Conv1d(2, 12, 3), nn.Linear(12, 2))
    rows, labels = normal_rows((2, 20), 300), np.arange(300) % 2
    rows[:, 0] += 2 * labels[:, None] - 1
    learning = Learning(strategy="replace")
    built = regrow.convert(export(body, (2, 20), tmp_path), precision="int8", calibration=rows, learning=learning)
    compiled = built.compile()
    compiled.add_samples(rows[:100], 1 - labels[:100])
    assert compiled.retrain()
    assert np.mean(compiled.predict(rows[100:]) == 1 - labels[100:]) > 0.95
    assert compiled.samples()[0].dtype == np.int8
