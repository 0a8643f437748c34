"""A GRU reads a watch's raw accelerometer signal, and a forest on its last state retrains on an emulated board.

    python examples/gru_trees.py wisdm_raw_10people.csv

The table has the columns person, activity, ax, ay and az, at 20 Hz. It is from Gary M. Weiss's WISDM set
(UCI 507, CC BY 4.0). The script needs the extras `onnx` and `export`.
"""

import logging
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

import regrow

STEPS = 40  # two seconds
TAUGHT = 20  # windows per activity
EPOCHS = 12


class Reader(torch.nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.cell, self.head = torch.nn.GRU(3, 16, batch_first=True), torch.nn.Linear(16, classes)

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        return self.head(self.cell(signal / 8)[1][-1])


def windows(table: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """The windows, and each one's person, activity and place in its recording."""
    signals, facts = [], []
    for (person, activity), part in table.groupby(["person", "activity"]):
        count = len(part) // STEPS
        signals.append(part[["ax", "ay", "az"]].to_numpy(np.float32)[: count * STEPS].reshape(count, STEPS, 3))
        facts += [(person, activity, place) for place in range(count)]
    return np.concatenate(signals), pd.DataFrame(facts, columns=["person", "activity", "place"])


def train_reader(X: np.ndarray, y: np.ndarray, path: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    names, classes = np.unique(y, return_inverse=True)
    reader = Reader(len(names))
    optimiser = torch.optim.Adam(reader.parameters(), 0.01)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(X)).split(128):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(reader(torch.tensor(X[batch])), torch.tensor(classes[batch])).backward()
            optimiser.step()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(reader.eval(), (torch.tensor(X[:1]),), path, verbose=False)


def main(csv: str) -> None:
    X, facts = windows(pd.read_csv(csv))
    y, user = facts.activity.to_numpy(str), facts.person == facts.person.max()
    taught, tested = user & (facts.place < TAUGHT), user & (facts.place >= TAUGHT + 5)
    with tempfile.TemporaryDirectory() as folder:
        train_reader(X[~user], y[~user], path := Path(folder, "reader.onnx"))
        forest = RandomForestClassifier(10, max_depth=6, random_state=0)
        hybrid = make_pipeline(regrow.Hidden(path), forest).fit(X[~user], y[~user])
    model = regrow.convert(hybrid, learning=regrow.Learning(factory_data=(X[~user], y[~user])))
    print(model.summary())

    with regrow.simulate(model, "virtual-m4") as port, regrow.connect(port, model) as device:
        before = device.predict(X[tested])
        device.add_samples(X[taught], y[taught])
        device.retrain()
        after = device.predict(X[tested])
    print(f"The board agrees with ONNX Runtime and scikit-learn on {np.mean(before == hybrid.predict(X[tested])):.1%}")
    print(f"Accuracy on a new person, from the factory: {np.mean(before == y[tested]):.1%}")
    print(f"After retraining on {taught.sum()} of their windows: {np.mean(after == y[tested]):.1%}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
