"""Cutting a picture into tiles, and working through them on several threads."""

import functools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

MAX_THREADS = 256
_WORTH_A_THREAD, _WORTH_A_TILE = 16_384, 49_152  # pixels


class Box(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def of(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[self.top : self.bottom, self.left : self.right]

    def times(self, scale: int) -> "Box":
        return Box(*(scale * side for side in self))

    def grown(self, margin: int, pixels: np.ndarray) -> "Box":
        """Larger by `margin`, as far as the picture goes."""
        bottom, right = min(self.bottom + margin, pixels.shape[0]), min(self.right + margin, pixels.shape[1])
        return Box(max(self.top - margin, 0), bottom, max(self.left - margin, 0), right)

    def within(self, outer: "Box") -> "Box":
        return Box(self.top - outer.top, self.bottom - outer.top, self.left - outer.left, self.right - outer.left)


def cut(shape: tuple[int, ...], most: tuple[int, int], threads: int = 1) -> list[Box]:
    """Equal tiles of about the area of `most`, and enough of them to keep the threads busy."""
    height, width = shape[:2]
    columns = -(-width // most[1])
    rows = -(-height // (most[0] * most[1] // -(-width // columns)))
    threads = min(threads, height * width // _WORTH_A_THREAD)
    if threads > 1:  # some tiles are quicker than others, but each costs the threads some waiting for the GIL
        each = min(4, max(1, height * width // (threads * _WORTH_A_TILE)))
        rows = min(height, max(rows, -(-each * threads // columns)))
    down, across = (
        [side * at // count for at in range(count + 1)] for side, count in ((height, rows), (width, columns))
    )
    return [Box(*vertical, *horizontal) for vertical, horizontal in product(pairwise(down), pairwise(across))]


def with_halo(pixels: np.ndarray, box: Box, halo: int) -> np.ndarray:
    """A copy of the box and its surroundings, in which the picture's edge repeats where the picture ends."""
    near = box.grown(halo, pixels)
    missing = [halo - abs(side - grown) for side, grown in zip(box, near, strict=True)]
    tile = cv2.copyMakeBorder(near.of(pixels), missing[0], missing[1], missing[2], missing[3], cv2.BORDER_REPLICATE)
    return tile.reshape(*tile.shape[:2], -1)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork takes no threads with it."""
    return ThreadPoolExecutor(MAX_THREADS, "regrow-upscale")


def share_out(
    work: Callable[[Box], None], boxes: list[Box], threads: int, progress: Callable[[float], None] | None
) -> None:
    waiting, threads = deque(boxes), min(threads, len(boxes))

    def take(pop: Callable[[], Box], report: Callable[[float], None] | None) -> None:
        try:
            while True:
                try:
                    box = pop()
                except IndexError:
                    return
                work(box)
                if report:
                    report(1 - len(waiting) / len(boxes))
        finally:
            waiting.clear()  # an error or Ctrl-C stops the other threads too

    # From both ends, so that two threads do not fault in the same pages of the result.
    helpers = [_pool(os.getpid()).submit(take, waiting.pop, None) for _ in range(threads - 1)]
    try:
        take(waiting.popleft, progress)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
