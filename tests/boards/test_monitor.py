"""`regrow monitor` on a terminal and in a pipe, and `regrow record`."""

import contextlib
import fcntl
import itertools
import json
import os
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import regrow
from regrow import RegrowError, greeting
from regrow.monitor import printed
from regrow.monitor.controls import Controls
from regrow.monitor.events import Notice, Reading, Text
from regrow.monitor.watcher import Watcher
from regrow.protocol import Command
from support import classes_data
from wires import Wire, command, noisy, talker

X, classes = classes_data(200, features=3)
y = np.array(["=rest", "run", "walk"])[classes]
TABLE = pd.DataFrame(X, columns=["ax", "ay", "[red]az"])
FOREST = RandomForestClassifier(3, max_depth=3, random_state=0).fit(TABLE, y)
MODEL = regrow.convert(FOREST, learning=regrow.Learning(40, strategy="replace", spare_labels=1))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("m.regrow")
    TABLE[:30].to_csv("rows.csv", index=False)


def test_piped_it_prints_a_line_a_row_and_logs_them(files):
    lines = command("monitor", "m.regrow", "rows.csv", "--rate", 1000, "--log", "log.csv").splitlines()
    labels, shares = FOREST.predict(TABLE[:30]), FOREST.predict_proba(TABLE[:30]).max(axis=1)
    assert [line.split()[2] for line in lines] == labels.tolist()
    np.testing.assert_array_equal(np.float32([line.split()[0].split(",") for line in lines]), X[:30])
    log = pd.read_csv("log.csv")
    assert list(log) == ["time", "prediction", "confidence", *TABLE, "label"]
    assert log["prediction"].tolist() == [label.replace("=", " =") for label in labels]  # and so not a formula
    np.testing.assert_allclose(log["confidence"], shares, atol=1e-3)


@contextlib.contextmanager
def on_a_terminal(*arguments):
    """Gives a function that types keys, and returns the screen once it shows some text."""
    pyte = pytest.importorskip("pyte")
    screen, (ours, theirs) = pyte.Screen(100, 24), os.openpty()
    stream = pyte.ByteStream(screen)
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    before = termios.tcgetattr(theirs)
    process = subprocess.Popen(
        [sys.executable, "-m", "regrow", *arguments],
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        env={**os.environ, "TERM": "xterm-256color", "COLUMNS": "100", "LINES": "24", "PYTHONUTF8": "1"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )

    def type_and_await(keys, text):
        os.write(ours, keys.encode())
        deadline = time.monotonic() + 60
        while text not in (shown := "\n".join(screen.display)) and process.poll() is None:
            assert time.monotonic() < deadline, shown
            while select.select([ours], [], [], 0.03)[0]:
                stream.feed(os.read(ours, 1 << 16))
        return shown

    try:
        yield type_and_await
        type_and_await("\x03", "until it ends")
        assert (process.returncode, termios.tcgetattr(theirs)) == (0, before)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_on_a_terminal_keys_label_retrain_and_reset(files):
    with on_a_terminal("monitor", "m.regrow", "rows.csv", "--flash", "flash", "--log", "log.csv") as screen:
        assert "[red]az" in screen("", "rows/s")
        assert "paused" in screen(" 22", "2 of 40 samples held")
        assert "Stored the sample as swim" in screen("lswin\x7fm\r", "3 of 40 samples held")
        assert "0 spare labels" in screen("lfly\r", "does not know")
        assert "learned model" in screen("r", "Retrained and saved")
        screen("x", "Wipe the samples")
        assert "3 of 40" in screen("n", "r retrain")
        screen("xy1", "1 of 40 samples held")
    with regrow.simulate(None, flash="flash") as port, regrow.connect(port) as device:
        rows, labels = device.samples()
        assert (labels.tolist(), device.state().learned) == (["=rest"], False)
    taught = pd.read_csv("log.csv").dropna(subset="label")
    assert taught["label"].tolist() == ["run", "run", "swim", " =rest"]
    np.testing.assert_array_equal(taught[list(TABLE)][-1:].astype(np.float32), rows)
    assert json.loads(command("teach", "m.regrow", "log.csv", "--target", "label", "--json"))["taught"] == 4


def test_a_retraining_shows_its_progress_tree_by_tree():
    rows, labels = classes_data(400)
    model = regrow.convert(
        RandomForestClassifier(8, max_depth=6).fit(rows, labels), learning=regrow.Learning(400, strategy="replace")
    )
    with regrow.simulate(model) as port, contextlib.closing(Watcher(lambda: port, 115_200)) as watcher:
        while not watcher.device:
            watcher.poll()
        watcher.device.add_samples(rows, labels)
        shares = []
        controls = Controls(watcher, lambda: shares.append(controls.training[0] or 0))
        controls.press("r")
    assert shares == sorted(shares)
    assert len(set(shares)) >= 6


def test_it_follows_a_board_over_noise_a_reset_and_an_unplug():
    with Wire(MODEL, spoil=noisy(0.01)) as wire, contextlib.closing(Watcher(lambda: wire.port, 115_200)) as watcher:
        events, watcher.source = [], "replay"
        for unplug in (False, True):
            wire.reset_at(Command.WATCH, after=1, unplug=unplug)
            while wire.resets < 1 + unplug or not watcher.device:
                events += watcher.poll()
            for row in X[:5]:
                watcher.replay(row)
                events += watcher.poll()
    assert [event.text.split()[-1] for event in events if isinstance(event, Notice)] == ["restarted.", "back.", "back."]
    assert [event.prediction for event in events if isinstance(event, Reading)] == FOREST.predict(
        TABLE[:5]
    ).tolist() * 2


def test_a_sketchs_text_passes_through_without_its_power_over_the_terminal():
    said = iter([b"Hello \xec\x95\x88", b"\xeb\x85\x95\r\n\x1b]0;title\x07\r\n1,2\n3,4\n"])
    with talker(lambda: next(said, b"")) as port, contextlib.closing(Watcher(lambda: port, 115_200)) as watcher:
        events = []
        while len(events) < 4:
            events += watcher.poll()
    assert events[:2] == [Text("Hello 안녕"), Text("\ufffd]0;title\ufffd")]
    assert [event.row.tolist() for event in events[2:]] == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "line",
    [
        "1.5,-2,3e2",
        "1.5, -2, 300,",
        "1.5\t-2\t300",
        " 1.5 -2 300.0",
        "1.5;-2;300",
        "1.5,-2\t300",
        "x:1.5,y:-2,z:300",
        "x: 1.5 y: -2 z: 300",
    ],
)
def test_the_ways_that_sketches_print_a_row_are_all_read(line):
    assert printed.numbers(line).values == (1.5, -2, 300)


