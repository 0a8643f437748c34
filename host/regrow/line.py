"""A serial line on which frames and the firmware's own text are mixed."""

import contextlib
import time
from collections.abc import Callable

from regrow_codegen.errors import RegrowError

from .ports import boot_seconds, close_port, open_port
from .protocol import END, READING, Reply, parse_reply

LONGEST_FRAME = 1 << 22
HEARD_BYTES = 2000
LAST_VERSION = 6  # a frame starts with its version, which no text does: the bell is 7


class Unplugged(RegrowError):
    """The port has gone, as a USB one also does for a moment when its board restarts."""


class Line:
    def __init__(self, port: str, baud: int) -> None:
        self.port, self.baud = port, baud
        self.on_text: Callable[[bytes], None] = lambda text: None
        self.on_reading: Callable[[Reply], None] = lambda reading: None
        self.heard = b""  # the latest bytes of any kind
        self.damaged = 0  # frames
        self._frame: bytearray | None  # None amid text
        self._open()

    def _open(self) -> None:
        self._serial = open_port(self.port, self.baud)
        self._frame = bytearray()
        time.sleep(boot_seconds(self.port))

    def close(self) -> None:
        close_port(self._serial)

    def reopen(self) -> None:
        self.close()
        self._open()

    def set_baud(self, baud: int) -> None:
        with contextlib.suppress(OSError, ValueError):  # not every adapter has every rate
            self._serial.baudrate = self.baud = baud

    def write(self, frame: bytes) -> None:
        try:
            self._serial.write(frame)
        except OSError as error:
            raise self._lost(error) from error

    def read(self, seconds: float) -> list[Reply]:
        """Waits that long at most for any bytes, hands on text and readings, and returns the replies."""
        start = time.monotonic()
        try:
            # Polling, because pyserial can wait for a number of bytes but not for whatever comes.
            while not (data := self._serial.read(1 << 16)) and (waited := time.monotonic() - start) < seconds:
                time.sleep(min(0.0001 + waited / 8, 0.005))
        except OSError as error:
            raise self._lost(error) from error
        self.heard = (self.heard + data)[-HEARD_BYTES:]
        *ended, rest = data.split(END)
        replies = []
        for part in ended:
            self._take(part)
            if self._frame:
                if not (message := parse_reply(bytes(self._frame))):
                    self.damaged += 1
                elif message.kind == READING:
                    self.on_reading(message)
                else:
                    replies.append(message)
            self._frame = bytearray()
        self._take(rest)
        return replies

    def _take(self, part: bytes) -> None:
        if self._frame is not None and part:
            self._frame += part
            if 0 < self._frame[0] <= LAST_VERSION and len(self._frame) < LONGEST_FRAME:
                return
            self._frame = None
        if part:
            self.on_text(part)

    def _lost(self, error: OSError) -> Unplugged:
        return Unplugged(f"The connection to {self.port} was lost: {error}. Check the cable, and try again.")
