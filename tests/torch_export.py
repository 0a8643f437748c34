"""PyTorch networks as ONNX files."""

import logging
import warnings

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
pytest.importorskip("regrow.quiet_onnxruntime", reason="needs onnxruntime")
nn = torch.nn
torch.set_num_threads(1)


class Calling(nn.Module):
    """A function of the input and of some modules."""

    def __init__(self, function, *modules):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(modules)

    def forward(self, x):
        return self.function(x, *self.parts)


def last_step(cell, outputs=4):
    width = cell.hidden_size * (1 + cell.bidirectional)
    return Calling(lambda x, cell, head: head(cell(x)[0][:, -1]), cell, nn.Linear(width, outputs))


def export(module, shape, folder, dynamo=False):
    """`dynamo` is PyTorch's default exporter, which takes a second or two. The older one takes no time."""
    for part in module.modules():
        if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d):
            for values in (part.running_mean, part.running_var, part.weight.data, part.bias.data):
                values.uniform_(0.5, 1.5)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), (torch.zeros(1, *shape),), folder / "net.onnx", dynamo=dynamo, verbose=False)
    return folder / "net.onnx"


def outputs(module, rows):
    with torch.no_grad():
        return np.stack([module(torch.tensor(row[None])).numpy() for row in rows])


def normal_rows(shape, count=5, seed=0):
    return np.random.default_rng(seed).normal(size=(count, *shape)).astype(np.float32)
