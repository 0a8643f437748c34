"""Keeps the colour of transparent pixels, which is arbitrary, out of the visible ones beside them."""

import cv2
import numpy as np

from .cpu import kernel
from .pixel import inlined

REACH = 4


@inlined
def _sums(pixels: np.ndarray, y: int, x: int, radius: int) -> tuple[int, int, int, int]:
    """How many pixels of the square are visible, and the sums of their first three channels."""
    count = first = second = third = 0
    last = pixels.shape[2] - 1
    for row in range(max(y - radius, 0), min(y + radius + 1, pixels.shape[0])):
        for column in range(max(x - radius, 0), min(x + radius + 1, pixels.shape[1])):
            here = pixels[np.uintp(row), np.uintp(column)]
            visible = int(here[last] > 0)
            count += visible
            first += visible * here[0]
            second += visible * here[1]
            third += visible * here[min(2, last)]
    return count, first, second, third


@kernel
def _fill(pixels: np.ndarray, distances: np.ndarray, colour: np.ndarray) -> None:
    for y in range(colour.shape[0]):
        for x in range(colour.shape[1]):
            if distances[y, x] == 0:
                for channel in range(colour.shape[2]):
                    colour[y, x, channel] = pixels[y, x, channel]
            elif distances[y, x] <= REACH:
                sums = _sums(pixels, y, x, int(distances[y, x]))
                for channel in range(colour.shape[2]):
                    colour[y, x, channel] = sums[channel + 1] / sums[0]


def visible_colour(pixels: np.ndarray) -> np.ndarray:
    """The channels before alpha. A transparent pixel takes the mean of the nearest visible ones, or else black."""
    hidden = pixels[..., -1] == 0
    colour = np.zeros((*hidden.shape, pixels.shape[2] - 1), pixels.dtype)
    _fill(pixels.copy(), cv2.distanceTransform(hidden.copy().view(np.uint8), cv2.DIST_C, 3), colour)
    return colour
