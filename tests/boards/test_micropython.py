"""The native MicroPython module, in MicroPython's Unix port."""

import contextlib
import json
import os
import select
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest, RandomForestClassifier, RandomForestRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import regrow
from regrow import Learning, RegrowError
from regrow.emulation.micropython import install
from regrow.flashing.mpremote import arch_for
from regrow.protocol import Command
from regrow.window import Window
from signals import activity_log
from support import classes_data, regrow_command, run, tool, values_data, with_nan
from wires import Wire, command, noisy, pseudo_terminal, running

X, classes = classes_data(400)
y = np.array(["rest", "run", "走る"])[classes]
FOREST = RandomForestClassifier(5, max_depth=4, random_state=0).fit(X[:300], y[:300])
MODEL = regrow.convert(FOREST, learning=Learning(60, strategy="replace", spare_labels=1))
PRELUDE = """
import json, os, gc
from array import array
import model
X = json.load(open("rows.json"))
def refusal(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        return type(error).__name__
"""


def script(model, folder, rows, code, *options):
    """Runs the code beside the model's module, with the rows as X, and returns its `result`."""
    tool("micropython")
    install(folder, model.graph)
    (folder / "rows.json").write_text(json.dumps(np.where(np.isnan(rows), None, rows).tolist()))
    nans = "X = [[float('nan') if v is None else v for v in x] for x in X]\n"
    (folder / "script.py").write_text(f"{PRELUDE}{nans}{code}\nprint(json.dumps(result))")
    return json.loads(run("micropython", *options, "script.py", cwd=folder))


def test_pushed_samples_give_a_prediction_when_a_window_is_due(tmp_path):
    log, window = activity_log(1, 60), Window(20, 10, ["ax", "ay", "az"])
    pipeline = make_pipeline(window, RandomForestClassifier(2, max_depth=3)).fit(*window.cut(log, log.activity))
    model = regrow.convert(pipeline, learning=Learning(8, strategy="replace"))
    code = "result = [model.push(x) for x in X]\nmodel.add_sample(None, 'run')"
    got = script(model, tmp_path, log[window.channels].to_numpy(), code)
    assert got[19::10] == pipeline.predict(window.cut(log)).tolist()
    assert got.count(None) == len(log) - 17


def test_lists_tuples_and_arrays_get_scikit_learns_answers(tmp_path):
    rows = with_nan(X, 0.05)
    code = """
forms = (list, tuple, lambda x: array("f", x), lambda x: array("d", x), lambda x: memoryview(array("f", x)))
result = [[model.predict(form(x)) for x in X] for form in forms], [model.predict_proba(x) for x in X], model.labels()"""
    predicted, probabilities, labels = script(MODEL, tmp_path, rows, code)
    assert (predicted, labels) == ([FOREST.predict(rows).tolist()] * 5, FOREST.classes_.tolist())
    np.testing.assert_allclose(probabilities, FOREST.predict_proba(rows), atol=1e-4)


def test_wrong_lengths_and_types_raise(tmp_path):
    code = """
x = X[0]
result = [refusal(model.predict, bad) for bad in (x[1:], x + [1], array("f", x[1:]), [], b"")]
result += [refusal(model.predict, bad) for bad in (None, 3, "abcdefgh", ["1"] * 8, [None] * 8, [[1]] * 8, {})]
result += [refusal(model.predict), refusal(model.add_sample, x), refusal(model.add_sample, x, 1)]
result += [refusal(model.save, 1)]
result += [refusal(model.add_sample, [float("inf")] * 8, "run"), refusal(model.add_sample, x, "x" * 99)]
result += [refusal(model.save, "no/such/folder"), model.sample_count()]"""
    expected = ["ValueError"] * 5 + ["TypeError"] * 11 + ["ValueError"] * 2 + ["OSError", 0]
    assert script(MODEL, tmp_path, X[:1], code) == expected


def test_it_learns_what_the_c_learns_and_keeps_it_in_a_file(tmp_path):
    labels = [*y[301:340].tolist(), "swim"]
    compiled = MODEL.compile()
    compiled.add_samples(X[:40], labels)
    compiled.retrain()
    teach = f"""
result = [model.load("saved")]
for x, label in zip(X, {labels}):
    model.add_sample(x, label)
    gc.collect()
result += [model.retrain_step(1), refusal(model.add_sample, X[0], "run"), model.retrain()]
model.save("saved")"""
    assert script(MODEL, tmp_path, X, teach) == ["empty", None, "RuntimeError", True]
    recall = "result = model.load('saved'), model.sample_count(), [model.predict(x) for x in X]"
    recalled = ["ok", 40, compiled.predict(X).tolist()]
    assert script(MODEL, tmp_path, X, recall) == recalled

    # Power lost while the new copy is written, and on FAT between the removal and the renaming.
    saved, draft = tmp_path / "saved", tmp_path / "saved.new"
    draft.write_bytes(saved.read_bytes()[:100])
    assert script(MODEL, tmp_path, X, recall) == recalled
    saved.replace(draft)
    assert script(MODEL, tmp_path, X, recall) == recalled

    newer = regrow.convert(FOREST, learning=Learning(90, strategy="replace", spare_labels=1))
    assert script(newer, tmp_path, X, "result = model.load('saved'); model.save('saved')") == "stale"
    assert script(newer, tmp_path, X, recall)[:2] == ["ok", 40]
    script(newer, tmp_path, X, "model.reset(); result = model.save('saved')")
    assert set(saved.read_bytes()) == {255}


