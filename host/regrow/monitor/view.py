"""The monitor's screen."""

import time
from collections import deque

import numpy as np
from rich.console import Group, RenderableType
from rich.layout import Layout
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from . import events
from .controls import Controls, label_keys
from .printed import visible
from .sheet import column_names, in_real_units
from .watcher import Watcher

LEVELS = "▁▂▃▄▅▆▇"  # no full block, so that neighbouring traces do not touch
HISTORY = 200  # readings
MESSAGE_LINES = 5
SIDE = 42  # columns for the prediction


class View:
    def __init__(self, watcher: Watcher, controls: Controls, place: str | None) -> None:
        self._watcher, self._controls, self._place = watcher, controls, place
        self._history: deque[tuple[float, np.ndarray]] = deque(maxlen=HISTORY)
        self._messages: deque[Text] = deque(maxlen=MESSAGE_LINES)
        self.cost = ""  # of the latest prediction

    def add(self, event: events.Event) -> None:
        if not isinstance(event, events.Reading):
            self._messages.append(_text(event.text, "yellow" if isinstance(event, events.Notice) else ""))
        elif not self._controls.holding:
            if self._history and len(self._history[-1][1]) != len(event.row[:HISTORY]):
                self._history.clear()
            self._history.append(
                (time.monotonic(), in_real_units(event.row[:HISTORY], self._watcher.interface).astype(float))
            )

    def render(self, width: int, height: int) -> Layout:
        room = max(height - MESSAGE_LINES - 6, 3)
        top, screen = Layout(), Layout()
        top.split_row(
            Layout(_panel(self._inputs(width - SIDE - 4, room), "Inputs")),
            Layout(_panel(self._prediction(room), "Prediction"), size=SIDE),
        )
        screen.split_column(
            Layout(self._title(), size=1),
            top,
            Layout(_panel(Group(*self._messages), "Messages"), size=MESSAGE_LINES + 2),
            Layout(self._footer(), size=1),
        )
        return screen

    def _title(self) -> Text:
        watcher = self._watcher
        times = [at for at, _ in self._history if at > time.monotonic() - 3]
        parts = [self._place or watcher.port]
        if not watcher.line:
            parts.append("disconnected")
        elif not watcher.device:
            parts.append("no Regrow link")
        else:
            parts.append("learned model" if watcher.learned else "factory model")
        if len(times) > 1 and times[-1] > times[0]:
            parts.append(f"{(len(times) - 1) / (times[-1] - times[0]):,.0f} rows/s")
        parts += [f"{self.cost} a prediction"] * bool(self.cost) + ["paused"] * self._controls.paused
        return Text.assemble((" regrow ", "bold reverse"), " ", _text("  ·  ".join(parts)), no_wrap=True)

    def _inputs(self, width: int, room: int) -> RenderableType:
        if not self._history:
            return Text("None yet. A sketch can report or print its inputs, or a DATA file can be replayed.", "dim")
        rows = np.array([row for _, row in self._history])
        names = column_names(self._watcher.names, self._watcher.width)
        shown = min(len(names) if len(names) <= room else room - 1, rows.shape[1])
        name_width = min(max(map(len, names[:shown])), 16)
        table = Table.grid(padding=(0, 1))
        for justify in ("left", "right", "left"):
            table.add_column(justify=justify, no_wrap=True)
        for name, values in zip(names[:shown], rows.T, strict=False):
            trace = _sparkline(values[-max(width - name_width - 11, 1) :])
            table.add_row(_text(name[:name_width]), f"{values[-1]:9.4g}", Text(trace, "cyan"))
        return Group(table, Text(f"and {len(names) - shown:,} more", "dim")) if shown < len(names) else table

    def _prediction(self, room: int) -> RenderableType:
        watcher, reading = self._watcher, self._controls.current
        task = watcher.device.interface.task if watcher.device else ""
        head = Text("")
        if reading and reading.prediction is not None:
            name = (
                {1: "normal", -1: "anomaly"}.get(int(reading.prediction)) if task == "anomaly" else reading.prediction
            )
            head = _text(str(name), "bold green")
            if reading.confidence is not None:
                head.append(f"  score {reading.confidence:.2f}" if task == "anomaly" else f"  {reading.confidence:.0%}")
        held = watcher.tally.samples if watcher.tally else ()
        parts: list[RenderableType] = [head, ""]
        if task == "classes":
            parts.append(self._classes(reading.details if reading else (), held, room - 5))
        if watcher.device and watcher.tally:
            parts += ["", Text(f"{sum(held):,} of {watcher.device.shape.capacity:,} samples held", "dim")]
        return Group(*parts)

    def _classes(self, shares: tuple[float, ...], held: tuple[int, ...], room: int) -> Table:
        labels = self._watcher.labels or tuple(range(len(shares)))
        keys = {label: key for key, label in label_keys(labels).items()} if held else {}
        shares = shares + (0.0,) * (len(labels) - len(shares))
        table = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False, header_style="dim")
        for title, width in (("key" * bool(held), 3), ("label", 10), ("", 9), ("", 4), ("samples" * bool(held), 7)):
            table.add_column(title, width=width, no_wrap=True, justify="right" if width in (4, 7) else "left")
        for at in sorted(sorted(range(len(labels)), key=lambda at: -shares[at])[: max(room, 1)]):
            bar = ProgressBar(1, shares[at], 9, complete_style="green", finished_style="green")
            count = f"{held[at]:,}" if at < len(held) else ""
            table.add_row(
                Text(keys.get(labels[at], ""), "bold"), _text(str(labels[at])), bar, f"{shares[at]:.0%}", count
            )
        return table

    def _footer(self) -> RenderableType:
        controls, device = self._controls, self._watcher.device
        if controls.training:
            share, seconds = controls.training
            row = Table.grid(padding=(0, 1))
            row.add_row(" Retraining on the board", ProgressBar(1, share or 0, 30, pulse=not share), f"{seconds:.1f} s")
            return row
        if controls.typed is not None:
            return _text(f" Label: {controls.typed}▏  Enter stores the sample, Esc cancels")
        if controls.confirming:
            return Text(" Wipe the samples and what was learned? y for yes", "bold red")
        named = list(label_keys(self._watcher.labels)) or ["key"]
        keys = [("space", "pause"), ("q", "quit")]
        if device and device.description.shape:
            labelling = {
                "classes": [(f"{named[0]}…{named[-1]}", "label the sample"), ("l", "type a label")],
                "anomaly": [("l", "store as normal")],
            }.get(device.interface.task, [("l", "type its value")])
            keys = [*labelling, ("r", "retrain"), ("x", "reset"), *keys]
        return Text.assemble(*(part for key, does in keys for part in ((f" {key}", "bold"), (f" {does} ", "dim"))))


def _text(text: str, style: str = "") -> Text:
    return Text(visible(text[:500]), style, no_wrap=True, overflow="ellipsis")


def _panel(content: RenderableType, title: str) -> Panel:
    return Panel(content, title=Text(title, "bold default"), title_align="left", border_style="bright_black")


def _sparkline(values: np.ndarray) -> str:
    known = values[np.isfinite(values)]
    low, span = (known.min(), np.ptp(known) or 1) if len(known) else (0, 1)
    return "".join(
        LEVELS[int((value - low) / span * (len(LEVELS) - 0.001))] if np.isfinite(value) else " " for value in values
    )
