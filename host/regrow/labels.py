"""Users' labels as the numbers that the C takes and gives, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface
from regrow_codegen.kinds import Label

from .rows import find


def from_c(interface: Interface, labels: Sequence[Label], answers: np.ndarray) -> np.ndarray:
    """`labels` are the factory's, then the claimed spares."""
    if interface.task == "value":
        return answers.view(np.float32).astype(np.float64)
    known = np.array(labels)
    return answers.astype(known.dtype) if interface.integer_labels else known.take(answers)


def distinct_labels(y: Any, count: int) -> tuple[list[Any], np.ndarray]:
    """The distinct labels in order of appearance, and each row's place among them."""
    places: dict[Any, int] = {}
    which = [places.setdefault(label, len(places)) for label in per_row(y, count).tolist()]
    return list(places), np.array(which, int)


def per_row(y: Any, count: int) -> np.ndarray:
    values = np.ravel(y)
    if y is None or len(values) != count:
        raise RegrowError(
            f"There are {count:,} rows and {0 if y is None else len(values):,} labels. Give one label per row."
        )
    return values


def values_for_c(y: Any, count: int) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            values = per_row(y, count).astype(np.float32)
    except (TypeError, ValueError) as error:
        raise RegrowError(f"The model predicts a value, so its labels must be numbers: {error}.") from error
    if not np.isfinite(values).all():
        raise RegrowError(f"The label of row {np.isfinite(values).argmin() + 1} is not finite. Leave that row out.")
    return values.view(np.int32)


def match(interface: Interface, wanted: Sequence[Any], labels: Sequence[Label]) -> list[int | None]:
    """The class of each label. Text that spells a number stands for it, as in a CSV file."""
    if interface.integer_labels:
        wanted = [as_integer(label) if as_integer(label) is not None else label for label in wanted]
    return find(wanted, labels)


def as_integer(label: Any) -> int | None:
    try:
        number = float(label)
    except (TypeError, ValueError):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**31 else None


def as_spare(interface: Interface, label: Any, name_bytes: int) -> int | str:
    """The label as a spare slot can hold it."""
    if interface.integer_labels:
        if (number := as_integer(label)) is None or isinstance(interface.labels[0], bool):
            raise RegrowError(f"The new label {label!r} is not a 32-bit integer like the model's own labels.")
        return number
    if not isinstance(label, str) or "\0" in label or not 0 < len(label.encode()) < name_bytes:
        raise RegrowError(f"The new label {label!r} must be text of 1 to {name_bytes - 1} bytes in UTF-8.")
    return label
