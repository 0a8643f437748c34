"""Finds and opens serial ports, and says what to do when that fails."""

import contextlib
import errno
import os
import socket
import sys

import serial
from serial.tools.list_ports import comports
from serial.urlhandler import protocol_socket

from regrow_codegen.errors import RegrowError

from .boards import Board, all_boards

BAUD = 115_200
WRITE_PATIENCE = 12.0  # seconds


def plugged_in(board: Board | None = None) -> list[str]:
    """The USB serial ports, or those that carry the board's numbers."""
    found = ((port.device, f"{port.vid:04x}:{port.pid:04x}") for port in comports() if port.vid and port.pid)
    return sorted(device for device, numbers in found if not board or numbers in board.usb)


def boot_seconds(port: str) -> float:
    """How long to send nothing after opening the port, going by the boards that it could belong to."""
    slow = (board for board in all_boards().values() if board.boot_seconds and "://" not in port)
    return max(
        (board.boot_seconds for board in slow if {port, os.path.realpath(port)} & {*plugged_in(board)}), default=0
    )


def find_port(board: Board | None = None) -> str:
    """The one port that can be the board's."""
    ports = plugged_in(board)
    if len(ports) > 1:
        raise RegrowError(f"Several boards are plugged in: {', '.join(ports)}. Choose one with --port.")
    if not ports:
        raise RegrowError(f"No {board.name if board else 'board'} was found on USB. {_present()}")
    return ports[0]


def open_port(port: str, baud: int) -> serial.SerialBase:
    """For reading without waiting, and for this process alone."""
    try:
        opened = serial.serial_for_url(port, baud, timeout=0, write_timeout=WRITE_PATIENCE, exclusive=True)
    except (OSError, ValueError, OverflowError) as error:
        raise RegrowError(f"Cannot open {port}: {_cause(port, error)}") from error
    if connection := getattr(opened, "_socket", None):  # pyserial has no setting for it
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return opened


def close_port(port: serial.SerialBase) -> None:
    with contextlib.suppress(OSError):
        if isinstance(port, protocol_socket.Serial) and (connection := getattr(port, "_socket", None)):
            port.is_open = False  # pyserial's own closing of a socket sleeps for 0.3 s
            connection.close()
        port.close()


def _cause(port: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    # On Windows pyserial gives only text, and access is denied to a port that is in use.
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return "another program is using it. Close the serial monitor, IDE or `regrow monitor` that has it open."
    if number in (errno.EACCES, errno.EPERM):
        fix = "Run `sudo usermod -aG dialout $USER` (uucp on Arch), and log in again"
        return f"you have no permission. {fix if sys.platform == 'linux' else 'Ask for access to it'}."
    if number in (errno.ENOENT, errno.ENXIO, errno.ENODEV) or "FileNotFoundError" in str(error):
        return f"there is no such port. {_present()}"
    if "://" in port:
        return f"{error}. Check the address, and that its server runs."
    return f"{error}. Check that it is a serial port, and the baud rate."


def _present() -> str:
    if ports := plugged_in():
        return f"Give --port; these are plugged in: {', '.join(ports)}."
    return "Plug the board in, with a cable that carries data."
