"""Inputs drawn afresh for each run, so that nothing is tuned to them and no build of them is cached."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import skops.io
from onnx import helper, numpy_helper
from PIL import Image
from sklearn.datasets import load_sample_image, make_classification
from sklearn.ensemble import RandomForestClassifier

Step = tuple[str, tuple[int, ...], dict]  # an operator, the shape of its random weights, and its attributes


@dataclass(frozen=True)
class Size:
    rows: int  # of a table
    features: int
    trees: int
    taught: int  # rows sent to a board
    samples: int  # of a sensor log
    units: int  # in each of a network's two hidden layers
    photo: tuple[int, int]


SIZES = {
    "small": Size(300, 8, 3, 50, 3_000, 16, (320, 240)),
    "large": Size(50_000, 30, 100, 2_500, 300_000, 400, (4000, 3000)),
}


@dataclass(frozen=True, eq=False)
class Workload:
    """The same things lie in `folder`, as table.csv, lesson.csv, log.csv, photo.jpg, and the models' files."""

    size: Size
    folder: Path
    X: np.ndarray
    y: np.ndarray
    log: np.ndarray
    activities: np.ndarray
    forest: RandomForestClassifier
    photo: np.ndarray


def make_workload(size: Size, folder: Path, random: np.random.Generator) -> Workload:
    X, y = make_classification(
        size.rows, size.features, n_informative=6, n_classes=4, random_state=random.integers(10**9)
    )
    X = X.astype(np.float32)
    table = pd.DataFrame(X).add_prefix("f").assign(label=y)
    table.to_csv(folder / "table.csv", index=False)
    table[: size.taught].to_csv(folder / "lesson.csv", index=False)
    forest = RandomForestClassifier(size.trees, max_depth=8).fit(X[:5000], y[:5000])
    skops.io.dump(forest, folder / "forest.skops")

    activities = np.arange(size.samples) // 500 % 3
    waves = np.sin(np.arange(size.samples) * (activities + 1) / 3)[:, None]
    log = (waves * [1, 0.5, 2] + random.normal(size=(size.samples, 3))).astype(np.float32)
    pd.DataFrame(log, columns=["ax", "ay", "az"]).assign(label=activities).to_csv(folder / "log.csv", index=False)

    widths = [size.features, size.units, size.units, 4]
    dense: list[Step] = [("MatMul", (inputs, outputs), {}) for inputs, outputs in itertools.pairwise(widths)]
    write_network(folder / "net.onnx", [1, size.features], dense, random)
    convolutions: list[Step] = [
        ("Conv", (16, 3, 3, 3), {"strides": [2, 2]}),
        ("Conv", (16, 16, 3, 3), {}),
        ("Conv", (5, 16, 1, 1), {}),
    ]
    write_network(folder / "segmenter.onnx", [1, 3, 256, 256], convolutions, random)

    photo = Image.fromarray(load_sample_image("china.jpg")).rotate(random.uniform(-3, 3)).resize(size.photo)
    photo.save(folder / "photo.jpg", quality=92)
    return Workload(size, folder, X, y, log, activities, forest, np.asarray(photo))


def write_network(path: Path, shape: list[int], layers: Sequence[Step], random: np.random.Generator) -> None:
    """A ReLU lies between each two layers."""
    nodes, weights = [], []
    for at, (operator, sizes, attributes) in enumerate(layers):
        weights.append(numpy_helper.from_array(random.normal(0, 0.2, sizes).astype(np.float32), f"w{at}"))
        nodes.append(helper.make_node(operator, [f"x{at}", f"w{at}"], [f"y{at}"], **attributes))
        nodes.append(helper.make_node("Relu", [f"y{at}"], [f"x{at + 1}"]))
    source = helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes[:-1], path.stem, [source], [onnx.ValueInfoProto(name=f"y{at}")], weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, {"Image.NominalPixelRange": "Normalized_0_1"})
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
