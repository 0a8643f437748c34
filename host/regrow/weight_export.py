"""The weights that a device learned: as arrays, as a fixed graph and as a scikit-learn MLP, and back."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import LabelBinarizer

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.kinds import Label
from regrow_codegen.layers.dense import Dense
from regrow_codegen.layers.recurrent import Recurrent
from regrow_codegen.layers.tuner import Tuner
from regrow_codegen.serialise import fingerprint

from .importers.estimators import final_estimator, with_final_estimator
from .importers.networks import is_mlp
from .model import Model
from .tuning import fixed_layers


def named_weights(layer: Tuner, bank: bytes) -> list[dict[str, np.ndarray]]:
    """Matrices have a row per input, as scikit-learn's do. A GRU's columns go by update, reset and candidate."""
    named = []
    for stage in layer.with_weights(_read(layer, bank)[1]):
        own = stage.weighted
        if isinstance(own, Recurrent):
            parts = {"input": own.input_weights, "state": own.state_weights}
            named.append(
                {f"{name}_weights": rows[1:] for name, rows in parts.items()}
                | {f"{name}_bias": rows[0] for name, rows in parts.items()}
            )
        else:
            named.append({"weights": own.weights[0], "bias": own.bias})
    return named


def fixed_graph(graph: Graph, bank: bytes, labels: Sequence[Label]) -> Graph:
    *front, layer = graph.layers
    assert isinstance(layer, Tuner)
    classes, weights = _read(layer, bank)
    layers = (*front, *fixed_layers(layer, weights, classes))
    reads = (*graph.reads[:-1], *((at,) for at in range(len(front), len(layers))))
    return replace(
        graph, interface=replace(graph.interface, labels=tuple(labels[:classes])), layers=layers, reads=reads
    )


def export_mlp(model: Model, bank: bytes, labels: Sequence[Label]) -> Any:
    """The source with the learned weights. None unless it is an MLP in float32."""
    source, layer = model.source.estimator, model.graph.layers[-1]
    assert isinstance(layer, Tuner)
    mlp, (classes, weights) = copy.deepcopy(final_estimator(source)), _read(layer, bank)
    if not is_mlp(mlp) or model.graph.loss or len(layer.stages) > len(mlp.coefs_):
        return None
    dense = [found for found in fixed_layers(layer, weights, classes) if isinstance(found, Dense)]
    for at, found in enumerate(dense, len(mlp.coefs_) - len(dense)):
        mlp.coefs_[at], mlp.intercepts_[at] = found.weights[0].astype(float), found.bias.astype(float)
    if layer.shape.spares:
        if classes == 2:  # scikit-learn has one logit for two classes
            mlp.coefs_[-1], mlp.intercepts_[-1] = np.diff(mlp.coefs_[-1]), np.diff(mlp.intercepts_[-1])
        mlp._label_binarizer = LabelBinarizer().fit(np.array(labels[:classes]))
        mlp.classes_ = mlp._label_binarizer.classes_ = np.array(labels[:classes])
        mlp.n_outputs_, mlp.out_activation_ = len(mlp.intercepts_[-1]), "softmax" if classes > 2 else "logistic"
    return with_final_estimator(source, mlp)


def bank_of(new: Tuner, flashed: Tuner, same_labels: bool) -> bytes:
    """Another network's weights, if it is the device's but for those that learn."""

    def frozen(layer: Tuner) -> int:
        stages = layer.with_weights(0 * np.abs(layer.weights))
        return fingerprint((layer.scaling, tuple(replace(stage, rate=float(stage.rate > 0)) for stage in stages)))

    if not same_labels or frozen(new) != frozen(flashed):
        raise RegrowError(
            "The network differs from the device's in its labels, its shape or its frozen layers. Flash it instead."
        )
    return np.array((_read(new, b"")[0], new.weights), new.shape.bank.dtype).tobytes()


def _read(layer: Tuner, bank: bytes) -> tuple[int, np.ndarray]:
    """The number of classes and the weights. No bytes mean the factory's."""
    shape = layer.shape
    if not bank:
        return (shape.classes - shape.spares) * (shape.task == "classes"), layer.weights
    held = np.frombuffer(bank, shape.bank.dtype)[0]
    return int(held["classes"]), held["weights"].copy()
