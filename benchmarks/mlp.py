"""MLPs: inference and a training step of the 64-32-10 one on digits, and what int8 and teaching do to accuracy."""

import os
import warnings
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regrow
from regrow.emulation.probe import Probe

from .report import at_most, finish, print_table
from .running import linked, run
from .tables import real_table

ROWS = 40
STEPS = 40
# The best peer's recorded instructions on M4F and M0: emlearn in float32; CMSIS-NN and NNoM in int8.
PEERS = {"float32": (16_884, 437_031), "int8": (6_652, 14_859)}
AIFES = {"sgd": 257_534, "adam": 756_224}


def inference(mlp: MLPClassifier, X: np.ndarray, tested: np.ndarray) -> dict[tuple[str, str], tuple[float, float]]:
    found = {}
    for precision, input_type in (("float32", "float32"), ("int8", "int8"), ("int8", "uint8"), ("int8", "float32")):
        settings: dict[str, Any] = {"input_type": input_type, "calibration": X if precision == "int8" else None}
        model = regrow.convert(mlp, precision=precision, **settings)
        rows = tested[:ROWS].astype(input_type)
        m4, m0 = (run(model, core, rows, "predict") for core in ("cortex-m4", "cortex-m0"))
        if not (m4.outputs == m0.outputs).all() or (m4.outputs != model.compile().predict(rows)).any():
            raise SystemExit(f"The cores disagree in {precision}.")
        found[precision, input_type] = m4.instructions, m0.instructions
    return found


def step(mlp: MLPClassifier, X: np.ndarray, y: np.ndarray, optimiser: str) -> tuple[float, list[int]]:
    """Instructions of one step on every layer; then bytes for training, for the weights in service and for samples."""
    learning = regrow.Learning(
        STEPS, strategy="replace", layers="all", optimiser=optimiser, learning_rate=1e-3, epochs=1
    )
    model = regrow.convert(mlp, learning=learning)
    probe = Probe("cortex-m4", linked(model, "cortex-m4", "add_sample", "retrain_step"))
    for row, label in zip(X[:STEPS].astype(np.float32), y, strict=False):
        probe.cpu.mem_write(probe.space, row.tobytes())
        probe.call("model_add_sample", probe.space, int(label))
    # With no budget a call does one step, and two come before the first sample's.
    costs = [probe.measure("model_retrain_step", 0) for _ in range(2 + STEPS)][2:]
    learner = model.program.state.dtype["learner"]
    bank, work = learner["bank"].itemsize // 2, learner["work"].itemsize
    training = bank + work + max(cost.stack for cost in costs)
    return float(np.mean([cost.instructions for cost in costs])), [training, bank, learner.itemsize - 2 * bank - work]


def quantising(X: np.ndarray, y: np.ndarray, scaled: bool) -> tuple[float, float]:
    X, tested, y, truth = train_test_split(X, y, test_size=0.3, random_state=0)
    mlp = MLPClassifier((32,), max_iter=300 if len(X) < 5000 else 40, random_state=0)
    source = (make_pipeline(StandardScaler(), mlp) if scaled else mlp).fit(X, y)
    compiled = regrow.convert(source, precision="int8", calibration=X).compile()
    return 100 * source.score(tested, truth), 100 * float(np.mean(compiled.predict(tested) == truth))


def main() -> None:
    warnings.simplefilter("ignore")
    X, tested, y, _ = train_test_split(*load_digits(return_X_y=True), test_size=0.3, random_state=0)
    mlp = MLPClassifier((32,), max_iter=300, random_state=0).fit(X, y)
    counts = inference(mlp, X, tested)
    print_table(
        "Instructions per prediction, and in brackets the gain over the best peer",
        ["weights", "input", "M4F", "M0"],
        [
            [
                *kinds,
                *(f"{ours:,.0f} ({theirs / ours:.1f}x)" for ours, theirs in zip(pair, PEERS[kinds[0]], strict=True)),
            ]
            for kinds, pair in counts.items()
        ],
    )
    steps = {name: step(mlp, X, y, name) for name in ("sgd", "momentum", "adam")}
    print_table(
        "One training step of both layers on M4F",
        ["", "instructions", "AIfES", "bytes, with the stack", "weights in service", f"{STEPS} samples"],
        [
            [name, f"{count:,.0f}", f"{AIFES[name]:,}" if name in AIFES else "", *(f"{size:,}" for size in sizes)]
            for name, (count, sizes) in steps.items()
        ],
    )
    tables = {"digits": load_digits(return_X_y=True), "breast cancer": load_breast_cancer(return_X_y=True)}
    if os.environ.get("REGROW_DATA"):
        wisdm = real_table("wisdm_features")
        tables["WISDM"] = wisdm.drop(columns=["person", "window", "activity"]).to_numpy(), wisdm.activity.to_numpy(str)
    scores = {
        (name, scaled): quantising(rows, labels, scaled)
        for name, (rows, labels) in tables.items()
        for scaled in (False, True)
    }
    print_table(
        "Accuracy in percent on held-out rows",
        ["", "StandardScaler", "float32", "int8"],
        [
            [name, "yes" if scaled else "no", f"{before:.1f}", f"{after:.1f}"]
            for (name, scaled), (before, after) in scores.items()
        ],
    )
    print()
    at_most("float32 on M4F", counts["float32", "float32"][0], 6_000)
    at_most("int8 on M4", counts["int8", "int8"][0], 3_300)
    at_most("int8 on M0", counts["int8", "int8"][1], 7_400)
    at_most("an SGD step", steps["sgd"][0], 15_000)
    at_most("its bytes", steps["sgd"][1][0], 11_000)
    at_most("an Adam step", steps["adam"][0], 50_000)
    at_most("points lost by int8", max(before - after for before, after in scores.values()), 1)
    finish()


if __name__ == "__main__":
    main()
