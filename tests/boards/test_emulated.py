"""The stock firmware on the emulated boards, reached through pyserial."""

import time

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import regrow
from regrow import Learning, RegrowError
from regrow.boards import find_board
from regrow.emulation.probe import Probe
from regrow.firmware import build_firmware, firmware_sources, link, stack_bytes
from regrow.protocol import Command
from regrow_codegen.emit import emit
from support import (
    LAYOUTS,
    assert_agrees,
    classes_data,
    model_edge_rows,
    need_simavr,
    sklearn_edge_rows,
    values_data,
    with_nan,
)

VIRTUAL = ["virtual-m4", "virtual-m0", "virtual-rv32"]
X, y = classes_data(900, noise=0.02)
FACTORY, TAUGHT, TESTED = slice(300), slice(300, 400), slice(400, None)


@pytest.fixture(params=[*VIRTUAL, "mega2560"])
def board(request):
    if request.param not in VIRTUAL:
        need_simavr()
    return request.param


def thinned(rows, board):
    """simavr's UART runs at its real speed, and slower."""
    return rows if board in VIRTUAL else rows[:: len(rows) // 120]


def check(model, board, estimator, rows):
    with regrow.simulate(model, board) as port, regrow.connect(port) as device:
        assert_agrees(device, estimator, thinned(rows, board))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("classes", "trees", "sign"), [(3, 1, -1), (2, 6, 1), (5, 4, -1), (3, 4, 1)])
def test_forests_agree_on_thresholds_ties_nan_and_negative_zero(board, layout, classes, trees, sign):
    rows, labels = classes_data(150, classes=classes, noise=0.5)
    rows = with_nan(rows, 0.05) if sign < 0 else np.abs(rows)
    forest = ensemble.RandomForestClassifier(
        trees, max_depth=10 if trees == 1 else 6, min_samples_leaf=2, random_state=0
    ).fit(rows, labels)
    others = np.random.default_rng(0).normal(0, 2, (3000, 8)).astype(np.float32)
    top = np.sort(forest.predict_proba(others))
    ties = others[np.argsort(top[:, -1] - top[:, -2])[:150]]
    check(
        regrow.convert(forest, layout),
        board,
        forest,
        np.vstack([sklearn_edge_rows(forest, rows), with_nan(rows, 0.3), -rows, ties]),
    )


@pytest.mark.parametrize(
    ("estimator", "layout"),
    [
        (ensemble.RandomForestRegressor(12, max_depth=4), "branches"),
        (ensemble.HistGradientBoostingClassifier(max_iter=4, max_depth=3), "padded"),
        (ensemble.HistGradientBoostingRegressor(max_iter=4, max_depth=3, loss="poisson"), "compact"),
        (ensemble.IsolationForest(n_estimators=5, max_samples=32, contamination=0.2), "padded"),
    ],
)
def test_sums_of_trees_agree(board, estimator, layout):
    model = regrow.convert(estimator.set_params(random_state=0).fit(X[FACTORY], y[FACTORY]), layout)
    check(model, board, estimator, np.vstack([model_edge_rows(model, X[:100]), with_nan(X[:200])]))


def test_a_pipeline_of_layers_agrees(board):
    pipeline = make_pipeline(SimpleImputer(), PCA(4), LogisticRegression()).fit(X, y)
    check(regrow.convert(pipeline), board, pipeline, with_nan(X[:300]))


@pytest.mark.parametrize(("input_type", "features"), [("int16", 8), ("int8", 8), ("float32", 70)])
def test_other_row_forms_agree(board, input_type, features):
    rows, labels = classes_data(300, features)
    rows = (rows * 15).astype(input_type)
    forest = ensemble.RandomForestClassifier(3, max_depth=5, random_state=0).fit(rows, labels)
    check(regrow.convert(forest, input_type=input_type), board, forest, rows)


def test_a_twenty_kilobyte_forest_stays_in_an_avrs_flash():
    need_simavr()
    forest = ensemble.ExtraTreesClassifier(20, max_depth=7, random_state=0).fit(X, y)
    model = regrow.convert(forest)
    assert model.program.flash > 20_000
    assert build_firmware(find_board("mega2560"), model.graph).ram < 200
    check(model, "mega2560", forest, X)


@pytest.mark.parametrize(
    ("estimator", "input_type", "settings"),
    [
        (DecisionTreeClassifier(max_depth=5), "float32", {"strategy": "replace"}),
        (DecisionTreeClassifier(max_depth=4, criterion="entropy"), "int8", {"strategy": "replace", "capacity": 130}),
        (ensemble.ExtraTreesClassifier(2, max_depth=4), "float32", {"strategy": "replace"}),
        (DecisionTreeRegressor(max_depth=4), "int16", {"strategy": "replace"}),
        (
            ensemble.RandomForestClassifier(3, max_depth=2),
            "float32",
            {"trees": 3, "max_depth": 4, "capacity": 32, "max_ram": 5000},
        ),
        (ensemble.IsolationForest(n_estimators=3, max_samples=16), "float32", {"strategy": "replace", "max_depth": 4}),
    ],
)
def test_every_core_learns_the_hosts_model_and_keeps_it_over_a_power_cut(
    board, estimator, input_type, settings, tmp_path
):
    rows = with_nan(X, 0.03) if input_type == "float32" else (X * 12).astype(input_type)
    learning = Learning(**{"capacity": 50, "factory_data": (rows[:120], y[:120]), **settings})
    model = regrow.convert(
        estimator.set_params(random_state=0).fit(rows[FACTORY], y[FACTORY]), input_type=input_type, learning=learning
    )
    compiled = model.compile()
    compiled.add_samples(rows[TAUGHT], y[TAUGHT])
    assert compiled.retrain()
    with regrow.simulate(model, board, tmp_path / "flash") as port, regrow.connect(port, model) as device:
        device.add_samples(rows[TAUGHT], y[TAUGHT])
        assert device.retrain()
    with regrow.simulate(None, board, tmp_path / "flash") as port, regrow.connect(port) as device:
        assert device.channel.read_all(Command.READ_BANK) == compiled.channel.read_all(Command.READ_BANK)
        np.testing.assert_equal(device.samples(), compiled.samples())
        np.testing.assert_array_equal(device.predict(rows[-40:]), compiled.predict(rows[-40:]))


