"""Turns `Learning` settings into the layer that trains a network's last layers on the device."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph, Layer
from regrow_codegen.layers.activation import Activation
from regrow_codegen.layers.answer import Answer
from regrow_codegen.layers.dense import Dense
from regrow_codegen.layers.recurrent import Recurrent
from regrow_codegen.layers.scale import Scale
from regrow_codegen.layers.softmax import Softmax
from regrow_codegen.layers.tuner import Descent, Optimiser, Stage, Tuner
from regrow_codegen.learning.plan import Blend
from regrow_codegen.learning.shape import Shape

from .learning import Learning

EPOCHS = 10
TRUNCATE = 16
# Per stance of the gate, the weights of an own sample and of a factory sample.
STANCES = ((1, 2), (8, 1), (8, 1))
# Of the automatic rates. The first two are shares of the step that would cancel a sample's error at once.
SGD_RATE = {"classes": 4.0, "value": 0.25}
RECURRENT_RATE = 0.01
ADAM_RATE = 0.01  # of a layer's typical weight


@dataclass(frozen=True)
class Tail:
    """The part of a graph that goes inside the learning layer."""

    start: int  # the layers before it
    first: int  # the layers before the first one that learns
    scaling: Scale | None
    stages: tuple[Stage, ...]


def find_tail(graph: Graph, learning: Learning) -> Tail:
    """Its stages have a rate of 1 where they learn. An int8 layer that learns becomes a float32 one."""
    end = _scores(graph)
    stages, firsts = list[Stage](), list[int]()
    at, activation = end, Activation("none")
    while at > 0 and _alone(graph, at - 1):
        at, layer = at - 1, graph.layers[at - 1]
        if isinstance(layer, Activation) and activation.function == "none" and stages and layer.leak >= 0:
            activation = layer
        elif isinstance(layer, Dense) and layer.window.pixels == 1 and "none" in (layer.clamp, activation.function):
            function = activation.function if layer.clamp == "none" else layer.clamp
            stages.insert(0, Stage(_in_float32(layer, graph, at), function, activation.leak))
            firsts.insert(0, at)
            activation = Activation("none")
        else:
            if (
                isinstance(layer, Recurrent)
                and layer.cell != "lstm"
                and layer.last_only
                and activation.function == "none"
            ):
                stages.insert(0, Stage(layer))
                firsts.insert(0, at)
            break
    if not stages or not isinstance(stages[-1].layer, Dense) or stages[-1].function != "none":
        raise RegrowError(
            "Only a network that ends with a dense layer, with no activation but a softmax, can learn. "
            "Convert it without learning."
        )
    chosen = _chosen(learning.layers, len(stages))
    stages = [replace(stage, rate=float(index in chosen)) for index, stage in enumerate(stages)]

    # A plain float32 MLP goes in whole, so that the samples are its inputs, and outlive a new factory model.
    before = graph.layers[: firsts[0]]
    plain = all(isinstance(layer, Scale) for layer in before) and not any(tensor.scale for tensor in graph.tensors)
    skipped = 0 if plain and isinstance(stages[0].layer, Dense) else min(chosen)
    start, scaling = firsts[skipped], None
    if start and isinstance(last := graph.layers[start - 1], Scale) and not last.scale and _alone(graph, start - 1):
        start, scaling = start - 1, last
    elif graph.tensors[start].scale:
        scaling = Scale.dequantising(graph.tensors[start])
    return Tail(start, firsts[min(chosen)], scaling, tuple(stages[skipped:]))


def tuner(tail: Tail, learning: Learning, shape: Shape, blend: Blend | None) -> Tuner:
    stages, optimiser = list(tail.stages), cast(Optimiser, learning.optimiser or "sgd")
    if shape.spares:
        stages[-1] = replace(stages[-1], layer=_with_spares(cast(Dense, stages[-1].layer), shape.classes))
    gain = 1.0  # of the layers after a stage, which multiply the effect of its step
    for index, stage in reversed(list(enumerate(stages))):
        layer = stage.weighted
        rate = SGD_RATE[shape.task] / gain if isinstance(layer, Dense) else RECURRENT_RATE
        rate *= 0.1 if optimiser == "momentum" else 1
        if optimiser == "adam":
            rate = ADAM_RATE * float(layer.parameters.std())
        stages[index] = replace(stage, rate=stage.rate * (learning.learning_rate or max(rate, 1e-30)))
        if isinstance(layer, Dense):
            gain *= max(float(np.linalg.norm(layer.weights[0], 2)) ** 2, 1)
    descent = Descent(
        optimiser,
        learning.epochs or EPOCHS,
        learning.shuffle,
        learning.learning_rate is None,
        learning.truncate or TRUNCATE,
    )
    weights = sum(len(stage.weighted.parameters) for stage in stages if stage.rate)
    return Tuner(tail.scaling, tuple(stages), replace(shape, weights=weights), descent, blend)


def fixed_layers(layer: Tuner, weights: np.ndarray, classes: int) -> list[Layer]:
    """The tuner with those weights as ordinary layers, with scores for that many classes."""
    *hidden, last = layer.with_weights(weights)
    layers: list[Layer] = [layer.scaling] if layer.scaling else []
    for stage in hidden:
        layers += [stage.layer, *[Activation(stage.function, stage.leak)] * (stage.function != "none")]
    dense, classifies = cast(Dense, last.layer), layer.shape.task == "classes"
    scores = Dense.of(dense.weights[0, :, : max(classes, 1)], dense.bias[: max(classes, 1)])
    return [*layers, scores, Answer("softmax" if classifies else "identity", classifies and len(scores.bias) == 1)]


def _scores(graph: Graph) -> int:
    """The layers up to the logits or the value."""
    answer, end = graph.layers[-1], len(graph.layers) - 1
    if not isinstance(answer, Answer):
        raise RegrowError(
            "A network learns from labels or from one value. If its outputs are class scores, "
            "convert regrow.Network(file, labels=...)."
        )
    while end > 1 and graph.tensors[end - 1].scale and _converts(graph.layers[end - 1]):
        end -= 1
    probabilities = graph.interface.task == "classes" and answer.link == "identity"
    if probabilities and isinstance(last := graph.layers[end - 1], Softmax) and last.beta != 1:
        return 0
    return end - probabilities


def _converts(layer: Layer) -> bool:
    return isinstance(layer, Scale) or (isinstance(layer, Activation) and layer.function == "none")


def _alone(graph: Graph, at: int) -> bool:
    """Whether the layer reads just the one before it, and no later layer reads further back."""
    return graph.reads[at] == (at,) and all(min(reads) > at for reads in graph.reads[at + 1 :])


def _chosen(layers: object, count: int) -> set[int]:
    if layers in (None, "last", "all"):
        return set(range(0 if layers == "all" else count - 1, count))
    indices = cast(tuple[int, ...], layers)
    if not all(-count <= index < count for index in indices):
        raise RegrowError(
            f"Learning's layers is {layers!r}, but the network ends with {count} that can learn. Count from 0."
        )
    return {index % count for index in indices}


def _in_float32(layer: Dense, graph: Graph, at: int) -> Dense:
    steps = np.asarray(layer.gains) * layer.scale if layer.scale else 1
    weights = layer.weights[0] * steps / (graph.tensors[at].scale or 1)
    return Dense.of(weights.astype(np.float32), (layer.bias * steps).astype(np.float32))


def _with_spares(layer: Dense, classes: int) -> Dense:
    """A spare class starts with the mean of the others' logits, so that it leads nowhere."""
    rows = np.vstack([layer.bias, layer.weights[0]])
    rows = np.hstack([-rows, rows]) / 2 if rows.shape[1] == 1 else rows
    rows = np.hstack([rows, rows.mean(axis=1, keepdims=True).repeat(classes - rows.shape[1], axis=1)])
    return Dense.of(rows[1:], rows[0])