def test_integers_out_of_range_are_refused_and_anothers_file_is_kept(tmp_path):
    script(MODEL, tmp_path, X, "model.add_sample(X[0], 'run'); result = model.save('saved')")
    rows, before = (X[:, :3] * 12).astype(np.int8), (tmp_path / "saved").read_bytes()
    forest = RandomForestClassifier(2, max_depth=3).fit(rows, classes * 1000 - 7)
    model = regrow.convert(forest, input_type="int8", learning=Learning(8, strategy="replace"))
    code = """
model.add_sample(X[0], -7)
result = [refusal(model.predict, [bad, 0, 0]) for bad in (128, -129, 2**32 + 1, 2**64 + 1, 1.5)]
result += [model.load("saved"), refusal(model.save, "saved"), model.labels()]
result += [[model.predict(array("b", x)) for x in X]]"""
    expected = [*["ValueError"] * 4, "TypeError", "foreign", "OSError", [-7, 993, 1993], forest.predict(rows).tolist()]
    assert script(model, tmp_path, rows, code) == expected
    assert (tmp_path / "saved").read_bytes() == before


def test_a_regressor_and_an_isolation_forest_answer_as_their_sources(tmp_path):
    rows, values = values_data(100)
    forest, isolation = (
        RandomForestRegressor(3, max_depth=3).fit(rows, values),
        IsolationForest(n_estimators=3).fit(rows),
    )
    got = script(regrow.convert(forest), tmp_path, rows, "result = [model.predict(x) for x in X]")
    np.testing.assert_allclose(got, forest.predict(rows), rtol=1e-5)
    got = script(regrow.convert(isolation), tmp_path, rows, "result = [-model.score(x) for x in X]")
    np.testing.assert_allclose(got, isolation.score_samples(rows), atol=1e-4)


def test_a_model_larger_than_the_heap_is_a_memory_error(tmp_path):
    script(regrow.convert(FOREST, learning=Learning(9000, strategy="replace")), tmp_path, X[:1], "result = 0")
    code = "try:\n import model\nexcept MemoryError:\n print('refused')"
    assert run("micropython", "-X", "heapsize=100k", "-c", code, cwd=tmp_path).strip() == "refused"


def test_emit_writes_a_module_for_each_architecture_as_mpy_cross_marks_them(tmp_path):
    cross = pytest.importorskip("mpy_cross")
    regrow.convert(FOREST).emit(tmp_path, "gesture", format="micropython")
    (tmp_path / "stub.py").write_text("@micropython.viper\ndef f(): pass")
    for arch in ("x64", "armv6m", "armv7emsp", "rv32imc"):
        assert cross.run(f"-march={arch}", str(tmp_path / "stub.py")).wait() == 0
        assert (tmp_path / arch / "gesture.mpy").read_bytes()[:4] == (tmp_path / "stub.mpy").read_bytes()[:4]
    assert (tmp_path / "usermod/gesture/micropython.cmake").is_file()
    with pytest.raises(RegrowError, match="'machine' is taken"):
        MODEL.emit(tmp_path, "machine", format="micropython")


def test_a_board_gets_the_best_module_that_it_can_run():
    assert [arch_for(arch << 10 | 0x306) for arch in (4, 5, 7, 8, 11)] == [
        *["armv6m"] * 2,
        *["armv7emsp"] * 2,
        "rv32imc",
    ]
    for abi in (10 << 10 | 0x306, 0x306, 4 << 10 | 0x206):  # an ESP32's Xtensa, no native code, an old version
        with pytest.raises(RegrowError, match="usermod"):
            arch_for(abi)


