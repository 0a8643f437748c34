"""Mask files: pictures whose values are class numbers."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from regrow_codegen.errors import RegrowError

from ..files import read_file, write_files
from ..pictures import read_picture
from .palette import unpack


def write_mask(path: str | os.PathLike[str], mask: np.ndarray, colours: np.ndarray) -> None:
    if Path(path).suffix.lower() != ".png":
        raise RegrowError(f"Cannot write {path}: a mask is saved as PNG. End the name in .png.")
    image, file = Image.fromarray(mask), io.BytesIO()
    if mask.dtype == np.uint8:
        image.putpalette(unpack(colours[:256]).tobytes())
    image.save(file, "PNG", compress_level=1)
    write_files({Path(path): file.getvalue()})


def read_mask(path: Path) -> np.ndarray:
    """The indices of an indexed picture, or the values of a grey one."""
    data = read_file(path)
    pixels = read_picture(data, str(path)).pixels  # which also refuses a damaged or huge file
    with Image.open(io.BytesIO(data)) as image:
        if image.format in ("JPEG", "MPO"):
            raise RegrowError(f"{path} is a JPEG, which blurs class numbers. Save the masks as PNG.")
        if image.mode in ("P", "1"):
            return np.asarray(ImageOps.exif_transpose(image)).astype(np.uint8)
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] > 2 and (pixels[..., 1:3] != pixels[..., :1]).any():
        raise RegrowError(f"{path} holds colours, not class numbers. Save the masks as grey or indexed PNG.")
    return pixels[..., 0]
