"""The serial link over a bad line, and against what is not a Regrow board."""

import contextlib
import random
import select
import socket
import threading

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow import greeting
from regrow.protocol import Command, Status, parse_reply, request_frame
from support import classes_data

X, y = classes_data(300)


@pytest.fixture(scope="module")
def model():
    return regrow.convert(
        DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y), learning=regrow.Learning(300, strategy="replace")
    )


@contextlib.contextmanager
def relayed(port, spoil):
    """A line between a host and the board, on which `spoil` may change what passes either way."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(("127.0.0.1", int(port.rpartition(":")[2]))) as board,
    ):

        def relay():
            with listener.accept()[0] as host, contextlib.suppress(OSError):
                while data := (source := select.select([host, board], [], [])[0][0]).recv(1 << 16):
                    (board if source is host else host).sendall(spoil(data, source is host))

        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        yield f"socket://127.0.0.1:{listener.getsockname()[1]}"
        thread.join(5)


def test_lost_damaged_and_doubled_frames_never_lose_or_double_a_sample(model):
    dice, spoiled = random.Random(0), []

    def spoil(data, outbound):
        at = dice.randrange(len(data))
        choices = [b"", data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :], data * 2, b"boot noise\r\n" + data]
        spoiled.append(dice.random() < 0.3)
        return dice.choice(choices) if spoiled[-1] and len(spoiled) < 70 else data

    with regrow.simulate(model) as port, relayed(port, spoil) as line, regrow.connect(line) as device:
        device.add_samples(X, y)
        assert device.retrain()
        np.testing.assert_equal(device.samples(), (X, y))
    assert sum(spoiled[:70]) > 10


def test_a_request_whose_reply_was_lost_counts_once(model):
    compiled = model.compile()
    frame = request_frame(77, Command.ADD, 0, np.int32(1).tobytes() + X[0].tobytes())
    replies = [parse_reply(next(compiled.channel._carrier(frame))) for _ in range(3)]
    assert [(reply.status, reply.value) for reply in replies] == [(Status.OK, 1)] * 3
    assert compiled.state().samples == 1


def test_a_training_that_a_host_abandoned_is_finished_at_the_next_connection(model):
    with regrow.simulate(model) as port:
        with regrow.connect(port) as device:
            device.add_samples(X, y)
            assert device.channel.ask(Command.RETRAIN, 1, allowed=(Status.BUSY,)).status == Status.BUSY
        with regrow.connect(port) as device:
            assert device.state().learned
            device.add_samples(X[:1], y[:1])


def test_silence_an_echo_and_a_missing_port_each_get_a_message(monkeypatch, tmp_path):
    monkeypatch.setattr(greeting, "PATIENCE", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port, cause in [
            (f"socket://127.0.0.1:{silent.getsockname()[1]}", "does not answer.*115200 baud"),
            ("loop://", "does not answer"),
            (tmp_path / "ttyACM9", "Cannot open.*ttyACM9"),
        ]:
            with pytest.raises(regrow.RegrowError, match=cause):
                regrow.connect(port)
