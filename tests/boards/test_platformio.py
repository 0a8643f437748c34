"""Building and flashing through PlatformIO, with no network; and the PlatformIO and CMake forms of a model."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow import RegrowError, ports
from regrow.boards import all_boards, find_board
from regrow.flashing import platformio, project, running
from support import ROOT, classes_data, need_simavr, run, tool
from wires import command, terminal

X, y = classes_data(300)
TREE = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y)
MODEL = regrow.convert(TREE, learning=regrow.Learning(16, strategy="replace"))


@pytest.fixture(scope="module")
def core_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("core")


@pytest.fixture
def pio(monkeypatch, core_folder, tmp_path):
    """PlatformIO in a network of its own, and m.regrow in the current folder."""
    pytest.importorskip("platformio")
    pytest.importorskip("SCons")
    if subprocess.run([tool("unshare"), "-n", "true"]).returncode:
        pytest.skip("needs the right to run unshare -n")
    monkeypatch.setattr(running, "PYTHON", ("timeout", "200", "unshare", "-n", sys.executable))
    monkeypatch.setattr(platformio, "local_core", lambda: core_folder)
    for name, value in (platformio.LOCAL_SETTINGS | {"PLATFORMIO_CORE_DIR": str(core_folder)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    MODEL.save("m.regrow")
    return (*running.PYTHON, "-m", "platformio")


def test_flash_uploads_to_the_emulated_board_which_keeps_its_samples(pio):
    tool("qemu-system-arm")
    with regrow.simulate(MODEL, "microbit", "the board's flash") as port, regrow.connect(port) as device:
        device.add_samples(X[:9], y[:9])
    newer = regrow.convert(
        DecisionTreeClassifier(max_depth=3).fit(X, y), learning=regrow.Learning(16, strategy="replace")
    )
    newer.save("newer.regrow")
    done = json.loads(command("flash", "newer.regrow", "--board", "microbit", "--flash", "the board's flash", "--json"))
    assert done == {"board": "microbit", "port": None, "emulated": True, "samples": 9}
    with regrow.simulate(None, "microbit", "the board's flash") as port, regrow.connect(port, newer) as device:
        np.testing.assert_array_equal(device.predict(X[:30]), newer.source.estimator.predict(X[:30]))


def test_flash_finds_the_port_and_checks_what_runs_there(pio, monkeypatch):
    need_simavr()
    flash = ("flash", "--board", "uno", "--upload-command", "cp $SOURCE sent.hex; echo $UPLOAD_PORT > port")
    regrow.convert(TREE).save("other.regrow")
    with regrow.simulate(MODEL, "uno") as board, terminal(board) as port:
        present = [
            SimpleNamespace(device="/dev/modem", vid=1, pid=2),
            SimpleNamespace(device=port, vid=0x2341, pid=0x43),
        ]
        monkeypatch.setattr(ports, "comports", lambda: present)
        assert f"runs on the uno on {port}" in command(*flash, "m.regrow")
        assert Path(".regrow/uno/port").read_text().strip() == port
        with pytest.raises(RegrowError, match=r"upload ended.*another model"):
            command(*flash, "other.regrow")
        present.append(SimpleNamespace(device="/dev/twin", vid=0x2341, pid=0x43))
        with pytest.raises(RegrowError, match=r"Several boards.*--port"):
            command(*flash, "m.regrow")


def test_build_gives_a_hex_file_with_the_bytes_of_the_elf_file(pio):
    elf, hex_file = json.loads(command("build", "m.regrow", "--board", "netduinoplus2", "-o", "out", "--json"))["files"]
    for source, form in ((elf, "elf32-littlearm"), (hex_file, "ihex")):
        run(tool("arm-none-eabi-objcopy"), "-I", form, "-O", "binary", source, f"{form}.bin")
    assert Path("ihex.bin").read_bytes() == Path("elf32-littlearm.bin").read_bytes()

    # The root's platformio.ini builds the same, with the SCons that the build above installed.
    for folder in ("boards", "firmware", "host"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(ROOT / "platformio.ini", ".")
    command("emit", "m.regrow", "-o", "build/model", "--name", "model", "--link")
    assert "SUCCESS" in run(*pio, "run", "-e", "virtual-rv32")


@pytest.mark.parametrize("board", ["uno", "microbit", "pico"])
def test_a_model_that_does_not_fit_is_refused_before_any_build(pio, board):
    forest = ExtraTreesClassifier(10, max_depth=6).fit(X, y)
    regrow.convert(forest, learning=regrow.Learning(9000, strategy="replace")).save("big.regrow")
    with pytest.raises(RegrowError, match=f"too big.*RAM where {board} has"):
        command("flash", "big.regrow", "--board", board)
    assert not Path(".regrow").exists()


def test_the_root_platformio_ini_is_current_and_has_the_official_platforms(pio):
    assert (ROOT / "platformio.ini").read_text() == project.root_ini()
    config = json.loads(run(*pio, "project", "config", "-d", ROOT, "--json-output"))
    platforms = {name.removeprefix("env:"): dict(options).get("platform") for name, options in config}
    assert set(all_boards()) - set(platforms) == {"micropython"}
    assert [platforms[name] for name in ("uno", "pico", "esp32")] == ["atmelavr", "raspberrypi", "espressif32"]


def test_each_boards_project_holds_the_files_that_it_names(tmp_path):
    for name in ("esp32", "nano33ble", "nucleo-l476rg", "pico", "netduinoplus2"):
        files = project.project_files(find_board(name), MODEL.graph, "official", True, None)
        named = [word.strip("+<>") for word in files["platformio.ini"].split() if word.startswith(("+<", "boards/"))]
        assert len(named) >= 3
        assert set(named) <= set(files)


def test_the_library_passes_pio_pkg_pack(pio):
    command("emit", "m.regrow", "-o", "gesture", "--name", "gesture", "--format", "platformio")
    run(*pio, "pkg", "pack", "gesture", "-o", "gesture.tar.gz")
    with tarfile.open("gesture.tar.gz") as archive:
        assert {"library.json", "src/gesture.c", "examples/Predict/Predict.ino"} <= set(archive.getnames())


def test_the_cmake_file_builds_every_model_in_its_folder(tmp_path):
    for name in ("first", "second"):
        MODEL.emit(tmp_path / "models", name)
    (tmp_path / "models" / "mine.c").write_text("#error not a model")
    (tmp_path / "main.c").write_text(
        '#include "first.h"\n#include "second.h"\n#include <stdio.h>\n'
        'int main(void) { float x[8] = {0}; printf("%d %d", (int)first_predict(x), (int)second_predict(x)); }'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_subdirectory(models)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app PRIVATE first second)"
    )
    tool("make")
    run(tool("cmake"), "-S", tmp_path, "-B", tmp_path / "build")
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build" / "app").split() == [str(TREE.predict(np.zeros((1, 8)))[0])] * 2

    # ESP-IDF first includes a component's file from a script, with its own idf_component_register.
    (tmp_path / "idf.cmake").write_text(
        'set(ESP_PLATFORM 1)\nmacro(idf_component_register)\nmessage(STATUS "${ARGV}")\nendmacro()\n'
        "include(models/CMakeLists.txt)"
    )
    registered = run("cmake", "-P", "idf.cmake", cwd=tmp_path).split(";")
    assert [Path(word.strip()).name for word in registered] == ["-- SRCS", "first.c", "second.c", "INCLUDE_DIRS", ""]
