"""Results go to standard output. Notes go to standard error, and so does a sign of life where there are none."""

import contextlib
import json
import sys
import threading
from collections.abc import Iterator, Mapping

from ..pace import Pace

# Before the first sign of life; each later one waits twice as long. A library's import can hold it up by 0.7 s.
SILENCE_SECONDS = 1.2
LONGEST_SILENCE_SECONDS = 15

_pace = Pace()
_hushed = threading.Event()


def note(text: str) -> None:
    _pace.wait_anew()
    print(f"{text}\n", end="", file=sys.stderr, flush=True)  # in one write, as two threads make notes


def show(result: Mapping[str, object], text: str, as_json: bool) -> None:
    with hushed():
        print(json.dumps(result, indent=2) if as_json else text, flush=True)


@contextlib.contextmanager
def hushed() -> Iterator[None]:
    """No sign of life, while the command has the screen or waits on its user."""
    _hushed.set()
    try:
        yield
    finally:
        _pace.wait_anew()
        _hushed.clear()


@contextlib.contextmanager
def signs_of_life() -> Iterator[None]:
    """For work that cannot tell how far it is, such as a compiler's or a library's."""
    done = threading.Event()

    def watch() -> None:
        patience = SILENCE_SECONDS
        while not done.wait(0.1):
            if not _hushed.is_set() and _pace.due(patience):
                note(f"Still working ({_pace.seconds:.0f} s)")
                patience = min(2 * patience, LONGEST_SILENCE_SECONDS)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
