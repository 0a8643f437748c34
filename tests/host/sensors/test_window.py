"""The sensor-window layer: its features against NumPy's, and its stream against whole windows."""

import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import regrow
from regrow import Learning, RegrowError
from regrow.protocol import Command
from regrow.verification import verify_log
from regrow.window import Window
from signals import activity_log, numpy_features
from support import SANITIZE, STRICT, need_simavr, run, tool
from wires import Wire, noisy

LOG = activity_log(2)
WINDOW = Window(20, 7, ["ax", "ay", "az"])
X, y = WINDOW.cut(LOG, LOG.activity)
SAMPLES = LOG[["ax", "ay", "az"]].to_numpy()[300:900]
FOREST = make_pipeline(WINDOW, RandomForestClassifier(3, max_depth=3, random_state=0)).fit(X, y)
SIGNALS = {
    "noise": lambda x: x,
    "offset": lambda x: x + np.array([1e4, -1e6, 3e5]),
    "tiny": lambda x: x * 1e-12,
    "huge": lambda x: x * 1e15,
    "spikes": lambda x: x + 1e5 * (x > 2.3),
    "whole": lambda x: (3 * x).round(),
    "tone": lambda x: 0.01 * x + np.sin(np.arange(x.shape[1]))[:, None],
    "silence": lambda x: 0 * x,
}


def signals(length, count=30):
    noise = np.random.default_rng(length).normal(size=(count, length, 3))
    return np.vstack([shape(noise) for shape in SIGNALS.values()]).astype(np.float32)


@pytest.mark.parametrize(("length", "bands"), [(7, 1), (40, 8), (128, 24), (1000, 5)])
def test_the_features_match_numpy(length, bands):
    windows = signals(length)
    expected, sizes = numpy_features(windows, bands)
    assert (np.abs(Window(length, bands=bands).transform(windows) - expected) <= 1e-4 * sizes).all()


def test_vectors_are_found_by_their_names():
    names = Window(8, channels=["aX", "aY", "aZ", "lux", "x_gyro", "y_gyro", "z_gyro"]).get_feature_names_out()
    assert [name for name in names if name.endswith("| rms")] == ["|aX,aY,aZ| rms", "|x_gyro,y_gyro,z_gyro| rms"]


def test_pushed_samples_give_each_windows_prediction():
    compiled = regrow.convert(FOREST).compile()
    compiled.feed(SAMPLES[:33])
    got = np.hstack([compiled.feed(SAMPLES[:5], restart=True), compiled.feed(SAMPLES[5:])])
    assert got.tolist() == FOREST.predict([SAMPLES[at : at + 20].ravel() for at in range(0, 581, 7)]).tolist()


@pytest.mark.parametrize("board", ["virtual-m0", "virtual-m4", "virtual-rv32", "mega2560", "microbit"])
def test_every_core_computes_the_same_bits(board):
    need_simavr() if board == "mega2560" else tool("qemu-system-arm") if board == "microbit" else None
    model = regrow.convert(make_pipeline(WINDOW, StandardScaler(), RandomForestClassifier(60, max_depth=2)).fit(X, y))
    windows = signals(20, 1)
    with regrow.simulate(model, board) as port, regrow.connect(port, model) as device:
        np.testing.assert_array_equal(device.layer_outputs(windows)[0], model.compile().layer_outputs(windows)[0])
        assert device.feed(SAMPLES[80:140]).tolist() == model.compile().feed(SAMPLES[80:140]).tolist()


def test_integer_inputs_give_the_features_of_the_same_floats():
    windows = (
        np.random.default_rng(0).integers(-32768, 32768, (50, 60)) // np.geomspace(1, 3e4, 50).astype(int)[:, None]
    )
    model = regrow.convert(FOREST, input_type="int16", learning=Learning(strategy="replace"))
    np.testing.assert_array_equal(model.compile().layer_outputs(windows)[0], WINDOW.transform(windows))


def test_what_a_fixed_model_does_not_use_is_not_computed(tmp_path):
    level = X.reshape(len(X), -1, 3)[:, :, 0].max(axis=1)
    pipeline = make_pipeline(WINDOW, DecisionTreeRegressor(max_depth=1)).fit(X, level > np.median(level))
    model = regrow.convert(pipeline)
    features = model.compile().layer_outputs(X)[0]
    assert WINDOW.get_feature_names_out()[features.any(axis=0)].tolist() == ["ax max"]
    assert model.program.steps[0].lowered.flash == 0
    np.testing.assert_array_equal(model.compile().predict(X), pipeline.predict(X))


