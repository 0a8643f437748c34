"""Drops the int8 filters whose output no input can change, or that nothing reads. Every result stays the same."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from regrow_codegen.layers.convolution import Convolution
from regrow_codegen.layers.pool import Pool

from .net import Node

CHANNELS_AT_ONCE = 4  # the kernels are quickest with a multiple of it


def drop_dead_filters(nodes: list[Node]) -> None:
    readers = defaultdict(list)
    for node in nodes:
        for read in node.reads:
            readers[read].append(node)
    # From the end, since a filter that only dead ones read is dead too.
    for node in reversed(nodes):
        if node.tensor.dtype != "int8" or not _mixes(node):
            continue
        chain, channels = [node], node.tensor.shape[-1]
        while len(readers[chain[-1]]) == 1 and _channels(reader := readers[chain[-1]][0]) == channels:
            if _mixes(reader):
                _prune(chain, reader)
                break
            chain.append(reader)


def _mixes(node: Node) -> bool:
    return isinstance(node.layer, Convolution) and not node.layer.depthwise


def _channels(node: Node) -> int:
    """Those of its input, if it is a layer that can lose some."""
    layer = node.layer
    if (isinstance(layer, Convolution) and layer.fan <= 1) or (isinstance(layer, Pool) and layer.method != "mean"):
        return layer.window.channels * (isinstance(layer, Convolution) or layer.clamp == "none")
    return 0


def _prune(chain: list[Node], end: Node) -> None:
    """`chain` is a convolution and the layers that keep its channels apart; `end` mixes them."""
    low, high = np.full((2, 1), [[-128], [127]])
    for node in chain:
        if isinstance(node.layer, Convolution):
            source = node.reads[0].tensor
            if node.layer.window.padded:
                low, high = np.minimum(low, source.zero), np.maximum(high, source.zero)
            product = node.layer.product(source)
            ends = product.weights * low, product.weights * high
            low, high = (product.finish(pick(*ends).sum(axis=0)) for pick in (np.minimum, np.maximum))
    last, zero = end.layer, chain[-1].tensor.zero
    assert isinstance(last, Convolution)
    dead = ((low == high) & ((low == zero) | (not last.window.padded))) | ~last.weights.any(axis=(0, 2))
    count = max(-(-int((~dead).sum()) // CHANNELS_AT_ONCE), 1) * CHANNELS_AT_ONCE
    if count >= len(dead):
        return
    kept, dropped = map(np.sort, np.split(np.argsort(dead, kind="stable"), [count]))
    bias = last.bias + (low - zero)[dropped] @ last.weights[:, dropped].sum(axis=0, dtype=np.int64)
    window = replace(last.window, channels=count)
    end.layer = replace(last, window=window, weights=last.weights[:, kept], bias=bias.astype(np.int32))
    for node in chain:
        layer = node.layer
        assert isinstance(layer, Convolution | Pool)
        window = layer.window if node is chain[0] else replace(layer.window, channels=count)
        if isinstance(layer, Pool):
            node.layer = replace(layer, window=window)
        else:
            gains = np.broadcast_to(np.asarray(layer.gains), dead.shape)[kept]
            node.layer = replace(
                layer, window=window, weights=layer.weights[..., kept], bias=layer.bias[kept], gains=gains
            )
        node.tensor = replace(node.tensor, shape=(*node.tensor.shape[:-1], count))
        if node.trace:
            node.trace = replace(node.trace, positions=node.trace.positions.reshape(-1, len(dead))[:, kept].ravel())