def uno_model():
    need_simavr()
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X[FACTORY], y[FACTORY])
    return regrow.convert(tree, learning=Learning(64, (X[FACTORY], y[FACTORY]), max_depth=4, sample_type="uint8"))


# Paints the free RAM at boot. While idle, it keeps the depth that the stack has reached in the EEPROM's last bytes.
STACK_WATCH = """
#include <avr/eeprom.h>
#include "rg_port.h"
extern uint8_t __heap_start;
static int watched_receive(void) {
    static uint16_t idle;
    uint8_t *at = &__heap_start;
    const int byte = rg_port_receive();
    if (!idle) while (at < (uint8_t *)SP) *at++ = 0xa5;
    idle = byte < 0 ? idle + 1 : 1;
    if (idle < 3000) return byte;
    while (*at == 0xa5) at++;
    eeprom_update_word((uint16_t *)(E2END - 1), RAMEND + 1 - (uint16_t)at);
    idle = 1;
    return byte;
}
#define rg_port_receive watched_receive
"""


def test_an_avrs_painted_stack_stays_within_its_allowance(tmp_path):
    model, found, flash = uno_model(), find_board("mega2560"), tmp_path / "flash"
    sources = firmware_sources(found, model.graph)
    sources["main.c"] = STACK_WATCH + sources["main.c"].replace("for (;;) ", "storage.size = 1024;\nfor (;;) ")
    flash.write_bytes(link(found, sources, "main").flash.ljust(found.memory_bytes, b"\xff"))
    with regrow.simulate(None, found.name, flash) as port, regrow.connect(port, model) as device:
        device.add_samples(X[300:364], (y[300:364] + 1) % 3)
        assert device.retrain()
        device.push(device.pull())
        device.predict_proba(X[:20])
        device.reset()
        time.sleep(0.5)
    assert 200 < int.from_bytes(flash.read_bytes()[-2:], "little") <= stack_bytes(found, model.program)


def test_a_depth_4_tree_learns_64_samples_within_an_uno(tmp_path):
    model = uno_model()
    habit, compiled = (y + 1) % 3, model.compile()
    for rows in (slice(300, 364), slice(364, 400)):
        compiled.add_samples(X[rows], habit[rows])
        assert compiled.retrain()
        with regrow.simulate(model, "uno", tmp_path / "flash") as port, regrow.connect(port, model) as device:
            device.add_samples(X[rows], habit[rows])
            assert device.retrain()
    with regrow.simulate(None, "uno", tmp_path / "flash") as port, regrow.connect(port, model) as device:
        predicted = device.predict(X[-100:])
        assert device.state().samples == 64
    np.testing.assert_array_equal(predicted, compiled.predict(X[-100:]))
    assert np.mean(predicted == habit[-100:]) > 0.6


@pytest.mark.parametrize("name", VIRTUAL)
def test_the_stated_ram_is_exact_and_the_painted_stack_stays_within_its_allowance(name):
    found = find_board(name)
    model = regrow.convert(
        ensemble.RandomForestClassifier(3, max_depth=3).fit(X, y), learning=Learning(40, (X[:90], y[:90]), trees=2)
    )
    roots = '#include "model.h"\nvoid start(const float *x) { model_add_sample(x, model_predict(x)); }\n'
    roots += '__attribute__((used, section(".vectors"))) static rg_status_t (*const root)(void) = model_retrain;\n'
    image = link(found, emit(model.program) | {"roots.c": roots}, "start")
    assert image.ram == model.program.ram
    probe = Probe(found.core, image)
    guard = probe.space - 4000, b"\x5a" * 3000
    probe.cpu.mem_write(*guard)
    for row in X[:60]:
        probe.cpu.mem_write(probe.space, row.tobytes())
        probe.call("start", probe.space)
    assert 100 < probe.measure("model_retrain").stack < stack_bytes(found, model.program) - 500
    assert probe.cpu.mem_read(guard[0], 3000) == guard[1]


@pytest.mark.parametrize("name", VIRTUAL)
def test_the_linked_firmware_has_no_allocator(name):
    rows, values = values_data()
    model = regrow.convert(
        DecisionTreeRegressor(max_depth=3).fit(rows, values), learning=Learning(factory_data=(rows, values))
    )
    symbols = build_firmware(find_board(name), model.graph).symbols
    assert "main" in symbols or "reset" in symbols
    assert not [symbol for symbol in symbols if "alloc" in symbol or "sbrk" in symbol or symbol == "free"]


def test_a_build_switch_turns_off_pull_and_push(tmp_path):
    found = find_board("virtual-m4")
    model = regrow.convert(DecisionTreeClassifier(max_depth=3).fit(X, y), learning=Learning(strategy="replace"))
    (tmp_path / "flash").write_bytes(
        build_firmware(found, model.graph, transfer=False).flash.ljust(found.flash, b"\xff")
    )
    with regrow.simulate(None, flash=tmp_path / "flash") as port, regrow.connect(port, model) as device:
        device.add_samples(X[:9], y[:9])
        for call in (device.samples, device.to_sklearn, lambda: device.push(model)):
            with pytest.raises(RegrowError, match="built without"):
                call()