def test_verify_teach_and_monitor_work_against_main_py(tmp_path):
    tool("micropython")
    model, data = tmp_path / "m.regrow", tmp_path / "rows.csv"
    MODEL.save(model)
    pd.DataFrame(X[300:350]).add_prefix("x").assign(label=y[301:351]).to_csv(data, index=False)
    given = (model, data, "--board", "micropython", "--target", "label", "--json")
    assert json.loads(command("verify", *given))["disagreements"] == 0
    assert json.loads(command("teach", *given)) == {"taught": 50, "samples": 50, "retrained": True}
    compiled = MODEL.compile()
    compiled.add_samples(X[300:350], y[301:351])
    compiled.retrain()
    watched = regrow_command("monitor", *given, "--rate", 1000).stdout.splitlines()
    assert [json.loads(line)["prediction"] for line in watched] == compiled.predict(X[300:350]).tolist()


def test_a_loop_of_the_users_own_reports_its_inputs_and_prints(tmp_path):
    tool("micropython")
    install(tmp_path, MODEL.graph)
    with (tmp_path / "main.py").open("a") as main:
        main.write(f"    model.report({X[0].tolist()}, write)\n    print('tick')\n")
    with regrow.simulate(None, "micropython", tmp_path) as port:
        lines = command("monitor", "--port", port, "--count", 3).splitlines()
    assert "tick" in lines
    assert [line.split()[2] for line in lines if "->" in line] == [FOREST.predict(X[:1])[0]] * 3


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_a_network_runs_as_it_does_in_c(tmp_path):
    network = MLPClassifier((6,), max_iter=30, random_state=0).fit(X, classes)
    model = regrow.convert(network, precision="int8", calibration=X)
    got = script(model, tmp_path, X[:50], "result = [model.predict_proba(x) for x in X]")
    np.testing.assert_allclose(got, model.compile().predict_proba(X[:50]), rtol=1e-6)
    np.testing.assert_allclose(got, network.predict_proba(X[:50]), atol=0.05)


def test_a_bad_line_a_reset_and_a_full_disk_lose_nothing_unannounced(tmp_path):
    tool("micropython")
    with Wire(MODEL, "micropython", noisy(0.01), tmp_path) as wire, regrow.connect(wire.port, MODEL) as device:
        wire.reset_at(Command.SAVE)
        device.add_samples(X[:30], y[:30])
        np.testing.assert_equal(device.samples(), (X[:30], y[:30]))
        (tmp_path / "model.state.new").mkdir()
        with pytest.raises(RegrowError, match="could not write its storage"):
            device.add_samples(X[:1], y[:1])


@contextlib.contextmanager
def board_with_a_prompt(folder):
    """The Unix port, with what a board adds to it: Ctrl-C leaves main.py, and a reset starts it again."""
    (folder / "machine.py").write_text("def reset():\n import os\n os.system('kill -9 $PPID')")
    state = {}

    def start(*arguments):
        if state:
            state["process"].kill()
            state["process"].communicate()
        process = subprocess.Popen(["micropython", *arguments], cwd=folder, stdin=-1, stdout=-1, stderr=-2, bufsize=0)
        state.update(process=process, in_main=arguments == ("main.py",))

    def carry():
        for source in select.select([line, state["process"].stdout], [], [], 0.02)[0][:1]:
            data = os.read(source if source == line else source.fileno(), 4096)
            if source == line and state["in_main"] and b"\3" in data:
                start("-i", "-c", "pass")
                state["process"].stdin.write(data.partition(b"\3")[2])
            elif source == line:
                state["process"].stdin.write(data)
            elif data:
                os.write(line, data)
            elif state["process"].wait() == -9:
                start("main.py")
            else:
                os.write(line, b"MPY: soft reboot\r\n")
                start("-i", "-c", "pass")
                state["process"].stdin.write(b"\1")

    with pseudo_terminal() as (line, port):
        start("main.py")
        try:
            with running(carry):
                yield port
        finally:
            state["process"].kill()
            state["process"].communicate()


def test_flash_installs_with_mpremote_and_sets_the_users_main_py_aside(tmp_path):
    tool("micropython")
    pytest.importorskip("mpremote")
    board, own = tmp_path / "board", "import time\nwhile True: time.sleep(1)\n"
    board.mkdir()
    (board / "main.py").write_text(own)
    MODEL.save(tmp_path / "gesture.regrow")
    with board_with_a_prompt(board) as port:
        flash = ("flash", tmp_path / "gesture.regrow", "--board", "micropython", "--port", port, "--json")
        assert json.loads(command(*flash))["port"] == port
        with regrow.connect(port, MODEL) as device:
            device.add_samples(np.full((2, 8), np.frombuffer(b"\3\3\3\3", np.float32)), y[:2])  # all Ctrl-C
        edited = (board / "main.py").read_text() + "# my own work\n"
        (board / "main.py").write_text(edited)
        assert json.loads(command(*flash))["samples"] == 2
    assert ((board / "main.1.bak").read_text(), (board / "main.py").read_text()) == (own, edited)
