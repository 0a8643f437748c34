"""The first stage of a conversion: a PyTorch model to ONNX."""

import contextlib
import io
import logging
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from regrow_codegen.errors import RegrowError


class TorchModel:
    """A module or a program saved by torch.export, cut down to its first output."""

    def __init__(self, source: object, size: tuple[int, int] | None) -> None:
        module: torch.nn.Module
        if isinstance(source, Path):
            source = _load(source)
        if isinstance(source, torch.export.ExportedProgram):
            example = source.example_inputs[0][0]
            shape, module = tuple(example.shape), source.module()
            if size is not None and len(shape) == 4:
                shape = (*shape[:2], size[1], size[0])
        elif isinstance(source, torch.nn.Module):
            if size is None:
                raise RegrowError("A PyTorch module does not fix its input. Give size=(width, height).")
            first = next((layer for layer in source.modules() if isinstance(layer, torch.nn.Conv2d)), None)
            shape, module = (1, 1 if first and first.in_channels == 1 else 3, size[1], size[0]), source
        else:
            raise RegrowError(f"Cannot convert a {type(source).__name__}. Give a torch.nn.Module, or a file's path.")
        self._module, self._shape = _FirstOutput(module), shape

    def run(self, tensor: np.ndarray) -> np.ndarray:
        with self._evaluating(), torch.no_grad():
            return self._module(torch.from_numpy(tensor)).numpy()

    def export(self) -> Any:
        """An onnx.ModelProto."""
        try:
            with self._evaluating(), _quiet():
                program = torch.onnx.export(
                    self._module, (torch.zeros(self._shape),), input_names=["image"], dynamo=True, verbose=False
                )
        except Exception as error:  # tracing runs the user's own code
            raise RegrowError(_explain(error)) from error
        assert program is not None
        return program.model_proto

    @contextlib.contextmanager
    def _evaluating(self) -> Iterator[None]:
        """The user's module goes back to the mode that it was in. An exported program refuses `eval()`."""
        modes = {layer: layer.training for layer in self._module.modules()}
        try:
            for layer in modes:
                layer.training = False
            yield
        finally:
            for layer, training in modes.items():
                layer.training = training


class _FirstOutput(torch.nn.Module):
    def __init__(self, inner: torch.nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        result = self.inner(image)
        if isinstance(result, dict):  # as from torchvision and transformers
            return next((result[key] for key in ("out", "logits") if key in result), next(iter(result.values())))
        return result[0] if isinstance(result, tuple | list) else result


def _load(path: Path) -> object:
    try:
        with _quiet():
            return torch.export.load(path)
    except Exception as error:
        raise RegrowError(
            f"{path} is not a whole program from torch.export.save. Weights alone do not hold the network: build it "
            "in Python, and give it to regrow.segmentation.convert_segmenter."
        ) from error


def _explain(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    missing = re.search(r"No ONNX function found for <OpOverload\(op='([^']+)'", str(error))
    if missing:
        return f"The operator {missing[1]} does not convert to ONNX. Take it out, and apply it to the mask afterwards."
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return f"PyTorch cannot export the model: {cause}. Check the size, and that no branch depends on the pixels."


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter logs pages about optional packages, and prints the graph when it fails."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
