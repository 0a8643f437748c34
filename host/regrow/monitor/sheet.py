"""A CSV file that grows a whole row at a time, and that `train` and `teach` read."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface

from ..rows import listed, plain

LONGEST_HEADER = 4 << 20


class Sheet:
    """An existing file is added to, and only if it has these columns. A new one is made with its first row."""

    def __init__(self, path: Path) -> None:
        self.path, self.rows = path, 0
        self.columns: list[str] = []
        self._lead, self._ending = "", "\n"
        try:
            if path.exists() and path.stat().st_size:
                with path.open("rb") as file:
                    first = file.readline(LONGEST_HEADER).decode("utf-8-sig", "replace")
                    self.columns = [name.strip() for name in next(csv.reader(first.splitlines()[:1]), [])] or [""]
                    self._ending = next((end for end in ("\r\n", "\r") if end in first), "\n")
                    file.seek(-1, os.SEEK_END)
                    self._lead = "" if file.read() in b"\r\n" else self._ending
            path.parent.mkdir(parents=True, exist_ok=True)
        except (OSError, csv.Error) as error:
            raise self._unwritable(error) from error

    def add(self, cells: dict[str, object]) -> None:
        lines: list[Sequence[object]] = [list(cells.values())]
        if not self.columns:
            self.columns = list(cells)
            lines.insert(0, self.columns)
        elif list(cells) != self.columns:
            by_name = {plain(name): value for name, value in cells.items()}
            if not set(by_name) <= set(map(plain, self.columns)):
                raise RegrowError(
                    f"{self.path} has the columns {listed(self.columns)}, and these rows have {listed(list(cells))}, "
                    "with commas between. Name another file."
                )
            lines = [[by_name.get(plain(name)) for name in self.columns]]
        text = io.StringIO()
        csv.writer(text, lineterminator=self._ending).writerows(map(_cell, line) for line in lines)
        try:
            with self.path.open("ab") as file:
                file.write((self._lead + text.getvalue()).encode(errors="replace"))
        except OSError as error:
            raise self._unwritable(error) from error
        self._lead, self.rows = "", self.rows + 1

    def _unwritable(self, error: Exception) -> RegrowError:
        return RegrowError(f"Cannot write {self.path}: {getattr(error, 'strerror', error)}. Choose another place.")


def column_names(names: Sequence[str], width: int) -> list[str]:
    return list(names) or [f"x{place}" for place in range(1, width + 1)]


def in_real_units(row: np.ndarray, interface: Interface | None) -> np.ndarray:
    """As tables hold a quantised input."""
    if interface and interface.input.scale and row.dtype == interface.input.dtype:
        return (row.astype(np.float32) - interface.input.zero) * np.float32(interface.input.scale)
    return row


def row_values(row: np.ndarray, interface: Interface | None) -> list[str]:
    """Each number in the fewest digits that give it back, and each category by its name."""
    values = [text.removesuffix(".0") for text in in_real_units(row, interface).astype(str).tolist()]
    for place, categories in enumerate(interface.categories if interface and interface.input.size == len(row) else ()):
        if categories:
            values[place] = categories[int(row[place])] if 0 <= row[place] < len(categories) else ""
    return values


def _cell(value: object) -> object:
    """A space keeps a spreadsheet from running text as a formula, and Regrow reads past it."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t")):
        try:
            float(value)
        except ValueError:
            return f" {value}"
    return value
