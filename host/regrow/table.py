"""Reads a table of text as people and spreadsheets save it: finds its separator, its header and its rows."""

import array
import csv
import io
import itertools
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from regrow_codegen.errors import RegrowError

from . import workbook
from .files import read_file

SEPARATORS = "\t;|, "  # earlier ones win a tie, since a comma may be a decimal one and a space mere padding
SAMPLE_ROWS = 200
MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "?", "-", "--", "<na>"}
TOTALS = {"total", "totals", "grand total", "sum", "합계", "총계"}
NUMBER = re.compile(r"[-+\u2212]?([\d.,]*\d[\d.,]*([eE][-+]?\d+)?|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    path: str
    names: tuple[str, ...]  # "1", "2" and so on where there is no header
    has_header: bool
    cells: np.ndarray  # of text, one row per record
    lines: np.ndarray  # each record's line in the file
    separator: str
    breaks: np.ndarray  # per record: whether a recording starts there, as after a blank line
    files: tuple[str, ...]
    origin: np.ndarray  # each record's file
    decimal: str | None = None  # the mark, if the format settles it

    def place(self, row: int) -> str:
        return f"Line {self.lines[row]} of {self.files[self.origin[row]]}"


@dataclass(frozen=True)
class TableFile:
    """A file, with what its bytes cannot settle by themselves."""

    path: str | os.PathLike[str]
    decimal: str | None = None
    encoding: str | None = None
    more: tuple[str | os.PathLike[str], ...] = ()  # with the same columns


def read_table(path: str | os.PathLike[str], encoding: str | None = None) -> Table:
    """A spreadsheet's sheet is named after a hash, as in log.xlsx#Monday."""
    book, _, sheet = str(path).rpartition("#")
    if os.path.exists(path) or not os.path.isfile(book):
        book, sheet = str(path), ""
    data = read_file(book)
    try:
        if data.startswith(workbook.SIGNATURES):
            return replace(_parse(workbook.sheet_text(data, book, sheet), "\t", str(path)), decimal=".")
        text = _decoded(data, encoding, str(path))
        del data
        return _parse(text, max(SEPARATORS, key=lambda candidate: _regularity(text, candidate)), str(path))
    except csv.Error as error:
        raise RegrowError(
            f"{path} is not a well-formed table: {error}. Look for a quote that is never closed."
        ) from error


def _decoded(data: bytes, encoding: str | None, path: str) -> str:
    try:
        text = data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff").rstrip("\x1a")
    except (LookupError, UnicodeError) as error:
        raise RegrowError(
            f"{path} is not text in {encoding or 'UTF-8 or UTF-16'}. Save it as CSV in UTF-8, "
            "or name its code page with --encoding, such as cp1252 or cp949."
        ) from error
    # Some loggers end each record with a semicolon.
    return text if re.search(r";[ \t]*\S", text) else text.replace(";", "")


def _parse(text: str, separator: str, path: str) -> Table:
    records = _records(text, separator)
    head = list(itertools.islice(records, SAMPLE_ROWS))
    if not head:
        raise RegrowError(f"{path} is empty.")
    sample = [cells for _, cells in head]
    width = _usual(map(len, sample))
    filled = _usual(map(_filled, sample))
    # Titles and notes above the table fill few cells, even where a spreadsheet pads them with separators.
    first = next(
        at for at, cells in enumerate(sample) if 2 * _filled(cells) > filled and len(cells) >= min(width, filled) - 1
    )
    while first + 2 < len(sample) and _is_title(sample[first], sample[first + 1], sample[first + 2]):
        first += 1
    header = [cell.strip() for cell in sample[first]]
    has_header = _is_header(header, sample[first + 1 : first + 50])
    if not has_header:
        header = [str(index + 1) for index in range(width)]
    elif len(header) == width - 1 and any(cells[-1].strip() for cells in sample[first + 1 :]):
        header.insert(0, "")  # as R writes a table: the row names have no heading
    width = max(width, len(header)) if any(header[width:]) else width
    header = (header + [""] * width)[:width]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise RegrowError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    flat, lines, heading = list[str](), array.array("q"), sample[first] if has_header else None
    for line, cells in itertools.chain(head[first:], records):
        if cells == heading:
            continue
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]) or any(header[len(cells) :]):
                raise RegrowError(
                    f"Line {line} of {path} has {len(cells)} fields where the table has {width}. "
                    "Mend or remove that line."
                )
            cells = (cells + [""] * width)[:width]
        flat += cells
        lines.append(line)
    if not lines:
        raise RegrowError(f"{path} has a header and no rows.")
    grid = np.array(flat, object).reshape(-1, width)
    if grid[-1, 0].strip(" :").casefold() in TOTALS and grid[-1, 0] not in grid[:-1, 0]:
        raise RegrowError(f"Line {lines[-1]} of {path} starts with {grid[-1, 0]!r}, as a row of sums does. Remove it.")
    used = [index for index in range(width) if (has_header and header[index]) or any(map(str.strip, grid[:, index]))]
    steps = np.diff(lines)
    # In a file with a blank line after every row, a recording ends only at more than that.
    breaks = np.append(True, steps > (steps.min() if len(steps) else 1))
    names = tuple(header[index] for index in used)
    origin = np.zeros(len(lines), int)
    return Table(path, names, has_header, grid[:, used], np.array(lines), separator, breaks, (path,), origin)


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of fields."""
    rows = [cells for _, cells in itertools.islice(_records(text[: 1 << 22], separator), SAMPLE_ROWS)]
    width = _usual(map(len, rows))
    # A separator that only ever ends a line, or only splits some text, leaves another one inside the fields.
    if width < 2 or _usual(map(_filled, rows)) < 2:
        return separator == ","
    return 2 * sum(len(cells) == width for cells in rows) * (1 if separator == " " else 2)


def _usual(counts: Iterable[int]) -> int:
    return max(Counter(counts).items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))[0]


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _is_title(row: list[str], second: list[str], third: list[str]) -> bool:
    """Whether the row stands above the header: the next is at least as full and all words, and then come numbers."""
    return _filled(second) > _filled(row) and not _numbers(second) and _numbers(third) > 0


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """A header has a word above some column of numbers, or only words, or counts from zero as a data frame's does."""
    numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
    if not numbers or (len(numbers) > 2 and numbers == [str(index) for index in range(len(numbers))]):
        return True
    columns = itertools.zip_longest(*below, fillvalue="")
    return any(
        cell.casefold() not in MISSING and not NUMBER.fullmatch(cell) and 2 * _numbers(list(column)) > len(column)
        for cell, column in zip(row, columns, strict=False)
    )
