"""A pipeline's columns, followed symbolically, so that its steps can be folded into what comes after."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Layer
from regrow_codegen.layers.forest import Forest
from regrow_codegen.layers.linear import Linear
from regrow_codegen.layers.recode import Recode, Recoding

from .bisection import largest_where

_order = itertools.count()


@dataclass(frozen=True, eq=False)
class Scaling:
    """A step that never reorders a column's values. `apply` is the step itself, with its own rounding."""

    name: str
    apply: Callable[[np.ndarray], np.ndarray]
    dtype: np.dtype
    centre: np.ndarray  # in exact arithmetic, (x - centre) * factor
    factor: np.ndarray
    clips: bool = False
    order: int = field(default_factory=lambda: next(_order))


@dataclass(frozen=True, eq=False)
class Filling:
    """A step that replaces NaN."""

    values: Sequence[Any]  # numbers, or text on its way to an encoder
    order: int = field(default_factory=lambda: next(_order))


@dataclass(frozen=True)
class Column:
    """A recoded value of a tensor, followed by steps. Each step comes with the column's place in it."""

    recoding: Recoding  # its `input` is a tensor of the graph
    dtype: np.dtype  # in which the source library holds it
    steps: tuple[tuple[Scaling | Filling, int], ...] = ()
    sparse: bool = False

    def then(self, step: Scaling | Filling, place: int, dtype: np.dtype) -> "Column":
        return replace(self, dtype=dtype, steps=(*self.steps, (step, place)))

    @property
    def passes_nan(self) -> bool:
        """Whether NaN in the model's input is still NaN here."""
        filled = any(isinstance(step, Filling) for step, _ in self.steps)
        return self.recoding.input == 0 and self.recoding.otherwise is None and not filled


class Builder:
    """The graph so far, and what has been learned about the model's inputs."""

    def __init__(self, features: int, dtype: str) -> None:
        self.layers: list[Layer] = []
        self.reads: list[tuple[int, ...]] = []
        self.categories: list[list[str]] = [[] for _ in range(features)]
        self.takes_nan = [True] * features
        self.takes_unknown = [True] * features
        self.inputs = [Column(Recoding(0, index), np.dtype(dtype)) for index in range(features)]
        self._sizes = [features]

    def refuse_nan(self, columns: Sequence[Column]) -> None:
        for column in columns:
            if column.passes_nan:
                self.takes_nan[column.recoding.source] = False

    def add_linear(self, layer: Linear, columns: Sequence[Column]) -> list[Column]:
        """Adds the layer with the columns' steps folded into its weights, and returns its outputs."""
        self.refuse_nan(columns)
        recodings, centres, factors = zip(*map(_affine, columns), strict=True)
        tensor, places = self._gather(recodings)
        centre, weights = np.zeros(self._sizes[tensor]), np.zeros((len(layer.bias), self._sizes[tensor]))
        own_centres, own_weights = np.array(centres) + layer.centre / factors, layer.weights * factors
        centre[places] = own_centres
        np.add.at(weights.T, places, own_weights.T)
        bias = layer.bias + own_weights @ (centre[places] - own_centres)
        tensor = self._add(replace(layer, centre=centre, weights=weights, bias=bias), (tensor,), len(bias))
        return [Column(Recoding(tensor, index), np.dtype(np.float64)) for index in range(len(bias))]

    def add_forest(self, layer: Forest, columns: Sequence[Column]) -> None:
        """Adds the layer with the columns' steps folded into its thresholds and NaN directions, exactly."""
        trees = layer.trees
        threshold, nan_left = trees.threshold.copy(), trees.nan_left.copy()
        places_in: dict[Scaling | Filling, np.ndarray] = {}
        for index, column in enumerate(columns):
            for step, place in column.steps:
                places_in.setdefault(step, np.full(len(columns) + 1, -1))[index] = place
        for step in sorted(places_in, key=lambda step: -step.order):
            nodes = np.flatnonzero(places_in[step][trees.feature] >= 0)
            places = places_in[step][trees.feature[nodes]]
            if isinstance(step, Filling):
                nan_left[nodes] = np.array([step.values[place] for place in places], np.float64) <= threshold[nodes]
            elif len(nodes):
                threshold[nodes] = _unscale(step, places, threshold[nodes])
        tensor, sources = self._gather([column.recoding for column in columns])
        feature = np.array([*sources, -1], np.int32)[trees.feature]
        folded = replace(trees, feature=feature, threshold=threshold, nan_left=nan_left)
        self._add(replace(layer, trees=folded), (tensor,), layer.outputs)

    def _gather(self, recodings: Sequence[Recoding]) -> tuple[int, list[int]]:
        """A tensor that holds these values, and their places in it. Plain copies need no layer."""
        tensors = sorted({recoding.input for recoding in recodings})
        if len(tensors) == 1 and all(recoding.is_copy for recoding in recodings):
            return tensors[0], [recoding.source for recoding in recodings]
        layer = Recode(tuple(replace(recoding, input=tensors.index(recoding.input)) for recoding in recodings))
        return self._add(layer, tuple(tensors), len(recodings)), list(range(len(recodings)))

    def _add(self, layer: Layer, reads: tuple[int, ...], size: int) -> int:
        self.layers.append(layer)
        self.reads.append(reads)
        self._sizes.append(size)
        return len(self.layers)


def _unscale(step: Scaling, places: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, the largest input that the step takes to it or below."""
    pairs, which = np.unique(np.column_stack([places, thresholds]), axis=0, return_inverse=True)
    columns = pairs[:, 0].astype(int)
    rows = np.arange(len(columns)) - np.searchsorted(columns, columns)

    def stays_below(values: np.ndarray) -> np.ndarray:
        matrix = np.zeros((rows.max() + 1, len(step.centre)), step.dtype)
        matrix[rows, columns] = values
        return np.asarray(step.apply(matrix)[rows, columns] <= pairs[:, 1])

    return largest_where(stays_below, step.dtype, columns.shape)[which.ravel()]


def _affine(column: Column) -> tuple[Recoding, float, float]:
    """The column as (recoded - centre) * factor."""
    recoding, centre, factor = column.recoding, 0.0, 1.0
    for step, place in column.steps:
        if isinstance(step, Filling):
            recoding = _with_fill(recoding, float(step.values[place]) / factor + centre)
        elif step.clips:
            raise RegrowError(f"{step.name} with clip=True cannot be folded into weights. Fit it with clip=False.")
        else:
            centre, factor = centre + step.centre[place] / factor, factor * step.factor[place]
    return recoding, centre, factor


def _with_fill(recoding: Recoding, fill: float) -> Recoding:
    def filled(value: float) -> float:
        return fill if np.isnan(value) else value

    listed, replacement = recoding.listed, tuple(map(filled, recoding.replacement))
    if recoding.otherwise is None and not np.isnan(listed).any():
        listed, replacement = (*listed, float("nan")), (*replacement, fill)
    otherwise = None if recoding.otherwise is None else filled(recoding.otherwise)
    return replace(recoding, listed=listed, replacement=replacement, otherwise=otherwise)
