"""Measures an upscaler beside bicubic and Lanczos: shrinks pictures, enlarges them again, and compares."""

import timeit
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from regrow_codegen.errors import RegrowError

from ..pictures import Picture, read_picture
from .downscales import Resize, by_opencv, by_pillow, find_downscale, shrink, through_jpeg
from .inputs import Place, list_pictures
from .metrics import SSIM_WINDOW, psnr, ssim, studio_luma
from .upscaler import Upscaler, check_scale

PEERS = {"bicubic": by_pillow(Image.Resampling.BICUBIC), "lanczos4": by_opencv(cv2.INTER_LANCZOS4)}
_PANEL, _ZOOM, _CAPTION, _GUTTER = 160, 2, 28, 6


@dataclass(frozen=True)
class Score:
    psnr: float
    ssim: float
    milliseconds: float


@dataclass(frozen=True)
class Evaluation:
    means: dict[str, Score]  # by method
    pictures: dict[str, dict[str, Score]]  # by file, then by method
    stages: dict[str, float]  # mean milliseconds, on one thread
    side_by_side: Picture  # the busiest part of the first picture


def evaluate(
    pictures: Place | Iterable[Place],
    upscaler: Upscaler | None = None,
    *,
    downscale: str | Resize = "aa",
    scale: int = 2,
    jpeg: int | None = None,
    progress: Callable[[str, float], None] = lambda task, share: None,
) -> Evaluation:
    """Scores on luma, without a border of `scale` pixels. `jpeg` is a quality at which to save the small picture."""
    ours, resize, paths, scale = (
        upscaler or Upscaler(),
        find_downscale(downscale),
        list_pictures(pictures),
        check_scale(scale),
    )
    if jpeg is not None and not 1 <= jpeg <= 100:
        raise RegrowError(f"There is no JPEG quality {jpeg}. Use 1 to 100.")
    methods: dict[str, Resize] = {**PEERS, "elbp": lambda small, size: ours.upscale(small, scale)}

    def degrade(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        small, large = shrink(pixels, resize, scale)
        return through_jpeg(small, jpeg) if jpeg else small, large

    scores: dict[str, dict[str, Score]] = {}
    stages: dict[str, float] = defaultdict(float)
    for done, path in enumerate(paths):
        progress("Evaluating", done / len(paths))
        picture = _read_large(path, scale)
        small, large = degrade(studio_luma(picture.rgb()))
        scores[str(path)] = {name: _score(method, small, large, scale) for name, method in methods.items()}
        for stage, seconds in ours.time_stages(small, scale).items():
            stages[stage] += 1000 * seconds / len(paths)
        if not done:
            sheet = Picture(_side_by_side(*degrade(picture.rgb()), methods, scores[str(path)]), picture.rgb_profile)
    means = {
        name: Score(*np.mean([list(vars(row[name]).values()) for row in scores.values()], axis=0).tolist())
        for name in methods
    }
    return Evaluation(means, scores, dict(stages), sheet)


def _read_large(path: Path, scale: int) -> Picture:
    picture, least = read_picture(path), SSIM_WINDOW + 1 + 2 * scale
    if min(picture.pixels.shape[:2]) < least:
        raise RegrowError(f"{path} is too small to score. Use pictures of at least {least} pixels a side.")
    return picture


def _score(method: Resize, small: np.ndarray, large: np.ndarray, border: int) -> Score:
    size, inside = (large.shape[1], large.shape[0]), np.s_[border:-border, border:-border]
    result = method(small, size)  # not timed, since it may be a first use
    seconds = min(timeit.repeat(lambda: method(small, size), number=1, repeat=2))
    return Score(psnr(result[inside], large[inside]), ssim(result[inside], large[inside]), 1000 * seconds)


def _side_by_side(
    small: np.ndarray, large: np.ndarray, methods: dict[str, Resize], scores: dict[str, Score]
) -> np.ndarray:
    size = (large.shape[1], large.shape[0])
    busy = cv2.blur(cv2.absdiff(PEERS["bicubic"](small, size)[..., 1], large[..., 1]), (_PANEL, _PANEL))
    centre = np.unravel_index(busy.argmax(), busy.shape)
    top, left = (max(0, min(int(at) - _PANEL // 2, side - _PANEL)) for at, side in zip(centre, busy.shape, strict=True))
    part = np.s_[top : top + _PANEL, left : left + _PANEL]
    panels = {"original": large[part]}
    panels |= {
        f"{name}, {scores[name].psnr:.2f} dB": method(small, size)[part].copy() for name, method in methods.items()
    }
    pitch = _PANEL * _ZOOM + _GUTTER
    sheet = Image.new("RGB", (pitch * len(panels) - _GUTTER, _CAPTION + _ZOOM * len(large[part])), "white")
    for at, (caption, panel) in enumerate(panels.items()):
        sheet.paste(Image.fromarray(panel.repeat(_ZOOM, 0).repeat(_ZOOM, 1)), (at * pitch, _CAPTION))
        ImageDraw.Draw(sheet).text((at * pitch + 4, 4), caption, "black", ImageFont.load_default(16))
    return np.asarray(sheet)
