"""The serial link over a bad line, and against what is not a Regrow board."""

import errno
import os
import random
import socket
import termios

import numpy as np
import pytest
import serial
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow import RegrowError, greeting
from regrow.protocol import Command, Status, parse_reply, request_frame
from support import classes_data
from wires import Wire, noisy, talker, terminal

X, y = classes_data(300)


def learning_tree(rows, labels, **settings):
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(rows, labels)
    return regrow.convert(tree, learning=regrow.Learning(300, strategy="replace", **settings))


@pytest.fixture(scope="module")
def model():
    return learning_tree(X, y)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(greeting, "PATIENCE", 1)
    monkeypatch.setattr(greeting, "OTHER_BAUDS", (9600,))
    monkeypatch.setattr(greeting, "BAUD_PATIENCE", 1)


@pytest.mark.parametrize(("features", "count"), [(8, 120), (120, 4)])
def test_one_bad_byte_in_a_hundred_boot_noise_and_a_reset_lose_and_double_nothing(features, count):
    rows, labels = (part[:count] for part in classes_data(300, features))
    model = learning_tree(*classes_data(300, features))
    compiled = model.compile()
    compiled.add_samples(rows, labels)
    compiled.retrain()
    with Wire(model, spoil=noisy(0.01)) as wire, regrow.connect(wire.port) as device:
        wire.reset_at(Command.ADD, after=count // 8)
        device.add_samples(rows, labels)
        assert device.retrain()
        np.testing.assert_equal(device.samples(), (rows, labels))
        np.testing.assert_array_equal(device.predict_proba(rows[:20]), compiled.predict_proba(rows[:20]))
    assert wire.resets == 1


def test_whole_frames_that_are_lost_or_doubled_count_once(model):
    dice = random.Random(0)
    with (
        Wire(model, spoil=lambda data: dice.choice([b"", data * 2, b"text\r\n" + data, *[data] * 6])) as wire,
        regrow.connect(wire.port) as device,
    ):
        device.add_samples(X, y)
        np.testing.assert_equal(device.samples(), (X, y))


@pytest.mark.parametrize(
    ("command", "after"),
    [(Command.NAME_LABEL, 0), (Command.ADD, 1), (Command.TALLY, 0), (Command.RETRAIN, 0), (Command.READ_SAMPLES, 1)]
    + [(Command.SAVE, after) for after in range(12)],
)
def test_a_reset_at_any_request_changes_nothing(command, after):
    model, labels = learning_tree(X, y, spare_labels=1), np.where(np.arange(40) == 5, 7, y[:40])
    with Wire(model) as wire, regrow.connect(wire.port, model) as device:
        wire.reset_at(command, after)
        device.add_samples(X[:40], labels)
        assert device.retrain()
        np.testing.assert_equal(device.samples(), (X[:40], labels))
        assert device.state().learned
    assert wire.resets == 1


def test_a_push_outlasts_an_unplugged_cable(model):
    other = regrow.convert(DecisionTreeClassifier(max_depth=2).fit(X, (y + 1) % 3))
    with Wire(model) as wire, regrow.connect(wire.port) as device:
        wire.reset_at(Command.WRITE_BANK, unplug=True)
        device.push(other)
        np.testing.assert_array_equal(device.predict(X), other.source.estimator.predict(X))
    assert wire.resets == 1


def test_a_board_that_falls_silent_or_keeps_restarting_gets_a_message(model):
    with Wire(model) as wire, regrow.connect(wire.port) as device:
        wire.reset_at(Command.ADD, times=99)
        with pytest.raises(RegrowError, match=r"keeps restarting.*power"):
            device.add_samples(X[:3], y[:3])
        wire.spoil, device.channel.patience = lambda data: b"", 0.5
        with pytest.raises(RegrowError, match=r"stopped answering.*cable"):
            device.predict(X[:1])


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


@pytest.mark.parametrize(
    ("said", "message"),
    [
        (b"", "does not answer at 115200 baud.*regrow flash"),
        (b"Temperature 21.5 C\r\n", "other firmware, which prints 'Temperature 21.5 C'.*regrow flash"),
        (b"\x1b[2Jhello\r\n", r"prints '.x1b.2Jhello'"),
        (b"SyntaxError\r\n>>> ", "MicroPython's prompt"),
        (bytes([0, 0x80, 0xF8, 0x1E, 0x98]), "not text at 115200 baud. Check --baud"),
    ],
)
def test_what_is_not_regrows_firmware_is_named(impatient, said, message):
    with talker(lambda: said) as port, pytest.raises(RegrowError, match=message):
        regrow.connect(port)


def test_an_echo_is_not_taken_for_a_board(impatient):
    with pytest.raises(RegrowError, match="does not answer"):
        regrow.connect("loop://")


def test_a_wrong_baud_rate_is_answered_with_the_right_one(model, impatient):
    with regrow.simulate(model) as board, terminal(board, speed=termios.B9600) as port:
        with pytest.raises(RegrowError, match="Give --baud 9600"):
            regrow.connect(port)
        with regrow.connect(port, baud=9600) as device:
            np.testing.assert_array_equal(device.predict(X[:5]), model.source.estimator.predict(X[:5]))


def test_a_busy_a_missing_and_a_forbidden_port_each_get_their_fix(tmp_path, monkeypatch):
    ours, theirs = os.openpty()
    with serial.Serial(os.ttyname(theirs), exclusive=True), pytest.raises(RegrowError, match=r"using it. Close"):
        regrow.connect(os.ttyname(theirs))
    os.close(ours)
    with pytest.raises(RegrowError, match="ttyACM9: there is no such port"):
        regrow.connect(tmp_path / "ttyACM9")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(RegrowError, match="Check the address"):
            regrow.connect(f"socket://127.0.0.1:{closed.getsockname()[1]}")

    def forbidden(*_):  # a file's mode does not stop root, who may be running this
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", forbidden)
        with pytest.raises(RegrowError, match=r"no permission.*dialout"):
            regrow.connect(str(tmp_path / "ttyACM0"))
