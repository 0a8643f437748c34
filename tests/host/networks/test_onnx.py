"""ONNX files as PyTorch exports them, against PyTorch itself."""

import numpy as np
import pytest

import regrow
from regrow import RegrowError
from regrow.verification import verify
from torch_export import Calling, export, last_step, nn, normal_rows, outputs, torch

F = nn.functional


def residual(x, first, norm, depthwise, gate, head):
    a = F.relu6(norm(first(x)))
    b = F.leaky_relu(depthwise(a), 0.2)
    b = b * torch.sigmoid(gate(b.mean((2, 3))))[:, :, None, None]
    joined = torch.cat([a + b, 1 - torch.tanh(a), F.pad(b[:, :2, 1:], (0, 0, 1, 0))], 1)
    return F.softmax(head(F.max_pool2d(joined, 3, 2, 1).flatten(1)), 1)


NETS = {
    "residual": lambda: (
        Calling(
            residual,
            nn.Conv2d(3, 5, 3, padding="same"),
            nn.BatchNorm2d(5),
            nn.Conv2d(5, 5, 3, 1, 2, 2, 5),
            nn.Linear(5, 5),
            nn.Linear(12 * 5 * 4, 3),
        ),
        (3, 9, 7),
    ),
    "signal": lambda: (
        nn.Sequential(
            nn.Conv1d(3, 11, 4, 2, 3),
            nn.ReLU(),
            nn.BatchNorm1d(11),
            nn.AvgPool1d(3, 2, 1),
            nn.Conv1d(11, 22, 3, dilation=2, groups=11),
            nn.AdaptiveMaxPool1d(1),
            nn.Flatten(),
            nn.Linear(22, 1),
        ),
        (3, 33),
    ),
    "pools": lambda: (
        nn.Sequential(
            nn.Conv2d(4, 6, (1, 5), (2, 1), groups=2),
            nn.ZeroPad2d((1, 0, 2, 1)),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.AvgPool2d(3, 2, 1, count_include_pad=False),
            nn.ReflectionPad2d(1),
            nn.AvgPool2d(2, ceil_mode=True),
            nn.Conv2d(6, 40, 2),
        ),
        (4, 15, 16),
    ),
    "rows": lambda: (
        Calling(lambda x, a, b: F.softmax(b(a(x / 3).relu().transpose(1, 2)), 1), nn.Linear(6, 9), nn.Linear(4, 2)),
        (4, 6),
    ),
    "rnn": lambda: (last_step(nn.RNN(3, 5, 2, batch_first=True)), (7, 3)),
    "relu rnn": lambda: (last_step(nn.RNN(3, 9, nonlinearity="relu", bias=False, batch_first=True)), (4, 3)),
    "gru": lambda: (last_step(nn.GRU(3, 11, 2, batch_first=True)), (7, 3)),
    "lstm": lambda: (last_step(nn.LSTM(3, 5, batch_first=True)), (7, 3)),
    "both ways": lambda: (last_step(nn.LSTM(3, 4, batch_first=True, bidirectional=True)), (5, 3)),
    "sequence": lambda: (
        Calling(
            lambda x, a, cell, b: b(cell(a(x).tanh())[0]),
            nn.Linear(3, 4),
            nn.GRU(4, 6, batch_first=True),
            nn.Linear(6, 2),
        ),
        (8, 3),
    ),
}


def made(name, folder, dynamo=False):
    torch.manual_seed(0)
    module, shape = NETS[name]()
    return module, export(module, shape, folder, dynamo), normal_rows(shape)


@pytest.mark.parametrize(
    ("name", "dynamo"),
    [*((name, False) for name in NETS), *((name, True) for name in ("residual", "signal", "rnn", "relu rnn", "gru"))],
)
def test_outputs_are_pytorchs_in_its_own_layout(name, dynamo, tmp_path):
    module, path, rows = made(name, tmp_path, dynamo)
    model = regrow.convert(path)
    compiled = model.compile()
    np.testing.assert_allclose(np.stack([compiled.run(row) for row in rows]), outputs(module, rows), atol=1e-5)
    assert ("recurrent" in model.summary()) == (rows.ndim == 3 and name not in ("signal", "rows"))


