"""TFLite files, against TFLite Micro and LiteRT."""

from pathlib import Path

import numpy as np
import pytest

import regrow
from regrow import RegrowError
from regrow.importers.estimators import import_traced
from regrow.verification import verify
from tflite_builder import FUNCTIONS, OTHERS, WEIGHTED, Builder, chain, int8_rows

pytest.importorskip("tflite")
pytest.importorskip("tflite_micro", reason="needs tflite-micro")

KERAS = Path(__file__).with_name("keras")


def assert_every_layer_is_exact(path):
    model = regrow.convert(path)
    network, rows = model.source.estimator, int8_rows(model)
    traces = import_traced(network, "float32", "auto")[1]
    pairs = [(trace, ours) for trace, ours in zip(traces, model.compile().layer_outputs(rows), strict=True) if trace]
    assert pairs
    for (trace, ours), theirs in zip(pairs, network.tensors(rows, [trace.key for trace, _ in pairs]), strict=True):
        np.testing.assert_array_equal(ours, theirs[:, trace.positions], err_msg=f"tensor {trace.key}")
    assert verify(model, model.compile(), rows).disagreements == 0


@pytest.mark.parametrize("extreme", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_int8_convolutions_and_dense_layers_of_any_shape_are_bit_exact(seed, extreme, tmp_path):
    assert_every_layer_is_exact(chain(tmp_path / "m.tflite", seed, WEIGHTED * 4, extreme))


@pytest.mark.parametrize("seed", range(2))
def test_int8_convolutions_of_a_long_signal_are_bit_exact(seed, tmp_path):
    assert_every_layer_is_exact(chain(tmp_path / "m.tflite", seed, WEIGHTED[:2] * 4, signal=True))


@pytest.mark.parametrize("seed", range(4))
def test_the_other_int8_layers_are_bit_exact(seed, tmp_path):
    names = np.random.default_rng(seed).permutation(OTHERS + FUNCTIONS).tolist()
    # A dense layer now and then spreads the values out again.
    mixed = [name for at, other in enumerate(names) for name in (other, *["FULLY_CONNECTED"] * (at % 2))]
    assert_every_layer_is_exact(chain(tmp_path / "m.tflite", seed, mixed))


def test_a_dense_layer_with_a_scale_per_row_runs_alone_with_raw_tensors(tmp_path):
    builder = Builder(0, 5)
    weights, scales = np.arange(-7, 8, dtype=np.int8).reshape(3, 5), np.array([0.01, 0.1, 0.002])
    inputs = [builder.last, builder.tensor([3, 5], scales, 0, weights), -1]
    builder.operator("FULLY_CONNECTED", inputs, builder.tensor([1, 3], 0.05, 3), "FullyConnectedOptions")
    model = regrow.convert(builder.save(tmp_path / "m.tflite"))
    compiled, zero, x = model.compile(), model.graph.interface.input.zero, np.array([[-90, 4, 100, 7, -1]], np.int8)
    exact = (x - float(zero)) @ weights.T * scales + 3
    assert compiled.run(x).dtype == np.int8
    np.testing.assert_allclose(compiled.run(x), exact, atol=0.51)
    np.testing.assert_allclose(compiled.predict((x - float(zero)) * 0.05), (exact - 3) * 0.05, atol=0.026)


def test_dead_filters_are_dropped_and_change_nothing(tmp_path):
    builder, random = Builder(0, 6 * 6 * 4), np.random.default_rng(0)
    builder.operator("RESHAPE", [0, builder.integers([1, 6, 6, 4])], builder.tensor([1, 6, 6, 4], *builder.coding))
    for name, sizes, axis in (
        ("CONV_2D", [16, 1, 1, 4], 0),
        ("DEPTHWISE_CONV_2D", [1, 3, 3, 16], 3),
        ("CONV_2D", [5, 1, 1, 16], 0),
    ):
        weights, bias = random.integers(-127, 128, sizes, np.int8), random.integers(-9000, 9000, sizes[axis], np.int32)
        if sizes[0] == 16:  # twelve are constant, and four of those are not zero, which padding then makes vary
            weights[:12], bias[:12] = 0, [-500] * 8 + [5000] * 4
        inputs = [
            builder.last,
            builder.tensor(sizes, 0.004, 0, weights, axis),
            builder.tensor(bias.shape, 0.0002, 0, bias),
        ]
        fields = {"strideH": 1, "strideW": 1, "fusedActivationFunction": 1, "depthMultiplier": 1}
        options = "DepthwiseConv2DOptions" if axis else "Conv2DOptions"
        builder.operator(name, inputs, builder.tensor([1, 6, 6, sizes[axis]], 0.05, -128), options, **fields)
    assert_every_layer_is_exact(path := builder.save(tmp_path / "m.tflite"))
    assert [tensor.shape[-1] for tensor in regrow.convert(path).graph.tensors[1:]] == [8, 8, 5]


@pytest.mark.parametrize("name", ["image", "image_int8", "signal", "signal_int8", "rnn", "gru", "lstm"])
def test_what_keras_exports_agrees_with_its_own_interpreter(name):
    model = regrow.convert(KERAS / f"{name}.tflite")
    source = model.graph.interface.input
    rows = int8_rows(model) if source.scale else np.random.default_rng(0).normal(size=(9, source.size)).astype("f")
    verdict = verify(model, model.compile(), rows)
    assert verdict.disagreements == 0
    assert verdict.largest_error < (0.01 if "int8" in name else 1e-5)


@pytest.mark.parametrize("name", ["rnn", "gru"])
def test_a_recurrent_network_with_tensorflows_lists_is_the_same_network(name):
    rows = np.random.default_rng(0).normal(size=(9, 18)).astype("f")
    expected = regrow.Network(KERAS / f"{name}.tflite").predict(rows)
    np.testing.assert_allclose(
        regrow.convert(KERAS / f"{name}_lists.tflite").compile().predict(rows), expected, atol=1e-5
    )


def test_int8_weights_with_float_activations_are_refused_with_every_other_fault(tmp_path):
    builder = Builder(0, 4)
    builder.graph.inputs = [builder.tensor([1, 4], dtype="float32")]
    inputs = [*builder.graph.inputs, builder.tensor([4, 4], 0.1, 0, np.ones((4, 4), np.int8)), -1]
    builder.operator("FULLY_CONNECTED", inputs, builder.tensor([1, 4], dtype="float32"), "FullyConnectedOptions")
    builder.operator("ELU", [builder.last], builder.tensor([1, 4], dtype="float32"))
    builder.operator(
        "ADD", [builder.last] * 2, builder.tensor([1, 4], dtype="float32"), "AddOptions", fusedActivationFunction=4
    )
    with pytest.raises(
        RegrowError, match=r"int8 weights and float32 activations.*; ELU; ADD with the fused activation tanh"
    ):
        regrow.convert(builder.save(tmp_path / "m.tflite"))


@pytest.mark.parametrize("name", ["image_int8", "gru"])
def test_a_truncated_or_corrupted_file_is_refused_or_converts(name, tmp_path):
    data, random, path, refused = (
        (KERAS / f"{name}.tflite").read_bytes(),
        np.random.default_rng(0),
        tmp_path / "m.tflite",
        0,
    )
    for length in (0, 7, 100, len(data) // 2, len(data) - 40):
        path.write_bytes(data[:length])
        with pytest.raises(RegrowError, match=r"m\.tflite is damaged"):
            regrow.convert(path)
    for _ in range(60):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[random.integers(8, len(data), 6)] = random.integers(0, 256, 6)
        path.write_bytes(damaged.tobytes())
        try:
            regrow.convert(path)
        except RegrowError:
            refused += 1
    assert refused > 20
