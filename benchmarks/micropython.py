"""Prediction in MicroPython: Regrow's native module beside m2cgen's Python, in the same interpreter."""

import json
import subprocess
import tempfile
from pathlib import Path

import m2cgen
import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import regrow
from regrow import toolchain
from regrow.emulation.micropython import install

from .report import at_least, finish, print_table

CASES = {
    "iris": (load_iris, 4),
    "wine": (load_wine, 5),
    "breast cancer": (load_breast_cancer, 6),
    "digits": (load_digits, 8),
}
# The quickest of several rounds, in microseconds a row, with the loop's own time included.
SCRIPT = """
import json, time
from array import array
import model, peer
rows = json.load(open("rows.json"))
def timed(call, rows):
    best = None
    for _ in range(15):
        start = time.ticks_us()
        for row in rows:
            call(row)
        took = time.ticks_diff(time.ticks_us(), start)
        best = min(best or took, took)
    return best / len(rows)
many = rows * (2000 // len(rows))
times = timed(peer.score, many), timed(model.predict, many), timed(model.predict, [array("f", row) for row in many])
print(json.dumps([times, [model.predict(row) for row in rows]]))
"""


def main() -> None:
    interpreter = toolchain.system_tool("micropython", "", "conda-forge has it")
    figures = {}
    for name, (load, depth) in CASES.items():
        X, y = load(return_X_y=True)
        X, X_test, y, _ = train_test_split(X.astype(np.float32), y, test_size=0.3, random_state=0)
        forest = RandomForestClassifier(10, max_depth=depth, random_state=0).fit(X, y)
        with tempfile.TemporaryDirectory() as folder:
            install(Path(folder), regrow.convert(forest).graph)
            Path(folder, "peer.py").write_text(m2cgen.export_to_python(forest))
            Path(folder, "rows.json").write_text(json.dumps(X_test.tolist()))
            command = [interpreter, "-X", "heapsize=16m", "-c", SCRIPT]
            times, labels = json.loads(subprocess.check_output(command, cwd=folder))
        assert labels == forest.predict(X_test).tolist()
        figures[f"{name}, {X.shape[1]} features, depth {depth}"] = times
    print_table(
        "Microseconds a prediction, with 10 trees",
        ("", "m2cgen", "Regrow, from a list", "Regrow, from an array"),
        (
            (name, f"{peer:.1f}", *(f"{time:.2f} ({peer / time:.0f}x)" for time in ours))
            for name, (peer, *ours) in figures.items()
        ),
    )
    at_least("times quicker than m2cgen, from a list", min(peer / ours for peer, ours, _ in figures.values()), 20)
    finish()


if __name__ == "__main__":
    main()
