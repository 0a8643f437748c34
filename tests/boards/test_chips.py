"""The ports of real chips, in QEMU and simavr."""

import json
import shutil
import socket
import subprocess

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow import Learning, RegrowError
from regrow.benchmark import bench
from regrow.boards import find_board
from regrow.firmware import firmware_sources, link_file, stack_bytes
from regrow.protocol import Command
from regrow.verification import verify
from support import ROOT, classes_data, need_simavr, sklearn_edge_rows, tool
from wires import Wire, command, noisy

X, y = classes_data(900, noise=0.02)
HABIT = (y + 1) % 3
TREE = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X[:300], y[:300])
MODEL = regrow.convert(TREE, learning=Learning(64, (X[:300], y[:300]), max_depth=4, sample_type="uint8"))
LAYERED = regrow.convert(make_pipeline(PCA(4), LogisticRegression()).fit(X, y))


def need(board):
    return need_simavr() if board in ("uno", "mega2560") else tool("qemu-system-arm")


def taught(*lessons):
    compiled = MODEL.compile()
    for rows in lessons:
        compiled.add_samples(X[rows], HABIT[rows])
    assert compiled.retrain()
    return compiled


@pytest.mark.parametrize("board", ["microbit", "netduinoplus2", "mps3-an547", "uno", "mega2560"])
def test_a_board_verifies_learns_and_remembers_over_a_power_cut(board, tmp_path):
    need(board)
    with regrow.simulate(MODEL, board, tmp_path / "flash") as port, regrow.connect(port, MODEL) as device:
        assert verify(MODEL, device, sklearn_edge_rows(TREE, X[:50])).disagreements == 0
        device.add_samples(X[300:364], HABIT[300:364])
        assert device.retrain()
    with regrow.simulate(None, board, tmp_path / "flash") as port, regrow.connect(port) as device:
        assert (device.state().loaded, device.state().samples) == ("ok", 64)
        predicted = device.predict(X[-100:])
    np.testing.assert_array_equal(predicted, taught(slice(300, 364)).predict(X[-100:]))
    assert np.mean(predicted == HABIT[-100:]) > np.mean(TREE.predict(X[-100:]) == HABIT[-100:]) + 0.3


@pytest.mark.parametrize("board", ["microbit", "netduinoplus2", "mps3-an547"])
def test_the_elf_file_in_plain_qemu_remembers_over_the_reset_line(board):
    found = find_board(board)
    qemu = [need(board), "-M", found.qemu.machine, "-display", "none", "-qmp", "stdio"]
    qemu += ["-kernel", link_file(found, firmware_sources(found, MODEL.graph), "reset")]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        qemu += ["-chardev", f"socket,id=u,fd={listener.fileno()},server=on,wait=off,nodelay=on"]
        qemu += [*["-serial", "null"] * found.qemu.uart, "-serial", "chardev:u"]
        with subprocess.Popen(qemu, stdin=-1, stdout=-1, pass_fds=[listener.fileno()], bufsize=0) as process:
            try:
                with regrow.connect(f"socket://127.0.0.1:{listener.getsockname()[1]}") as device:
                    restarts = []
                    device.on_restart = lambda: restarts.append(True)
                    device.add_samples(X[300:364], HABIT[300:364])
                    assert device.retrain()
                    process.stdin.write(b'{"execute": "qmp_capabilities"}{"execute": "system_reset"}')
                    next(line for line in process.stdout if json.loads(line).get("event") == "RESET")
                    assert (device.state().loaded, device.state().learned, restarts) == ("ok", True, [True])
            finally:
                process.kill()


def test_a_reset_between_an_unos_two_commits_loses_and_doubles_nothing():
    need_simavr()
    first, second = slice(300, 364), slice(364, 424)
    with Wire(MODEL, "uno") as wire, regrow.connect(wire.port, MODEL) as device:
        device.add_samples(X[first], HABIT[first])
        held = []
        device.on_restart = lambda: held.append(device.state().samples)
        wire.reset_at(Command.SAVE, after=4)
        device.add_samples(X[second], HABIT[second])
        np.testing.assert_equal(device.samples(), taught(first, second).samples())
    assert 0 < held[0] < 64


def test_a_micro_bit_is_taught_over_a_bad_line():
    need("microbit")
    with Wire(MODEL, "microbit", noisy(0.01, seed=1)) as wire, regrow.connect(wire.port) as device:
        wire.reset_at(Command.SAVE, after=1)
        device.add_samples(X[300:340], HABIT[300:340])
        np.testing.assert_equal(device.samples(), taught(slice(300, 340)).samples())


def test_a_row_far_longer_than_a_frame_reaches_the_board():
    need("mps3-an547")
    rows = np.random.default_rng(0).integers(-128, 128, (12, 6000)).astype(np.int8)
    tree = DecisionTreeClassifier(random_state=0).fit(rows, np.arange(12))
    with regrow.simulate(regrow.convert(tree, input_type="int8"), "mps3-an547") as port, regrow.connect(port) as device:
        assert device.predict(rows[:3]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("board", "twin"), [("microbit", "virtual-m0"), ("netduinoplus2", "virtual-m4")])
def test_qemus_timer_gives_each_layer_the_instructions_that_unicorn_counts(board, twin):
    need(board)
    timed, counted = (bench(LAYERED, find_board(name), X[:10]) for name in (board, twin))
    for ours, theirs in zip((timed, *timed.layers), (counted, *counted.layers), strict=True):
        assert ours.instructions == pytest.approx(theirs.instructions, abs=20)  # the calls differ
        assert ours.stack == pytest.approx(theirs.stack, abs=40)


@pytest.mark.parametrize(("board", "unit"), [("mps3-an547", "instructions"), ("uno", "cycles")])
def test_bench_times_a_retraining_and_the_stack_stays_within_its_allowance(board, unit):
    need(board)
    report = bench(MODEL, find_board(board), X[:10], MODEL.compile().lesson(X[300:364], HABIT[300:364]))
    assert 30 < getattr(report, unit) < getattr(report.learned, unit) < 50_000 < getattr(report.retrain, unit)
    assert 0 < report.stack < report.learned.stack < stack_bytes(find_board(board), MODEL.program)


def test_bench_on_a_port_gives_time_and_leaves_the_samples_alone(tmp_path):
    need("uno")
    MODEL.save(tmp_path / "m.regrow")
    np.savetxt(tmp_path / "rows.csv", X[:5], delimiter=",")
    with regrow.simulate(MODEL, "uno") as port:
        report = json.loads(command("bench", tmp_path / "m.regrow", tmp_path / "rows.csv", "--port", port, "--json"))
    cycles = bench(MODEL, find_board("uno"), X[:5]).cycles
    assert (report["microseconds"], report["retrain"]) == (pytest.approx(cycles / 16, rel=0.1), None)


def test_a_new_board_is_one_folder(tmp_path):
    need("microbit")
    folder = shutil.copytree(ROOT / "boards" / "microbit", tmp_path / "badge")
    with regrow.simulate(MODEL, str(folder)) as port, regrow.connect(port, MODEL) as device:
        np.testing.assert_array_equal(device.predict(X[:20]), TREE.predict(X[:20]))
    text = (folder / "board.toml").read_text()
    for mistake, message in [
        (("ram =", "rom ="), "'rom'"),
        (("16384", '"16k"'), "ram must be"),
        (("-m0", "-a9"), "core"),
    ]:
        (folder / "board.toml").write_text(text.replace(*mistake))
        with pytest.raises(RegrowError, match=message):
            find_board(str(folder))
