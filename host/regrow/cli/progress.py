"""Shows long work on standard error: a bar on a terminal, and otherwise a line now and then."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from .output import note

EVERY_SECONDS = 2


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that takes what is being done, the steps done and the steps in all."""
    if not sys.stderr.isatty():
        last = ["", 0.0]

        def line(doing: str, done: int, total: int) -> None:
            if doing != last[0] or time.monotonic() - float(last[1]) > EVERY_SECONDS:  # type: ignore[arg-type]
                last[:] = doing, time.monotonic()
                note(f"{doing}: {done} of {total}" if total > 1 else doing)

        yield line
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")
        yield lambda doing, done, total: bar.update(task, description=doing, completed=done, total=total)
