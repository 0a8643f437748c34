"""Shows long work on standard error: a bar on a terminal, and otherwise a line now and then."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from ..pace import Pace
from .output import hushed, note


def paced() -> Callable[[str], None]:
    """Gives a function that makes a note of its text now and then."""
    pace = Pace()

    def noted(text: str) -> None:
        if pace.due():
            note(f"{text} ({pace.seconds:.0f} s)")

    return noted


def shares() -> Callable[[str, float | None], None]:
    """Gives a function that takes a task and how much of it is done. One that cannot tell is noted at once."""
    noted = paced()
    return lambda task, share: note(task) if share is None else noted(f"{task}: {share:.0%}")


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that takes what is being done, the steps done and the steps in all."""
    if not sys.stderr.isatty():
        pace, last = Pace(), ""

        def line(doing: str, done: int, total: int) -> None:
            nonlocal last
            if pace.due() or doing != last:
                last = doing
                note(f"{doing}: {done} of {total}" if total > 1 else doing)

        yield line
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with hushed(), Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("")
        yield lambda doing, done, total: bar.update(task, description=doing, completed=done, total=total)
