"""What happened in a slot, as a line to watch and as a row of a CSV log."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

from regrow_codegen.errors import RegrowError

from .terms import SENSORS, Readings, Setup


@dataclass(frozen=True)
class Status:
    setup: Setup
    seconds: float  # since the start
    readings: Readings
    failed_offloads: int

    @property
    def fps(self) -> float:
        return self.readings.offloaded + sum(self.readings.frames.values())

    def __str__(self) -> str:
        readings = self.readings
        rates = [f"{self.setup.models[model].name} {rate:.0f}" for model, rate in sorted(readings.frames.items())]
        rates += [f"server {readings.offloaded:.0f}"] * bool(readings.offloaded)
        parts = [f"{self.seconds:5.0f} s", f"{self.fps:5.1f} fps"]
        parts += [f"{max(readings.temperatures.values()):.0f} C"] if readings.temperatures else []
        parts += [f"clock {readings.clock:.0%}"] * self.setup.sets_clocks
        parts += [f"{readings.available_mb:,.0f} MB free"] * math.isfinite(readings.available_mb)
        return "  ".join([*parts, f"{len(readings.loaded)} loaded", ", ".join(rates)])

    def row(self) -> dict[str, float | None]:
        """A model's name is never at the start of a cell, where a spreadsheet could take it for a formula."""
        readings = self.readings
        row = {"seconds": self.seconds, "fps": self.fps}
        return (
            row
            | {f"{sensor}_c": readings.temperatures.get(sensor) for sensor in SENSORS}
            | {"available_mb": readings.available_mb, "clock": readings.clock, "busy": readings.busy}
            | {"offloaded_fps": readings.offloaded, "failed_offloads": self.failed_offloads}
            | {f"fps_{each.name}": readings.frames.get(model, 0) for model, each in enumerate(self.setup.models)}
            | {f"loaded_{each.name}": int(model in readings.loaded) for model, each in enumerate(self.setup.models)}
        )


class Log:
    """Each row is whole on disk as soon as its slot ends. It never replaces an earlier log."""

    def __init__(self, path: Path) -> None:
        if path.exists():
            raise RegrowError(f"{path} is there already. Remove it, or choose another name for the log.")
        self._path, self._started = path, False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            path.unlink()
        except OSError as error:
            raise RegrowError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error

    def add(self, status: Status) -> None:
        row = status.row()
        with self._path.open("a", encoding="utf-8", newline="") as file:
            cells = ["" if value is None else round(value, 3) for value in row.values()]
            csv.writer(file).writerows([cells] if self._started else [row, cells])
        self._started = True
