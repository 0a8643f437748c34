"""Requests over a wire that drops and damages bytes, to a board that may restart."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace

from regrow_codegen.errors import RegrowError

from .channel import Channel
from .greeting import greet
from .line import Line, Unplugged
from .protocol import WINDOW_UNIT, Command, Reply, Status, request_frame

PATIENCE = 30.0  # seconds for one request
RESET_PATIENCE = 120.0  # erasing a large flash is one request
REPLUG_PATIENCE = 6.0
MOST_RESTARTS = 8  # during one call
SMALLEST = 32  # bytes of data in a frame, however bad the line
UNLIMITED = 2048  # from this size up, replies are not cut into windows
WINDOW_BYTES = 4
FURTHEST_WINDOW = 0xFFFF * WINDOW_UNIT
BY_OFFSET = (Command.WRITE_ROW, Command.WRITE_BANK)


class Restarted(RegrowError):
    """The board has restarted, and lost what it had not saved."""


class Replaced(RegrowError):
    """The board has restarted, and its model is no longer the one that the host knew."""


class Silent(RegrowError):
    """The board has stopped answering."""


class TooLong(Exception):
    """The request was not carried out, and is longer than the line now carries well."""


class SerialChannel(Channel):
    """After a silence it pings. The board answers in order, so a ping's reply proves that the request's is lost."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self.on_restart = lambda: None
        self.patience, self.replug_patience = PATIENCE, REPLUG_PATIENCE
        self._size = UNLIMITED  # halved by each loss, and slowly regained
        self._sequence = 1  # of the latest request
        self._ping = 0  # pings have the numbers from 128 up
        self._quickest = 1.0  # seconds, of the latest exchanges
        self._unbroken = False
        self.greeting = greet(line, self._sequence)
        self.payload = self.greeting.payload

    @property
    def size(self) -> int:
        """The bytes of data that a request should hold now."""
        return min(self._size, self.payload - WINDOW_BYTES * (self._size < UNLIMITED))

    @contextlib.contextmanager
    def unbroken(self) -> Iterator[bool]:
        """In here a restart raises `Restarted`; elsewhere the request is made again. Gives whether it is outermost."""
        before, self._unbroken = self._unbroken, True
        try:
            yield not before
        finally:
            self._unbroken = before

    def _exchange(self, command: Command, argument: int, data: bytes) -> Reply:
        for _ in range(MOST_RESTARTS):
            try:
                return self._in_parts(command, argument, data)
            except Restarted:
                if self._unbroken:
                    raise
        raise self.keeps_restarting()

    def keeps_restarting(self) -> RegrowError:
        return RegrowError(f"The board on {self.line.port} keeps restarting. Check its power supply and watchdog.")

    def _in_parts(self, command: Command, argument: int, data: bytes) -> Reply:
        if command in BY_OFFSET:
            while True:
                with contextlib.suppress(TooLong):
                    part = data[: self.size]
                    reply = self._once(command, argument, part, None)
                    argument, data = argument + len(part), data[len(part) :]
                    if not data or reply.status:
                        return reply
        if command >= Command.ADD:
            return self._once(command, argument, data, None)
        whole = b""
        while True:
            cut = (whole or self._size < UNLIMITED) and len(whole) < FURTHEST_WINDOW - UNLIMITED
            window = (len(whole), self._size // WINDOW_UNIT * WINDOW_UNIT if cut else FURTHEST_WINDOW)
            try:
                reply = self._once(command, argument, data, window if cut or whole else None)
            except TooLong:
                if len(data) > self.size:
                    raise
                continue
            whole += reply.data
            if not cut or len(reply.data) < window[1]:
                return replace(reply, data=whole)

    def _once(self, command: Command, argument: int, data: bytes, window: tuple[int, int] | None) -> Reply:
        """Carries the request out exactly once, or raises."""
        self._sequence = (self._sequence + 1) % 128
        frame = request_frame(self._sequence, command, argument, data, window)
        patience = RESET_PATIENCE if command == Command.RESET else self.patience
        deadline = time.monotonic() + patience + 40 * len(frame) / self.line.baud
        while True:
            try:
                reply = self._await(frame, deadline)
            except Unplugged:
                self._replug()
                continue
            if reply.status == Status.CLOSED:
                self._greet_again()
                raise Restarted(f"The board on {self.line.port} has restarted.")
            if reply.sequence == self._sequence:
                if 2 * max(len(data), len(reply.data)) >= self.size:
                    self._size = min(self._size + self._size // 8, UNLIMITED)
                return reply
            self._size = max(min(self._size, 2 * self.payload) // 2, SMALLEST)
            carried_out = command >= Command.ADD and reply.value == self._sequence
            long_request = len(data) > self.size and command != Command.NAME_LABEL
            long_reply = command < Command.ADD and command not in BY_OFFSET and (not window or window[1] > self._size)
            if not carried_out and (long_request or long_reply):
                raise TooLong

    def _await(self, frame: bytes, deadline: float) -> Reply:
        """Sends the frame. Returns its reply, or that of a later ping."""
        line, start = self.line, time.monotonic()
        wait = 0.1 + 20 * (len(frame) + 64) / line.baud
        if self._size < UNLIMITED:
            wait = min(wait, 0.004 + 3 * self._quickest)
        awaited, again, damaged = {self._sequence}, start + wait, line.damaged
        line.write(frame)
        while (now := time.monotonic()) < deadline:
            for reply in line.read(again - now):
                if reply.sequence in awaited:
                    if len(awaited) == 1:
                        self._quickest = min(1.2 * self._quickest, time.monotonic() - start)
                    return reply
            if time.monotonic() >= again or line.damaged > damaged:
                self._ping = (self._ping + 1) % 128
                awaited.add(128 + self._ping)
                line.write(request_frame(128 + self._ping, Command.PING))
                wait = min(1.5 * wait, 1.0)
                again, damaged = time.monotonic() + wait, line.damaged
        raise Silent(
            f"The board on {line.port} has stopped answering. Check the cable, and reset it: what it saved is intact."
        )

    def _greet_again(self) -> None:
        self._sequence = (self._sequence + 1) % 128
        if greet(self.line, self._sequence).signature != self.greeting.signature:
            raise Replaced(f"The board on {self.line.port} has restarted with another model. Connect again.")
        self.on_restart()

    def _replug(self) -> None:
        deadline = time.monotonic() + self.replug_patience
        while time.monotonic() < deadline:
            time.sleep(0.2)
            with contextlib.suppress(RegrowError):
                return self.line.reopen()
        raise Unplugged(f"The connection to {self.line.port} was lost. Check the cable, and try again.")
