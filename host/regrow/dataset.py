"""A table file as the rows and labels that a model is trained on or given."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface

from .cells import Cells
from .rows import as_rows, find, find_columns, listed
from .table import TableFile

MOST_CATEGORIES = 100
MOST_INTEGER_CLASSES = 30
DATE = re.compile(
    r"\d{1,4}[-/.]\s?\d{1,2}[-/.]\s?\d{1,4}|\d{1,2}:\d\d"
    r"|\d{1,2}[- ][A-Za-z]{3,9}[-, ]+\d{2,4}|[A-Za-z]{3,9} \d{1,2}, \d{4}"
)

Note = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Dataset:
    features: pd.DataFrame  # float32; a text column holds positions in its categories
    categories: tuple[tuple[str, ...], ...]
    target: str
    labels: np.ndarray
    classifies: bool


def read_dataset(file: TableFile, target: str, ignore: Sequence[str], task: str, note: Note) -> Dataset:
    """`task` is "classes", "value" or "auto". Whatever is left out or retyped goes to `note`."""
    cells = Cells(file)
    names, path = cells.table.names, file.path
    target_column, *ignored = _columns(cells, [target, *ignore])
    numeric = cells.is_numeric(target_column)
    if task == "classes" and numeric:
        numeric = all(text is None or text[-1].isdigit() for text in set(cells.texts(target_column)))
    labels = cells.numbers(target_column) if numeric or task == "value" else cells.texts(target_column)
    labelled = _labelled(labels, names[target_column], note)
    labels = labels[labelled]
    whole = numeric and bool((labels == labels.round()).all() and np.abs(labels).max() < 2**53)
    classifies = task == "classes" or (
        task == "auto" and (not numeric or (whole and len(set(labels)) <= MOST_INTEGER_CLASSES))
    )
    if classifies:
        labels = labels.astype(np.int64 if whole else str)
    elif task == "auto":
        note(f"{names[target_column]!r} is taken as a value to predict. For classes, use --task classes.")

    features, categories = {}, []
    for column, name in enumerate(names):
        if column == target_column or column in ignored:
            continue
        if not name:
            note("A column with no name is left out, as row numbers.")
            continue
        values, known = (cells.numbers(column), ()) if cells.is_numeric(column) else _text_feature(cells, column, note)
        with np.errstate(over="ignore"):
            features[name] = values.astype(np.float32)[labelled]
        if np.isinf(features[name]).any():
            line = cells.table.lines[labelled][np.isinf(features[name]).argmax()]
            raise RegrowError(
                f"Line {line} of {path} has a value for {name!r} that is too large for a float. Mend or empty it."
            )
        categories.append(known)
    if not features:
        raise RegrowError(f"{path} has no column left to learn from, besides the target.")
    return Dataset(pd.DataFrame(features), tuple(categories), names[target_column], labels, classifies)


def _columns(cells: Cells, wanted: Sequence[str]) -> list[int]:
    try:
        return find_columns(wanted, cells.table.names)
    except RegrowError as error:
        advice = "" if cells.table.has_header else " The file has no header row, so they go by number."
        raise RegrowError(f"{cells.table.path}: {error}{advice}") from None


def _labelled(labels: np.ndarray, name: str, note: Note) -> np.ndarray:
    labelled = np.isfinite(labels) if labels.dtype.kind == "f" else pd.notna(labels)
    if not labelled.any():
        raise RegrowError(f"The column {name!r} is empty. Name the column that holds the labels with --target.")
    if not labelled.all():
        note(f"{(~labelled).sum():,} rows have no {name!r}, and are left out.")
    return labelled


def _text_feature(cells: Cells, column: int, note: Note) -> tuple[np.ndarray, tuple[str, ...]]:
    name, texts = cells.table.names[column], cells.texts(column)
    known = sorted(set(texts) - {None}, key=lambda text: (text.casefold(), text))
    dates = all(DATE.match(text) for text in known[:20])
    if dates or len(known) > MOST_CATEGORIES or (len(known) > 10 and 2 * len(known) > len(texts)):
        holds = "dates or times" if dates else f"{len(known):,} different texts"
        raise RegrowError(
            f"The column {name!r} holds {holds}, such as {known[0]!r}, which a device cannot measure. "
            f"Leave it out with --ignore {name!r}."
        )
    note(f"{name!r} is text, so the device takes a number for each of {listed(known, 6)}.")
    codes = pd.Categorical(texts, known).codes
    return np.where(codes < 0, np.nan, codes), tuple(known)


def read_inputs(file: TableFile, interface: Interface, target: str | None) -> np.ndarray:
    """A model's rows as the C takes them, from a table or, for tensors, from NumPy's own format."""
    if Path(file.path).suffix.lower() != ".npy":
        return Rows(file, interface).inputs(target)
    try:
        tensors = np.load(file.path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise RegrowError(
            f"Cannot read {file.path} as a NumPy array of numbers: {error}. Save it with numpy.save."
        ) from error
    if not np.size(tensors):
        raise RegrowError(f"{file.path} has no rows.")
    return as_rows(interface, tensors)


class Rows:
    """A table file for a model that exists. Columns match by name, where both have names."""

    def __init__(self, file: TableFile, interface: Interface) -> None:
        self._cells, self._interface = Cells(file), interface
        self._columns: list[int] = []

    def inputs(self, target: str | None = None) -> np.ndarray:
        """As the C takes them. For a model without names, `target` says which column is no feature."""
        cells, interface, table = self._cells, self._interface, self._cells.table
        count = interface.input.size
        if (interface.named and table.has_header) or None not in find(interface.features or [None], table.names):
            self._columns = _columns(cells, interface.features)
        else:
            skipped = _columns(cells, [target]) if target else []
            self._columns = [column for column, name in enumerate(table.names) if name and column not in skipped]
            if len(self._columns) != count:
                lacking = "The model's features have no names" if table.has_header else "The file has no header"
                raise RegrowError(
                    f"{lacking}, so columns match by position, but {table.path} has {len(self._columns)} and the model "
                    f"takes {count}. Name the column of labels with --target, or remove the others."
                )
        columns = [
            np.zeros(len(table.lines)) if index in interface.unread else cells.texts(at) if known else cells.numbers(at)
            for index, (at, known) in enumerate(zip(self._columns, interface.categories or [()] * count, strict=True))
        ]
        return as_rows(interface, np.stack(columns, axis=1))

    def has_labels(self, target: str | None) -> bool:
        return (
            bool(target)
            or self._interface.task == "anomaly"
            or find([self._interface.target or None], self._cells.table.names) != [None]
        )

    def lesson(self, target: str | None, note: Note) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows that have a label, and those labels."""
        rows, interface = self.inputs(target), self._interface
        if interface.task == "anomaly":
            return rows, None
        others = [name for at, name in enumerate(self._cells.table.names) if name and at not in self._columns]
        target = target or interface.target or (others[0] if len(others) == 1 else None)
        if not target:
            raise RegrowError("Name the column that holds the labels with --target.")
        column = _columns(self._cells, [target])[0]
        numeric = interface.integer_labels and self._cells.is_numeric(column)
        labels = self._cells.numbers(column) if numeric or interface.task == "value" else self._cells.texts(column)
        labelled = _labelled(labels, target, note)
        return rows[labelled], labels[labelled]
