"""Logs become windows, and scores keep groups and overlapping windows apart."""

import json
import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import MLPClassifier

from regrow import RegrowError, load
from regrow.dataset import read_dataset
from regrow.splits import make_split
from regrow.table import TableFile
from regrow.windowing import in_windows
from signals import activity_log
from wires import command

LOG = activity_log()


def read(tmp_path, table, notes=None, target="activity", **roles):
    table.to_csv(tmp_path / "log.csv", index=False)
    return read_dataset(TableFile(tmp_path / "log.csv"), target, [], "auto", (notes or []).append, **roles)


def result(*arguments):
    return json.loads(command(*arguments, "--json"))


def test_no_window_spans_a_label_a_person_or_a_gap(tmp_path):
    table, notes = LOG.assign(millis=10 * (np.arange(len(LOG)) // 3), stamp=1.7e12 + 10 * np.arange(len(LOG))), []
    table.loc[50, "ay"] = np.nan
    data = in_windows(read(tmp_path, table, group="person"), 40, 20, None, notes.append)
    assert data.window.channels == ["ax", "ay", "az"]
    assert len(data.labels) == 11 * 19 + 1 + 16
    for start, window, label in zip(data.times.astype(int), data.windows, data.labels, strict=True):
        rows = table[start : start + 40]
        np.testing.assert_array_equal(window, rows[["ax", "ay", "az"]].to_numpy("f4").ravel())
        assert (set(rows.activity), rows.person.nunique()) == ({label}, 1)
    assert [word in " ".join(notes) for word in ("'millis'", "'stamp'", "1 samples lack")] == [True] * 3


def test_a_person_is_never_on_both_sides(tmp_path):
    split = make_split(read(tmp_path, LOG, group="person"))
    assert sorted(np.hstack([unseen for _, unseen in split.folds])) == list(range(len(LOG)))
    assert not any(set(LOG.person[seen]) & set(LOG.person[unseen]) for seen, unseen in split.folds)


@pytest.mark.parametrize("people", [1, 4])
def test_no_sample_is_on_both_sides_of_a_split_in_time(tmp_path, people):
    data = in_windows(read(tmp_path, activity_log(people).drop(columns="person")), 40, 3, None, print)
    ((seen, unseen),) = make_split(data).folds
    early, late = (set((data.times[rows, None] + np.arange(40)).ravel()) for rows in (seen, unseen))
    assert not early & late
    assert set(data.labels[unseen]) == set(LOG.activity)
    with pytest.raises(RegrowError, match="flatter"):
        make_split(data, "random")


@pytest.mark.parametrize("style", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_a_time_column_holds_out_the_latest_rows(tmp_path, style):
    hours = np.random.default_rng(0).permutation(500)
    dates = (pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h")).strftime(style)
    data = read(tmp_path, pd.DataFrame({"when": dates, "x": hours % 7, "activity": hours % 2}), time="when")
    assert sorted(hours[make_split(data).folds[0][1]]) == list(range(400, 500))


def test_what_only_tells_people_apart_scores_as_the_baseline_does(tmp_path):
    random = np.random.default_rng(0)
    person = np.arange(40).repeat(20)
    habit = (np.arange(40) % 4 == 0)[person].astype(int)
    table = pd.DataFrame({"gait": random.normal(size=40)[person], "person": person, "habit": habit})
    table.to_csv(tmp_path / "t.csv", index=False)
    train = ("train", tmp_path / "t.csv", "--target", "habit", "-o", tmp_path / "m.regrow")
    honest = result(*train, "--group", "person")
    assert result(*train, "--ignore", "person", "--fixed")["accuracy"] > 0.95
    assert honest["accuracy"] < 0.8
    assert honest["baseline"] == 0.75


def test_a_log_is_trained_on_predicted_verified_and_taught(tmp_path):
    log, model = tmp_path / "log.csv", tmp_path / "m.regrow"
    # Each person wears the sensor another way, so that their own samples help.
    table = LOG.assign(**{axis: LOG[axis] * (1 + LOG.person.str[1].astype(int)) ** 3 for axis in ("ax", "ay", "az")})
    table.to_csv(log, index=False)
    options = ("--target", "activity", "--group", "person", "--window", 32, "--hop", 16, "--trees", 3, "--max-depth", 2)
    trained = result("train", log, *options, "-o", model)
    assert (trained["windows"], trained["baseline"]) == (12 * 24, pytest.approx(1 / 3))
    assert trained["gain"]["after"] >= max(trained["gain"]["before"], 0.9)
    table[:1200].iloc[:, ::-1].to_csv(log, index=False)
    predicted = result("predict", model, log)
    assert predicted["lines"] == list(range(33, 1202, 16))
    windows = [table[line - 33 : line - 1][["ax", "ay", "az"]].to_numpy().ravel() for line in predicted["lines"]]
    assert predicted["predictions"] == load(model).source.estimator.predict(windows).tolist()
    assert result("verify", model, log, "--board", "virtual-m0")["disagreements"] == 0
    assert result("teach", model, log)["taught"] == 3 * 24
    # As the monitor records them: a window a row.
    names = [f"{axis}[{sample}]" for sample in range(32) for axis in ("ax", "ay", "az")]
    pd.DataFrame(windows, columns=names).assign(activity="run").iloc[:, ::-1].to_csv(log, index=False)
    assert result("predict", model, log)["predictions"] == predicted["predictions"]
    assert result("teach", model, log, "--no-retrain")["taught"] == len(windows)


def test_ctrl_c_while_a_network_is_fitted_writes_no_model(tmp_path, monkeypatch):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    monkeypatch.setattr(MLPClassifier, "_update_no_improvement_count", lambda *_: signal.default_int_handler(2, None))
    with pytest.raises(AssertionError):
        command("train", tmp_path / "log.csv", "--target", "activity", "--model", "mlp", "-o", tmp_path / "m.regrow")
    assert not (tmp_path / "m.regrow").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--group", "person", "--window", 500), "longest has 400"),
        (("--window", 40), "'person' holds text"),
        (("--hop", 4), "--window"),
        (("--ignore", "person", "--split", "group"), "--group"),
        (("--group", "activity"), "is the target"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, options, cause):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(RegrowError, match=cause):
        command("train", tmp_path / "log.csv", "--target", "activity", *options, "-o", tmp_path / "m.regrow")
