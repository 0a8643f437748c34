"""The emitted Arduino library and the Arduino port, built by arduino-builder and run in simavr."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow import toolchain
from regrow.boards import find_board
from regrow.emulation import powered
from regrow.firmware import firmware_sources
from regrow.image import read_image
from regrow.protocol import Command
from regrow.window import Window
from signals import activity_log
from support import assert_agrees, classes_data, need_simavr, regrow_command, run, tool
from wires import Wire, command, dial

X, classes = classes_data(300, features=4)
y = np.array(["rest", "run", "walk"])[classes]
TREE = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y)
MODEL = regrow.convert(TREE, learning=regrow.Learning(16, strategy="replace"))
AT_REST = TREE.predict(np.zeros((1, 4)))[0]  # simavr's analogue pins read 0
CORES = ("/usr/share/arduino/hardware", "/usr/share/arduino-builder")
MEGA_NAME = "mega:cpu=atmega2560"  # an Uno has no room for learning, the link and the Arduino core together
UNO, MEGA = find_board("uno"), find_board("mega2560")
# A second tab for the sketch, which presses the button of the pin that the host sends, by driving that low.
FINGER = "void serialEvent() { int pin = Serial.read(); digitalWrite(pin & 15, pin >> 4); pinMode(pin & 15, OUTPUT); }"


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    MODEL.emit(folder / "gesture", "gesture", link=True, format="arduino")
    return folder


def build(sketch, libraries, board="uno", *defines):
    need_simavr()
    builder, out = tool("arduino-builder"), libraries.parent / "build" / sketch.name
    if not Path(CORES[0], "arduino", "avr").is_dir():
        pytest.skip("needs arduino-core-avr")
    out.mkdir(parents=True)
    flags = " ".join(defines)
    log = run(
        *(builder, "-compile", "-warnings", "all", "-hardware", CORES[0], "-hardware", CORES[1], "-tools", "/usr/bin"),
        *("-libraries", libraries, "-fqbn", f"arduino:avr:{board}", "-build-path", out),
        *("-prefs", f"compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__ {flags}"),
        *("-prefs", f"compiler.c.extra_flags={flags}", sketch / f"{sketch.name}.ino"),
    )
    assert "Sketch uses" in log
    return read_image(out / f"{sketch.name}.ino.elf").flash


def lines(line):
    return (text.strip() for text in line.makefile(errors="replace"))


def test_a_windows_sketch_pushes_samples_and_prints_the_label(tmp_path):
    log, window = activity_log(1, 60), Window(8, 4, ["ax", "ay", "az"])
    pipeline = make_pipeline(window, DecisionTreeClassifier(max_depth=2)).fit(*window.cut(log, log.activity))
    libraries = tmp_path / "libraries"
    regrow.convert(pipeline).emit(libraries / "gesture", "gesture", format="arduino")
    with powered(UNO, build(libraries / "gesture" / "examples" / "Predict", libraries)) as port, dial(port) as line:
        assert pipeline.predict(np.zeros((1, 24)))[0] in itertools.islice(lines(line), 2)


def test_the_predicting_sketch_prints_the_label(libraries):
    with powered(UNO, build(libraries / "gesture/examples/Predict", libraries)) as port, dial(port) as line:
        assert [text for text, _ in zip(lines(line), range(3), strict=False)][1:] == [AT_REST] * 2


def test_the_learning_sketch_learns_from_a_button_and_remembers(libraries, tmp_path):
    sketch = shutil.copytree(libraries / "gesture/examples/LearnFromButton", tmp_path / "LearnFromButton")
    (sketch / "finger.ino").write_text(FINGER)
    pin, label = next(button for button in ((4, "rest"), (5, "run")) if button[1] != AT_REST)
    with powered(UNO, build(sketch, libraries), tmp_path / "flash") as port, dial(port) as line:
        said = lines(line)
        assert AT_REST in [next(said), next(said)]
        line.sendall(bytes([pin, pin | 16]))  # down for one turn of the loop
        assert next(text for text in said if text != AT_REST) == "Learned"
        assert [next(said), next(said)] == ["Saved", label]
    with powered(UNO, None, tmp_path / "flash") as port, dial(port) as line:
        assert [text for text, _ in zip(lines(line), range(3), strict=False)][-1] == label


def test_the_monitor_sketch_is_watched_taught_and_recorded(libraries, tmp_path):
    firmware, flash = build(libraries / "gesture/examples/Monitor", libraries, MEGA_NAME), tmp_path / "flash"
    with powered(MEGA, firmware, flash) as port:
        command("record", "--port", port, "--label", "still", "--count", 3, "-o", tmp_path / "rows.csv")
        with regrow.connect(port, MODEL) as device:
            assert_agrees(device, TREE, X[:20])
            device.add_samples(X[:3], ["run"] * 3)
            assert device.retrain()
    assert pd.read_csv(tmp_path / "rows.csv").values.tolist() == [[0, 0, 0, 0, "still"]] * 3
    with Wire(None, "mega2560", flash=flash) as wire:
        wire.reset_at(Command.WATCH, unplug=True)
        done = regrow_command("monitor", "--port", wire.port, "--count", 3, "--json")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [event["notice"].split()[0] for event in events if "notice" in event] == ["Lost", wire.port]
    assert events[-1] | {"microseconds": 0} == {
        "inputs": [0] * 4,
        "prediction": "run",
        "confidence": 1,
        "microseconds": 0,
    }
    assert 5 < events[-1]["microseconds"] < 1000


def test_the_stock_firmware_runs_on_the_arduino_port(libraries, tmp_path):
    sketch, pico = tmp_path / "Stock", find_board("pico")
    sketch.mkdir()
    sources = firmware_sources(pico, MODEL.graph) | toolchain.shipped("regrow_boards", "arduino/port.cpp")
    sources |= toolchain.shipped("regrow_firmware", "arduino/rg_eeprom.h") | {"Stock.ino": ""}
    for name, text in sources.items():
        (sketch / name).write_text(text)
    firmware = build(sketch, libraries, MEGA_NAME, "-DRG_CLOCK=rg_port_ticks", "-DRG_CLOCK_HZ=1000000")
    with powered(MEGA, firmware, tmp_path / "flash") as port, regrow.connect(port, MODEL) as device:
        assert_agrees(device, TREE, X[:20])
        device.add_samples(X[:16], y[:16])
    with powered(MEGA, None, tmp_path / "flash") as port, regrow.connect(port) as device:
        np.testing.assert_equal(device.samples(), (X[:16], y[:16]))


def test_emitting_again_keeps_an_edited_sketch_and_refuses_anothers_library(tmp_path):
    MODEL.emit(tmp_path, format="arduino")
    assert not list(tmp_path.rglob("rg_link.h"))
    sketch = tmp_path / "examples/Predict/Predict.ino"
    sketch.write_text("mine")
    assert sketch not in MODEL.emit(tmp_path, format="arduino")
    assert sketch.read_text() == "mine"
    (tmp_path / "library.properties").write_text("name=Servo")
    with pytest.raises(regrow.RegrowError, match="not made by Regrow"):
        MODEL.emit(tmp_path, format="arduino")


def test_emitting_for_an_uno_says_when_the_link_leaves_no_room(tmp_path):
    need_simavr()
    MODEL.save(tmp_path / "m.regrow")
    emit = ("emit", tmp_path / "m.regrow", "-o", tmp_path / "out", "--format", "arduino", "--board", "uno")
    with pytest.raises(regrow.RegrowError, match=r"too big.*flash"):
        command(*emit, "--link")
    assert "sketchbook" in command(*emit)
