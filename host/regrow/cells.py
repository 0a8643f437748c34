"""A table's columns as numbers or text. What could be read two ways is refused, never guessed."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from regrow_codegen.errors import RegrowError

from .captures import label_of, read_tables
from .rows import find_columns, listed, plain
from .table import MISSING, NUMBER, TableFile

GROUPING = re.compile(r"(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}\b)")
STYLES = {
    mark: re.compile(
        rf"[-+]?((\d*|[1-9]\d{{0,2}}(\{other}\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d+)?|inf(inity)?)", re.IGNORECASE
    )
    for mark, other in (".,", ",.")
}
TEXT_THAT_IS_MISSING = MISSING - {"none", "-", "--"}  # those three may well be categories
GLANCE = 1000  # rows that may show a column to be plain numbers


class Cells:
    def __init__(self, file: TableFile) -> None:
        if file.decimal not in (None, ".", ","):
            raise RegrowError(f"The decimal mark is {file.decimal!r}. Use '.' or ','.")
        self.table = read_tables(file)
        self._decimal = self.table.decimal or file.decimal
        self._distinct: dict[int, tuple[np.ndarray, list[str]]] = {}
        self._plain: dict[int, np.ndarray | None] = {}

    def columns(self, wanted: Sequence[str]) -> list[int]:
        try:
            return find_columns(wanted, self.table.names)
        except RegrowError as error:
            advice = "" if self.table.has_header else " The file has no header row, so they go by number."
            raise RegrowError(f"{self.table.path}: {error}{advice}") from None

    def add_file_labels(self, name: str, note: Callable[[str], None]) -> None:
        """Adds a last column that labels each row by the name of its file."""
        table, labels = self.table, [label_of(path) for path in self.table.files]
        note(f"The labels are the files' names: {listed(sorted(set(labels)))}.")
        cells = np.column_stack([table.cells, np.array(labels, object)[table.origin]])
        self.table = replace(table, names=(*table.names, name), cells=cells)

    def _plain_numbers(self, column: int) -> np.ndarray | None:
        """The quick way, for a column whose first rows leave no doubt that Python reads it rightly."""
        if column not in self._plain:
            self._plain[column] = None
            cells = self.table.cells[:, column]
            decided = any(
                "." in text and STYLES["."].fullmatch(text) and not STYLES[","].fullmatch(text)
                for text in map(str.strip, cells[:GLANCE])
            )
            whole = "".join(cells)
            sure = self._decimal == "." or "." not in whole or (decided and not self._decimal)
            if sure and whole.isascii() and "_" not in whole:
                with contextlib.suppress(ValueError):
                    missing = pd.Series(cells, dtype=object).isin(["", "NA", "N/A", "null", "?"])
                    self._plain[column] = np.where(missing, "nan", cells).astype(np.float64)
        return self._plain[column]

    def is_numeric(self, column: int) -> bool:
        """Whether most of the cells that hold something hold a number."""
        if self._plain_numbers(column) is not None:
            return True
        which, texts = self._column(column)
        counts = np.bincount(which)
        numbers = np.array([bool(NUMBER.fullmatch(_bare(text))) for text in texts])
        present = np.array([text.casefold() not in MISSING for text in texts])
        return bool(2 * counts[numbers].sum() > counts[present].sum() or not present.any())

    def numbers(self, column: int) -> np.ndarray:
        if (quick := self._plain_numbers(column)) is not None:
            return quick
        which, texts = self._column(column)
        bare = ["nan" if text.casefold() in MISSING else _bare(text) for text in texts]
        mark = self._mark(column)
        for index, text in enumerate(bare):
            if text != "nan" and not (NUMBER.fullmatch(text) and STYLES[mark].fullmatch(text)):
                raise self._refusal(
                    column,
                    index,
                    f"which is not a number with {mark!r} as its decimal mark. Mend it, or leave the column out",
                )
        other = "," if mark == "." else "."
        return np.array([text.replace(other, "").replace(",", ".") for text in bare], np.float64)[which]

    def texts(self, column: int) -> np.ndarray:
        """None where missing. Spellings that differ only in case or spacing become the most usual one."""
        which, texts = self._column(column)
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(which).tolist(), strict=True):
            counts[text] += count
        # Single letters keep their case, which may be all that tells two of them apart.
        keys = {text: plain(text) if len(text) > 1 else text for text in counts}
        usual = {keys[text]: text for text, _ in reversed(counts.most_common())}
        return np.array(
            [None if text.casefold() in TEXT_THAT_IS_MISSING else usual[keys[text]] for text in texts], object
        )[which]

    def _column(self, column: int) -> tuple[np.ndarray, list[str]]:
        if column not in self._distinct:
            which, distinct = pd.factorize(self.table.cells[:, column])
            self._distinct[column] = which, [text.strip() for text in distinct]
        return self._distinct[column]

    def _marks(self, column: int) -> set[str]:
        """The decimal marks under which some cell of the column reads, and under the other does not."""
        marked = (text for text in map(_bare, self._column(column)[1]) if "." in text or "," in text)
        readings = {tuple(mark for mark, style in STYLES.items() if style.fullmatch(text)) for text in marked}
        return {reading[0] for reading in readings if len(reading) == 1}

    @cached_property
    def _file_marks(self) -> set[str]:
        return {
            mark for column in range(len(self.table.names)) if self.is_numeric(column) for mark in self._marks(column)
        }

    def _mark(self, column: int) -> str:
        if self._decimal:
            return self._decimal
        texts = self._column(column)[1]
        # A point is decimal in a file of commas, tabs or spaces, unless other cells there say otherwise.
        doubtful = [
            index for index, text in enumerate(texts) if NUMBER.fullmatch(text) and ("," in text or "." in text)
        ]
        marks = self._marks(column) or (self._file_marks if doubtful else set())
        if len(marks) == 1:
            return next(iter(marks))
        if doubtful and not self._marks(column) and (marks or "," in texts[doubtful[0]] or self.table.separator == ";"):
            raise self._refusal(
                column, doubtful[0], "where the mark could be decimal or group thousands. Say which with --decimal"
            )
        return "."

    def _refusal(self, column: int, index: int, reason: str) -> RegrowError:
        which, texts = self._column(column)
        place = self.table.place(int(np.argmax(which == index)))
        return RegrowError(f"{place} has {texts[index]!r} for {self.table.names[column]!r}, {reason}.")


def _bare(text: str) -> str:
    return (
        text
        if text.isascii() and " " not in text and "'" not in text
        else GROUPING.sub("", text).replace("\u2212", "-")
    )