@pytest.mark.parametrize(
    "steps",
    [
        [RandomForestClassifier(3, max_depth=3, random_state=0)],
        [StandardScaler(), MLPClassifier(8, tol=0.02, random_state=0)],
    ],
    ids=["forest", "mlp"],
)
def test_it_learns_from_raw_windows_and_survives_its_file(steps, tmp_path):
    model = regrow.convert(
        make_pipeline(WINDOW, *steps).fit(X, y), learning=Learning(factory_data=(X, y), spare_labels=1)
    )
    model.save(tmp_path / "m.regrow")
    compiled = regrow.load(tmp_path / "m.regrow").compile()
    shaken = np.random.default_rng(0).normal(0, 6, (900, 3))
    compiled.add_samples(WINDOW.cut(shaken[:600]), ["shake"] * 83)
    assert compiled.retrain()
    assert np.mean(compiled.feed(shaken[600:]) == "shake") > 0.75
    assert verify_log(compiled.pull(), compiled, SAMPLES.astype("f4"), np.zeros(600, bool)).disagreements == 0


def test_a_file_of_the_first_format_still_opens():
    model = regrow.load(Path(__file__).with_name("window-v1.regrow"))
    assert model.compile().feed(LOG[:1200])[[0, 100, -1]].tolist() == ["rest", "walk", "run"]
    assert (model.record.score.confusion.shape, model.record.trials[0].verdict) == ((3, 3), "chosen")


def test_the_c_calls_push_teach_and_refuse_under_sanitizers(tmp_path):
    pipeline = make_pipeline(WINDOW, DecisionTreeClassifier(max_depth=2)).fit(X, y)
    regrow.convert(pipeline, learning=Learning(strategy="replace")).emit(tmp_path, "m")
    (tmp_path / "main.c").write_text("""
        #include <math.h>
        #include <stdio.h>
        #include <string.h>
        #include "m.h"
        int main(void) {
            float x[M_STEP_FEATURES] = {0, NAN, 0}, window[M_FEATURES];
            uint32_t bits = 1;
            printf("%d %d", m_push(x), m_add_sample(NULL, M_LABEL_RUN));
            for (int i = 1; i <= 35; i++) {
                x[M_CHANNEL_AY] = (float)i;
                if (m_push(x) == RG_OK) printf(" %d:%d", i, m_add_sample(NULL, m_predict(NULL)));
            }
            for (uint32_t round = 0; round < 3000; round++) { /* any bits, then ever more alike ones */
                const uint32_t common = bits, varied = UINT32_MAX >> round % 32;
                for (int i = 0; i < M_FEATURES; i++) {
                    const uint32_t value = (common & ~varied) | ((bits = bits * 1664525 + 1013904223) & varied);
                    memcpy(&window[i], &value, 4);
                }
                m_predict(window);
            }
            return 0;
        }""")
    run(tool("gcc"), "-std=c99", *STRICT, *SANITIZE, "-DRG_PORTABLE", "main.c", "m.c", "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main") == "7 1 20:0 27:0 34:0"


@pytest.mark.parametrize("fault", ["bytes", "frames"])
def test_on_a_bad_line_no_sample_is_lost_or_counted_twice(fault):
    ramp = np.arange(240.0)[:, None].repeat(3, axis=1)
    windows = WINDOW.cut(ramp)
    model = regrow.convert(make_pipeline(WINDOW, DecisionTreeRegressor()).fit(windows, windows[:, -1]))
    dice = random.Random(0)
    spoil = noisy(0.01) if fault == "bytes" else lambda data: dice.choice([b"", data * 2, *[data] * 5])
    with Wire(model, spoil=spoil) as wire, regrow.connect(wire.port) as device:
        assert device.feed(ramp).tolist() == list(range(19, 240, 7))


def test_a_restart_during_a_stream_is_reported():
    with Wire(regrow.convert(FOREST)) as wire, regrow.connect(wire.port) as device:
        wire.reset_at(Command.FEED, after=3)
        with pytest.raises(RegrowError, match="feed them again"):
            device.feed(SAMPLES)


@pytest.mark.parametrize(
    ("window", "cause"),
    [
        (Window(1), "length is 1"),
        (Window(20, 0), "hop is 0"),
        (Window(8, bands=5), "5 bands"),
        (Window(8, statistics=["median"]), "median"),
        (Window(8, magnitudes=[("1", "2")]), "three channels"),
    ],
)
def test_a_window_that_cannot_be_is_refused(window, cause):
    with pytest.raises(RegrowError, match=cause):
        window.fit()
