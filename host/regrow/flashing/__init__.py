"""Puts a model on a board, through PlatformIO or mpremote, and checks that the board then runs it."""

import time
from collections.abc import Callable

from regrow_codegen.errors import RegrowError

from ..boards import Board
from ..device import Device
from ..line import Line, Unplugged
from ..model import Model
from ..ports import find_port
from ..session import State

REAPPEARING = 15.0  # seconds for a USB port to come back after an upload


def confirm(
    model: Model, board: Board, port: str | None, baud: int, note: Callable[[str], None]
) -> tuple[str, State | None]:
    """The port on which the board runs the model, and what it found in its storage. Without a port, it looks on USB."""
    note("Checking that the board runs the model")
    deadline = time.monotonic() + REAPPEARING
    while True:
        line = None
        try:
            line = Line(port or find_port(board), baud)
            device = Device(line, model)
            return line.port, device.state() if model.graph.learner else None
        except RegrowError as error:
            # A board's own USB port goes away as it restarts, perhaps just after it was opened.
            if (line and not isinstance(error, Unplugged)) or time.monotonic() > deadline:
                raise RegrowError(f"The upload ended, but the check failed. {error}") from error
        finally:
            if line:
                line.close()
        time.sleep(0.3)
