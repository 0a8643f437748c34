"""Offloading to a server on loopback that is slow, stopped and restarted; and model files, by the commands."""

import itertools
import json
import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

from regrow import RegrowError
from support import ROOT, regrow_command

pytest.importorskip("cheroot")

for package in ("cv2", "psutil", "filelock"):
    pytest.importorskip(package)

from regrow.governor import Governor, Model, wire  # noqa: E402
from regrow.governor.offload_server import offload_app  # noqa: E402
from regrow.inference.serving import Server  # noqa: E402

TOKEN, FILES = "a-token-of-the-test", ROOT / "tests" / "host" / "segmentation"
DOUBLE = Model.from_callable("double", 1, lambda frame: 2 * frame)


def governor_for(url, tree, **options):
    options = {"server_accuracy": 2, "slot_seconds": 0.05, "deadline": 5, "note": print} | options
    return Governor([DOUBLE], 200, np.zeros(2), server=url, root=tree.root, **options)


class Loop:
    """Sends frames from one reused buffer, as a camera does, and checks every result."""

    def __init__(self, governor):
        self.governor, self.buffer, self.sent, self.results = governor, np.zeros(2), 0, []

    def until(self, done):
        for _ in range(6000):
            self.buffer[:], self.sent = self.sent, self.sent + 1
            self.results += self.governor.submit(self.buffer)
            if done([result.offloaded for result in self.results[-60:]]):
                return
        pytest.fail("it never happened")

    def check(self):
        results = self.results + self.governor.finish()
        assert [(result.index, result.value[0]) for result in results] == [(n, 2 * n) for n in range(self.sent)]


def test_each_frame_has_one_result_through_a_stop_and_a_restart(tree):
    with Server(offload_app(DOUBLE), token=TOKEN) as server:
        loop = Loop(governor_for(server.url, tree))
        loop.until(lambda offloaded: sum(offloaded) > 5)
    with loop.governor:
        loop.until(lambda offloaded: not any(offloaded))
        with Server(offload_app(DOUBLE), port=server.port, token=TOKEN):
            loop.until(lambda offloaded: sum(offloaded) > 5)
            loop.check()


def test_a_late_answer_is_dropped_and_its_frame_runs_here(tree):
    release, notes = threading.Event(), []
    stuck = Model.from_callable("stuck", 2, lambda frame: release.wait(60) and -frame)
    with Server(offload_app(stuck)) as server:
        with governor_for(server.url, tree, deadline=0.3, note=notes.append) as governor:
            loop = Loop(governor)
            loop.until(lambda offloaded: any("fails" in note for note in notes))
            loop.check()
        release.set()


def test_a_failing_source_loses_no_frame_that_it_gave(tree):
    def frames():
        yield from (np.full(2, n) for n in range(40))
        raise OSError("unplugged")

    seen = []
    with Server(offload_app(DOUBLE)) as server, governor_for(server.url, tree) as governor:  # noqa: SIM117
        with pytest.raises(OSError, match="unplugged"):
            seen.extend(result.index for result in governor.run(frames()))
    assert seen == list(range(40))


def test_a_wrong_token_is_refused_at_the_start(tree):
    with Server(offload_app(DOUBLE), token=TOKEN) as server, pytest.raises(RegrowError, match="needs its token"):
        governor_for(f"127.0.0.1:{server.port}", tree, token="not-the-token")


def test_without_a_server_no_socket_is_opened(tree, monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *arguments: pytest.fail("it opened a socket"))
    with governor_for(None, tree) as governor:
        assert [result.model for result in governor.run(itertools.repeat(1, 30))] == ["double"] * 30


@pytest.mark.parametrize(
    "value", [np.eye(3)[::2], np.array(7), [np.arange(2), np.ones((0, 2))], (np.eye(2),), 3, "cat"]
)
def test_values_cross_the_wire_unchanged(value):
    back = wire.decode(wire.encode(value))
    assert (type(back), repr(back)) == (type(value), repr(value))


def test_version_1_of_the_wire_is_read_and_anything_else_refused():
    def message(description, shape):
        header = f"{{'descr': '{description}', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
        return b"A\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + b"\x01\x00\x02\x00"

    assert wire.decode(message("<i2", (2,))).tolist() == [1, 2]
    for data in (b"", b"A", message("<i2", (10**12,)), message("|O", (1,)), message("<i2", (2,))[:20]):
        with pytest.raises(RegrowError, match="not a frame"):
            wire.decode(data)
    with pytest.raises(RegrowError, match="Cannot offload a dict"):
        wire.encode({})


@pytest.mark.parametrize(("name", "order"), [("version1.onnx", (2, 0, 1)), ("version1.tflite", (0, 1, 2))])
def test_a_model_file_takes_a_picture_or_its_own_tensor(name, order):
    pytest.importorskip("ai_edge_litert")
    infer, blue = Model.from_file(FILES / name, 1).load(), np.tile(np.uint8([0, 0, 255]), (16, 24, 1))
    first, second = infer(blue.repeat(3, axis=0)), infer(np.roll(blue, 2, axis=2).transpose(order) / 255)
    assert (first.shape, set(first.flat), set(second.flat)) == ((1, 16, 24), {2}, {1})
    with pytest.raises(RegrowError, match="not float64 of shape"):
        infer(np.zeros(5))


def test_a_served_segmenter_takes_no_path(tmp_path):
    pytest.importorskip("PIL.Image").new("RGB", (8, 8)).save(tmp_path / "private.png")
    client = offload_app(Model.from_segmenter(FILES / "version1.onnx", 1))
    client.testing = True
    with pytest.raises(RegrowError, match="Give uint8 pixels"):
        client.test_client().post("/infer", data=wire.encode(str(tmp_path / "private.png")))


def test_the_commands_run_offload_log_and_end_cleanly_on_ctrl_c(tree, tmp_path):
    pytest.importorskip("ai_edge_litert")
    pytest.importorskip("PIL.Image").new("RGB", (48, 32), "blue").save(tmp_path / "blue.png")
    govern, pipes = (
        [sys.executable, "-m", "regrow", "govern"],
        {"stdout": subprocess.PIPE, "text": True, "cwd": tmp_path},
    )
    with subprocess.Popen(
        [*govern, "serve", FILES / "version1.onnx", "--task", "segment", "--port", "0"], **pipes
    ) as server:
        try:
            options = ["--server", server.stdout.readline().strip(), "--server-accuracy", "80", "--root", tree.root]
            options += [
                "--fps",
                "20",
                "--seconds",
                "60",
                "--task",
                "segment",
                "--log",
                "log.csv",
                "-o",
                "out",
                "--json",
            ]
            command = [*govern, "run", "blue.png", f"{FILES / 'version1.tflite'}=70", *options]
            with subprocess.Popen(command, stderr=subprocess.PIPE, **pipes) as running:
                assert any("fps" in line and "server" in line for line in running.stderr)
                running.send_signal(signal.SIGINT)
                summary = json.loads(running.communicate()[0])
        finally:
            server.terminate()
    assert summary["frames"] == summary["results"] == len(list((tmp_path / "out").iterdir()))
    assert all((np.load(path)["arr_0"] == np.full((32, 48), 2)).all() for path in (tmp_path / "out").iterdir())
    assert (tmp_path / "log.csv").read_text().startswith("seconds,fps,")
    done = regrow_command("govern", "run", "blue.png", "a.onnx", "--fps", "5", cwd=tmp_path)
    assert (done.returncode, "lacks its accuracy" in done.stderr) == (2, True)
