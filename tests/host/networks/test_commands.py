"""Networks from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import classes_data, regrow_command, with_nan


def succeeding(*arguments, cwd):
    done = regrow_command(*arguments, "--json", cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("options", [("mlp", "--precision", "int8"), ("hybrid",)])
def test_a_table_with_text_and_gaps_trains_a_network_that_verifies_and_learns(options, tmp_path):
    X, y = classes_data(300, 4)
    table = pd.DataFrame(with_nan(X, 0.03), columns=list("abcd")).assign(room=np.array(["hall", "den"])[y % 2], kind=y)
    table.to_csv(tmp_path / "t.csv", index=False)
    trained = succeeding("train", "t.csv", "--target", "kind", "--model", *options, "-o", "m.regrow", cwd=tmp_path)
    assert trained["learns"]
    assert trained["accuracy"] > 0.8
    assert succeeding("verify", "m.regrow", "t.csv", "--board", "virtual-m0", cwd=tmp_path)["disagreements"] == 0


def test_a_file_converts_with_labels_and_calibration_and_is_timed_per_layer(tmp_path):
    pytest.importorskip("tflite")
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(20, 9, 9, 3)))
    options = ("--labels", "cat, dog, bird", "--precision", "int8", "--calibration", "rows.npy", "-o", "m.regrow")
    converted = succeeding("convert", Path(__file__).with_name("keras") / "image.tflite", *options, cwd=tmp_path)
    assert converted["labels"] == ["cat", "dog", "bird"]
    assert converted["quantisation"]["largest_error"] < 0.03
    report = succeeding("bench", "m.regrow", cwd=tmp_path)
    assert len(report["layers"]) > 15
    assert sum(layer["instructions"] for layer in report["layers"]) == pytest.approx(report["instructions"], rel=0.02)
