"""Data, edge rows and compilers for the tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification

ROOT = Path(__file__).parent.parent
LAYOUTS = ("padded", "branches", "compact")
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
SANITIZE = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
NANS = np.array([0x7FC00000, 0xFFC00000, 0x7F800001, 0xFF800001, 0xFFFFFFFF], np.uint32).view(np.float32)


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def need_simavr():
    tool("avr-gcc")
    probe = subprocess.run(
        [tool("cc"), "-E", "-include", "simavr/sim_avr.h", "-x", "c", os.devnull], capture_output=True
    )
    if probe.returncode:
        pytest.skip("needs libsimavr-dev")


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def build_harness(model, source, folder, *flags):
    """Builds one of the C programs in tests/firmware around the model, with the device's own arithmetic."""
    model.emit(folder, link=True)
    program = Path(folder, "harness")
    source = ROOT / "tests" / "firmware" / source
    run(
        tool("gcc"),
        "-std=c99",
        *STRICT,
        *SANITIZE,
        "-DRG_PORTABLE",
        *flags,
        f"-I{folder}",
        source,
        "-o",
        program,
        "-lm",
    )
    return program


def regrow_command(*arguments, cwd=None):
    return subprocess.run(
        [sys.executable, "-m", "regrow", *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=600
    )


def notes(stderr):
    """A command's lines, without the signs of life that a slow machine adds."""
    return [line for line in stderr.splitlines() if not line.startswith("Still working")]


def classes_data(rows=400, features=8, classes=3, seed=0, noise=0.05):
    X, y = make_classification(
        rows,
        features,
        n_informative=min(features, 6),
        n_redundant=0,
        n_classes=classes,
        n_clusters_per_class=1,
        flip_y=noise,
        random_state=seed,
    )
    return X.astype(np.float32), y


def values_data(rows=400, features=6, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features)).astype(np.float32)
    return X, 40 + 10 * X[:, 0] + 5 * np.sin(3 * X[:, 1]) + 3 * X[:, 2] * X[:, 3] + random.normal(size=rows)


def with_nan(X, share=0.15, seed=0):
    random = np.random.default_rng(seed)
    return np.where(random.random(X.shape) < share, random.choice(NANS, X.shape), X)


def edge_rows(X, features, thresholds, seed=0):
    """Rows on and one ulp beside each threshold, and rows of both zeros. Other values come from X."""
    random = np.random.default_rng(seed)
    finite = np.abs(thresholds) < 1e38
    features, on = np.asarray(features, int)[finite], np.asarray(thresholds)[finite].astype(np.float32)
    blocks = [X, np.where(random.random(X.shape) < 0.5, X, random.choice(np.float32([0.0, -0.0]), X.shape))]
    for values in (on, np.nextafter(on, np.float32(np.inf)), np.nextafter(on, np.float32(-np.inf))):
        for _ in range(4):
            block = X[random.integers(len(X), size=len(on))]
            block[np.arange(len(on)), features] = values
            blocks.append(block)
    return np.vstack(blocks)


def sklearn_edge_rows(estimator, X):
    """As `edge_rows`, each built on a row that reaches its node."""
    blocks = []
    for member in getattr(estimator, "estimators_", [estimator]):
        tree, paths = member.tree_, member.decision_path(X).tocsc()
        for node in np.flatnonzero((tree.feature >= 0) & np.isfinite(tree.threshold)):
            block = np.repeat(X[paths[:, node].indices[:1]], 3, axis=0)
            on = np.float32(tree.threshold[node])
            block[:, tree.feature[node]] = np.array(
                [on, np.nextafter(on, np.float32(np.inf)), np.nextafter(on, np.float32(-np.inf))]
            )[: len(block)]
            blocks.append(block)
    return np.vstack([edge_rows(X, [], np.array([])), *blocks])


def model_edge_rows(model, X):
    trees = model.graph.layers[-1].trees
    return edge_rows(X, trees.feature[~trees.is_leaf], trees.threshold[~trees.is_leaf])


def assert_agrees(session, estimator, rows):
    expected = estimator.predict(rows)
    if hasattr(estimator, "classes_"):
        np.testing.assert_array_equal(session.predict(rows), expected)
        np.testing.assert_allclose(session.predict_proba(rows), estimator.predict_proba(rows), rtol=0, atol=1e-4)
    elif hasattr(estimator, "score_samples"):
        np.testing.assert_array_equal(session.predict(rows), expected)
        np.testing.assert_allclose(session.score_samples(rows), estimator.score_samples(rows), rtol=0, atol=1e-4)
    else:
        np.testing.assert_allclose(session.predict(rows), expected, rtol=0, atol=1e-5 * np.ptp(expected))


def assert_same_tree(ours, theirs, atol=0.0):
    """Node for node. A random threshold comes back rounded down to float32, which `atol` allows for."""
    for name in ("children_left", "children_right", "feature", "n_node_samples"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    splits = theirs.feature >= 0
    np.testing.assert_array_equal(ours.missing_go_to_left[splits], theirs.missing_go_to_left[splits])
    np.testing.assert_allclose(ours.threshold, theirs.threshold, rtol=2e-7 if atol else 0, atol=atol)
    np.testing.assert_allclose(ours.value, theirs.value, rtol=1e-6, atol=1e-12)
