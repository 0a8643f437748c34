"""Emulated boards, reached over a loopback socket exactly as real ones are over a serial port."""

import contextlib
import os
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from regrow_codegen.errors import RegrowError

from ..boards import DEFAULT_BOARD, Board, find_board
from ..files import read_file, write_files
from ..firmware import build_firmware
from ..model import Model


@contextlib.contextmanager
def simulate(
    model: Model | None, board: str = DEFAULT_BOARD, flash: str | os.PathLike[str] | None = None
) -> Iterator[str]:
    """Flashes the model's stock firmware, powers the board, and gives the port for `regrow.connect`.

    Leaving the block cuts the power. The board's memory lasts in the file `flash`, if one is named;
    with no model, the firmware that is already there boots.
    """
    found = find_board(board)
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        memory = Path(flash or Path(folder, "flash"))
        if model is not None:
            _program(found, memory, build_firmware(found, model.graph).flash)
        elif not memory.is_file() or memory.stat().st_size != found.memory_bytes:
            raise RegrowError(f"{memory} holds no firmware for {board}. Teach the board with a model first.")
        if found.emulator == "simavr":
            from .simavr import powered
        else:
            from .virtual import powered
        with powered(found, memory, listener):
            yield f"socket://127.0.0.1:{listener.getsockname()[1]}"


def _program(board: Board, memory: Path, firmware: bytes) -> None:
    """As a programmer does, it leaves the storage as it is."""
    before = read_file(memory) if memory.exists() else b"\xff" * board.memory_bytes
    if len(before) != board.memory_bytes:
        raise RegrowError(f"{memory} is not the flash of {board.name}. Name another file.")
    if not before.startswith(firmware):
        write_files({memory: firmware + before[len(firmware) :]})
