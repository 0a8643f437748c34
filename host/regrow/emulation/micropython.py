"""Runs MicroPython's Unix port as a board, with a folder for its file system and main.py on the line."""

import contextlib
import os
import platform
import select
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from regrow_codegen.errors import RegrowError
from regrow_codegen.graph import Graph
from regrow_codegen.program import lower

from .. import toolchain
from ..boards import Board
from ..packaging import write_package
from ..packaging.micropython import board_files
from .tether import tethered


def install(folder: Path, graph: Graph) -> None:
    if platform.machine() != "x86_64":
        raise RegrowError("MicroPython's Unix port loads native modules only on x86-64. Give a board's --port.")
    write_package(folder, board_files(lower(graph), "x64"))


@contextlib.contextmanager
def powered(board: Board, folder: Path, listener: socket.socket) -> Iterator[None]:
    interpreter = toolchain.system_tool("micropython", "", "conda-forge has it: conda install micropython")
    heap = ("-X", f"heapsize={max(8 * board.ram, 1 << 20)}")  # its pointers, and so its objects, are wider
    ours, theirs = socket.socketpair()
    relay = threading.Thread(target=_relay, args=(listener, ours), daemon=True)
    line: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with ours, theirs:
        try:
            with tethered([interpreter, *heap, "main.py"], cwd=folder, env=os.environ | {"MICROPYPATH": ""}, **line):
                theirs.close()
                relay.start()
                yield
        finally:
            if relay.is_alive():
                relay.join()


def _relay(listener: socket.socket, board: socket.socket) -> None:
    """Carries bytes between the interpreter and one host at a time, until the interpreter ends."""
    host = None
    while True:
        source = select.select([board, host or listener], [], [])[0][0]
        if source is listener:
            host = listener.accept()[0]
            host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            continue
        data = b""
        with contextlib.suppress(OSError):  # as on a wire, bytes that nobody takes are lost
            data = source.recv(4096)
            if host:
                (host if source is board else board).sendall(data)
        if not data:
            if host:
                host.close()
            if source is board:
                return
            host = None
