"""Runs a virtual board in a thread, playing the controller of boards/virtual/port.c."""

import contextlib
import select
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..boards import Board
from .machine import PAGE, Machine

CONTROLLER = 0x4000_0000
MEMORY, SIZE, FLASH, COMMAND = 0, 4, 8, 12
RECEIVE, SEND, PROGRAM, ERASE = 1, 2, 3, 4
IDLE_SECONDS = 0.02


class _Controller:
    def __init__(self, machine: Machine, file: BinaryIO, listener: socket.socket) -> None:
        self._cpu, self._file, self._listener = machine.cpu, file, listener
        self._host: socket.socket | None = None
        self._registers = dict.fromkeys((MEMORY, SIZE, FLASH), 0)
        self._cpu.mmio_map(CONTROLLER, PAGE, self._read, None, self._write, None)

    def _read(self, _cpu: object, offset: int, _size: int, _data: object) -> int:
        return self._registers[offset]

    def _write(self, _cpu: object, offset: int, _size: int, value: int, _data: object) -> None:
        if offset != COMMAND:
            self._registers[offset] = value
            return
        memory, size, flash = self._registers.values()
        if value == RECEIVE:
            data = self._receive(size)
            self._cpu.mem_write(memory, data)
            self._registers[SIZE] = len(data)
        elif value == SEND and self._host:
            with contextlib.suppress(OSError):  # as on a wire, bytes that nobody takes are lost
                self._host.sendall(self._cpu.mem_read(memory, size))
        elif value == PROGRAM:
            # NOR flash can only clear bits.
            new, old = (int.from_bytes(self._cpu.mem_read(address, size)) for address in (memory, flash))
            self._store(flash, (new & old).to_bytes(size))
        elif value == ERASE:
            self._store(flash, b"\xff" * size)

    def _store(self, address: int, data: bytes) -> None:
        self._cpu.mem_write(address, data)
        self._file.seek(address)
        self._file.write(data)

    def _receive(self, size: int) -> bytes:
        if not select.select([self._host or self._listener], [], [], IDLE_SECONDS)[0]:
            return b""
        if self._host is None:
            self._host = self._listener.accept()[0]
            self._host.settimeout(1)
            self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return b""
        with contextlib.suppress(OSError):
            if data := self._host.recv(size):
                return data
        self.hang_up()
        return b""

    def hang_up(self) -> None:
        if self._host:
            self._host.close()
        self._host = None


@contextlib.contextmanager
def powered(board: Board, memory: Path, listener: socket.socket) -> Iterator[None]:
    with memory.open("r+b", buffering=0) as file:
        machine = Machine(board.core, file.readall(), board.ram)
        controller = _Controller(machine, file, listener)
        crashes: list[Exception] = []

        def run() -> None:
            try:
                machine.boot()
            except Exception as error:  # raised again in the caller's thread
                crashes.append(error)
            controller.hang_up()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            while thread.is_alive():
                machine.cpu.emu_stop()
                thread.join(IDLE_SECONDS)
            if crashes:
                raise crashes[0]
