"""Runs a Cortex-M board in QEMU, and keeps its storage in the board's file when the power goes."""

import contextlib
import json
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from regrow_codegen.errors import RegrowError

from .. import toolchain
from ..boards import Board, Qemu
from ..files import read_file, write_files
from .tether import tethered

VECTOR_BYTES = 36  # the last word is the RAM that stands in for flash; boards/cortex-m/startup.c writes it
PATIENCE = 30  # seconds


@contextlib.contextmanager
def powered(board: Board, memory: Path, listener: socket.socket) -> Iterator[None]:
    if not (qemu := board.qemu):
        raise RegrowError(f"The description of {board.name} has no [qemu] table. docs/new-board.md has the keys.")
    content, size = read_file(memory), board.storage.size
    parts = {board.origin: content[: board.flash]}
    if board.origin:
        parts[0] = content[:VECTOR_BYTES]
    storage = board.origin + board.flash - size if board.storage.in_flash else None
    if qemu.stand_in and any(content[VECTOR_BYTES - 4 : VECTOR_BYTES]):
        storage, parts[qemu.stand_in] = qemu.stand_in, content[-size:]

    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE)
    with tempfile.TemporaryDirectory() as folder, ours, theirs, ours.makefile("rwb", buffering=0) as monitor:
        command = _command(qemu, listener, theirs)
        for address, data in parts.items():
            Path(folder, hex(address)).write_bytes(data)
            command += ["-device", f"loader,file={address:#x},addr={address:#x},force-raw=on"]
        log = Path(folder, "log")
        with log.open("w") as file, tethered(command, [listener.fileno(), theirs.fileno()], cwd=folder, stderr=file):
            theirs.close()
            _execute(monitor, log, "qmp_capabilities")
            try:
                yield
            finally:
                _execute(monitor, log, "stop")
                if storage is not None:
                    _execute(monitor, log, "memsave", val=storage, size=size, filename="storage")
                    if (kept := Path(folder, "storage").read_bytes()) != content[-size:]:
                        write_files({memory: content[:-size] + kept})


def _command(qemu: Qemu, listener: socket.socket, monitor: socket.socket) -> list[str]:
    return [
        toolchain.system_tool("qemu-system-arm", "qemu-system-arm"),
        *("-M", qemu.machine, "-nodefaults", "-display", "none", "-icount", f"shift={qemu.icount}"),
        # A reset would load the storage as it was at power-up, so a fault halts the board instead.
        *("-action", "reboot=shutdown,shutdown=pause"),
        *("-chardev", f"socket,id=monitor,fd={monitor.fileno()}", "-mon", "monitor,mode=control"),
        *("-chardev", f"socket,id=link,fd={listener.fileno()},server=on,wait=off,nodelay=on"),
        *("-serial", "null") * qemu.uart,
        *("-serial", "chardev:link"),
    ]


def _execute(monitor: socket.SocketIO, log: Path, command: str, **arguments: object) -> None:
    with contextlib.suppress(OSError):
        monitor.write(json.dumps({"execute": command, "arguments": arguments}).encode())
        for message in map(json.loads, monitor):
            if "return" in message:
                return
            if "error" in message:
                raise RegrowError(f"QEMU refused {command}: {message['error']['desc']}.")
    raise RegrowError(f"QEMU has stopped: {' '.join(log.read_text().split())[:300]}")
