"""The engine that drives ONNX Runtime, through bound buffers."""

from pathlib import Path
from typing import Any

import numpy as np

from ..quiet_onnxruntime import onnxruntime
from .engine import Engine, Tensor

_FATAL_ONLY = 4


class OnnxEngine(Engine):
    def __init__(self, path: Path, threads: int) -> None:
        self.path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, _FATAL_ONLY
        with self._refusing("ONNX Runtime"):
            # By its path, since the weights may lie in a file beside it.
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            self.inputs = list(map(_describe, self._session.get_inputs()))
            self.outputs = list(map(_describe, self._session.get_outputs()))
            self.properties = self._session.get_modelmeta().custom_metadata_map

    def allocate(self, shape: tuple[int, ...]) -> None:
        tensor = self.only_input()
        with self._refusing("ONNX Runtime"):
            self.input = np.zeros(shape, tensor.dtype)
            self._results = self._session.run(None, {tensor.name: self.input})
            self._binding = self._session.io_binding()
            self._binding.bind_input(tensor.name, *_place(self.input))
            for output, result in zip(self.outputs, self._results, strict=True):
                self._binding.bind_output(output.name, *_place(result))
        self._fixed = True

    def run(self) -> list[np.ndarray]:
        with self._refusing("ONNX Runtime"):
            if self._fixed:
                try:
                    self._session.run_with_iobinding(self._binding)
                    return self._results
                except RuntimeError:  # an output changed size, as a detector's does; any other fault comes again below
                    self._fixed = False
            return self._session.run(None, {self.inputs[0].name: self.input})


def _describe(argument: Any) -> Tensor:
    element = argument.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) and size > 0 else None for size in argument.shape)
    return Tensor(argument.name, shape, np.dtype("float32" if element == "float" else element))


def _place(array: np.ndarray) -> tuple[object, ...]:
    return "cpu", 0, array.dtype.type, array.shape, array.ctypes.data
