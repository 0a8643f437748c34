"""Runs the C programs beside this file under the address and undefined-behaviour sanitizers."""

import functools

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import regrow
from regrow.protocol import Status
from support import ROOT, build_harness, run

TINY = {"capacity": 64, "max_depth": 4, "sample_type": "uint8"}
MODELS = {
    "uno": (DecisionTreeClassifier(max_depth=1), 8, "float32", TINY),
    "small": (
        DecisionTreeClassifier(max_depth=3),
        3,
        "float32",
        {"capacity": 16, "strategy": "replace", "spare_labels": 1},
    ),
    "wide": (DecisionTreeRegressor(max_depth=2), 20, "float32", {"capacity": 6, "strategy": "replace"}),
    "histogram": (
        DecisionTreeClassifier(max_depth=6, criterion="entropy"),
        5,
        "uint8",
        {"capacity": 150, "strategy": "replace"},
    ),
    "extra": (ExtraTreesClassifier(3, max_depth=5), 5, "int16", {"capacity": 40, "strategy": "replace"}),
    "bagged": (RandomForestClassifier(3, max_depth=5), 5, "float32", {"capacity": 40, "strategy": "replace"}),
    "blend": (RandomForestClassifier(4, max_depth=2), 6, "float32", {"capacity": 60, "trees": 3, "max_depth": 6}),
    "regression": (
        RandomForestRegressor(2, max_depth=1),
        6,
        "float32",
        {"capacity": 60, "trees": 2, "max_depth": 4, "sample_type": "int16"},
    ),
    "network": (MLPClassifier((4,), max_iter=3), 3, "float32", {"capacity": 30, "layers": "all", "optimiser": "adam"}),
    "head": (MLPClassifier((2,), max_iter=3), 3, "uint8", {"capacity": 16, "strategy": "replace", "spare_labels": 1}),
    "isolation": (IsolationForest(n_estimators=3, contamination=0.1), 4, "float32", {"capacity": 40, "max_depth": 5}),
}


@functools.cache
def model(name):
    """Fitted on rows like those of make_row in harness.h."""
    estimator, features, input_type, settings = MODELS[name]
    random, y = np.random.default_rng(0), np.arange(300) % 3
    X = (random.random((300, features)) * 30 + 25 * (np.arange(features) % 3 == y[:, None])).astype(input_type)
    learning = regrow.Learning(factory_data=(X, y), **settings)
    return regrow.convert(estimator.set_params(random_state=0).fit(X, y), input_type=input_type, learning=learning)


def harness(name, source, folder, **macros):
    return run(
        build_harness(model(name), source, folder, *(f"-D{key.upper()}={value}" for key, value in macros.items()))
    )


@pytest.mark.parametrize(
    ("name", "size", "block", "write", "tight"),
    [
        ("uno", 1024, 1, 1, 1),
        ("small", 1600, 1, 1, 0),
        ("small", 2048, 128, 4, 0),
        ("small", 4096, 1024, 8, 0),
        ("small", 3072, 64, 32, 0),
        ("wide", 2560, 64, 2, 0),
        ("head", 2048, 128, 4, 0),
    ],
)
def test_a_power_cut_at_any_byte_leaves_the_old_state_or_the_new(name, size, block, write, tight, tmp_path):
    assert int(harness(name, "power_cuts.c", tmp_path, size=size, block=block, write=write, tight=tight)) > 2000


@pytest.mark.parametrize(
    ("name", "size", "block"), [("uno", 1024, 1), ("small", 2048, 128), ("wide", 2560, 64), ("head", 2048, 128)]
)
def test_flipped_bits_are_detected_and_nonsense_is_survived(name, size, block, tmp_path):
    assert harness(name, "damage.c", tmp_path, size=size, block=block, write=1) == ""


@pytest.mark.parametrize(("size", "block"), [(8192, 1), (16384, 512)])
def test_saving_in_steps_spreads_the_wear(size, block, tmp_path):
    assert int(harness("small", "wear.c", tmp_path, size=size, block=block, write=1)) < 1000 / 10


@pytest.mark.parametrize(
    ("name", "block", "write"), [("uno", 1, 1), ("small", 256, 4), ("wide", 64, 16), ("histogram", 1, 1)]
)
def test_the_stated_storage_is_exactly_enough(name, block, write, tmp_path):
    size = model(name).graph.learner.shape.storage_bytes(block, write)
    statuses = [
        int(harness(name, "room.c", tmp_path, size=area, block=block, write=write)) for area in (size, size - block)
    ]
    assert statuses == [Status.OK, Status.FULL]


@pytest.mark.parametrize("name", [name for name in MODELS if name != "wide"])
def test_sliced_training_equals_unsliced_and_never_shows_a_half_built_model(name, tmp_path):
    assert int(harness(name, "steps.c", tmp_path, stated_ram=model(name).program.ram)) > 10


@pytest.mark.parametrize("name", ["uno", "small", "wide", "bagged", "isolation", "head"])
def test_the_link_survives_noise_and_hostile_requests(name, tmp_path):
    assert harness(name, "link_fuzz.c", tmp_path) == ""


def test_integer_arithmetic_rounds_as_ieee_does(tmp_path):
    folders = (f"-I{ROOT / 'firmware' / name}" for name in ("neural", "layers"))
    assert run(build_harness(model("small"), "arithmetic.c", tmp_path, *folders)) == ""
