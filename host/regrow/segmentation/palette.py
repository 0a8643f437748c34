"""Class colours, each packed as one 24-bit integer, 0xRRGGBB."""

from collections.abc import Sequence

import numpy as np

from regrow_codegen.errors import RegrowError, require_choice

PALETTES = ("auto", "voc", "cityscapes", "random")
# fmt: off
_CITYSCAPES = (  # by training id, from road to bicycle
    0x804080, 0xF423E8, 0x464646, 0x66669C, 0xBE9999, 0x999999, 0xFAAA1E, 0xDCDC00, 0x6B8E23, 0x98FB98,
    0x4682B4, 0xDC143C, 0xFF0000, 0x00008E, 0x000046, 0x003C64, 0x005064, 0x0000E6, 0x770B20,
)
# fmt: on


def packed_colours(palette: str | Sequence[int], count: int, seed: int = 0, labels: Sequence[str] = ()) -> np.ndarray:
    """A colour for each of `count` classes. A class keeps its colour whatever the count."""
    if not isinstance(palette, str):
        if not all(isinstance(colour, int | np.integer) and 0 <= colour < 1 << 24 for colour in palette):
            raise RegrowError("A palette's colours are integers of the form 0xRRGGBB. Give one for each class.")
        colours = _voc(count)
        colours[: len(palette)] = palette[:count]
        return colours
    require_choice("palette", palette, PALETTES)
    if palette == "random":
        if not isinstance(seed, int) or seed < 0:
            raise RegrowError(f"seed is {seed!r}; choose a whole number from 0 up.")
        return np.random.default_rng(seed).integers(1 << 24, size=count, dtype=np.uint32)
    streets = [label.lower() for label in labels[:2]] == ["road", "sidewalk"]
    return packed_colours(_CITYSCAPES if palette == "cityscapes" or (palette == "auto" and streets) else (), count)


def unpack(packed: np.ndarray) -> np.ndarray:
    """Red, green and blue along a new last axis."""
    return np.stack([packed >> 16 & 0xFF, packed >> 8 & 0xFF, packed & 0xFF], axis=-1).astype(np.uint8)


def _voc(count: int) -> np.ndarray:
    """PASCAL VOC deals the bits of a class number to red, green and blue in turn, from the top bit down."""
    classes, colours = np.arange(count, dtype=np.uint32), np.zeros(count, np.uint32)
    for bit in range(16):
        colours |= (classes >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3)
    return colours
