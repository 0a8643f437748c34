"""Stand-ins for what lies between a host and a board: a bad cable, a reset button, a terminal, a talking sketch."""

import contextlib
import os
import random
import select
import socket
import tempfile
import termios
import threading
import tty
from pathlib import Path

from typer.testing import CliRunner

import regrow
from regrow.cli import app

BOOT_NOISE = b"\xff\x00\xc0\x01\xdbets Jun  8 2016 rst:0x1\r\n\xc0\xfe"


def command(*arguments, keys=None):
    """Runs a `regrow` command in this process, and returns what it printed. A RegrowError is raised as it is."""
    done = CliRunner().invoke(app, list(map(str, arguments)), keys, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def address(port):
    return "127.0.0.1", int(port.rpartition(":")[2])


def dial(port):
    line = socket.create_connection(address(port), 30)
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return line


def noisy(share, seed=0):
    """Of that share of the bytes, half are dropped and half changed."""
    dice = random.Random(seed)

    def spoil(data):
        kept = (byte for byte in data if dice.random() >= share / 2)
        return bytes(byte if dice.random() >= share / 2 else byte ^ dice.randrange(1, 256) for byte in kept)

    return spoil


@contextlib.contextmanager
def running(work):
    """Calls `work` again and again in a thread, until the block ends."""
    stop, failures = threading.Event(), []

    def loop():
        try:
            while not stop.is_set():
                work()
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        if failures:
            raise failures[0]


class Wire(contextlib.ExitStack):
    """An emulated board behind a port that stays the same when the board's power is cut."""

    def __init__(self, model, board="virtual-m4", spoil=bytes, flash=None):
        super().__init__()
        self.spoil, self.resets, self._name, self._host, self._times = spoil, 0, board, None, 0
        self._flash = flash or Path(self.enter_context(tempfile.TemporaryDirectory()), "flash")
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._power = self.enter_context(contextlib.ExitStack())
        self._boot(model)
        self.callback(self._hang_up)
        self.enter_context(running(self._carry))

    def reset_at(self, command, after=0, unplug=False, times=1):
        """Cuts the power once the board has answered that command, `after` others like it. The reply is lost."""
        self._command, self._after, self._unplug, self._due, self._times = command, after, unplug, False, times

    def _boot(self, model):
        self._power.close()
        port = self._power.enter_context(regrow.simulate(model, self._name, self._flash))
        self._board = self._power.enter_context(dial(port))

    def _hang_up(self):
        if self._host:
            self._host.close()
        self._host = None

    def _carry(self):
        for source in select.select([self._host or self._listener, self._board], [], [], 0.02)[0][:1]:
            if source is self._listener:
                self._host = source.accept()[0]
                self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._host.sendall(BOOT_NOISE)
                return
            try:
                self._pass_on(source, source.recv(1 << 16))
            except ConnectionError:
                self._hang_up()

    def _pass_on(self, source, data):
        if source is self._host:
            if not data:
                raise ConnectionError
            # The command follows the frame's start, the version and the sequence number, which may be escaped.
            if self._times and data.replace(b"\xdb\xde", b"\3")[3:4] == bytes([self._command]):
                self._due, self._after = self._after <= 0, self._after - 1
            self._board.sendall(self.spoil(data))
        elif self._times and self._due:
            self._times, self._due, self.resets = self._times - 1, False, self.resets + 1
            self._boot(None)
            if self._unplug:
                raise ConnectionError
            self._host.sendall(BOOT_NOISE)
        elif self._host:
            self._host.sendall(self.spoil(data))


@contextlib.contextmanager
def talker(say):
    """A port on which a sketch prints what `say` returns, fifty times a second. For None it is unplugged."""
    hosts = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def talk():
            if select.select([listener], [], [], 0.02)[0]:
                hosts.append(listener.accept()[0])
                select.select([], [], [], 0.15)  # it boots
            elif hosts and (said := say()) is None:
                hosts.pop().close()
            elif hosts:
                with contextlib.suppress(OSError):
                    hosts[-1].sendall(said)

        with running(talk):
            yield f"socket://127.0.0.1:{listener.getsockname()[1]}"
    for host in hosts:
        host.close()


@contextlib.contextmanager
def pseudo_terminal():
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    try:
        yield ours, os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


@contextlib.contextmanager
def terminal(port, speed=termios.B115200):
    """A device file for an emulated board. At any other speed, the board hears only noise."""
    with pseudo_terminal() as (ours, name), dial(port) as board:

        def carry():
            for source in select.select([ours, board], [], [], 0.02)[0]:
                if source is board:
                    os.write(ours, board.recv(4096))
                else:
                    data = os.read(ours, 4096)
                    board.sendall(data if termios.tcgetattr(ours)[4] == speed else b"\xff")

        with running(carry):
            yield name
