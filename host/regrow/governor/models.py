"""The user's models, as things that can be loaded: callables, ONNX and TFLite files, and segmenters."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from regrow_codegen.errors import RegrowError

from ..inference.engine import open_engine
from ..segmentation.feed import Feed, read_metadata
from ..segmentation.layout import input_layout, takes_pictures
from ..segmentation.normalisation import Normalisation, chosen_normalisation
from ..segmentation.segmenter import SimpleSegmenter, as_rgb

Infer = Callable[[Any], Any]


@dataclass(frozen=True)
class Model:
    """`load()` returns a function from a frame to a result. Unloading is dropping that function."""

    name: str
    accuracy: float  # in any unit that is the same for all; higher is better
    load: Callable[[], Infer]
    least_mb: float = 0.0  # what it is known to need, so that it is not even measured where that is not free

    def __post_init__(self) -> None:
        if not isinstance(self.accuracy, Real) or not math.isfinite(self.accuracy):
            raise RegrowError(f"The accuracy of {self.name} is {self.accuracy!r}. Give a number, such as its top-1 %.")
        if not callable(self.load):
            raise RegrowError(f"{self.name} needs a function that loads it. For a path, use Model.from_file.")

    @classmethod
    def from_callable(cls, name: str, accuracy: float, infer: Infer) -> Self:
        """A function that is in memory already, and so is never unloaded."""
        return cls(name, accuracy, lambda: infer)

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], accuracy: float, normalise: str | None = None, threads: int = 1
    ) -> Self:
        """A frame is the input tensor, or a uint8 picture to resize and normalise. A result is the output(s)."""
        chosen = chosen_normalisation(normalise, None, None)
        return cls(Path(path).stem, accuracy, lambda: _FileModel(path, chosen, threads), _file_mb(path))

    @classmethod
    def from_segmenter(cls, path: str | os.PathLike[str], accuracy: float, **options: Any) -> Self:
        """A frame is an RGB array, and a result its mask. The options are SimpleSegmenter's."""

        def load() -> Infer:
            segmenter = SimpleSegmenter(path, **options)
            # As an array, so that a server never takes a client's text for the path of a file.
            return lambda photo: segmenter.segment(np.asarray(photo)).mask

        return cls(Path(path).stem, accuracy, load, _file_mb(path))


class _FileModel:
    def __init__(self, path: str | os.PathLike[str], chosen: Normalisation | None, threads: int) -> None:
        self._engine, self._chosen = open_engine(path, threads, "govern"), chosen
        self._source = self._engine.only_input()
        self._shape: tuple[int, ...] | None = None
        self._feed: Feed | None = None
        if all(self._source.shape[1:]):
            self._allocate(tuple(size or 1 for size in self._source.shape))

    def __call__(self, frame: Any) -> Any:
        engine, source, frame = self._engine, self._source, np.asarray(frame)
        if frame.dtype == np.uint8 and frame.ndim in (2, 3) and takes_pictures(source):
            layout = input_layout(source, None, str(engine.path))
            self._allocate(layout.shape)
            self._feed = self._feed or Feed(engine, layout, read_metadata(engine, 0), self._chosen)
            self._feed.fill(as_rgb(frame))
        else:
            shape = frame.shape if frame.ndim == len(source.shape) else (1, *frame.shape)
            fits = len(shape) == len(source.shape) and all(
                a in (None, b) for a, b in zip(source.shape, shape, strict=True)
            )
            if not fits or not np.can_cast(frame.dtype, source.dtype, "same_kind"):
                raise RegrowError(
                    f"{engine.path} takes {source}, not {frame.dtype} of shape {frame.shape}. Convert it."
                )
            self._allocate(shape)
            engine.input[...] = frame
        outputs = [output.copy() for output in engine.run()]
        return outputs[0] if len(outputs) == 1 else outputs

    def _allocate(self, shape: tuple[int, ...]) -> None:
        if shape != self._shape:
            self._engine.allocate(shape)
            self._shape = shape


def _file_mb(path: str | os.PathLike[str]) -> float:
    try:
        return os.path.getsize(path) / 2**20
    except OSError as error:
        raise RegrowError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
