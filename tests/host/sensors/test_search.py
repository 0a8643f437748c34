"""The search keeps to its limits, on this machine and on a Dask cluster."""

import json

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

import regrow
from regrow import RegrowError
from regrow.benchmark import bench
from regrow.boards import find_board
from regrow.firmware import build_firmware
from support import classes_data, need_simavr, tool
from wires import command

X, y = classes_data(240, noise=0.02)


@pytest.fixture
def train(tmp_path):
    pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv(tmp_path / "t.csv", index=False)

    def trained(*options):
        with parallel_config("sequential"):
            printed = command(
                "train", tmp_path / "t.csv", "--target", "kind", *options, "-o", tmp_path / "m.regrow", "--json"
            )
        return json.loads(printed), regrow.load(tmp_path / "m.regrow")

    return trained


def test_the_best_of_every_kind_that_fits_an_uno_is_chosen(train):
    tool("avr-gcc")
    result, model = train("--board", "uno", "--search", "--fixed")
    trials = result["trials"]
    assert {trial["name"].split()[0].rstrip(",") for trial in trials} >= {"tree", "forest", "boosting", "mlp"}
    (chosen,) = (trial for trial in trials if trial["verdict"] == "chosen")
    assert all(trial["verdict"] for trial in trials if trial["score"] > chosen["score"])
    assert result["accuracy"] > 0.8 > result["baseline"]
    assert result["flash"] < result["build"]["flash"] < len(build_firmware(find_board("uno"), model.graph).flash)


def test_each_limit_holds_in_a_real_build(train):
    result, model = train(
        "--model", "tree", "--board", "virtual-m0", "--max-instructions", 70, "--max-flash", "1k", "--max-ram", 200
    )
    report = bench(model, find_board("virtual-m0"), X)
    assert (report.instructions <= 70, report.flash <= 1024, report.ram + report.stack <= 200) == (True,) * 3
    assert not result["learns"]
    assert any("instructions" in trial["verdict"] for trial in result["trials"])


def test_on_avr_the_limit_counts_cycles(train):
    need_simavr()
    result, model = train("--model", "tree", "--max-depth", 3, "--board", "uno", "--max-instructions", "1k", "--fixed")
    assert result["build"]["instructions"] == pytest.approx(bench(model, find_board("uno"), X).worst_cycles, rel=0.3)


def test_where_nothing_fits_the_smallest_is_named(train):
    with pytest.raises(RegrowError, match=r"No model fits. The smallest, tree, depth 2, needs \d+ bytes of flash"):
        train("--model", "tree", "--max-flash", 10)
    with pytest.raises(RegrowError, match="such as"):
        train("--max-flash", "lots")


def test_a_dask_cluster_takes_the_trials_and_finds_the_same(train):
    distributed = pytest.importorskip("distributed")
    alone, _ = train("--model", "tree", "--search", "--fixed")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 1, "threads_per_worker": 2}
    with distributed.LocalCluster(**settings) as cluster:
        shared, _ = train("--model", "tree", "--cluster", cluster.scheduler_address, "--fixed")
        done = [
            key for key, _, state, *_ in cluster.scheduler.transition_log if state == "memory" and "_try" in str(key)
        ]
    assert shared == alone
    assert len(np.unique(done)) >= len(alone["trials"])


def test_trees_of_no_given_size_shrink_until_they_fit_the_board(train):
    tool("avr-gcc")
    _, model = train("--board", "uno")
    assert model.graph.learner
    assert len(build_firmware(find_board("uno"), model.graph).flash) <= 32_256
    with pytest.raises(RegrowError, match="Or add --search"):
        train("--board", "uno", "--trees", 10)
