"""How a command reaches its board: over a port, or in an emulator."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from ..boards import Board

Baud = Annotated[int, Option(min=50, max=20_000_000, help="The port's baud rate.")]


def real_port(board: "Board", port: str | None) -> str | None:
    """The port to use, or None to emulate. A board without an emulator is looked for on USB."""
    from ..ports import find_port

    if port is None and not board.emulator:
        return find_port(board)
    return find_port(board if board.usb else None) if port == "auto" else port
