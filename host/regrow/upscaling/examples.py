"""Pairs of small and large luma crops to train on. They wait in a temporary file, so memory does not grow with them."""

import tempfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from regrow_codegen.errors import RegrowError

from ..pictures import read_picture
from .downscales import DOWNSCALES, Resize, shrink
from .tiles import cut

Pair = tuple[np.ndarray, np.ndarray]
_CROP = (384, 384)
_SMALLEST = 24
_ZOOMS = (1.0, 0.8, 0.65, 0.5)  # a small set is stretched with reduced copies


class Examples:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.count = self.pixels = 0

    def close(self) -> None:
        self._file.close()

    def add(self, pairs: Iterator[Pair], until: float) -> None:
        """Takes pairs until the large ones total `until` pixels, and always one."""
        for small, large in pairs:
            try:
                self._file.write(
                    b"".join([np.array(small.shape, np.int32).tobytes(), small.tobytes(), large.tobytes()])
                )
                self._file.flush()
            except OSError as error:
                raise RegrowError(f"Cannot keep the examples in {tempfile.gettempdir()}: {error.strerror}.") from error
            self.count, self.pixels = self.count + 1, self.pixels + large.size
            if self.pixels >= until:
                return

    def __iter__(self) -> Iterator[Pair]:
        self._file.seek(0)
        for _ in range(self.count):
            height, width = np.frombuffer(self._file.read(8), np.int32).tolist()
            both = np.frombuffer(self._file.read(5 * height * width), np.uint8)
            yield both[: height * width].reshape(height, -1), both[height * width :].reshape(2 * height, -1)


def _grey(path: Path) -> np.ndarray:
    return cv2.cvtColor(read_picture(path).rgb(), cv2.COLOR_RGB2GRAY)


def made_pairs(path: Path, downscales: Sequence[Resize], random: np.random.Generator) -> Iterator[Pair]:
    """Every crop, at each of the four phases and by each downscale, in random order; and then the same, reduced."""
    grey = _grey(path)
    for zoom in _ZOOMS:
        height, width = (int(side * zoom) for side in grey.shape)
        if min(height, width) < _SMALLEST:
            return
        zoomed = DOWNSCALES["lanczos"](grey, (width, height))
        jobs = list(product(cut(zoomed.shape, _CROP), (0, 1), (0, 1), downscales))
        for number in random.permutation(len(jobs)):
            box, down, across, resize = jobs[number]
            yield shrink(box.of(zoomed)[down:, across:], resize)


def given_pairs(path: Path, small_path: Path, random: np.random.Generator) -> Iterator[Pair]:
    large, small = _grey(path), _grey(small_path)
    if any(abs(big - 2 * little) > 1 for big, little in zip(large.shape, small.shape, strict=True)):
        raise RegrowError(f"{small_path} is not half the size of {path}. Each pair must be.")
    if large.shape != (2 * small.shape[0], 2 * small.shape[1]):
        raise RegrowError(
            f"{path} has an odd side, so {small_path} may not line up. Trim it to even sides, and redo the pair."
        )
    boxes = cut(small.shape, (_CROP[0] // 2, _CROP[1] // 2)) if min(large.shape) >= _SMALLEST else []
    for number in random.permutation(len(boxes)):
        yield boxes[number].of(small), boxes[number].times(2).of(large)
