"""Joins several files, or a folder of them, into one table."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from regrow_codegen.errors import RegrowError

from .rows import find, listed, plain
from .table import Table, TableFile, read_table

SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".dat", ".xlsx", ".xls", ".ods")


def paths_of(file: TableFile) -> list[Path]:
    """A folder stands for the tables in it, less hidden files and the locks that Office leaves."""
    paths = []
    for path in map(Path, (file.path, *file.more)):
        inside = (found for found in path.glob("*") if found.suffix.lower() in SUFFIXES)
        found = sorted(each for each in inside if not each.name.startswith((".", "~$"))) if path.is_dir() else [path]
        if not found:
            raise RegrowError(f"The folder {path} has no file that ends in {', '.join(SUFFIXES)}.")
        paths += found
    if len({path.resolve() for path in paths}) < len(paths):
        raise RegrowError("A file is given twice, which would put its rows on both sides of the score. Give it once.")
    return paths


def label_of(path: str) -> str:
    """punch.csv and punch.2.csv are both captures of "punch"."""
    return Path(path).name.partition(".")[0].strip()


def read_tables(file: TableFile) -> Table:
    first, *others = tables = [read_table(path, file.encoding) for path in paths_of(file)]
    if not others:
        return first
    first = next((table for table in tables if table.has_header), first)
    orders = {tuple(map(plain, table.names)) for table in tables if table.has_header}
    if len(orders) > 1 and (bare := [table.path for table in tables if not table.has_header]):
        raise RegrowError(f"{bare[0]} has no header, and the other files' columns differ. Give it a header.")
    return replace(
        first,
        path=f"{tables[0].path} and {len(others)} more",
        cells=np.vstack([_aligned(table, first) for table in tables]),
        lines=np.hstack([table.lines for table in tables]),
        breaks=np.hstack([table.breaks for table in tables]),
        files=tuple(table.path for table in tables),
        origin=np.repeat(np.arange(len(tables)), [len(table.lines) for table in tables]),
        decimal=first.decimal if all(table.decimal for table in tables) else None,
    )


def _aligned(table: Table, first: Table) -> np.ndarray:
    places = find(first.names, table.names) if table.has_header else list(range(len(table.names)))
    if None in places or len(table.names) != len(first.names):
        raise RegrowError(
            f"{table.path} has the columns {listed(table.names)}, and {first.path} has {listed(first.names)}. "
            "Give files with the same columns."
        )
    return table.cells[:, np.array(places)]
