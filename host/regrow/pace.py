"""How often long work says how far it is."""

import time

EVERY_SECONDS = 1.5


class Pace:
    def __init__(self) -> None:
        self._start = self._last = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def wait_anew(self) -> None:
        self._last = time.monotonic()

    def due(self, after: float = EVERY_SECONDS) -> bool:
        """Whether it is time for a report. If so, the wait for the next begins."""
        due = time.monotonic() - self._last >= after
        if due:
            self.wait_anew()
        return due
