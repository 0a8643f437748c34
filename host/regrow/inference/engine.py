"""One interface to a .tflite or .onnx file, with buffers that are allocated once."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import numpy as np

from regrow_codegen.errors import RegrowError

from ..extras import needing
from ..files import read_file

MAX_THREADS = 256


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int | None, ...]  # None where the file leaves a size open
    dtype: np.dtype
    scale: float = 0.0  # 0 unless it is quantised
    zero_point: int = 0

    def __str__(self) -> str:
        return f"{self.name} ({'x'.join(str(size or '?') for size in self.shape)} {self.dtype})"


class Engine(ABC):
    """Call `allocate`, then for each frame fill `input` and call `run`. One thread at a time."""

    path: Path
    inputs: list[Tensor]
    outputs: list[Tensor]
    input: np.ndarray
    content = b""  # a TFLite file, for its metadata
    properties: Mapping[str, str] = MappingProxyType({})  # an ONNX file's metadata

    @abstractmethod
    def allocate(self, shape: tuple[int, ...]) -> None:
        """Fixes the shape of the model's one input, and runs it once on zeros."""

    @abstractmethod
    def run(self) -> list[np.ndarray]:
        """The outputs, as views of buffers that the next run overwrites."""

    def only_input(self) -> Tensor:
        if len(self.inputs) != 1:
            listed = ", ".join(map(str, self.inputs)) or "none"
            raise RegrowError(f"{self.path} has {len(self.inputs)} inputs: {listed}. Use a model with one.")
        return self.inputs[0]

    @contextmanager
    def _refusing(self, runtime: str) -> Iterator[None]:
        try:
            yield
        except RegrowError:
            raise
        except Exception as error:  # the runtimes raise many kinds
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise RegrowError(
                f"{runtime} cannot run {self.path}: {cause}. Use a whole .tflite or .onnx file, built for the CPU."
            ) from error


def open_engine(path: str | os.PathLike[str], threads: int, extra: str) -> Engine:
    """`extra` is the one to suggest if the file's runtime is not installed."""
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise RegrowError(f"threads is {threads!r}; choose a whole number from 1 to {MAX_THREADS}.")
    path, content = Path(path), read_file(path)
    with needing(extra):
        if content[4:8] == b"TFL3":
            from .litert import LiteRtEngine

            return LiteRtEngine(path, content, threads)
        if content[:1] == b"\x08":  # an ONNX file starts with its IR version
            from .onnx_runtime import OnnxEngine

            return OnnxEngine(path, threads)
    raise RegrowError(f"{path} is not a TFLite or ONNX model, or is damaged. Name a .tflite or .onnx file.")
