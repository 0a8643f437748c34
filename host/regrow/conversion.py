"""`regrow.convert`: a fitted model in, a Model out."""

import copy
import os
from typing import Any, get_args

import numpy as np

from regrow_codegen.errors import RegrowError, require_choice
from regrow_codegen.graph import Graph
from regrow_codegen.kinds import InputType
from regrow_codegen.layers.forest import Layout

from .calibration import calibrated
from .importers.estimators import final_estimator, import_estimator, unwrapped, with_final_estimator
from .learning import Learning
from .model import Model
from .network import Network
from .planning import Shortfall, with_learning
from .source import Source, read_estimator
from .tuning import find_tail


@np.errstate(under="ignore")  # importing emlearn, for one, makes NumPy raise on it
def convert(
    source: Any,
    layout: Layout = "auto",
    input_type: InputType = "float32",
    precision: str = "float32",
    calibration: object = None,
    learning: Learning | None = None,
) -> Model:
    """Converts a fitted estimator or Pipeline, or the one in an ONNX, TFLite or skops file.

    `layout` is how trees are stored, and `input_type` is the C type of the inputs. `precision="int8"` quantises
    neural layers, from `calibration`: rows, or the pair of rows and their labels. With `learning`, the model can
    be retrained on the device.
    """
    require_choice("layout", layout, get_args(Layout))
    require_choice("input_type", input_type, get_args(InputType))
    require_choice("precision", precision, ("float32", "int8"))
    if not isinstance(learning, Learning | None):
        raise RegrowError(f"learning is {learning!r}. Pass regrow.Learning(...), or None for a fixed model.")
    if precision == "float32" and calibration is not None:
        raise RegrowError("calibration is for precision='int8'. Give both, or neither.")
    estimator = unwrapped(read_estimator(source) if isinstance(source, str | os.PathLike) else source)
    graph = import_estimator(estimator, input_type, layout)
    if learning and (classes := _implied_classes(graph, final_estimator(estimator))):
        network = copy.copy(final_estimator(estimator)).set_params(labels=list(range(classes)))
        estimator = with_final_estimator(estimator, network)
        graph = import_estimator(estimator, input_type, layout)
    # A copy, so that fitting the original again cannot change what the C is compared with.
    return Model(finished(graph, estimator, precision, calibration, learning), Source(copy.deepcopy(estimator)))


def finished(
    graph: Graph,
    estimator: Any,
    precision: str,
    calibration: object,
    learning: Learning | None,
    shortfall: Shortfall | None = None,
) -> Graph:
    """The imported graph, quantised and given its learning."""
    if precision == "int8" and (calibration is not None or not any(tensor.scale for tensor in graph.tensors)):
        if calibration is None:
            raise RegrowError(
                "precision='int8' quantises neural layers, and needs calibration=X: rows like those it will see."
            )
        graph = calibrated(
            graph, calibration, find_tail(graph, learning).first if learning and graph.layers[-1].neural else None
        )
    if learning is None:
        return graph
    return with_learning(graph, learning, estimator, shortfall)


def _implied_classes(graph: Graph, last: Any) -> int:
    """A network's file that is to learn must be a classifier, if it gives several scores or one chance."""
    if not isinstance(last, Network) or graph.interface.labels:
        return 0
    chance = any(getattr(layer, "function", "") == "sigmoid" for layer in graph.layers[-2:])
    return graph.tensors[-1].size if graph.interface.task == "outputs" else 2 * chance
