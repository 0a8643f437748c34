"""Runs an AVR board in simavr, through the small runner in boards/avr."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from regrow_codegen.errors import RegrowError

from .. import toolchain
from ..boards import Board


@contextlib.contextmanager
def powered(board: Board, memory: Path, listener: socket.socket) -> Iterator[None]:
    compiler = toolchain.system_tool("cc", "gcc libsimavr-dev libelf-dev")
    try:
        sources = toolchain.shipped("regrow_boards", "avr/simavr_runner.c")
        runner = toolchain.build([compiler, "-O2", *sources, "-lsimavr", "-lelf"], sources, ".run")
    except RegrowError as error:
        raise RegrowError(
            f"Emulating {board.name} needs simavr; on Debian: apt install libsimavr-dev libelf-dev. {error}"
        ) from error
    command = [str(runner), board.chip, str(memory), str(board.flash), str(listener.fileno())]
    # The runner also ends when its standard input closes, so it cannot outlive this process.
    with subprocess.Popen(
        command, pass_fds=[listener.fileno()], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.kill()
