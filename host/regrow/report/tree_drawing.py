"""Lays out a tree as the padded layout holds it, with the dummy nodes that carry an early leaf down."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regrow_codegen.graph import Graph
from regrow_codegen.layers.features import Features
from regrow_codegen.layers.forest import Forest
from regrow_codegen.learning.bank import read_bank
from regrow_codegen.trees.nodes import Trees
from regrow_codegen.trees.padded import pad

from ..model import Model

WIDTH = 1040
WORDED_DEPTH = 4  # levels that have room for words
DOTTED_DEPTH = 9


@dataclass(frozen=True)
class Node:
    x: float
    y: float
    parent: tuple[float, float] | None
    kind: str  # "split", "dummy", "leaf", "more" for a subtree that is cut off, or "unused" where no input goes
    words: tuple[str, str]
    colour: int | None  # a leaf's class


@dataclass(frozen=True)
class Drawing:
    title: str
    depth: int
    splits: int
    worded: list[Node]
    dotted: list[Node]  # the same tree, deeper, if the first does not hold all of it
    labels: Sequence[Any]


def drawings(model: Model) -> list[Drawing]:
    """The first tree of the model, or of a pulled one the factory's first and the first that was learned."""
    pulled = model.pulled
    graph = pulled.flashed if pulled and pulled.flashed else model.graph
    layers = [getattr(layer, "factory", layer) for layer in graph.layers]
    at = next((at for at in reversed(range(len(layers))) if isinstance(layers[at], Forest)), None)
    if at is None:
        return []
    forest, names = layers[at], _input_names(graph, graph.reads[at][0])
    assert isinstance(forest, Forest)
    labels = (pulled.labels if pulled else graph.interface.labels) if forest.link == "shares" else ()
    found = [_drawing("The factory's" if graph.learner else "The", forest.trees, forest.trees.count, names, labels)]
    if pulled and len(pulled.bank) and graph.learner and not graph.learner.shape.weights:
        learned = read_bank(graph.learner.shape, pulled.bank.tobytes()).trees
        found.append(_drawing("The device's", learned[0], len(learned), names, labels))
    return found


def _input_names(graph: Graph, tensor: int) -> Sequence[str]:
    if tensor and isinstance(before := graph.layers[tensor - 1], Features):
        return before.names
    return (not tensor and graph.interface.features) or [f"value {at}" for at in range(graph.tensors[tensor].size)]


def _drawing(whose: str, trees: Trees, count: int, names: Sequence[str], labels: Sequence[Any]) -> Drawing:
    tree = trees.keeping(trees.tree == 0)
    depth, title = max(tree.depth, 1), f"{whose} tree" if count == 1 else f"{whose} first tree of {count:,}"
    worded = _nodes(tree, min(depth, WORDED_DEPTH), 76, names, labels)
    dotted = _nodes(tree, min(depth, DOTTED_DEPTH), 34, names, labels) if depth > WORDED_DEPTH else []
    return Drawing(title, depth, int((~tree.is_leaf).sum()), worded, dotted, labels)


def _nodes(tree: Trees, depth: int, gap: int, names: Sequence[str], labels: Sequence[Any]) -> list[Node]:
    """In the order of the padded arrays: the children of i are 2i + 1 and 2i + 2. A dummy sends every input left."""
    slots, nodes = pad(tree, depth), list[Node]()
    splits = slots.split[0].tolist()
    for at in range(2 * len(splits) + 1):
        level, up = (at + 1).bit_length() - 1, (at - 1) // 2
        above, colour, words = nodes[up] if at else None, None, ("", "")
        if above and (above.kind == "unused" or (above.kind == "dummy" and at % 2 == 0)):
            kind = "unused"
        elif at < len(splits) and (node := splits[at]) >= 0:
            kind, words = "split", (names[tree.feature[node]], f"≤ {tree.threshold[node]:.4g}")
        elif at < len(splits):
            kind, words = "dummy", ("dummy", "")
        elif splits[up] >= 0 and not tree.is_leaf[splits[up] + 1 if at % 2 else tree.right[splits[up]]]:
            kind, words = "more", ("…", "")
        else:
            values = tree.values[slots.leaf[0, at - len(splits)]]
            colour = int(np.argmax(values)) if labels else None
            kind, words = (
                "leaf",
                (f"{values[0]:.4g}", "") if colour is None else (str(labels[colour]), f"{values.max():.0%}"),
            )
        x = WIDTH * (at + 1.5 - (1 << level)) / (1 << level)
        nodes.append(Node(round(x, 1), 24 + gap * level, (above.x, above.y) if above else None, kind, words, colour))
    return nodes
