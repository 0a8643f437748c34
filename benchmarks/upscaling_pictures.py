"""The pictures that upscaling is measured on: the photo sets of REGROW_DATA, and text and screenshots drawn here."""

import os
import pydoc_data.topics
import sys
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from regrow.pictures import find_pictures, read_picture
from regrow.upscaling.metrics import studio_luma

_THEMES = (("white", "black", "#e4e7eb", "#1a63d8"), ("#1e1f24", "#d6d9de", "#33363d", "#e8a33d"))
_PROSE = " ".join(pydoc_data.topics.topics["while"].split() * 30)


def data_path(name: str) -> Path:
    return Path(os.environ.get("REGROW_DATA") or sys.exit("Set REGROW_DATA to the folder that holds images/."), name)


def photos(name: str) -> list[np.ndarray]:
    return [studio_luma(read_picture(path).rgb()) for path in find_pictures(data_path(f"images/{name}"))]


def text_pages() -> list[np.ndarray]:
    pages = []
    for paper, ink, _, _ in _THEMES:
        for size in (16, 24, 40):
            page = Image.new("RGB", (640, 320), paper)
            lines = textwrap.wrap(_PROSE, 1300 // size)[: 320 // size]
            ImageDraw.Draw(page).text((8, 4), "\n".join(lines), ink, ImageFont.load_default(size))
            pages.append(np.asarray(page.convert("L")))
    return pages


def screenshots() -> list[np.ndarray]:
    """Windows as a screen of double density shows them: a side bar, buttons, a table and a chart."""
    shots, font, words = [], ImageFont.load_default(24), _PROSE.split()
    for seed, (paper, ink, panel, accent) in enumerate(_THEMES * 2):
        random, shot = np.random.default_rng(seed), Image.new("RGB", (800, 480), paper)
        draw, rule = ImageDraw.Draw(shot), 1 + seed // 2
        draw.rectangle((0, 0, 180 + seed, 480), panel)
        for y in range(12 + seed, 440, 46):
            draw.ellipse((12, y + 4, 32, y + 24), outline=accent, width=2)
            draw.text((42, y), random.choice(words), ink, font)
            if y < 240:
                draw.text((200, y), " ".join(random.choice(words, 4)), ink, font)
                draw.rounded_rectangle((660, y - 2, 780, y + 32), 8, accent)
                draw.text((684, y), "Open", paper, font)
                draw.line((196, y + 38, 790, y + 38), ink, rule)
        draw.rectangle((200, 290, 780, 466), outline=ink, width=rule)
        draw.line([(x, int(random.integers(300, 460))) for x in range(210, 780, 30)], accent, 3)
        shots.append(np.asarray(shot.convert("L")))
    return shots
