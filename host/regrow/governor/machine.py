"""The Linux back end as a governor sees it. It says what it cannot do, and does the rest."""

import math
from pathlib import Path

import platformdirs

from ..inference.progress import Note
from .clocks import Clocks
from .sensors import Thermometers, available_mb


class Machine:
    def __init__(self, root: Path, note: Note) -> None:
        self._root, self._note, self.thermometers = root, note, Thermometers(root)
        # A made-up tree keeps its own journal, apart from this machine's.
        state = platformdirs.user_state_path("regrow") if root == Path("/") else root / "var/lib/regrow"
        self.clocks = Clocks(root, state, note)
        self.clocks.recover()
        self._sensed = set(self.thermometers.read())
        if not self._sensed:
            note("There is no thermal zone, so heat is not governed.")
        if self.available_mb() == math.inf:
            note("The available memory cannot be read, so memory is not governed.")

    def temperatures(self) -> dict[str, float]:
        found = self.thermometers.read()
        for part in sorted(self._sensed - found.keys()):
            self._note(f"The {part} temperature cannot be read any more. Governing with the rest.")
            self._sensed.remove(part)
        return found

    def available_mb(self) -> float:
        return available_mb(self._root)
