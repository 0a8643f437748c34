"""A table file as the rows and labels that an existing model is given."""

from pathlib import Path

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface

from .captures import label_of
from .cells import Cells
from .dataset import Note, labelled_rows
from .files import refuse_too_big
from .recordings import around, changes, cut, window_starts
from .rows import as_rows, feature_name, find, input_names, sample_interface
from .table import TableFile


def read_inputs(file: TableFile, interface: Interface, target: str | None) -> np.ndarray:
    """A model's rows as the C takes them, from a table or, for tensors, from NumPy's own format."""
    if Path(file.path).suffix.lower() != ".npy":
        return Rows(file, interface).inputs(target)
    try:
        refuse_too_big(file.path, Path(file.path).stat().st_size)
        tensors = np.load(file.path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise RegrowError(
            f"Cannot read {file.path} as a NumPy array of numbers: {error}. Save it with numpy.save."
        ) from error
    if not np.size(tensors):
        raise RegrowError(f"{file.path} has no rows.")
    return as_rows(interface, tensors)


def read_log(file: TableFile, interface: Interface) -> "Rows | None":
    """The file, if it is a log of samples for a model with a window."""
    rows = Rows(file, interface) if interface.hop and Path(file.path).suffix.lower() != ".npy" else None
    return rows if rows and rows.is_log else None


class Rows:
    """Columns match by name, where both have names. For a model with a window, the file is a log of samples."""

    def __init__(self, file: TableFile, interface: Interface) -> None:
        self._cells, self._whole = Cells(file), interface
        # The monitor records a window as one row, with a column for each reading.
        self.is_log = bool(interface.hop) and feature_name(interface, 0) not in self._cells.table.names
        self._interface = sample_interface(interface) if self.is_log else interface
        self._columns: list[int] = []

    def inputs(self, target: str | None = None, note: Note = lambda _: None) -> np.ndarray:
        """As the C takes them. For a model without names, `target` says which column is no feature."""
        if not self.is_log:
            return as_rows(self._interface, self._values(target))
        samples, breaks = self.log(target, note)
        return cut(samples, self.starts(breaks), self._whole.input.shape[0])

    def log(self, target: str | None, note: Note) -> tuple[np.ndarray, np.ndarray]:
        """The samples, and for each whether a recording starts there. One that lacks a value is alone in its own."""
        values = self._values(target)
        if (gaps := np.isnan(values).any(axis=1)).any():
            note(f"{gaps.sum():,} samples lack a value, so no window holds them.")
            values[gaps] = 0
        return as_rows(self._interface, values), self._cells.table.breaks | around(gaps)

    def starts(self, breaks: np.ndarray) -> np.ndarray:
        length = self._whole.input.shape[0]
        starts = window_starts(breaks, length, self._whole.hop)
        if not len(starts):
            raise RegrowError(
                f"No recording in {self._cells.table.path} fills the model's window of {length:,} samples. "
                "A blank line or a missing value ends a recording. Give a longer one."
            )
        return starts

    @property
    def lines(self) -> np.ndarray:
        return self._cells.table.lines

    def _values(self, target: str | None) -> np.ndarray:
        cells, interface, table = self._cells, self._interface, self._cells.table
        count = interface.input.size
        if interface.hop:
            self._columns = cells.columns(input_names(interface))
        elif (interface.named and table.has_header) or None not in find(interface.features or [None], table.names):
            self._columns = cells.columns(interface.features)
        else:
            skipped = cells.columns([target]) if target else []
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
        return np.stack(columns, axis=1)

    def has_labels(self, target: str | None) -> bool:
        interface, table = self._whole, self._cells.table
        return (
            bool(target)
            or interface.task == "anomaly"
            or find([interface.target or None], table.names) != [None]
            or None not in find(list(map(label_of, table.files)), list(map(str, interface.labels)))
        )

    def lesson(self, target: str | None, note: Note) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows that have a label, and those labels."""
        interface = self._whole
        if interface.task == "anomaly":
            return self.inputs(target, note), None
        if not self.is_log:
            rows = self.inputs(target)
            labels, labelled = self._labels(target, note)
            return rows[labelled], labels[labelled]
        samples, breaks = self.log(target, note)
        labels, labelled = self._labels(target, note)
        starts = self.starts(breaks | around(~labelled) | (changes(labels) & (interface.task == "classes")))
        length = interface.input.shape[0]
        return cut(samples, starts, length), labels[starts + length - 1]

    def _labels(self, target: str | None, note: Note) -> tuple[np.ndarray, np.ndarray]:
        interface, cells = self._whole, self._cells
        others = [name for at, name in enumerate(cells.table.names) if name and at not in self._columns]
        if not target and interface.task == "classes" and find([interface.target], others) == [None]:
            captured = not others or self.has_labels(None)
            if captured and (len(others) != 1 or interface.target):
                cells.add_file_labels(interface.target or "label", note)
                target = cells.table.names[-1]
        target = target or interface.target or (others[0] if len(others) == 1 else None)
        if not target:
            raise RegrowError("Name the column that holds the labels with --target.")
        column = cells.columns([target])[0]
        numeric = interface.integer_labels and cells.is_numeric(column)
        labels = cells.numbers(column) if numeric or interface.task == "value" else cells.texts(column)
        return labels, labelled_rows(labels, target, note)
