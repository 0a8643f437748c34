"""What every importer of a final estimator gives, and the refusals that they share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.kinds import Label, Task
from regrow_codegen.layers.forest import Forest
from regrow_codegen.layers.linear import Linear


@dataclass(frozen=True)
class Head:
    layer: Forest | Linear
    task: Task
    labels: tuple[Label, ...] = ()
    takes_nan: bool = True
    reads_float32: bool = True  # whether the source rounds its inputs to float32 before it compares
    takes_sparse: bool = True  # whether the source reads a sparse matrix as it does a dense one


def task_of(estimator: Any) -> tuple[Task, tuple[Label, ...]]:
    if not hasattr(estimator, "classes_"):
        return "value", ()
    return "classes", labels_of(estimator, estimator.classes_)


def labels_of(estimator: Any, classes: Any) -> tuple[Label, ...]:
    labels = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
    if not all(type(label) in (bool, int, float, str) for label in labels):
        raise refusal(estimator, "labels that are neither numbers nor text", "Fit it on numbers or text.")
    return labels


def refusal(estimator: object, what: str, way_out: str) -> RegrowError:
    return RegrowError(f"{type(estimator).__name__} with {what} cannot be converted faithfully. {way_out}")


def refuse_multi_output(estimator: object, outputs: int) -> None:
    if outputs > 1:
        raise refusal(estimator, f"{outputs} outputs (multi-output)", "Fit and convert one model per output.")


def refuse_categorical(estimator: object) -> RegrowError:
    way_out = "Encode those columns with an OrdinalEncoder or a OneHotEncoder in a Pipeline instead."
    return refusal(estimator, "native categorical splits", way_out)
