"""The command as a process: its signs of life, its end on an interrupt, and its refusals before a long fit."""

import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from regrow import RegrowError, files
from regrow.cli import output
from regrow.flashing.running import run_tool
from support import ROOT, classes_data
from wires import command

# A command that says when it has begun, and then does as it is told.
SCRIPT = """
import time, regrow.cli
from regrow.__main__ import main
def wait():
    print(flush=True)
    time.sleep(100)
class Finalised:
    __del__ = lambda self: wait()
def converted():
    try:
        wait()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None
def app(prog_name):
    try:
        %s
        for _ in range(10_000):
            time.sleep(0.01)
    finally:
        print("tidied")
regrow.cli.app = app
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("work", ["wait()", "Finalised()", "converted()"])
def test_an_interrupt_ends_it_tidily_wherever_it_lands(work, number):
    with subprocess.Popen([sys.executable, "-c", SCRIPT % work], stdout=-1, stderr=-1, text=True) as process:
        process.stdout.readline()
        process.send_signal(number)
        printed, noted = process.stdout.read(), process.stderr.read()
    assert (process.returncode, printed, "Traceback" in noted) == (130, "tidied\n", False)


def test_an_interrupt_ends_a_tool_that_would_stay(tmp_path, monkeypatch):
    psutil = pytest.importorskip("psutil")
    (tmp_path / "stubborn.py").write_text("import os, time; print(os.getpid()); time.sleep(1000)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)

    def interrupt(line):
        raise KeyboardInterrupt(psutil.Process(int(line)))

    with pytest.raises(KeyboardInterrupt) as caught:
        run_tool("stubborn", [], interrupt)
    assert not psutil.wait_procs(caught.value.args, 30)[1]


def test_silent_work_shows_signs_of_life_unless_it_has_the_screen(monkeypatch, capsys):
    monkeypatch.setattr(output, "SILENCE_SECONDS", 0.01)
    with output.hushed(), output.signs_of_life():
        time.sleep(0.3)
    assert capsys.readouterr().err == ""
    with output.signs_of_life():
        while not (said := capsys.readouterr()).err:
            time.sleep(0.05)
    assert (said.out, said.err[:13]) == ("", "Still working")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--trees 10000 --max-depth 40", "nodes or so; the limit is 5,000,000"),
        ("--trees 1000 --max-depth 40 --layout branches", "the limit is 300,000"),
        ("--trees 500 --max-depth 40 --layout padded", "levels to pad"),
        ("--model boosting --trees 10000", "40,000 trees"),
        ("--model mlp --hidden 4096 --hidden 4096 --hidden 4096", "33,603,584 weights"),
    ],
)
def test_a_model_past_a_limit_is_refused_before_it_is_fitted(options, message, tmp_path, monkeypatch):
    X, y = classes_data(3000, classes=4, noise=0.5)
    pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv(tmp_path / "rows.csv", index=False)
    monkeypatch.setattr("regrow.factory.fit", lambda *_: pytest.fail("it was fitted"))
    with pytest.raises(RegrowError, match=message):
        command("train", tmp_path / "rows.csv", "--target", "label", *options.split(), "-o", tmp_path / "m.regrow")


def test_an_array_has_the_limit_of_any_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100_000)
    np.save(tmp_path / "rows.npy", np.zeros((10_000, 4)))
    with pytest.raises(RegrowError, match="larger than the limit"):
        command("predict", ROOT / "tests/stored/forest-1.regrow", tmp_path / "rows.npy")
