"""Turns a net into a graph's layers: without those that nothing needs, and with neighbours fused."""

from collections import Counter
from dataclasses import replace

import numpy as np

from regrow_codegen.graph import Layer
from regrow_codegen.layers.activation import Activation
from regrow_codegen.layers.convolution import Convolution
from regrow_codegen.layers.dense import Dense
from regrow_codegen.layers.elementwise import Elementwise
from regrow_codegen.layers.recurrent import Recurrent
from regrow_codegen.layers.scale import Scale

from .net import Net, Node
from .pruning import drop_dead_filters


def finish(net: Net, last: int) -> list[Node]:
    """The input, and the nodes that lead from it to that tensor, in running order."""
    needed = {net.nodes[0], net.nodes[last]}
    for node in reversed(net.nodes):
        if node in needed:
            needed.update(node.reads)
    nodes = [node for node in net.nodes if node in needed]
    readers = Counter(read for node in nodes for read in node.reads)
    gone = set()
    for node in nodes[1:]:
        before = node.reads[0]
        alone = len(node.reads) == readers[before] == 1 and before.tensor.dtype == "float32"
        if alone and (both := _fused(before.layer, node.layer)):
            node.layer, node.reads = both, before.reads
            gone.add(before)
    nodes = [node for node in nodes if node not in gone]
    drop_dead_filters(nodes)
    return nodes


def wiring(nodes: list[Node]) -> tuple[tuple[Layer, ...], tuple[tuple[int, ...], ...]]:
    """A graph's `layers` and `reads`."""
    places = {node: index for index, node in enumerate(nodes)}
    reads = tuple(tuple(places[read] for read in node.reads) for node in nodes[1:])
    return tuple(node.layer for node in nodes if node.layer), reads


def _fused(first: Layer | None, second: Layer | None) -> Layer | None:
    match first, second:
        case (Convolution(clamp="none") | Elementwise(clamp="none")) as a, Activation("relu" | "relu6" as clamp):
            return replace(a, clamp=clamp)
        case Convolution(clamp="none") as a, Scale(scale=0) as b if len(a.bias) % len(b.centre) == 0:
            centre, factor, shift = (np.resize(part, len(a.bias)) for part in (b.centre, b.factor, b.shift))
            weights, bias = a.weights * factor, (a.bias - centre) * factor + shift
            return replace(a, weights=weights.astype(np.float32), bias=bias.astype(np.float32))
        case Scale() as a, Scale(scale=0) as b:
            return a.then(b)
        case Dense(clamp="none") as a, Recurrent() as b if np.array_equal(b.input_weights[1:], np.eye(len(a.bias))):
            return replace(b, input_weights=np.vstack([a.bias + b.input_weights[0], a.weights[0]]))
    return None
