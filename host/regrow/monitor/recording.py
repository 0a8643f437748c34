"""Writes a board's rows to a CSV file, each with the label of the moment."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from regrow_codegen.errors import RegrowError

from .. import greeting
from ..pace import Pace
from .controls import LABEL_KEYS
from .events import Reading
from .keyboard import keyboard
from .sheet import Sheet, column_names, row_values
from .watcher import Watcher


@dataclass(frozen=True)
class Recording:
    labels: Sequence[str]  # the first is in force at the start, and keys choose among them
    columns: Sequence[str] = ()
    target: str | None = None
    seconds: float = float("inf")  # from the first row
    count: float = float("inf")


def record(watcher: Watcher, sheet: Sheet, wanted: Recording, note: Callable[[str], None]) -> dict[str, int]:
    """Until q, Ctrl-C or a limit. Returns the rows written for each label."""
    keys = dict(zip(LABEL_KEYS, wanted.labels, strict=False))
    counts, label, paused = dict.fromkeys(wanted.labels, 0), wanted.labels[0], False
    watcher.width = len(wanted.columns)
    start, pace = time.monotonic(), Pace()
    names: list[str] = []
    choices = "".join(f"{key} for {name}, " for key, name in keys.items()) * (len(keys) > 1)
    note(f"Recording {label} from {watcher.port}. Press {choices}space to pause, or q to stop.")
    with contextlib.suppress(KeyboardInterrupt), keyboard() as pressed:
        while sheet.rows < wanted.count and (not names or time.monotonic() < start + wanted.seconds):
            for event in watcher.poll():
                if not isinstance(event, Reading):
                    note(event.text)
                elif not paused and sheet.rows < wanted.count:
                    if not names:
                        names, start = _names(watcher, sheet, wanted, len(event.row)), time.monotonic()
                    values = row_values(event.row, watcher.interface)
                    sheet.add(dict(zip(names, [*values, label], strict=True)))
                    counts[label] += 1
            if not watcher.source and time.monotonic() > start + 2 * greeting.PATIENCE:
                raise RegrowError(
                    f"No rows of {watcher.width or 'only'} numbers came from {watcher.port}. Have the sketch print "
                    "them with commas between, a row a line, or report them over the serial link."
                )
            for key in pressed():
                if key == "q":
                    return counts
                if key == " " or key in keys:
                    label, paused = keys.get(key, label), key == " " and not paused
                    note("Paused" if paused else f"Recording {label}")
            if not paused and pace.due():
                note(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    return counts


def _names(watcher: Watcher, sheet: Sheet, wanted: Recording, width: int) -> list[str]:
    """The columns, with the label's last. Rows that have no names take those of the file that they join."""
    known, joined = wanted.columns or watcher.names, sheet.columns if len(sheet.columns) == width + 1 else []
    target = wanted.target or (watcher.target if not joined or watcher.target in joined else joined[-1])
    names = [*column_names(known or [name for name in joined if name != target][:width], width), target]
    if len(names) != width + 1 or len(set(names)) != len(names):
        raise RegrowError(
            f"The rows have {width} values. Give --columns that many names, all different and none {target!r}."
        )
    return names
