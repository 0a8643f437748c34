"""The governor around a loop, on a made-up tree and in made-up time."""

import csv
import itertools
import threading
import weakref
from collections import Counter

import numpy as np
import pytest

from regrow import RegrowError

for package in ("cv2", "psutil", "filelock"):
    pytest.importorskip(package)

from regrow.governor import Governor, Model  # noqa: E402
from regrow.governor.shelf import measure  # noqa: E402


@pytest.fixture
def ladder(clock, tree):
    """Models that take made-up time by the tree's clock, and whose copies in memory can be counted."""

    class Network:
        alive, factor, busy = weakref.WeakSet(), 1.0, 0.0

        def __init__(self, name, seconds):
            self.name, self.seconds = name, seconds
            self.alive.add(self)

        def __call__(self, frame):
            if threading.current_thread() is threading.main_thread():
                seconds = self.seconds * Network.factor * 1500000 / tree.caps()[0]
                clock.sleep(seconds)
                Network.busy += seconds
            return self.name, frame

    sizes = (("small", 60, 0.01, 100), ("=middle", 70, 0.04, 300), ("large", 75, 0.09, 900))
    Network.models = [Model(n, a, lambda n=n, s=s: Network(n, s), mb) for n, a, s, mb in sizes]
    return Network


def run(governor, frames):
    """Counts the results by model."""
    results = list(governor.run(range(frames)))
    assert [result.value for result in results] == [(result.model, at) for at, result in enumerate(results)]
    assert len(results) == frames
    return Counter(result.model for result in results)


def test_it_holds_the_rate_with_a_mix_logs_it_and_leaves_the_clocks_alone(ladder, tree, clock, tmp_path):
    before = tree.snapshot()
    with Governor(ladder.models, 15, 0, root=tree.root, log=tmp_path / "log.csv") as governor:
        start, counts = clock.now, run(governor, 150)
        assert clock.now - start == pytest.approx(10, abs=0.2)
        assert tree.snapshot() == before
    assert set(counts) == {"=middle", "large"}
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [float(row["fps"]) for row in rows] == pytest.approx([15] * 9, abs=0.7)
    assert (rows[0]["cpu_c"], rows[0]["gpu_c"], rows[0]["loaded_=middle"]) == ("45.0", "", "1")
    assert len(ladder.alive) == 0
    with pytest.raises(RegrowError, match="there already"):
        Governor(ladder.models, 15, 0, root=tree.root, log=tmp_path / "log.csv")


@pytest.mark.parametrize("policy", ["predictive", "paper"])
def test_models_really_leave_under_memory_pressure_and_come_back(ladder, tree, policy):
    left, sizes = 4000, {model.name: model.least_mb for model in ladder.models}

    def slot(status):
        tree.free(max(left - sum(sizes[each.name] for each in list(ladder.alive)), 0))

    with Governor(ladder.models, 8, 0, root=tree.root, policy=policy, on_slot=slot) as governor:
        assert set(run(governor, 16)) == {"large"}
        left = 250
        run(governor, 40)
        assert ({each.name for each in ladder.alive}, set(run(governor, 8))) == ({"small"}, {"small"})
        left = 4000
        run(governor, 400)
        assert set(run(governor, 8)) == {"large"}


@pytest.mark.parametrize("policy", ["predictive", "paper"])
@pytest.mark.parametrize("set_clocks", [True, False])
def test_a_board_that_would_reach_100_degrees_stays_under_80(ladder, tree, policy, set_clocks):
    rises, seen = np.zeros(2), []

    def slot(status):
        power, ladder.busy = ladder.busy * (tree.caps()[0] / 1500000) ** 2, 0.0
        rises[:] += (np.array([15, 40]) * power / status.readings.seconds - rises) * [0.25, 0.03]
        tree.zone(0, temp=int(1000 * (45 + rises.sum())))
        seen.append((45 + rises.sum(), tree.caps()[0], status.fps))

    with Governor(ladder.models, 10, 0, root=tree.root, policy=policy, set_clocks=set_clocks, on_slot=slot) as governor:
        ladder.busy = 0.0
        run(governor, 1200)
    degrees, caps, rates = np.array(seen).T
    assert 65 < degrees.max() < 80
    assert rates.mean() > 9.8
    assert (caps.min() < 1500000, tree.caps()[0]) == (set_clocks, 1500000)


def test_a_sudden_slowdown_is_met_within_the_slot(ladder, tree, clock):
    with Governor(ladder.models, 15, 0, root=tree.root) as governor:
        run(governor, 45)
        ladder.factor, start = 3, clock.now
        run(governor, 60)
        assert clock.now - start < 4.8


def test_a_model_that_no_longer_loads_costs_no_frame(ladder, tree):
    attempts, notes = itertools.count(), []
    large = Model("large", 75, lambda: 1 / 0 if next(attempts) else ladder("large", 0.09))
    with Governor([ladder.models[0], large], 5, 0, root=tree.root, note=notes.append) as governor:
        assert run(governor, 20) == {"small": 20}
    assert "Cannot load large again" in notes[0]


def test_a_model_s_memory_is_measured():
    def load():
        weights = np.ones(40 << 20, np.uint8)
        return lambda frame: weights[frame]

    assert measure(Model("ballast", 1, load), 0).megabytes == pytest.approx(40, abs=4)


@pytest.mark.parametrize(
    "options",
    [{"fps": 0}, {"fps": float("nan")}, {"policy": "pid"}, {"models": []}, {"limit": 80000}, {"server": "ftp://x"}],
    ids=str,
)
def test_wrong_settings_are_refused(tree, options):
    with pytest.raises(RegrowError):
        Governor(**{"models": [Model.from_callable("a", 1, abs)], "fps": 1, "sample": 0, "root": tree.root} | options)
