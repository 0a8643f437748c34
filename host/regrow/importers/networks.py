"""Networks as parts of a Pipeline: scikit-learn's MLPs, network files, and the steps that make hybrids."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Tensor
from regrow_codegen.kinds import Label, Task
from regrow_codegen.layers.activation import Activation, Function
from regrow_codegen.layers.answer import Answer
from regrow_codegen.layers.scale import Scale
from regrow_codegen.layers.softmax import Softmax

from ..hybrid import Hidden
from ..network import Network
from . import operators as ops
from .columns import Builder, Column
from .head import labels_of, refusal, task_of
from .net import Net, View

MLPS = ("MLPClassifier", "MLPRegressor")
FUNCTIONS: dict[str, Function] = {"relu": "relu", "tanh": "tanh", "logistic": "sigmoid"}


@dataclass(frozen=True)
class Ending:
    """What a network's last layer means."""

    tensor: int
    task: Task
    labels: tuple[Label, ...] = ()
    output: Tensor | None = None
    appended: int = 0


def is_mlp(estimator: Any) -> bool:
    return type(estimator).__name__ in MLPS and type(estimator).__module__.startswith("sklearn.")


def add_head(estimator: Any, columns: list[Column], builder: Builder) -> Ending:
    """Ends the graph with an MLP or a network's file."""
    net = builder.net
    if is_mlp(estimator):
        task, labels = task_of(estimator)
        if estimator.out_activation_ == "exp" or (
            task == "classes" and estimator.out_activation_ == "logistic" and estimator.n_outputs_ > 1
        ):
            raise refusal(
                estimator, "a Poisson loss or several labels per row", "Fit it on one target, with the usual loss."
            )
        y = net.in_order(_add_mlp(estimator, builder.floats(columns), net, len(estimator.coefs_)))
        if task == "value" and estimator.n_outputs_ > 1:
            return Ending(y, "outputs", output=net.nodes[y].tensor)
        answer = Answer("softmax", estimator.n_outputs_ == 1) if task == "classes" else Answer()
        return Ending(net.add(answer, y), task, labels)
    view = _add_file(estimator, columns, builder)
    y = net.in_order(view)
    if y == 0:
        raise RegrowError("The network only passes its input on. Export it again.")
    labels, logits = ending(estimator, net, y)
    output = replace(net.nodes[y].tensor, shape=view.shape)
    if not labels and output.size > 1:
        return Ending(y, "outputs", output=output)
    answer = Answer("softmax" if labels and logits else "identity", bool(labels) and output.size == 1)
    return Ending(net.add(answer, y), "classes" if labels else "value", labels, output, 1)


def ending(network: Network, net: Net, tensor: int) -> tuple[tuple[Label, ...], bool]:
    """The labels, if it is a classifier, and whether its scores are logits."""
    node = net.nodes[tensor]
    size = node.tensor.size
    # A change of type at the end does not change the meaning.
    while node.reads and node.reads[0].tensor.scale and _only_converts(node.layer):
        node = node.reads[0]
    shares = isinstance(node.layer, Softmax) and node.layer.classes == size > 1
    chance = size == 1 and isinstance(node.layer, Activation) and node.layer.function == "sigmoid"
    if network.labels is None:
        return tuple(range(size * shares)), False
    labels = labels_of(network, list(network.labels))
    if len(set(labels)) != len(labels) or len(labels) != max(size, 2):
        raise RegrowError(
            f"The network has {size} outputs, and was given {len(set(labels))} different labels. Give {max(size, 2)}."
        )
    return labels, not (shares or chance)


def follow_network(step: Any, columns: list[Column], builder: Builder) -> list[Column]:
    """For a Hidden or a Network in the middle of a Pipeline."""
    model = step.fitted if isinstance(step, Hidden) else step
    if isinstance(model, Network):
        view = _add_file(model if model is step else step.cut(), columns, builder)
        if (tensor := builder.net.tensor_of(view)).scale:
            view = ops.pointwise(builder.net, Scale.dequantising(tensor), view)
    elif is_mlp(model):
        view = _add_mlp(model, builder.floats(columns), builder.net, len(model.coefs_) - 1)
    else:
        raise RegrowError(f"Hidden takes an MLP or a network's file, and was given a {type(model).__name__}.")
    return builder.columns_of(builder.net.in_order(view), np.float32)


def _only_converts(layer: Any) -> bool:
    return isinstance(layer, Scale) or (isinstance(layer, Activation) and layer.function == "none")


def _add_mlp(mlp: Any, x: View, net: Net, layers: int) -> View:
    for at in range(layers):
        x = ops.dense(net, x, mlp.coefs_[at].astype(np.float32), mlp.intercepts_[at].astype(np.float32))
        if at < len(mlp.coefs_) - 1 and mlp.activation in FUNCTIONS:
            x = ops.pointwise(net, Activation(FUNCTIONS[mlp.activation]), x)
        net.name(x, at)
    return x


def _add_file(network: Network, columns: list[Column], builder: Builder) -> View:
    reader, net = network.reader(), builder.net
    if len(columns) != reader.input.size:
        raise RegrowError(
            f"{network.file} takes {reader.input.size:,} inputs, and the step before it gives {len(columns):,}."
        )
    if net.nodes[0].tensor.scale and columns is builder.inputs:
        return network.read(net, net.whole(0), reader)
    x = builder.floats(columns)
    if reader.input.dtype == "uint8":
        raise refusal(network, "a uint8 input after other steps", "Export it with an int8 or a float32 input.")
    if reader.input.scale:
        x = ops.pointwise(net, replace(Scale.of(), scale=reader.input.scale, zero=reader.input.zero, divides=True), x)
    return network.read(net, x, reader)
