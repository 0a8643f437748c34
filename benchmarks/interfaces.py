"""Times every feature through every interface, on a small input and on one ten times the usual size."""

import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

import regrow
from regrow.benchmark import bench
from regrow.boards import find_board
from regrow.governor import Governor, Model
from regrow.inference.serving import Server
from regrow.segmentation.page import page_app

from .commands import regrow_command
from .report import at_most, finish, print_table
from .workloads import SIZES, Workload, make_workload

Figures = Iterator[tuple[str, float]]
COMMANDS = {
    "train a forest": "train table.csv --target label --trees {trees} -o m.regrow",
    "train an int8 MLP": "train table.csv --target label --model mlp --precision int8 -o mlp.regrow",
    "train on windows": "train log.csv --target label --window 50 -o w.regrow",
    "search": "train table.csv --target label --board microbit --search -o s.regrow",
    "convert a forest": "convert forest.skops -o f.regrow",
    "convert a network": "convert net.onnx -o n.regrow",
    "predict": "predict m.regrow table.csv",
    "predict on a log": "predict w.regrow log.csv",
    "emit C": "emit m.regrow -o c",
    "emit for Arduino": "emit m.regrow -o arduino --format arduino",
    "emit for MicroPython": "emit m.regrow -o mpy --format micropython",
    "verify": "verify m.regrow table.csv",
    "verify on a board": "verify m.regrow lesson.csv --board virtual-m4",
    "bench": "bench m.regrow lesson.csv",
    "report": "report m.regrow table.csv",
    "flash": "flash m.regrow",
    "monitor 50 rows": "monitor m.regrow lesson.csv --rate 1000 --count 50",
    "teach": "teach m.regrow lesson.csv",
    "pull": "pull m.regrow -o pulled.regrow",
    "push": "push pulled.regrow",
    "reset": "reset m.regrow",
    "upscale": "upscale photo.jpg",
    "segment": "segment segmenter.onnx photo.jpg -o segmented",
}


def timed(name: str, call: Callable[..., object], *arguments: Any) -> tuple[str, float]:
    start = time.perf_counter()
    call(*arguments)
    return name, 1000 * (time.perf_counter() - start)


def models(work: Workload) -> tuple[regrow.Model, regrow.Model, regrow.Model]:
    """A forest that learns, an int8 network and a forest on windows."""
    window = regrow.Window(50, 25)
    windowed = make_pipeline(window, RandomForestClassifier(10, max_depth=6))
    return (
        regrow.convert(work.forest, learning=regrow.Learning(factory_data=(work.X, work.y))),
        regrow.convert(work.folder / "net.onnx", precision="int8", calibration=work.X),
        regrow.convert(windowed.fit(*window.cut(work.log[:30_000], work.activities[:30_000]))),
    )


def in_python(work: Workload, forest: regrow.Model, network: regrow.Model, windowed: regrow.Model) -> Figures:
    X, y, taught, path = work.X, work.y, work.size.taught, work.folder / "p.regrow"
    yield timed("convert a forest", regrow.convert, work.forest)
    yield timed("convert it to learn", lambda: regrow.convert(work.forest, learning=regrow.Learning(256, (X, y))))
    yield timed("quantise a network", lambda: regrow.convert(work.folder / "net.onnx", precision="int8", calibration=X))
    yield timed("save", forest.save, path)
    yield timed("load", regrow.load, path)
    yield timed("emit", forest.emit, work.folder / "emitted")
    yield timed("compile", forest.compile)
    compiled = forest.compile()
    yield timed("predict", compiled.predict, X)
    yield timed("predict by a network", network.compile().predict, X)
    yield timed("feed a log", windowed.compile().feed, work.log)
    yield timed("add samples", compiled.add_samples, X[:taught], y[:taught])
    yield timed("retrain", compiled.retrain)
    yield timed("predict after it", compiled.predict, X)
    yield timed("to_sklearn", compiled.to_sklearn)
    upscaler, segmenter = regrow.Upscaler(), regrow.SimpleSegmenter(work.folder / "segmenter.onnx")
    upscaler.upscale(work.photo[:64, :64])  # loads the kernels
    yield timed("upscale", upscaler.upscale, work.photo)
    yield timed("segment", lambda: segmenter.segment(work.photo).overlay())
    with Governor([Model.from_callable("first", 1, np.ravel)], fps=100_000, sample=X[0]) as governor:
        yield timed("govern a frame a row", list, governor.run(X))
    with Server(page_app([segmenter]), "127.0.0.1", 0, None, 32) as server:
        photo = (work.folder / "photo.jpg").read_bytes()
        yield timed("the page: a photo", lambda: urllib.request.urlopen(f"{server.url}segment", photo).read())


def over_serial(work: Workload, board: str, forest: regrow.Model, windowed: regrow.Model) -> Figures:
    X, y = work.X[: work.size.taught], work.y[: work.size.taught]
    with regrow.simulate(forest, board) as port, regrow.connect(port, forest) as device:
        yield timed("predict", device.predict, X)
        yield timed("add samples", device.add_samples, X, y)
        yield timed("retrain", device.retrain)
        yield timed("pull", device.pull)
        yield timed("push", device.push, device.pull())
    with regrow.simulate(windowed, board) as port, regrow.connect(port, windowed) as device:
        yield timed("feed a tenth of the log", device.feed, work.log[: len(work.log) // 10])


def emitted(work: Workload, forest: regrow.Model, network: regrow.Model, windowed: regrow.Model) -> Figures:
    X, y, board = work.X[:256], work.y[:256], find_board("virtual-m4")
    report = bench(forest, board, X, forest.compile().lesson(X, y))
    yield "a forest", report.instructions or 0
    yield "its retraining", (report.retrain and report.retrain.instructions) or 0
    yield "an int8 network", bench(network, board, X[:20]).instructions or 0
    yield "a window", bench(windowed, board, work.log[:1000].reshape(20, -1)).instructions or 0


def main() -> None:
    tables: dict[str, dict[str, list[float]]] = {}
    quiet = []
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            work = make_workload(size, Path(folder), np.random.default_rng())
            forest, network, windowed = models(work)
            ran = {
                name: regrow_command(folder, *line.format(trees=size.trees).split()) for name, line in COMMANDS.items()
            }
            if refusals := [each.message for each in ran.values() if each.result is None]:
                sys.exit("\n".join(refusals))
            quiet += [(each.first_silence, name) for name, each in ran.items()]
            for title, figures in {
                "Commands, in ms": ((name, 1000 * each.seconds) for name, each in ran.items()),
                "Python, in ms": in_python(work, forest, network, windowed),
                "Over serial to the emulated virtual-m4, in ms": over_serial(work, "virtual-m4", forest, windowed),
                "Over serial to MicroPython, in ms": over_serial(work, "micropython", forest, windowed),
                "The emitted C, in Cortex-M4F instructions": emitted(work, forest, network, windowed),
            }.items():
                for name, figure in figures:
                    tables.setdefault(title, {}).setdefault(name, []).append(figure)
    for title, table in tables.items():
        cells = ([name, *(f"{figure:,.{int(figure < 10)}f}" for figure in row)] for name, row in table.items())
        print_table(title, ["", *SIZES], cells)
    print()
    helps = (timed("", subprocess.check_output, [sys.executable, "-m", "regrow", "--help"])[1] for _ in range(3))
    at_most("seconds for --help", min(helps) / 1000, 0.3)
    seconds, quietest = max(quiet)
    at_most(f"seconds before a command first says something ({quietest})", seconds, 2)
    finish()


if __name__ == "__main__":
    main()
