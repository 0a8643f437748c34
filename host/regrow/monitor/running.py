"""The monitor's loop: events to the screen or to plain lines and to the log, and keys to the board."""

import contextlib
import datetime
import json
import sys
import time
from dataclasses import dataclass

import numpy as np
from rich.console import Console
from rich.live import Live

from ..boards import Board
from ..measuring.timing import tick_unit
from .controls import Controls
from .events import Event, Notice, Reading
from .keyboard import keyboard
from .printed import visible
from .sheet import Sheet, column_names, in_real_units, row_values
from .view import View
from .watcher import TURN, Watcher

FRAME = 0.08  # seconds between drawings
FIRST_ROW_PATIENCE = 5.0  # seconds for which piped keys wait for a sample to label


@dataclass(frozen=True)
class Settings:
    emulated: Board | None = None
    replay: np.ndarray | None = None
    rate: float = 10.0  # rows a second, of the replay
    log: Sheet | None = None
    seconds: float = float("inf")
    count: float = float("inf")  # of readings
    as_json: bool = False


class Monitor:
    def __init__(self, watcher: Watcher, settings: Settings) -> None:
        self._watcher, self._settings = watcher, settings
        self._controls = Controls(watcher, self._draw)
        self._controls.on_taught = self._log
        self._view = View(watcher, self._controls, f"emulated {settings.emulated.name}" if settings.emulated else None)
        live = sys.stdout.isatty() and not settings.as_json
        self._live = Live(console=Console(), screen=True, auto_refresh=False) if live else None
        self._drawn = self._due = 0.0
        self._readings = self._replayed = 0
        if settings.replay is not None:
            watcher.source = "replay"

    def run(self) -> None:
        """Until q, Ctrl-C or a limit of the settings; or, off the screen, the end of the replay."""
        controls, start = self._controls, time.monotonic()
        with contextlib.suppress(KeyboardInterrupt), keyboard() as pressed, self._live or contextlib.nullcontext():
            while not controls.done and time.monotonic() < start + self._settings.seconds:
                ending = self._feed()
                self._handle(self._watcher.poll(TURN if self._settings.replay is None else min(TURN, self._wait)))
                if self._live or controls.current or time.monotonic() > start + FIRST_ROW_PATIENCE:
                    for key in pressed():
                        controls.press(key)
                        if controls.done:
                            break
                controls.done |= ending or self._readings >= self._settings.count
                self._draw()
            self._handle(self._watcher.take_events())

    @property
    def _wait(self) -> float:
        return TURN if self._controls.holding else max(self._due - time.monotonic(), 0)

    def _feed(self) -> bool:
        """Sends the replay's next row if it is due. Returns whether that ends the run."""
        rows = self._settings.replay
        if rows is None or not self._watcher.device or self._wait:
            return False
        self._watcher.replay(rows[self._replayed % len(rows)])
        self._replayed, self._due = self._replayed + 1, time.monotonic() + 1 / self._settings.rate
        return self._replayed == len(rows) and not self._live

    def _handle(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Reading):
                if self._readings >= self._settings.count:
                    continue
                self._readings += 1
                self._log(event)
                if not self._controls.holding:
                    self._controls.current = event
                    self._view.cost = " ".join(f"{amount:,} {unit}" for unit, amount in self._cost(event).items())
            if self._live:
                self._view.add(event)
            else:
                self._print(event)

    def _cost(self, reading: Reading) -> dict[str, float]:
        """Nothing where the firmware has no timer."""
        device = self._watcher.device
        if not device or not device.channel.greeting.clock_hz or reading.prediction is None:
            return {}
        unit, ticks = tick_unit(self._settings.emulated, device.channel.greeting.clock_hz)
        return {unit: round(reading.ticks / ticks)}

    def _values(self, reading: Reading) -> list[str]:
        return row_values(reading.row, self._watcher.interface)

    def _log(self, reading: Reading, label: object = "") -> None:
        """A sample that is taught is logged once more, with its label, so that the log can be a lesson."""
        if not (log := self._settings.log):
            return
        confidence = reading.confidence
        inputs = dict(zip(column_names(self._watcher.names, len(reading.row)), self._values(reading), strict=True))
        extras = {
            "time": datetime.datetime.now().astimezone().isoformat(timespec="milliseconds"),
            "prediction": reading.prediction,
            "confidence": None if confidence is None else round(confidence, 4),
        }
        target = self._watcher.target
        taken = {*inputs, target}
        log.add({name + "_" * (name in taken): value for name, value in extras.items()} | inputs | {target: label})

    def _print(self, event: Event) -> None:
        if not isinstance(event, Reading):
            kind = "notice" if isinstance(event, Notice) else "text"
            plain = sys.stderr if kind == "notice" else sys.stdout
            line, file = (json.dumps({kind: event.text}), sys.stdout) if self._settings.as_json else (event.text, plain)
            print(line, file=file, flush=True)
        elif self._settings.as_json:
            row = in_real_units(event.row, self._watcher.interface).astype(str).astype(float)
            inputs = [value if np.isfinite(value) else None for value in row.tolist()]
            facts = {"inputs": inputs, "prediction": event.prediction, "confidence": event.confidence}
            print(json.dumps(facts | self._cost(event)), flush=True)
        else:
            line = ",".join(self._values(event))
            if event.prediction is not None:
                line += f" -> {event.prediction}" + ("" if event.confidence is None else f" ({event.confidence:.2f})")
            print(visible(line), flush=True)

    def _draw(self) -> None:
        if self._live and time.monotonic() > self._drawn + FRAME:
            self._live.update(self._view.render(*self._live.console.size), refresh=True)
            self._drawn = time.monotonic()