@pytest.mark.parametrize("name", ["rnn", "gru", "lstm", "sequence"])
def test_a_sequence_can_be_pushed_a_step_at_a_time(name, tmp_path):
    module, path, (first, second, *_) = made(name, tmp_path)
    compiled = regrow.convert(path).compile()
    expected = [
        outputs(module, [first[: step + 1]]).reshape(-1)[-2 if name == "sequence" else 0 :]
        for step in range(len(first))
    ]
    compiled.feed(second)
    start = compiled.feed(first[:3], restart=True)
    compiled.predict(second)  # which leaves the kept state alone
    np.testing.assert_allclose(np.vstack([start, compiled.feed(first[3:])]), expected, atol=1e-5)
    with regrow.simulate(compiled.model, "virtual-m0") as port, regrow.connect(port, compiled.model) as device:
        device.feed(second)
        np.testing.assert_allclose(device.feed(first, restart=True), expected, atol=1e-5)


def test_labels_make_logits_a_classifier_that_survives_its_file(tmp_path):
    module, path, rows = made("gru", tmp_path)
    regrow.convert(regrow.Network(path, labels=["up", "down", "left", "right"])).save(tmp_path / "m.regrow")
    path.unlink()
    model, logits = regrow.load(tmp_path / "m.regrow"), outputs(module, rows)[:, 0]
    compiled = model.compile()
    assert list(compiled.predict(rows)) == [["up", "down", "left", "right"][at] for at in logits.argmax(axis=1)]
    np.testing.assert_allclose(compiled.predict_proba(rows), torch.tensor(logits).softmax(1), atol=1e-6)
    np.testing.assert_allclose(compiled.run(rows[0]), logits[:1], atol=1e-6)
    assert verify(model, compiled, rows.reshape(5, -1)).disagreements == 0
    assert model.source.estimator.file == "net.onnx"


@pytest.mark.parametrize("name", ["residual", "signal", "pools", "rows", "sequence"])
def test_int8_keeps_the_outputs_in_real_units(name, tmp_path):
    module, path, rows = made(name, tmp_path)
    calibration = np.vstack([rows, normal_rows(rows.shape[1:], 60, seed=1)])
    model, expected = regrow.convert(path, precision="int8", calibration=calibration), outputs(module, calibration)
    error = np.abs(np.stack([model.compile().run(row) for row in rows]) - expected[:5]).max()
    assert 0 < error <= model.graph.loss.largest_error + 1e-5 < 0.08 * np.ptp(expected)
    assert "MACs in int8" in model.summary()


def test_everything_unsupported_is_listed_at_once(tmp_path):
    module = nn.Sequential(
        nn.Conv1d(2, 2, 1), nn.ELU(), nn.Hardtanh(-2, 2), nn.ConvTranspose1d(2, 2, 2), nn.ConstantPad1d(1, 3.0)
    )
    with pytest.raises(
        RegrowError, match=r"Elu; Clip with the limits -2\.0 and 2\.0; ConvTranspose; Pad with a value other"
    ):
        regrow.convert(export(module, (2, 5), tmp_path))


def test_several_outputs_need_a_choice(tmp_path):
    cell, rows = nn.GRU(3, 4, batch_first=True), normal_rows((5, 3))
    path = export(cell, (5, 3), tmp_path)
    with pytest.raises(RegrowError, match="has 2 outputs") as refusal:
        regrow.convert(path)
    compiled = regrow.convert(regrow.Network(path, str(refusal.value).split("'")[-2])).compile()
    np.testing.assert_allclose(compiled.run(rows[0]), cell(torch.tensor(rows[:1]))[1].detach(), atol=1e-6)


def test_a_damaged_file_or_one_without_its_weights_is_refused(tmp_path):
    path = export(nn.Sequential(nn.Linear(40, 40), nn.ReLU(), nn.Linear(40, 3)), (40,), tmp_path, dynamo=True)
    data, weights = path.read_bytes(), path.with_suffix(".onnx.data")
    for length in (0, 50, len(data) // 2):
        path.write_bytes(data[:length])
        with pytest.raises(RegrowError, match=r"net\.onnx is damaged"):
            regrow.convert(path)
    path.write_bytes(data)
    for change in (lambda: weights.write_bytes(weights.read_bytes()[:100]), weights.unlink):
        change()
        with pytest.raises(RegrowError, match="second file"):
            regrow.convert(path)


def test_rows_of_another_layout_are_refused(tmp_path):
    _, path, rows = made("residual", tmp_path)
    compiled = regrow.convert(path).compile()
    with pytest.raises(RegrowError, match=r"the shape \(3, 9, 7\)"):
        compiled.run(rows[0].transpose(1, 2, 0))
    with pytest.raises(RegrowError, match="Row 1 has nan"):
        compiled.predict(rows * np.nan)
