"""The engine that drives the LiteRT interpreter."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from .engine import Engine, Tensor


class LiteRtEngine(Engine):
    _greeted = False  # LiteRT prints a line about its delegate, once in a process

    def __init__(self, path: Path, content: bytes, threads: int) -> None:
        self.path, self.content = path, content
        with self._refusing("LiteRT"):
            self._interpreter = Interpreter(model_content=content, num_threads=threads)
            inputs, outputs = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self.inputs, self.outputs = list(map(_describe, inputs)), list(map(_describe, outputs))
        self._sources, self._sinks = [each["index"] for each in inputs], [each["index"] for each in outputs]

    def allocate(self, shape: tuple[int, ...]) -> None:
        tensor = self.only_input()
        with self._refusing("LiteRT"), nullcontext() if LiteRtEngine._greeted else _muted():
            if shape != tensor.shape:
                self._interpreter.resize_tensor_input(self._sources[0], shape)
            self._interpreter.allocate_tensors()
        LiteRtEngine._greeted = True
        self.input = self._view(self._sources[0])
        self.input.fill(0)
        self.run()

    def run(self) -> list[np.ndarray]:
        with self._refusing("LiteRT"):
            self._interpreter.invoke()
            self.input = self._view(self._sources[0])  # a graph with dynamic tensors may move its arena
            return [self._view(index) for index in self._sinks]

    def _view(self, index: int) -> np.ndarray:
        # LiteRT will not run while one of its own views is alive, as in a kept traceback. It does not count this one.
        interface = self._interpreter.tensor(index)().__array_interface__
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self._interpreter))


def _describe(details: dict[str, Any]) -> Tensor:
    shape = tuple(int(size) if size > 0 else None for size in details["shape_signature"])
    return Tensor(details["name"], shape, np.dtype(details["dtype"]), *details["quantization"])


@contextmanager
def _muted() -> Iterator[None]:
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
