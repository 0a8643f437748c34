"""`regrow.convert`: a fitted model in, a Model out."""

import copy
import os
from typing import Any, get_args

import numpy as np

from regrow_codegen.errors import RegrowError, require_choice
from regrow_codegen.kinds import InputType
from regrow_codegen.layers.forest import Layout

from .importers.estimators import final_estimator, import_estimator, unwrapped
from .learning import Learning
from .model import Model
from .planning import with_learning
from .source import Source, read_estimator


@np.errstate(under="ignore")  # importing emlearn, for one, makes NumPy raise on it
def convert(
    source: Any,
    layout: Layout = "auto",
    input_type: InputType = "float32",
    precision: str = "float32",
    calibration: object = None,
    learning: Learning | None = None,
) -> Model:
    """Converts a fitted estimator or Pipeline, or the one in a skops file.

    `layout` is how trees are stored, and `input_type` is the C type of the inputs. With `learning`, the
    model can be retrained on the device. `precision` and `calibration` concern neural layers only.
    """
    require_choice("layout", layout, get_args(Layout))
    require_choice("input_type", input_type, get_args(InputType))
    if precision != "float32" or calibration is not None:
        raise RegrowError(
            "precision and calibration apply to neural layers, and trees and linear models have none. "
            "For integer inputs, use input_type."
        )
    if not isinstance(learning, Learning | None):
        raise RegrowError(f"learning is {learning!r}. Pass regrow.Learning(...), or None for a fixed model.")
    estimator = unwrapped(read_estimator(source) if isinstance(source, str | os.PathLike) else source)
    graph = import_estimator(estimator, input_type, layout)
    if learning is not None:
        graph = with_learning(graph, learning, final_estimator(estimator), bare=final_estimator(estimator) is estimator)
    # A copy, so that fitting the original again cannot change what the C is compared with.
    return Model(graph, Source(copy.deepcopy(estimator)))
