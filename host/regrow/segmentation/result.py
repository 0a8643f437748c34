"""One photo's classes, at the photo's size: as a mask, an overlay and a legend."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from regrow_codegen.errors import RegrowError

from .labels import unnamed
from .masks import write_mask

_STRIP_BYTES = 1 << 17  # a strip of the overlay stays in the cache between its steps


@dataclass(frozen=True)
class LegendEntry:
    number: int
    label: str
    colour: str  # "#rrggbb"
    share: float  # of the photo's pixels


@dataclass(frozen=True, eq=False)
class Segmentation:
    photo: np.ndarray  # RGB; the caller's own array where that was RGB already, not a copy
    cells: np.ndarray  # the classes at the model's resolution
    labels: Sequence[str]
    colours: np.ndarray  # packed
    inference_seconds: float

    @cached_property
    def mask(self) -> np.ndarray:
        """Each pixel takes the class of the cell under its centre, so no class appears that the model did not give."""
        return self._widen(self.cells[..., None]).take(self._cell_of_pixel(0), axis=0)

    def overlay(self, opacity: float = 0.5) -> np.ndarray:
        """The photo with the class colours over it, as RGB."""
        if not 0 <= opacity <= 1:
            raise RegrowError(f"opacity is {opacity}; choose one from 0 to 1.")
        halves = opacity == 0.5  # a shift and a sum, where any other opacity goes through floats
        palette = self.colours[: int(self.cells.max()) + 1]
        packed = (palette - (palette >> 1 & 0x7F7F7F) if halves else palette).astype("<u4").take(self.cells)
        bands = self._widen(cv2.cvtColor(packed[..., None].view(np.uint8), cv2.COLOR_BGRA2RGB))
        photo, rows = self.photo.reshape(len(self.photo), -1), self._cell_of_pixel(0)
        blend, step = np.empty_like(photo), max(1, _STRIP_BYTES // photo.shape[1])
        for top in range(0, len(photo), step):
            strip = slice(top, top + step)
            colours = bands.take(rows[strip], axis=0)
            if halves:
                np.add(np.right_shift(photo[strip], 1, out=blend[strip]), colours, out=blend[strip])
            else:
                cv2.addWeighted(photo[strip], 1 - opacity, colours, opacity, 0, blend[strip])
        return blend.reshape(self.photo.shape)

    def legend(self) -> list[LegendEntry]:
        """The classes in the mask, largest first."""
        heights, widths = (np.bincount(self._cell_of_pixel(axis), minlength=self.cells.shape[axis]) for axis in (0, 1))
        pixels = np.bincount(self.cells.ravel(), np.outer(heights, widths).ravel())
        present = sorted(np.flatnonzero(pixels).tolist(), key=lambda number: -pixels[number])
        return [
            LegendEntry(
                number,
                self.labels[number] if number < len(self.labels) else unnamed(number),
                f"#{self.colours[number]:06x}",
                float(pixels[number] / pixels.sum()),
            )
            for number in present
        ]

    def save_mask(self, path: str | os.PathLike[str]) -> None:
        """As an indexed PNG in the class colours, or a 16-bit one past 256 classes."""
        write_mask(path, self.mask, self.colours)

    def _cell_of_pixel(self, axis: int) -> np.ndarray:
        pixels = self.photo.shape[axis]
        return np.arange(1, 2 * pixels, 2) * self.cells.shape[axis] // (2 * pixels)

    def _widen(self, cells: np.ndarray) -> np.ndarray:
        """Stretches h x w x c to h x (photo's width * c). Turned on its side, that is copying whole rows."""
        height, width, _ = cells.shape
        columns = cv2.transpose(cells.reshape(height, -1)).reshape(width, -1)
        return cv2.transpose(columns.take(self._cell_of_pixel(1), axis=0).reshape(-1, height))
