"""The whole story on scikit-learn's digits: train, emit, verify, boot, teach, retrain, lose power, boot again."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from .benchmark import bench
from .boards import Board
from .conversion import convert
from .device import connect
from .emulation import simulate
from .firmware import build_firmware
from .learning import Learning
from .verification import verify

# The rows at which one person's sheet of handwriting ends and the next begins.
SHEETS = (0, 130, 256, 386, 516, 646, 776, 905, 1029, 1157, 1287, 1415, 1543, 1667, 1797)
TYPICAL_SHEET = 12  # its gain is the median of the 14
TAUGHT = 70


@dataclass(frozen=True)
class Outcome:
    board: str
    sheet: int
    taught: int
    tested: int
    accuracy_before: float
    accuracy_after: float
    accuracy_after_reboot: float
    disagreements: int  # with scikit-learn, before and after learning, on the host and on the board
    rows_compared: int
    flash: int  # of the whole firmware
    ram: int
    instructions_before: float | None  # per prediction
    instructions_after: float | None
    retrain_instructions: int | None


def run_demo(board: Board, sheet: int, note: Callable[[str], None]) -> Outcome:
    X, y = load_digits(return_X_y=True)
    X = X.astype(np.uint8)
    start, end = SHEETS[sheet : sheet + 2]
    factory, taught, tested = (np.r_[:start, end : len(y)], slice(start, start + TAUGHT), slice(start + TAUGHT, end))

    note(f"Training a forest on {len(factory):,} digits, with handwriting sheet {sheet} held out")
    forest = RandomForestClassifier(10, max_depth=8, random_state=0).fit(X[factory], y[factory])
    model = convert(forest, input_type="uint8", learning=Learning(factory_data=(X[factory], y[factory])))
    note("Emitting C, and comparing it with scikit-learn")
    compiled = model.compile()
    verdicts = [verify(model, compiled, X)]
    note(f"Building the firmware for {board.name}")
    firmware = build_firmware(board, model.graph)

    with tempfile.TemporaryDirectory() as folder:
        flash = Path(folder, "flash")
        with simulate(model, board.name, flash) as port, connect(port, model) as device:
            note(f"Booted the emulated board on {port}")
            verdicts.append(verify(model, device, X[start:end]))
            before = np.mean(device.predict(X[tested]) == y[tested])
            note(f"Teaching it {TAUGHT} digits of that sheet over serial, and retraining there")
            device.add_samples(X[taught], y[taught])
            device.retrain()
            after = np.mean(device.predict(X[tested]) == y[tested])
        note("Cutting the power, and booting again")
        with simulate(None, board.name, flash) as port, connect(port, model) as device:
            after_reboot = np.mean(device.predict(X[tested]) == y[tested])
            verdicts.append(verify(device.pull(), device, X[start:end]))

    note("Counting instructions")
    report = bench(model, board, X[tested], compiled.lesson(X[taught], y[taught]))
    return Outcome(
        board.name,
        sheet,
        TAUGHT,
        len(y[tested]),
        float(before),
        float(after),
        float(after_reboot),
        sum(verdict.disagreements for verdict in verdicts),
        sum(verdict.rows for verdict in verdicts),
        len(firmware.flash),
        firmware.ram,
        report.instructions,
        report.learned.instructions if report.learned else None,
        report.retrain.worst_instructions if report.retrain else None,
    )
