"""Pictures to look at: an overlay above its legend, and several of those side by side."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .result import LegendEntry

_MOST_ENTRIES = 12
_PER_ROW = 3


def shrunk(photo: np.ndarray, longest: int) -> np.ndarray:
    scale = longest / max(photo.shape[:2])
    if scale >= 1:
        return photo
    size = [max(1, round(side * scale)) for side in photo.shape[1::-1]]
    # Averaging areas is quick at a whole factor only, so a large photo first goes to twice the size.
    photo = cv2.resize(photo, [2 * side for side in size]) if scale < 0.5 else photo
    return cv2.resize(photo, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)


def panel(overlay: np.ndarray, legend: Sequence[LegendEntry], titles: Sequence[str] = ()) -> np.ndarray:
    width = max(overlay.shape[1], 320)
    em = max(14, width // 45)
    line, font, shown = em * 3 // 2, ImageFont.load_default(em), legend[:_MOST_ENTRIES]
    columns = max(1, width // (13 * em))
    cell, rows = width // columns, -(-len(shown) // columns)
    strip = Image.new("RGB", (width, (len(titles) + rows) * line + em), "white")
    draw = ImageDraw.Draw(strip)

    def write(left: int, row: int, text: str, room: int, tail: str = "") -> None:
        text = text[:120]
        while len(text) > 3 and font.getlength(text + tail) > room:
            text = text[:-4] + "..."
        draw.text((left, em // 2 + row * line), text + tail, "black", font)

    for row, title in enumerate(titles):
        write(em // 2, row, title, width - em)
    for place, entry in enumerate(shown):
        left, row = em // 2 + place % columns * cell, len(titles) + place // columns
        top = em // 2 + row * line + em // 8
        draw.rectangle((left, top, left + em, top + em), entry.colour, "grey")
        write(left + line, row, entry.label, cell - line - em, f" {entry.share:.1%}")
    return np.vstack([_padded(overlay, len(overlay), width), np.asarray(strip)])


def side_by_side(panels: Sequence[np.ndarray]) -> np.ndarray:
    across, gap = min(len(panels), _PER_ROW), 8
    width = max(each.shape[1] for each in panels) + gap
    rows = []
    for first in range(0, len(panels), across):
        height = max(map(len, panels[first : first + across]))
        row = np.hstack([_padded(each, height, width) for each in panels[first : first + across]])
        rows.append(_padded(row, height, across * width)[:, :-gap])
    return np.vstack(rows)


def _padded(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.pad(pixels, ((0, height - len(pixels)), (0, width - pixels.shape[1]), (0, 0)), constant_values=255)
