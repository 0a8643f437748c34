"""How a command reaches its board: over a port, or in an emulator."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .output import note
from .progress import paced

if TYPE_CHECKING:
    from ..boards import Board
    from ..device import Device
    from ..model import Model

Baud = Annotated[int, Option(min=50, max=20_000_000, help="The port's baud rate.")]
BOOT_NOTES = {
    "stale": "What the board had learned was for another factory model. It kept the samples.",
    "damaged": "The board's newest stored state was damaged. It went back to the one before, if any.",
    "foreign": "The board's storage holds what a model with other features learned. `regrow reset` erases it.",
}


def real_port(board: "Board", port: str | None) -> str | None:
    """The port to use, or None to emulate. A board without an emulator is looked for on USB."""
    from ..ports import find_port

    if port is None and not board.emulator:
        return find_port(board)
    return find_port(board if board.usb else None) if port == "auto" else port


def emulated_flash(path: Path, model: "Model", board: "Board", flash: Path | None) -> Path:
    """Models with the same features share an emulated board, as versions of one product share a real one."""
    from regrow_codegen.serialise import fingerprint

    interface = model.graph.interface
    product = fingerprint((interface.features or interface.input, interface.task, interface.target))
    return flash or path.parent / ".regrow" / f"{board.name}-{product:08x}.flash"


@contextlib.contextmanager
def port_of(
    path: Path, model: "Model", board: str | None, port: str | None, flash: Path | None, program: bool | None
) -> Iterator[str]:
    """The real board's port, or an emulated one's. That is flashed first if `program`, or for None if it is blank."""
    from ..boards import DEFAULT_BOARD, find_board
    from ..emulation import simulate

    found = find_board(board or DEFAULT_BOARD)
    if port := real_port(found, port):
        yield port
        return
    flash = emulated_flash(path, model, found, flash)
    program = not flash.exists() if program is None else program
    with simulate(model if program else None, board or DEFAULT_BOARD, flash) as port:
        note(f"Booted the emulated {found.name}, whose flash is {flash}")
        yield port


@contextlib.contextmanager
def reached(
    path: Path,
    model: "Model",
    board: str | None,
    port: str | None,
    baud: int,
    flash: Path | None,
    program: bool,
    check: bool = True,
) -> Iterator["Device"]:
    """With `program`, an emulated board is flashed with the model first. With `check`, the board must run it."""
    from ..device import connect

    with (
        port_of(path, model, board, port, flash, program or (None if check else False)) as line,
        connect(line, model if check else None, baud) as device,
    ):
        device.on_progress = paced()
        if (loaded := device.state().loaded) in ("stale", "damaged"):
            note(BOOT_NOTES[loaded])
        yield device
