"""Follows a board over unplugs and restarts, and turns what it sends into events."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Interface
from regrow_codegen.kinds import Label

from .. import greeting
from ..device import Device, Tally
from ..line import Line, Unplugged
from ..model import Model
from ..protocol import Command, Reply
from ..rows import as_rows, input_names
from ..serial_channel import Replaced, Silent
from . import printed
from .events import Event, Notice, Reading, Text, decode

CREDIT = 64  # readings that a board sends before it must be asked again, so that it stops when the host has gone
RENEWAL = 0.4  # seconds
LISTENING = 0.7  # seconds before greeting a board that may only print
PATIENCE = 4.0  # seconds for one request
TURN = 0.05  # seconds


class Watcher:
    """The rows come from one source: the link's readings or printed numbers, whichever is first, or a replay."""

    def __init__(self, find: Callable[[], str], baud: int, model: Model | None = None, greet: bool = True) -> None:
        """Without `greet`, a board that prints numbers is sent nothing."""
        self._find, self._baud, self._model, self._greet = find, baud, model, greet
        self.device: Device | None = None
        self.interface: Interface | None = None  # of the latest board that answered
        self.labels: tuple[Label, ...] = ()
        self.tally: Tally | None = None
        self.learned = False
        self.names: tuple[str, ...] = ()
        self.target = "label"  # the name of the labels' column
        self.width = 0  # of a row, once it is known
        self.source = ""  # "link", "text" or "replay"
        self.missed = 0  # readings that were lost, and lines that were not whole rows
        self._events: deque[Event] = deque()
        self._rows: deque[np.ndarray] = deque()  # that the board is yet to be asked about
        self._candidate: printed.Numbers | None = None
        self._prose = ""  # the latest line that was not numbers
        self._ever_heard = False
        self.line: Line | None = self._open()
        self.port = self.line.port

    def close(self) -> None:
        if self.device:
            self.device.channel.patience, self.device.channel.replug_patience = 0.5, 0
            with contextlib.suppress(RegrowError):
                self.device.channel.ask(Command.WATCH, 0)
        if self.line:
            self.line.close()

    def notice(self, text: str) -> None:
        self._events.append(Notice(text))

    def replay(self, row: np.ndarray) -> None:
        self._rows.append(row)

    def poll(self, seconds: float = TURN) -> list[Event]:
        """Waits that long at most, unless it is connecting."""
        with self.surviving():
            if not self.line:
                self._reconnect()
            elif self.device:
                self._serve(self.device, seconds)
            else:
                self._listen(self.line)
        return self.take_events()

    def take_events(self) -> list[Event]:
        events = list(self._events)
        self._events.clear()
        return events

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except (Silent, Replaced):  # the port stays open, because opening it restarts some boards
            self.device, self._opened = None, time.monotonic()
            self.notice(f"Lost the board on {self.port}. Waiting for it to answer.")
        except Unplugged:
            if self.line:
                self.line.close()
            self.line = self.device = None
            self.notice(f"Lost {self.port}. Waiting for it to come back.")

    def refresh(self) -> None:
        if (device := self.device) and device.description.shape:
            state, self.tally = device.state(), device.tally()
            self.labels, self.learned = device.interface.labels + state.spares, state.learned

    def _open(self) -> Line:
        line = Line(self._find(), self._baud)
        line.on_text, line.on_reading = self._on_text, self._on_reading
        self._lines, self._opened, self._renewed = printed.Lines(), time.monotonic(), 0.0
        self._whole: bool | None = None  # whether the next line is heard from its start
        self._number: int | None = None  # of the latest reading
        self._credit = 0
        return line

    def _reconnect(self) -> None:
        time.sleep(0.2)
        with contextlib.suppress(RegrowError):
            self.line = self._open()
            self.port = self.line.port
            self.notice(f"{self.port} is back.")

    def _listen(self, line: Line) -> None:
        waited = time.monotonic() - self._opened
        only_prints = self.source == "text" and (not self._greet or waited > greeting.PATIENCE)
        if only_prints or (not self._greet and waited < LISTENING):
            line.read(TURN)
        elif greeting.try_greeting(line, 0, 0.25):
            self._attach(Device(line, self._model))
        elif waited > greeting.PATIENCE and not self._ever_heard and not (self._greet and greeting.is_text(line.heard)):
            raise greeting.no_answer(line)
        if not self.device:
            self._events.extend(map(Reading, self._rows if self.source == "text" else ()))
            self._rows.clear()

    def _attach(self, device: Device) -> None:
        device.channel.patience, device.channel.replug_patience = PATIENCE, 0
        device.on_restart = self._restarted
        self.device, self.labels, self.tally, self._ever_heard = device, device.interface.labels, None, True
        self.interface = device.interface
        self.target = device.interface.target or self.target
        if self.source != "text" or self.width == device.interface.input.size:
            self.names, self.width = input_names(device.interface), device.interface.input.size
        self.refresh()

    def _restarted(self) -> None:
        self._number, self._credit = None, 0
        self.notice("The board restarted.")

    def _serve(self, device: Device, seconds: float) -> None:
        start = time.monotonic()
        if self._credit < CREDIT // 2 or start > self._renewed + RENEWAL:
            self._credit, self._renewed = CREDIT, start
            device.channel.ask(Command.WATCH, CREDIT if self.source in ("", "link") else 0)
            self.refresh()
        if not self._rows:
            device.channel.line.read(seconds)
        for left in reversed(range(len(self._rows))):
            reading = Reading(self._rows.popleft())
            # When rows come faster than the board answers, the newest has its turn.
            if self.width == device.interface.input.size and (not left or time.monotonic() < start + 2 * TURN):
                reading = self._observe(device, reading)
            self._events.append(reading)

    def _observe(self, device: Device, reading: Reading) -> Reading:
        try:
            row = as_rows(device.interface, reading.row[None])
        except RegrowError:
            return reading  # the model's input type cannot hold it
        (reply,) = device.ask_rows(Command.OBSERVE, row)
        return decode(device.interface, self.labels, reply, reading.row)

    def _on_reading(self, message: Reply) -> None:
        self._credit -= 1
        if self.device and self.source in ("", "link"):
            self.source = "link"
            if self._number is not None:
                self.missed += (message.sequence - self._number - 1) % 256
            self._number = message.sequence
            self._events.append(decode(self.device.interface, self.labels, message, None))

    def _on_text(self, data: bytes) -> None:
        if self._whole is None:  # a board that was already talking is heard from the middle of a line
            self._whole = time.monotonic() > self._opened + TURN or data[:1] in b"\r\n"
        for text in self._lines.feed(data):
            whole, self._whole = self._whole, True
            found = printed.numbers(text) if self.source in ("", "text") else None
            if found and whole and self._take(found):
                continue
            if self.source == "text" or (found and not whole):
                self.missed += 1
            self._prose = self._prose if found else text
            self._events.append(Text(text))

    def _take(self, found: printed.Numbers) -> bool:
        """Without a model to tell, two lines running that agree settle the width of a row."""
        if not self.width:
            first, self._candidate = self._candidate, found
            if not first or len(first.values) != len(found.values):
                return not first
            self.width = len(found.values)
            self._rows.append(np.array(first.values))
        if len(found.values) != self.width:
            return False
        if not self.source:
            self.names = self.names or found.names or printed.header(self._prose, self.width)
            self.source, self._ever_heard = "text", True
        self._rows.append(np.array(found.values))
        return True
