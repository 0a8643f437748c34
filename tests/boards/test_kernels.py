"""Each core's own kernels, run in an emulator, against the portable ones on this machine."""

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regrow
from regrow import toolchain
from regrow.emulation.probe import Probe
from regrow.image import read_image
from regrow_codegen.emit import emit
from regrow_codegen.graph import Tensor
from regrow_codegen.layers.convolution import Convolution
from regrow_codegen.neural.thumb2 import Rescaling
from regrow_codegen.neural.window import Axis, Window
from regrow_codegen.program import lower
from support import ROOT, STRICT, classes_data, need_simavr, tool
from tflite_builder import FUNCTIONS, OTHERS, WEIGHTED, chain, int8_rows

pytest.importorskip("tflite")

KERAS = ROOT / "tests" / "host" / "networks" / "keras"
ISLAND = 0x3000_0000  # of memory, with none around it
GCC = {
    "cortex-m0": ("-mcpu=cortex-m0", "-mthumb"),
    "cortex-m4": ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    "cortex-m55": ("-mcpu=cortex-m55", "-mthumb", "-mfloat-abi=hard"),
}


def build(model, core, compiler, level, target=None):
    sources = emit(lower(model.graph, core=core)) | toolchain.shipped("regrow_boards", "virtual/link.ld")
    if compiler == "gcc":
        command = [tool("arm-none-eabi-gcc"), *GCC[target or core], "--specs=nosys.specs", "-nostartfiles"]
    else:
        command = [*toolchain.ZIG, *toolchain.ZIG_TARGETS[target or core], "-g1", "-fno-sanitize=all"]
    command += [
        *level.split(),
        "-std=gnu99",
        *STRICT,
        "-ffreestanding",
        "-Tlink.ld",
        "-Wl,-e,model_run_layers",
        "model.c",
    ]
    return read_image(toolchain.build(command, sources, ".elf"))


def assert_same_layers(got, model, rows):
    for step, ours, portable in zip(model.program.steps, got, model.compile().layer_outputs(rows), strict=True):
        np.testing.assert_array_equal(ours, portable, err_msg=f"{step.site.name}: {step.lowered.description}")


def assert_exact_in_unicorn(model, rows, core, compiler, level):
    probe, got, room = Probe(core, build(model, core, compiler, level)), [], rows[0].nbytes + 4096 & ~4095
    probe.cpu.mem_map(ISLAND, room)
    for count, tensor in enumerate(model.graph.tensors[1:], 1):
        outputs = []
        for at, row in enumerate(rows):
            # A caller's bytes may start anywhere, and may be the first or the last that can be read.
            place = ISLAND + (at * row.itemsize % 4 if at != 1 else room - row.nbytes)
            probe.cpu.mem_write(place, row.tobytes())
            outputs.append(
                np.frombuffer(
                    probe.cpu.mem_read(probe.call("model_run_layers", place, count, 0, 0), tensor.nbytes), tensor.dtype
                )
            )
        got.append(np.array(outputs))
    assert_same_layers(got, model, rows)


def assert_exact_on(board, model, rows):
    with regrow.simulate(model, board) as port, regrow.connect(port, model) as device:
        assert_same_layers(device.layer_outputs(rows), model, rows)


def random_model(folder, seed, extreme):
    return regrow.convert(chain(folder / "m.tflite", seed, (*WEIGHTED * 2, "ADD", *WEIGHTED * 2, "SUB"), extreme))


BUILDS = [("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O0"), ("clang", "-O0"), ("gcc", "-Os"), ("gcc", "-O3")]


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4"])
@pytest.mark.parametrize(("seed", "how"), list(enumerate(BUILDS)), ids=str)
def test_int8_kernels_are_bit_exact_for_any_shape_and_compiler(core, seed, how, tmp_path):
    model = random_model(tmp_path, 100 + seed, extreme=seed % 2)
    assert "_kernel(" in emit(lower(model.graph, core=core))["model.c"]
    assert_exact_in_unicorn(model, int8_rows(model, 2), core, *how)


@pytest.mark.parametrize(("seed", "how"), list(enumerate([*BUILDS, ("gcc", "-O2 -mno-unaligned-access")])), ids=str)
def test_the_kernels_for_thin_layers_are_bit_exact(seed, how, tmp_path):
    layers = ("CONV_2D", "CONV_2D", "FULLY_CONNECTED") * 2
    model = regrow.convert(chain(tmp_path / "m.tflite", 300 + seed, layers, extreme=seed % 2, thin=True))
    assert "rg_load " in emit(lower(model.graph, core="cortex-m4"))["model.c"]
    assert_exact_in_unicorn(model, int8_rows(model, 2), "cortex-m4", *how)


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4"])
@pytest.mark.parametrize("seed", range(3))
def test_the_kernels_for_a_long_signal_are_bit_exact(seed, core, tmp_path):
    layers = ("DEPTHWISE_CONV_2D", "DEPTHWISE_CONV_2D", "CONV_2D") * 3
    model = regrow.convert(chain(tmp_path / "m.tflite", 400 + seed, layers, extreme=seed == 2, signal=True))
    assert_exact_in_unicorn(model, int8_rows(model, 1), core, *BUILDS[seed])


