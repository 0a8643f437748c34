"""A table file as the rows and labels that a model is trained on."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regrow_codegen.errors import RegrowError

from .cells import Cells
from .clock import pauses, read_times
from .recordings import around
from .rows import find, listed
from .table import TableFile

if TYPE_CHECKING:
    from .window import Window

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
    breaks: np.ndarray  # per row: whether a recording starts there
    group: str = ""
    groups: np.ndarray | None = None  # per row, a number for its person or session
    times: np.ndarray | None = None  # per row; for a window, the position of its first sample
    window: "Window | None" = None  # which computed the features
    windows: np.ndarray | None = None  # from these

    @cached_property
    def inputs(self) -> np.ndarray:
        """What the device is given."""
        return self.features.to_numpy() if self.windows is None else self.windows

    def part(self, rows: np.ndarray) -> "Dataset":
        held = {name: getattr(self, name) for name in ("labels", "breaks", "groups", "times", "windows")}
        chosen = {name: values[rows] for name, values in held.items() if values is not None}
        return replace(self, features=self.features.iloc[rows], **chosen)


def read_dataset(
    file: TableFile,
    target: str | None,
    ignore: Sequence[str],
    task: str,
    note: Note,
    group: str | None = None,
    time: str | None = None,
) -> Dataset:
    """`task` is "classes", "value" or "auto". Whatever is left out or retyped goes to `note`.

    Without a target, each file holds one class and is named after it.
    """
    cells = Cells(file)
    captured = not target
    if not target:
        if len(cells.table.files) < 2:
            raise RegrowError(
                f"Name the column to predict with --target, from {listed(cells.table.names, 40)}. "
                "Or give a file for each class, named after it."
            )
        if find(["label"], cells.table.names) != [None]:
            raise RegrowError("The files have a column named 'label'. Give --target label, or rename it.")
        cells.add_file_labels(target := "label", note)
        task = "classes" if task == "auto" else task
    names = cells.table.names
    if len(cells.table.files) > 1 and find([target], names) == [None]:
        raise RegrowError(
            f"No column is named {target!r}. The columns are {listed(names, 40)}. "
            "If each file is one class, leave out --target."
        )
    target_column, *ignored = cells.columns([target, *ignore])
    if target_column in (roles := cells.columns([name for name in (group, time) if name])):
        raise RegrowError(f"{names[target_column]!r} is the target, so it cannot be --group or --time too.")
    labels, labelled, classifies = _labels(cells, target_column, task, note)
    columns = [at for at in range(len(names)) if at not in (target_column, *ignored, *roles)]
    features, categories = _features(cells, columns, note)
    times = read_times(cells, roles[-1]) if time else None
    breaks = cells.table.breaks | around(~labelled) | (times is not None and pauses(times))
    if captured and times is None:  # a capture's rows follow one another in time
        times = np.arange(len(labelled), dtype=float)
    return Dataset(
        features[labelled].reset_index(drop=True),
        categories,
        names[target_column],
        labels,
        classifies,
        breaks[labelled],
        names[roles[0]] if group else "",
        _groups(cells, roles[0], labelled) if group else None,
        None if times is None else times[labelled],
    )


def _labels(cells: Cells, column: int, task: str, note: Note) -> tuple[np.ndarray, np.ndarray, bool]:
    """The labels, the rows that have one, and whether they are classes."""
    name, numeric = cells.table.names[column], cells.is_numeric(column)
    if task == "classes" and numeric:
        numeric = all(text is None or text[-1].isdigit() for text in set(cells.texts(column)))
    labels = cells.numbers(column) if numeric or task == "value" else cells.texts(column)
    labelled = labelled_rows(labels, name, note)
    labels = labels[labelled]
    whole = numeric and bool((labels == labels.round()).all() and np.abs(labels).max() < 2**53)
    classifies = task == "classes" or (
        task == "auto" and (not numeric or (whole and len(np.unique(labels)) <= MOST_INTEGER_CLASSES))
    )
    if classifies:
        labels = labels.astype(np.int64 if whole else str)
    elif task == "auto":
        note(f"{name!r} is taken as a value to predict. For classes, use --task classes.")
    return labels, labelled, classifies


def labelled_rows(labels: np.ndarray, name: str, note: Note) -> np.ndarray:
    labelled = np.isfinite(labels) if labels.dtype.kind == "f" else pd.notna(labels)
    if not labelled.any():
        raise RegrowError(f"The column {name!r} is empty. Name the column that holds the labels with --target.")
    if not labelled.all():
        note(f"{(~labelled).sum():,} rows have no {name!r}, and are left out.")
    return labelled


def _groups(cells: Cells, column: int, labelled: np.ndarray) -> np.ndarray:
    groups = pd.factorize(cells.texts(column))[0]
    if (lacking := (groups < 0) & labelled).any():
        place = cells.table.place(int(lacking.argmax()))
        raise RegrowError(f"{place} has no {cells.table.names[column]!r}. Fill it in: --group needs one in every row.")
    return groups[labelled]


def _features(cells: Cells, columns: Sequence[int], note: Note) -> tuple[pd.DataFrame, tuple[tuple[str, ...], ...]]:
    table, features, categories, unusable, notes = cells.table, {}, [], {}, []
    for column in columns:
        name, known = table.names[column], list[str]()
        if not name:
            notes.append("A column with no name is left out, as row numbers.")
            continue
        if cells.is_numeric(column):
            values = cells.numbers(column)
        else:
            texts = cells.texts(column)
            known = sorted(set(texts) - {None}, key=lambda text: (text.casefold(), text))
            dates = all(DATE.match(text) for text in known[:20])
            if dates or len(known) > MOST_CATEGORIES or (len(known) > 10 and 2 * len(known) > len(texts)):
                holds = "dates or times" if dates else f"{len(known):,} different texts"
                unusable[name] = f"{name!r} holds {holds}, such as {known[0]!r}"
                continue
            notes.append(f"{name!r} is text, so the device takes a number for each of {listed(known, 6)}.")
            codes = pd.Categorical(texts, known).codes
            values = np.where(codes < 0, np.nan, codes)
        with np.errstate(over="ignore"):
            features[name] = values.astype(np.float32)
        if (huge := np.isinf(features[name])).any():
            place = table.place(int(huge.argmax()))
            raise RegrowError(f"{place} has a value for {name!r} that is too large for a float. Mend or empty it.")
        categories.append(tuple(known))
    if unusable:
        options = " ".join(f"--ignore {shlex.quote(name)}" for name in unusable)
        raise RegrowError(
            f"The column {', and '.join(unusable.values())}, which a device cannot measure. Add {options}. "
            "Or give a column of times as --time, or one of people as --group, to score by it."
        )
    if not features:
        raise RegrowError(f"{table.path} has no column left to learn from, besides the target.")
    for text in notes:
        note(text)
    return pd.DataFrame(features), tuple(categories)
