"""`regrow.Hidden` and `regrow.Leaves`: Pipeline steps that make one model's insides the next one's features."""

import copy
import os
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from regrow_codegen.errors import RegrowError

from .importers.net import Net
from .network import Network

FUNCTIONS = {"identity": lambda x: x, "relu": lambda x: x.clip(0), "tanh": np.tanh, "logistic": expit}


class _Inside(TransformerMixin, BaseEstimator):
    """A model that is fitted already stays as it is. One that is not is fitted with the Pipeline."""

    model: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = self.model if _is_fitted(self.model) else clone(self.model).fit(X, y)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return _is_fitted(self.fitted)

    @property
    def fitted(self) -> Any:
        return vars(self).get("model_", self.model)

    @property
    def n_features_in_(self) -> int:
        return int(self.fitted.n_features_in_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.asarray(self.fitted.feature_names_in_)


class Hidden(_Inside):
    """What a network's last dense layer is given: its last hidden layer, or a recurrent state.

    `model` is an MLPClassifier, an MLPRegressor, a Network, or the path of one. For another tensor of a
    file, use Network(file, output=name) as the step.
    """

    def __init__(self, model: Any) -> None:
        self.model = Network(model) if isinstance(model, str | os.PathLike) else model

    def transform(self, X: Any) -> np.ndarray:
        model = self.fitted
        if isinstance(model, Network):
            return self.cut().transform(X)
        return [np.asarray(X), *activations(model, X)][-2].astype(np.float32)

    def cut(self) -> Network:
        """The network, less its last dense layer."""
        network, reader = copy.copy(self.fitted), self.fitted.reader()
        net = Net(reader.input)
        network.read(net, net.whole(0), reader)
        if reader.last_dense in (None, reader.input_key):
            raise RegrowError(f"{network.file} has no hidden layer before a dense one. Use regrow.Network as the step.")
        network.output = reader.last_dense
        return network


class Leaves(_Inside):
    """Each tree's leaf values, one tree after another: its class shares, or its value.

    `model` is a decision tree, a random forest or extra trees.
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    def transform(self, X: Any) -> np.ndarray:
        leaves = self.fitted.apply(X).reshape(len(X), -1)
        trees = getattr(self.fitted, "estimators_", [self.fitted])
        return np.hstack([tree.tree_.value[at, 0] for tree, at in zip(trees, leaves.T, strict=True)]).astype(np.float32)


def activations(mlp: Any, X: Any) -> list[np.ndarray]:
    """Each layer's output. The last one's is before any softmax."""
    layers = [X if hasattr(X, "toarray") else np.asarray(X, float)]
    for at, (weights, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True), 1):
        layers.append(FUNCTIONS[mlp.activation if at < len(mlp.coefs_) else "identity"](layers[-1] @ weights + bias))
    return layers[1:]


def _is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True
