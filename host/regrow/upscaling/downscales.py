"""The ways in which a small picture may have come from a large one."""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from regrow_codegen.errors import RegrowError

Resize = Callable[[np.ndarray, tuple[int, int]], np.ndarray]  # 8-bit pixels, and the width and height wanted


def by_pillow(method: Image.Resampling) -> Resize:
    return lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, method))


def by_opencv(method: int) -> Resize:
    return lambda pixels, size: cv2.resize(pixels, size, interpolation=method)


DOWNSCALES = {
    "aa": by_pillow(Image.Resampling.BICUBIC),
    "cv": by_opencv(cv2.INTER_CUBIC),
    "area": by_opencv(cv2.INTER_AREA),
    "lanczos": by_pillow(Image.Resampling.LANCZOS),
    "bilinear": by_pillow(Image.Resampling.BILINEAR),
}
MIXED = ("aa", "cv", "area")


def find_downscale(downscale: str | Resize) -> Resize:
    if callable(downscale):
        return downscale
    if downscale not in DOWNSCALES:
        raise RegrowError(f"There is no downscale {downscale!r}. Use one of {', '.join(DOWNSCALES)}.")
    return DOWNSCALES[downscale]


def shrink(pixels: np.ndarray, resize: Resize, scale: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The small picture, and the large one trimmed to a multiple of `scale`."""
    height, width = pixels.shape[0] // scale, pixels.shape[1] // scale
    large = np.ascontiguousarray(pixels[: height * scale, : width * scale])
    small, shape = np.asarray(resize(large, (width, height))), (height, width, *pixels.shape[2:])
    if (small.dtype, small.shape) != (np.uint8, shape):
        raise RegrowError(f"The downscale must return uint8 of shape {shape}, but gave {small.dtype} of {small.shape}.")
    return small, large


def through_jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))
