"""The command line, run as a user runs it."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import FunctionTransformer

import regrow
from regrow.source import read_estimator
from support import classes_data, regrow_command

X, y = classes_data(600, noise=0.02)
NAMES = np.array(["idle", "walk", "run"])
TABLE = pd.DataFrame(X, columns=[f"a{n}" for n in range(8)]).assign(who=np.arange(600) // 50, activity=NAMES[y])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("with space")
    TABLE[:400].to_csv(path / "factory.csv", index=False)
    TABLE[400:].iloc[:, ::-1].to_csv(path / "user.csv", index=False, sep=";", decimal=",")
    result(
        path, "train", "factory.csv", "--target", "Activity", "--ignore", "who", "--max-depth", "5", "-o", "m.regrow"
    )
    return path


def result(folder, *arguments):
    done = regrow_command(*arguments, "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_predict_prints_scikit_learns_label_for_each_row(folder):
    forest = RandomForestClassifier(10, max_depth=5, random_state=0).fit(X[:400], NAMES[y[:400]])
    assert (
        regrow_command("predict", "m.regrow", "user.csv", cwd=folder).stdout.splitlines()
        == forest.predict(X[400:]).tolist()
    )


@pytest.mark.parametrize("place", [(), ("--board", "virtual-m0")])
def test_verify_finds_no_disagreement(folder, place):
    verdict = result(folder, "verify", "m.regrow", "user.csv", *place)
    assert (verdict["rows"], verdict["disagreements"]) == (200, 0)


def test_verify_exits_with_1_on_a_disagreement(folder):
    model = regrow.load(folder / "m.regrow")
    model.source.estimator.estimators_.pop()
    regrow.Model(model.graph, type(model.source)(model.source.estimator)).save(folder / "wrong.regrow")
    done = regrow_command("verify", "wrong.regrow", "user.csv", cwd=folder)
    assert done.returncode == 1
    assert "the C gives" in done.stdout


def test_bench_counts_predicting_and_retraining(folder):
    TABLE[400:440].to_csv(folder / "few.csv", index=False)
    report = result(folder, "bench", "m.regrow", "few.csv", "--board", "virtual-rv32")
    assert 50 < report["instructions"] <= report["cycles"] < report["retrain"]["instructions"]
    assert report["ram"] == regrow.load(folder / "m.regrow").program.ram
    assert result(folder, "bench", "m.regrow")["layers"][0]["instructions"] > 50


def test_teach_pull_push_and_reset_share_one_emulated_board(folder):
    assert result(folder, "teach", "m.regrow", "user.csv") == {"taught": 200, "samples": 200, "retrained": True}
    assert result(folder, "pull", "m.regrow", "-o", "pulled.regrow", "--sklearn", "pulled.skops")["samples"] == 200
    learned = read_estimator(folder / "pulled.skops").predict(TABLE.iloc[400:, :8])
    assert result(folder, "predict", "pulled.regrow", "user.csv")["predictions"] == learned.tolist()
    assert np.mean(learned == NAMES[y[400:]]) > 0.9

    result(
        folder,
        "train",
        "user.csv",
        "--target",
        "activity",
        "--ignore",
        "who",
        "--model",
        "tree",
        "--max-depth",
        "2",
        "-o",
        "reordered.regrow",
    )
    assert "Teach the board" in regrow_command("push", "reordered.regrow", cwd=folder).stderr
    result(
        folder,
        "train",
        "factory.csv",
        "--target",
        "activity",
        "--ignore",
        "who",
        "--model",
        "tree",
        "--max-depth",
        "2",
        "-o",
        "new.regrow",
    )
    result(folder, "push", "new.regrow")
    result(folder, "pull", "m.regrow", "-o", "pulled.regrow")
    assert result(folder, "predict", "pulled.regrow", "user.csv") == result(folder, "predict", "new.regrow", "user.csv")
    result(folder, "reset", "m.regrow")
    assert result(folder, "pull", "m.regrow", "-o", "pulled.regrow") == {
        "model": "pulled.regrow",
        "samples": 0,
        "learned": False,
    }


@pytest.mark.parametrize(
    "options",
    [("--model", "boosting"), ("--model", "tree", "--board", "uno"), ("--strategy", "replace", "--layout", "branches")],
)
def test_values_and_text_features_train_and_verify(folder, options):
    result(folder, "train", "factory.csv", "--target", "a0", "--ignore", "who", *options, "-o", "value.regrow")
    assert result(folder, "verify", "value.regrow", "user.csv")["disagreements"] == 0


def test_convert_takes_skops_and_runs_a_pickle_only_when_told_to(folder):
    forest = RandomForestClassifier(2, max_depth=2).fit(X, y)
    skops.io.dump(forest, folder / "f.skops")
    (folder / "f.pkl").write_bytes(pickle.dumps(forest))
    skops.io.dump(FunctionTransformer(subprocess.getoutput), folder / "evil.skops")
    assert result(folder, "convert", "f.skops", "-o", "f.regrow")["labels"] == [0, 1, 2]
    assert result(folder, "convert", "f.pkl", "--run-file-code", "-o", "f.regrow")["labels"] == [0, 1, 2]
    assert "runs any code in it" in regrow_command("convert", "f.pkl", "-o", "f.regrow", cwd=folder).stderr
    assert "subprocess.getoutput" in regrow_command("convert", "evil.skops", "-o", "f.regrow", cwd=folder).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train factory.csv --target pose -o m.regrow", "No column is named 'pose'"),
        ("train factory.csv --target activity -o factory.csv", "would overwrite"),
        (
            "train factory.csv --target activity --capacity 9000 --sample-type float32 --board virtual-m0 -o m.regrow",
            "where virtual-m0 has",
        ),
        ("train factory.csv --target activity --input-type uint8 -o m.regrow", "uint8 cannot hold"),
        ("predict factory.csv user.csv", "not a Regrow model"),
        ("predict m.regrow nothing.csv", "Cannot read nothing.csv"),
        ("emit m.regrow -o out --board uno", "too big for the board"),
        ("verify m.regrow user.csv --board teensy", "choose one of"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(folder, arguments, cause):
    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before, done = files(), regrow_command(*arguments.split(), cwd=folder)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert files() == before


def test_the_demo_learns_and_remembers(tmp_path):
    outcome = result(tmp_path, "demo")
    assert outcome["accuracy_before"] < outcome["accuracy_after"] == outcome["accuracy_after_reboot"]
    assert outcome["disagreements"] == 0
    assert not list(tmp_path.iterdir())


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "regrow", "--help"], capture_output=True, text=True, check=True
    )
    assert "demo" in done.stdout
    assert not {"numpy", "sklearn", "pandas", "jinja2"} & set(done.stderr.split())
