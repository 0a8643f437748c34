"""A board, real or emulated, reached through pyserial."""

import time
import zlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import serial

from regrow_codegen.description import Description
from regrow_codegen.errors import RegrowError

from .channel import Channel
from .model import Model
from .protocol import END, Command, Status
from .rows import as_rows
from .session import Session

BAUD = 115_200
PATIENCE = 12.0  # seconds without an answer to one request, which covers a bootloader's wait
RESET_PATIENCE = 120.0  # erasing a large flash is one request
SAVE_STEPS = 16  # per request


def connect(port: str, model: Model | None = None, baud: int = BAUD) -> "Device":
    """Opens a serial port, or a pyserial URL such as socket://host:port.

    The board describes its own model. Give `model` to have that checked, and to pull from a blend.
    """
    try:
        line = serial.serial_for_url(str(port), baud, timeout=0.05, write_timeout=PATIENCE, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        raise RegrowError(
            f"Cannot open {port}: {error}. Check its name, your permission, and that nothing else uses it."
        ) from error
    try:
        return Device(line, model)
    except BaseException:
        line.close()
        raise


class Device(Session):
    """Each change is saved to the board's storage before the call returns."""

    training_budget = 20_000

    def __init__(self, line: serial.SerialBase, model: Model | None) -> None:
        self._line = line
        self._patience = PATIENCE
        channel = Channel(self._carry)
        try:
            description = Description.unpack(channel.read_all(Command.DESCRIBE))
        except (zlib.error, LookupError, TypeError, ValueError) as error:
            raise RegrowError(
                f"The board's description of its model is unreadable ({error}). Flash it again."
            ) from error
        if model is not None and Description.of(model.graph).signature != description.signature:
            raise RegrowError(
                f"The board on {line.port} runs another model than this one. Flash it with this one first."
            )
        super().__init__(channel, description, model)
        if description.shape and self.state().busy:
            self._changed()  # finishes what an interrupted command left

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._line.close()

    def _carry(self, frame: bytes) -> Iterator[bytes]:
        line, received = self._line, b""
        wire = 20 * (len(frame) + 64) / line.baudrate
        wait, deadline = 0.25 + wire, time.monotonic() + self._patience + 4 * wire
        try:
            while time.monotonic() < deadline:
                line.write(frame)
                again, sound = time.monotonic() + wait, False
                while time.monotonic() < min(again, deadline):
                    part = line.read_until(END, 4096)
                    received = (received + part)[-(1 << 20) :]
                    if part.endswith(END):
                        yield received
                        received = b""
                    elif part and not sound:
                        again, sound = again + wait, True  # a long reply is under way
                wait = min(wait * 1.5, 2 + wire)
        except (serial.SerialException, OSError) as error:
            raise RegrowError(f"The connection to {line.port} was lost: {error}. Connect again.") from error
        raise RegrowError(
            f"The board on {line.port} does not answer. Check that it runs Regrow's serial link, "
            f"at {line.baudrate} baud."
        )

    def _batches(self, items: np.ndarray, reply_bytes: int = 0) -> Iterator[bytes]:
        count = max(1, self.channel.payload // max(items[:1].nbytes, reply_bytes, 1))
        return (items[at : at + count].tobytes() for at in range(0, len(items), count))

    def _answer(self, X: Any, output_bytes: int, left_out: int = 0) -> np.ndarray:
        command = Command.RUN if output_bytes else Command.PREDICT
        batches = self._batches(as_rows(self.interface, X), output_bytes)
        replies = b"".join(self.channel.ask(command, left_out, batch).data for batch in batches)
        return np.frombuffer(replies, np.uint8).copy()

    def _add(self, rows: np.ndarray, targets: np.ndarray) -> None:
        if self.state().loaded == "foreign":
            self.channel.ask(Command.SAVE, 1, allowed=(Status.BUSY,))  # refuses now, before any sample is taken
        for batch in self._batches(np.hstack([targets[:, None].view(np.uint8), rows.view(np.uint8)])):
            self.channel.ask(Command.ADD, 0, batch)

    def _changed(self) -> None:
        # Firmware without storage refuses, and then there is nothing to wait for.
        while self.channel.ask(Command.SAVE, SAVE_STEPS, allowed=(Status.BUSY, Status.REFUSED)).status == Status.BUSY:
            pass

    def reset(self) -> None:
        self._patience = RESET_PATIENCE
        try:
            super().reset()
        finally:
            self._patience = PATIENCE
