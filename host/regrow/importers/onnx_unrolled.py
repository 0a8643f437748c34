"""Finds the simple RNNs that PyTorch exports step by step, and makes each one RNN operator again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx.helper import make_node

from .reading import Key


def rolled_up(nodes: Sequence[Any], values: dict[Key, Any]) -> list[Any]:
    """A step is activation(previous @ U + bias + input), and the first has only the bias and the input.

    `values` has the constants, and gains those of the new operators. What does not match stays as it is.
    """
    made_by = {output: node for node in nodes for output in node.output}

    def operands(name: str, kind: str) -> list[str]:
        return list(made_by[name].input) if name in made_by and made_by[name].op_type == kind else ["", ""]

    def is_zero(name: str) -> bool:
        while name in made_by and made_by[name].op_type in ("Expand", "Gather", "Slice", "Squeeze", "Unsqueeze"):
            name = made_by[name].input[0]
        return name in values and not values[name].any()

    chains: dict[str, dict[str, Any]] = {}  # by the output of the latest step
    for node in nodes:
        if node.op_type not in ("Tanh", "Relu"):
            continue
        state, given = operands(node.input[0], "Add")
        product, bias = operands(state, "Add") if operands(state, "Add")[0] else (state, "")
        previous, matrix = operands(product, "MatMul")
        chain = chains.get(previous)
        if is_zero(previous) and matrix in values:  # with an open batch size, the first step is not folded
            first = values.get(bias, np.zeros(values[matrix].shape[-1]))
            chains[node.output[0]] = {"steps": [node], "inputs": [given], "first": first}
        elif isinstance(values.get(state), np.ndarray):
            chains[node.output[0]] = {"steps": [node], "inputs": [given], "first": values[state]}
        elif chain and chain.setdefault("rule", (node.op_type, matrix, bias)) == (node.op_type, matrix, bias):
            chain["steps"].append(node)
            chain["inputs"].append(given)
            chains[node.output[0]] = chains.pop(previous)

    before: dict[str, list[Any]] = {}  # by a step's output: what replaces it
    for last, chain in chains.items():
        function, matrix, bias = chain.get("rule", ("", "", ""))
        first, weights = chain["first"].ravel(), values.get(matrix, ())
        if (
            function != chain["steps"][0].op_type
            or np.shape(weights) != (len(first), len(first))
            or not np.array_equal(first, values.get(bias, ()) if bias else 0 * first)
            or not _all_known_before(chain["inputs"], chain["steps"][0], nodes)
        ):
            continue
        names = {part: f"{last}/{part}" for part in ("shape", "W", "R", "B", "joined", "X", "Y")}
        values[names["shape"]] = np.array([len(chain["steps"]), -1, len(first)])
        values[names["W"]], values[names["R"]] = np.eye(len(first))[None], np.transpose(weights)[None]
        values[names["B"]] = np.append(0 * first, first)[None]
        for at, step in enumerate(chain["steps"]):
            values[f"{last}/{at}"] = np.array(at)
            before[step.output[0]] = [make_node("Gather", [names["Y"], f"{last}/{at}"], step.output)]
        before[chain["steps"][0].output[0]][:0] = [
            make_node("Concat", chain["inputs"], [names["joined"]], axis=0),
            make_node("Reshape", [names["joined"], names["shape"]], [names["X"]]),
            make_node("RNN", [names[part] for part in "XWRB"], [names["Y"]], activations=[function]),
        ]
    return [new for node in nodes for new in before.get(node.output[0] if node.output else "", [node])]


def _all_known_before(names: list[str], first: Any, nodes: Sequence[Any]) -> bool:
    missing = set(names)
    for node in nodes:
        if node.output[:1] == first.output[:1]:
            break
        missing.difference_update(node.output)
    return not missing
