"""Emulated boards, reached over a loopback socket exactly as real ones are over a serial port."""

import contextlib
import importlib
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
    with no model, the firmware that is already there boots. For MicroPython, `flash` is a folder.
    """
    found = find_board(board)
    if not found.emulator:
        raise RegrowError(f"{found.name} has no emulator. Plug it in, and give its --port.")
    with tempfile.TemporaryDirectory() as folder:
        memory = Path(flash or Path(folder, "flash"))
        if model and found.framework == "micropython":
            from .micropython import install

            install(memory, model.graph)
        elif model:
            program(found, memory, build_firmware(found, model.graph).flash)
        with powered(found, None, memory) as port:
            yield port


@contextlib.contextmanager
def powered(board: Board, firmware: bytes | None, flash: str | os.PathLike[str] | None = None) -> Iterator[str]:
    """As `simulate`, for any firmware."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        memory = Path(flash or Path(folder, "flash"))
        if firmware is not None:
            program(board, memory, firmware)
        elif not _holds_firmware(board, memory):
            raise RegrowError(f"{memory} holds no firmware for {board.name}. Teach the board with a model first.")
        emulator = importlib.import_module("." + board.emulator.replace("unicorn", "virtual"), __name__)
        with emulator.powered(board, memory, listener):
            yield f"socket://127.0.0.1:{listener.getsockname()[1]}"


def _holds_firmware(board: Board, memory: Path) -> bool:
    if board.framework == "micropython":
        return (memory / "main.py").is_file()
    return memory.is_file() and memory.stat().st_size == board.memory_bytes


def program(board: Board, memory: Path, firmware: bytes) -> None:
    """As a programmer does, it leaves the storage as it is."""
    before = read_file(memory) if memory.exists() else b"\xff" * board.memory_bytes
    if len(before) != board.memory_bytes:
        raise RegrowError(f"{memory} is not the flash of {board.name}. Name another file.")
    if not before.startswith(firmware):
        write_files({memory: firmware + before[len(firmware) :]})
