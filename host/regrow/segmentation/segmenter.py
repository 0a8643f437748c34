"""SimpleSegmenter: load, resize, normalise, infer and post-process, for any segmentation model."""

import os
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps

from regrow_codegen.errors import RegrowError

from ..inference.engine import open_engine
from ..pictures import Picture, read_picture
from .feed import Feed, read_metadata
from .labels import MAX_CLASSES, Labels, fit_labels, read_labels
from .layout import input_layout, output_layout
from .normalisation import Values, chosen_normalisation
from .palette import packed_colours
from .result import Segmentation

Photo = np.ndarray | Image.Image | str | os.PathLike[str] | bytes


class SimpleSegmenter:
    """Segments photos with a .tflite or .onnx model. What is given here goes before what the file says.

    normalise: "0..1", "-1..1", "0..255" or "imagenet"; or give `mean` and `std`, for pixels from 0 to 255.
    labels: the class names, or a file with one on each line.
    palette: "auto", "voc", "cityscapes", "random" (by `seed`), or a 0xRRGGBB for each class.
    size: the width and height to run at, where the model leaves them open.
    bgr: the model takes blue first. `mean` and `std` are then in that order too.
    output, kind: which output is the mask, and whether it holds "classes", "scores", a "probability" or a "logit".
    threshold: the probability above which a pixel is foreground, in a model of one class.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        normalise: str | None = None,
        mean: Values | None = None,
        std: Values | None = None,
        labels: Labels | None = None,
        palette: str | Sequence[int] = "auto",
        seed: int = 0,
        size: tuple[int, int] | None = None,
        bgr: bool = False,
        output: str | None = None,
        kind: str | None = None,
        threshold: float = 0.5,
        threads: int = 1,
    ) -> None:
        if not 0 < threshold < 1:
            raise RegrowError(f"threshold is {threshold}; choose a probability between 0 and 1.")
        chosen = chosen_normalisation(normalise, mean, std)
        self._engine = engine = open_engine(path, threads, "segment")
        self.path, self._threshold, self._lock = engine.path, threshold, threading.Lock()
        model, source = str(path), engine.only_input()
        self.input = input_layout(source, size, model)
        engine.allocate(self.input.shape)
        sinks = [replace(sink, shape=values.shape) for sink, values in zip(engine.outputs, engine.run(), strict=True)]
        self.output = output_layout(sinks, self.input, output, kind, model)
        self.metadata = read_metadata(engine, self.output.index)
        self._feed = Feed(engine, self.input, self.metadata, chosen, bgr)

        # A first picture shows what one plane of floats holds, and refuses a depth map now rather than later.
        self._infer(np.random.default_rng(0).integers(256, size=(6, 6, 3), dtype=np.uint8))
        names = self.metadata.labels if labels is None else read_labels(labels)
        binary = self.output.is_binary(engine.run()[self.output.index], len(names))
        #: The number of classes, or None for a model that gives class numbers and does not say how many.
        self.classes = 2 if binary else self.output.channels if self.output.kind == "scores" else self.metadata.classes
        self.labels = fit_labels(names, self.classes, binary, model)
        self.colours = packed_colours(palette, max(256, self.classes or MAX_CLASSES), seed, self.labels)

    def segment(self, photo: Photo) -> Segmentation:
        """`photo` is an RGB, RGBA or grey array, a Pillow image, or a picture file's path or bytes."""
        rgb = as_rgb(photo)
        with self._lock:
            cells, seconds = self._infer(rgb)
        if (self.classes or len(self.labels)) > 256:
            cells = cells.astype(np.uint16, copy=False)
        return Segmentation(rgb, cells, self.labels, self.colours, seconds)

    def tensor(self, photo: Photo) -> np.ndarray:
        """A copy of what the model is given for this photo."""
        with self._lock:
            self._feed.fill(as_rgb(photo))
            return self._engine.input.copy()

    def _infer(self, rgb: np.ndarray) -> tuple[np.ndarray, float]:
        self._feed.fill(rgb)
        start = time.perf_counter()
        values = self._engine.run()[self.output.index]
        seconds = time.perf_counter() - start
        return self.output.classes(values, self._threshold, str(self.path)), seconds


def as_rgb(photo: Photo) -> np.ndarray:
    if isinstance(photo, str | os.PathLike | bytes):
        photo = read_picture(photo).pixels
    elif isinstance(photo, Image.Image):
        upright = ImageOps.exif_transpose(photo)
        plain = upright.mode in ("RGB", "I;16", "I", "F") and not upright.has_transparency_data
        photo = np.asarray(upright if plain else upright.convert("RGBA"))
    if not isinstance(photo, np.ndarray):
        raise RegrowError(f"A photo is an array, a Pillow image or a file, not {type(photo).__name__}.")
    pixels = photo[..., 0] if photo.shape[2:] == (1,) else photo
    shaped = pixels.size and pixels.ndim > 1 and pixels.shape[2:] in ((), (2,), (3,), (4,))
    if not shaped or pixels.dtype not in (np.uint8, np.uint16):
        raise RegrowError(
            f"The photo is {photo.dtype} of shape {photo.shape}. Give uint8 pixels, height x width x RGB, RGBA or grey."
        )
    return Picture(np.ascontiguousarray(pixels)).rgb()