@pytest.mark.parametrize("line", ["Ready", "1.5,,2", "1.5,2.0.3", "12 samples", "1,2,0x1f", ","])
def test_other_lines_are_text(line):
    assert printed.numbers(line) is None


def test_record_takes_whole_rows_from_a_sketch_that_only_prints_and_train_reads_them(tmp_path):
    path = tmp_path / "data.csv"
    for label, offset in (("still", 0), ("-x", 100)):
        rows = [f"{offset + n},{n / 4},-1\r\n".encode() for n in range(30)]
        # Text, a cut row, a row in two parts, and a row that an unplugged cable ends early.
        said = [
            b"Booting\r\nax,ay,az\r\n",
            *rows[:2],
            b"7,8\r\n",
            rows[2][:3],
            rows[2][3:],
            b"9,9,1",
            None,
            b"".join(rows[3:]),
        ]
        with talker(lambda said=iter(said): next(said, b"")) as port:  # noqa: B008
            done = json.loads(command("record", "--port", port, "--label", label, "--count", 30, "-o", path, "--json"))
        assert (done["rows"], done["skipped"]) == (30, 1)
        path.write_bytes(
            b"\xef\xbb\xbf" + path.read_bytes().removeprefix(b"\xef\xbb\xbf").rstrip()
        )  # as an editor saves it
    table = pd.read_csv(path)
    assert list(table) == ["ax", "ay", "az", "label"]
    np.testing.assert_array_equal(table[["ax", "ay"]], [[offset + n, n / 4] for offset in (0, 100) for n in range(30)])
    command("train", path, "--target", "label", "--model", "tree", "--fixed", "-o", tmp_path / "m.regrow")
    assert regrow.load(tmp_path / "m.regrow").graph.interface.labels == ("-x", "still")


def test_record_switches_labels_by_key_and_ends_cleanly_on_ctrl_c(tmp_path):
    count, path = itertools.count(), tmp_path / "data.csv"
    with talker(lambda: b"%d,1\n" % next(count)) as port:
        arguments = ["record", "--port", port, "--label", "a", "--label", "b", "--columns", "n,one", "-o", path]
        with subprocess.Popen([sys.executable, "-m", "regrow", *arguments], stdin=-1, stdout=-1, bufsize=0) as process:
            for label in (b",a\n", b",b\n"):
                while process.poll() is None and not (path.exists() and label in path.read_bytes()):
                    time.sleep(0.02)
                process.stdin.write(b"2")
            process.send_signal(signal.SIGINT)
            printed = process.stdout.read().decode()
    table = pd.read_csv(path)
    assert (process.returncode, printed.split()[:2]) == (0, ["Added", str(len(table))])
    assert (table["n"].tolist(), table["label"].is_monotonic_increasing) == (list(range(len(table))), True)


def test_record_leaves_another_table_alone_and_says_why_no_rows_came(tmp_path, monkeypatch):
    monkeypatch.setattr(greeting, "PATIENCE", 1.5)
    path = tmp_path / "data.csv"
    path.write_text("mine,too\n1,2\n")
    for said, message in [
        (b"1,2\n", "has the columns 'mine', 'too'"),
        (b"warm\n", "prints 'warm'"),
        (b"\x80\0\xf8", "--baud"),
    ]:
        with talker(lambda said=said: said) as port, pytest.raises(RegrowError, match=message):
            command("record", "--port", port, "--label", "a", "-o", path)
    assert path.read_text() == "mine,too\n1,2\n"
