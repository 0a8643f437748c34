"""Puts a photo into a model's input buffer: resized, in its order of channels, and normalised."""

import cv2
import numpy as np

from regrow_codegen.errors import RegrowError

from ..inference.engine import Engine
from .layout import InputLayout
from .metadata import Metadata, from_onnx
from .normalisation import Normalisation, pixel_table


class Feed:
    def __init__(
        self, engine: Engine, layout: InputLayout, metadata: Metadata, chosen: Normalisation | None, bgr: bool = False
    ) -> None:
        table = pixel_table(engine.only_input(), layout.channels, chosen, metadata.normalisation, str(engine.path))
        self._engine, self._layout, self._bgr = engine, layout, bgr or metadata.bgr
        self._table = table.reshape(256, 1, -1)
        self._resized = np.empty((layout.height, layout.width, 3), np.uint8)
        self._normalised = np.empty((layout.height, layout.width, layout.channels), table.dtype)

    def fill(self, rgb: np.ndarray) -> None:
        layout = self._layout
        # The exact form rounds alike on every processor; a quantised model's mask moves with the last bit.
        small = cv2.resize(rgb, (layout.width, layout.height), self._resized, interpolation=cv2.INTER_LINEAR_EXACT)
        if layout.channels == 1 or self._bgr:
            small = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY if layout.channels == 1 else cv2.COLOR_RGB2BGR)
        pixels = layout.pixels(self._engine.input)
        if layout.planar:
            cv2.LUT(small, self._table, self._normalised)
            pixels[:] = self._normalised
        else:
            cv2.LUT(small, self._table, pixels)


def read_metadata(engine: Engine, output: int) -> Metadata:
    try:
        if not engine.content:
            return from_onnx(engine.properties)
        from .tflite_metadata import from_tflite

        return from_tflite(engine.content, output)
    except RegrowError:
        raise
    except Exception as error:  # FlatBuffers, zip and JSON each raise their own
        raise RegrowError(f"The metadata of {engine.path} is damaged ({error}). Copy the file again.") from error