@pytest.mark.parametrize("seed", range(4))
def test_one_shift_for_all_channels_changes_the_output_of_no_sum(seed):
    random, window = np.random.default_rng(seed), Window(Axis(1), Axis(9, 3), 6)
    weights, bias = random.integers(-127, 128, (3, 1, 6), np.int8), random.integers(-9000, 9000, 6, np.int32)
    layer = Convolution(window, weights, bias, True, "relu", 1, -128 + 50 * seed, 2 ** random.uniform(-11, -5, 6))
    product = layer.product(Tensor("int8", (1, 9, 6), 1, 7))
    even = Rescaling.of(product).evened()
    assert np.ptp(product.shift) > np.ptp(even.product.shift) == 0
    sums = np.arange(-50_000, 50_000)[:, None].clip(*product.bounds)
    high_word = (even.factor * (sums + product.bias) * product.multiplier >> 32) + even.offset
    np.testing.assert_array_equal((high_word >> even.product.shift).clip(layer.zero, 127), product.finish(sums))


def test_a_long_signal_is_copied_only_where_it_is_padded():
    window = Window(Axis(1), Axis.same(400, 5, 1, 1), 4)
    layer = Convolution(window, np.ones((5, 4, 8), np.int8), np.zeros(8, np.int32), scale=1, gains=np.full(8, 0.01))
    assert layer.product(Tensor("int8", (1, 400, 4), 1)).band(4) == 4


@pytest.mark.parametrize("seed", range(3))
def test_helium_kernels_are_bit_exact_for_any_shape(seed, tmp_path):
    tool("qemu-system-arm")
    model = random_model(tmp_path, 200 + seed, extreme=seed == 2)
    assert_exact_on("mps3-an547", model, int8_rows(model, 1))


@pytest.mark.parametrize("how", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0")], ids=str)
def test_helium_kernels_build_at_any_level(how, tmp_path):
    assert build(random_model(tmp_path, 200, False), "cortex-m55", *how).flash


@pytest.mark.parametrize("board", ["virtual-m0", "virtual-m4", "virtual-rv32", "mega2560"])
def test_the_other_int8_layers_are_bit_exact_on_every_core(board, tmp_path):
    if board == "mega2560":
        need_simavr()
    model = regrow.convert(
        chain(tmp_path / "m.tflite", 7, ("CONV_2D", *OTHERS[3:], *OTHERS[:3], "FULLY_CONNECTED", *FUNCTIONS))
    )
    assert_exact_on(board, model, int8_rows(model, 1)[[0, 3]])


@pytest.mark.parametrize(
    ("name", "core", "how"),
    [
        ("image", "cortex-m4", BUILDS[0]),
        ("lstm", "cortex-m4", BUILDS[3]),
        ("gru", "cortex-m0", BUILDS[4]),
        ("signal_int8", "cortex-m4", BUILDS[1]),
    ],
    ids=str,
)
def test_float_layers_give_the_same_bits_on_every_core(name, core, how):
    model = regrow.convert(KERAS / f"{name}.tflite")
    rows = np.random.default_rng(0).normal(0, 2, (2, model.graph.interface.input.size)).astype(np.float32)
    assert_exact_in_unicorn(model, rows, core, *how)


@pytest.mark.parametrize(
    ("core", "target", "message"),
    [("cortex-m4", "cortex-m0", "the DSP extension"), ("cortex-m55", "cortex-m4", "Helium")],
)
def test_building_for_the_wrong_core_is_an_error_that_says_so(core, target, message):
    with pytest.raises(regrow.RegrowError, match=f"is for a core with {message}"):
        build(regrow.convert(KERAS / "image_int8.tflite"), core, "gcc", "-O0", target)


@pytest.mark.parametrize(
    ("board", "optimiser"), [("virtual-m4", "sgd"), ("virtual-m0", "adam"), ("mega2560", "momentum")]
)
def test_every_core_learns_the_hosts_weights_and_keeps_them_over_a_power_cut(board, optimiser, tmp_path):
    if board == "mega2560":
        need_simavr()
    X, y = classes_data(200, 4)
    mlp = make_pipeline(StandardScaler(), MLPClassifier((9,), max_iter=20, random_state=0)).fit(X, y)
    model = regrow.convert(
        mlp, learning=regrow.Learning(16, strategy="replace", layers="all", optimiser=optimiser, epochs=2)
    )
    compiled = model.compile()
    with regrow.simulate(model, board, tmp_path / "flash") as port, regrow.connect(port, model) as device:
        for session in (compiled, device):
            session.add_samples(X[:16], y[:16])
            assert session.retrain()
    with regrow.simulate(model, board, tmp_path / "flash") as port, regrow.connect(port, model) as device:
        np.testing.assert_array_equal(device.pull().pulled.bank, compiled.pull().pulled.bank)
        np.testing.assert_array_equal(device.predict_proba(X[:9]), compiled.predict_proba(X[:9]))
