"""A column of dates, times or counts as numbers that put a log's rows in order."""

import warnings

import numpy as np
import pandas as pd

from regrow_codegen.errors import RegrowError

from .cells import Cells

PAUSE = 5  # usual steps; a longer one ends a recording


def read_times(cells: Cells, column: int) -> np.ndarray:
    table = cells.table
    readings = [cells.numbers(column)] if cells.is_numeric(column) else _as_dates(table.cells[:, column])
    whole = [times for times in readings if np.isfinite(times).all()]
    if not whole:
        row = max(int(np.isfinite(times).argmin()) for times in readings)
        raise RegrowError(
            f"{table.place(row)} has {table.cells[row, column]!r} for {table.names[column]!r}, which is not a time "
            "like the others. Mend it, or write the times as 2024-12-31 23:59:59."
        )
    rising = [times for times in whole if (np.diff(times) >= 0).all()]
    one, other = (np.argsort(times, kind="stable") for times in (whole[0], whole[-1]))
    if not rising and (one != other).any():
        raise RegrowError(
            f"The dates in {table.names[column]!r}, such as {table.cells[0, column]!r}, could have the day or the "
            "month first. Sort the file by them, or write them as 2024-12-31."
        )
    return min(rising or whole, key=np.ptp)


def _as_dates(texts: np.ndarray) -> list[np.ndarray]:
    """In seconds, under each way to read them."""
    stripped = pd.Series(texts).str.strip()

    def seconds(**how: object) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # about guessing the format
            dates = pd.to_datetime(stripped, errors="coerce", utc=True, **how)
        return np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds())

    standard = seconds(format="ISO8601")
    return [standard] if np.isfinite(standard[0]) else [seconds(dayfirst=first) for first in (False, True)]


def pauses(times: np.ndarray) -> np.ndarray:
    """Per sample, whether the clock went back or jumped before it."""
    steps = np.diff(times, prepend=times[0])
    return (steps < 0) | (steps > PAUSE * np.median(steps[steps > 0] if (steps > 0).any() else [0]))
